"""Benchmarking PyTorch models. Only `runner` may be used before PyTorch has been imported."""
