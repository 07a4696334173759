"""The demo: real `workloads` and a simulated `history`, kept in a `database` of their own."""
