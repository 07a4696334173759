"""Which GPUs CUDA shows to this process, and in which order."""

import os
import subprocess
import sys
from collections.abc import Sequence

from machine.gpu_roofs import gpu_peaks
from machine.hardware import Gpu
from machine.nvml import Card

# Runs in a child: a process that has started CUDA cannot fork workers that use it.
_LIST_CUDA_DEVICES = """
import ctypes, uuid
cuda, raw, index = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(16), 0
cuda.cuInit(0)
while cuda.cuDeviceGetUuid(raw, index) == 0:
    print(f"GPU-{uuid.UUID(bytes=raw.raw)}")
    index += 1
"""


def visible_gpus(cards: Sequence[Card]) -> list[Gpu]:
    """The devices that `CUDA_VISIBLE_DEVICES` leaves, so that index 0 is `cuda:0`."""
    ordered = _in_cuda_order(cards)
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES")
    if wanted is None:
        visible = [_first_device(card) for card in ordered]
    else:
        visible = []
        for entry in wanted.split(","):
            gpu = _gpu_for_entry(entry.strip(), ordered)
            if gpu is None or gpu in visible:
                break  # CUDA stops at the first entry that it cannot use.
            visible.append(gpu)
    # MIG slices hide whole cards.
    return [gpu for gpu in visible if gpu.is_slice] or visible


def _first_device(card: Card) -> Gpu:
    return card.slices[0] if card.slices else card.gpu


def _gpu_for_entry(entry: str, cards: Sequence[Card]) -> Gpu | None:
    if entry.isdecimal():
        return _first_device(cards[int(entry)]) if int(entry) < len(cards) else None
    devices = [(card.gpu.uuid, _first_device(card)) for card in cards]
    devices += [(piece.uuid, piece) for card in cards for piece in card.slices]
    matches = [gpu for uuid, gpu in devices if entry and uuid and uuid.startswith(entry)]
    return matches[0] if len(matches) == 1 else None


def _in_cuda_order(cards: Sequence[Card]) -> Sequence[Card]:
    alike = len({card.gpu.name for card in cards if card.gpu.name}) < 2
    if alike or os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID":
        return cards
    if ranks := {uuid: rank for rank, uuid in enumerate(_ask_cuda())}:
        return sorted(cards, key=lambda card: ranks.get(card.gpu.uuid or "", len(ranks)))
    # No CUDA to ask: its documented rule is the fastest first, and the rest in bus order.
    fastest = max(cards, key=lambda card: gpu_peaks(card.gpu).fp32 or 0)
    return sorted(cards, key=lambda card: card is not fastest)


def _ask_cuda() -> list[str]:
    unmasked = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    command = [sys.executable, "-I", "-c", _LIST_CUDA_DEVICES]
    try:
        listed = subprocess.run(command, env=unmasked, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return listed.stdout.split()
