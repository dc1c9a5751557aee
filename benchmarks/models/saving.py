"""Saving 2 GB in the background: how long the GPU is held, and how the steps meanwhile fare."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import gpuferry.torch
import torch

from .report import Report
from .workload import DEVICE, check_weights, make_step, make_weights, seconds_of

SAVES = 4
STEP_SECONDS = 0.004
STEPS_ALONE = 50


def time_steps(step: Callable[[], None], done: Callable[[int], bool]) -> list[float]:
    """Each waits for the GPU, as when the loss is read, so that a delay on the CPU shows too."""
    times: list[float] = []
    while not (times and done(len(times))):
        times.append(seconds_of(step)[0])
    return times


def download_by_hand(weights: dict[str, torch.Tensor]) -> float:
    sizes = [tensor.numel() for tensor in weights.values()]
    parts = torch.empty(sum(sizes), dtype=torch.bfloat16, pin_memory=True).split(sizes)

    def download() -> None:
        for part, tensor in zip(parts, weights.values(), strict=True):
            part.copy_(tensor.view(-1), non_blocking=True)

    return min(seconds_of(download)[0] for _ in range(3))


def run(report: Report, folder: Path, scale: float) -> None:
    path, weights = folder / "checkpoint.safetensors", make_weights(60, scale)
    pinned, step = download_by_hand(weights), make_step(STEP_SECONDS)
    held, written, alone, meanwhile = [], [], [], []
    for _ in range(SAVES):
        for tensor in weights.values():
            tensor.neg_()
        seconds, future = seconds_of(lambda: gpuferry.save(path, weights, wait=False))
        start = time.perf_counter()
        meanwhile += time_steps(step, lambda _: future.done())  # noqa: B023
        future.result()
        held.append(seconds)
        written.append(time.perf_counter() - start)
        alone += time_steps(step, lambda count: count == STEPS_ALONE)
    check_weights(gpuferry.torch.load(path, DEVICE), weights)

    def show(case: str, seconds: float, target: float | None = None) -> None:
        report.row(case, f"{seconds * 1e3:.1f} ms", pinned / seconds, "pinned", target)

    show("A download into pinned memory", pinned)
    show("save(wait=False): the GPU is free again, first", held[0])
    show("save(wait=False): the GPU is free again, repeated", statistics.median(held[1:]), 0.5)
    show("  the file is on the disk after a further", statistics.median(written))
    usual, slowed = statistics.mean(alone), statistics.mean(meanwhile)
    report.row(
        "  steps meanwhile", f"{slowed * 1e3:.2f} ms", usual / slowed, "steps alone", 1 / 1.03
    )
    show("save, waiting", seconds_of(lambda: gpuferry.save(path, weights))[0])
    check_weights(gpuferry.torch.load(path, DEVICE), weights)
