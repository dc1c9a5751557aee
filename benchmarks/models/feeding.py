"""A training loop whose batches of images come from memory, or from a DataLoader's workers."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import gpuferry.torch
import torch
from torch.utils.data import DataLoader

from .report import Report, check
from .workload import DEVICE, make_step

IMAGE_BYTES = 3 * 224 * 224
DISTINCT = 8  # batches in memory, which is more than the CPU's caches hold; or images in a data set
STEP_SECONDS = 0.0037  # about as long as PyTorch takes to upload 38 MB
WORKERS = min(len(os.sched_getaffinity(0)), 8)
WARM_STEPS = 2 * WORKERS + 4  # past what the workers had ready at the start


def checksum(images: torch.Tensor) -> torch.Tensor:
    return images.view(torch.int64).sum()


def time_loop(
    batches: Iterable[Any], step: Callable[[], None], expected: list[int], reads_loss: bool
) -> float:
    """The seconds of one step. A loop that reads its loss cannot run ahead of the GPU."""
    sums = []
    for number, images in enumerate(batches):
        step()
        sums.append(checksum(images))
        if reads_loss:
            sums[-1].item()
        if number + 1 == WARM_STEPS:
            torch.cuda.current_stream().synchronize()
            start = time.perf_counter()
        if number + 1 == len(expected):  # so that the workers' end is not timed
            torch.cuda.current_stream().synchronize()
            seconds = time.perf_counter() - start
    check(torch.stack(sums).tolist() == expected, "the batches")
    return seconds / (len(expected) - WARM_STEPS)


def by_hand(pinned: Iterable[torch.Tensor]) -> Iterator[torch.Tensor]:
    """Uploads each batch on another stream, a step ahead."""
    side, main = torch.cuda.Stream(), torch.cuda.current_stream()
    ready = None
    for batch in pinned:
        main.wait_stream(side)
        with torch.cuda.stream(side):
            coming = batch.to(DEVICE, non_blocking=True)
        coming.record_stream(main)
        if ready is not None:
            yield ready
        ready = coming
    main.wait_stream(side)
    yield ready


def random_images(*counts: int) -> torch.Tensor:
    return torch.randint(256, (*counts, IMAGE_BYTES), dtype=torch.uint8, device=DEVICE).cpu()


def from_memory(report: Report, folder: Path, scale: float) -> None:
    host, step = random_images(DISTINCT, max(int(256 * scale), 1)), make_step(STEP_SECONDS)
    turns = [number % DISTINCT for number in range(WARM_STEPS + 100)]
    sums = [checksum(batch).item() for batch in host]
    expected = [sums[turn] for turn in turns]
    pageable, pinned, resident = (
        [batches[turn] for turn in turns] for batches in (host, host.pin_memory(), host.to(DEVICE))
    )
    ways: dict[str, Callable[[], Iterable[Any]]] = {
        "compute alone": lambda: resident,
        "Tensor.to": lambda: (batch.to(DEVICE) for batch in pageable),
        "by hand, from batches already pinned": lambda: by_hand(pinned),
        "prefetch": lambda: gpuferry.torch.prefetch(pageable, DEVICE),
    }
    for reads_loss in False, True:
        alone = None
        for name, batches in ways.items():
            case = name + ", reading the loss" * reads_loss
            with report.surviving(case):
                seconds = time_loop(batches(), step, expected, reads_loss)
                alone = alone or seconds
                target = 0.93 if name == "prefetch" else None
                report.row(
                    case, f"{seconds * 1e3:.2f} ms", alone / seconds, "compute alone", target
                )


def compare_loaders(report: Report, step: Callable[[], None], count: int, steps: int) -> None:
    images = random_images(DISTINCT)
    order = torch.randint(DISTINCT, (WARM_STEPS + steps, count))
    expected = torch.stack([checksum(image) for image in images])[order].sum(1).tolist()

    def loader(pin: bool) -> DataLoader:
        options = {"num_workers": WORKERS, "multiprocessing_context": "fork", "pin_memory": pin}
        return DataLoader(images, batch_sampler=order.tolist(), **options)

    size = f"{count * IMAGE_BYTES / 1e6:.0f} MB"
    usual = time_loop(
        (each.to(DEVICE, non_blocking=True) for each in loader(True)), step, expected, True
    )
    ours = time_loop(gpuferry.torch.prefetch(loader(False), DEVICE), step, expected, True)
    report.row(
        f"{size}: pin_memory and to(non_blocking=True)", f"{usual * 1e3:.2f} ms", 1, "itself"
    )
    report.row(f"{size}: prefetch", f"{ours * 1e3:.2f} ms", usual / ours, "pin_memory", 1)


def from_dataloader(report: Report, folder: Path, scale: float) -> None:
    step = make_step(STEP_SECONDS)
    for images, steps in (7, 150), (256, 60), (1000, 24):
        count = max(int(images * scale), 1)
        if shutil.disk_usage("/dev/shm").free < (WARM_STEPS + 2) * count * IMAGE_BYTES:
            print(f"/dev/shm is too small for batches of {count} images", flush=True)
            continue
        with report.surviving(f"batches of {count} images"):
            compare_loaders(report, step, count, steps)
