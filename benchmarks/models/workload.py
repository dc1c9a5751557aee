"""Weights and a training step, on the GPU."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import torch
from measure import MIB

from .report import check

DEVICE = "cuda"
SIDE = 4096


def make_weights(layers: int, scale: float) -> dict[str, torch.Tensor]:
    """Each layer has a matrix of 32 MiB and a small vector, of random bits."""
    rows = max(int(32 * MIB * scale) // (2 * SIDE), 1)
    shapes = {"weight": (rows, SIDE), "norm": (SIDE,)}
    return {
        f"layers.{layer}.{name}": torch.randint(
            1 << 14, shape, dtype=torch.int16, device=DEVICE
        ).view(torch.bfloat16)
        for layer in range(layers)
        for name, shape in shapes.items()
    }


def check_weights(found: dict[str, Any], expected: dict[str, torch.Tensor]) -> None:
    check(found.keys() == expected.keys(), "the names")
    for name, tensor in expected.items():
        ours = found[name] if torch.is_tensor(found[name]) else torch.from_dlpack(found[name])
        check(ours.device == tensor.device and torch.equal(ours, tensor), name)


def seconds_of(action: Callable[[], Any]) -> tuple[float, Any]:
    """From an idle GPU to an idle GPU."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = action()
    torch.cuda.synchronize()
    return time.perf_counter() - start, result


def make_step(seconds: float) -> Callable[[], None]:
    """Queues matrix products that fill the GPU for about that long."""
    left, out = (torch.ones(SIDE, SIDE, dtype=torch.bfloat16, device=DEVICE) for _ in range(2))

    def products(count: int) -> None:
        for _ in range(count):
            torch.mm(left, left, out=out)

    products(100)
    count = max(round(seconds / (seconds_of(lambda: products(100))[0] / 100)), 1)
    return lambda: products(count)
