"""Measures how much a batch of 2 GB on one stream slows PyTorch's matrix products on another.

python benchmarks/compute_beside_batch.py build/lib/libgpuferry.so [ANOTHER_BUILD.so ...]

Every batch's bytes are checked.
"""

from __future__ import annotations

import argparse
import ctypes
import itertools
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from measure import add_targets_option, print_judged

MAX_SLOWDOWN = 0.05
MATRIX_SIDE = 8192
# Some tens of milliseconds of work, so that the GPU never waits for Python.
PRODUCTS_AHEAD = 24
# The GPU's clock sinks for a while under a new load.
WARM_UP_SECONDS = 0.3
# The products' own pace is taken in pauses around the batches, which add up to this.
PAUSES_SECONDS = 0.3
BATCHES = 4
FILE_BATCHES = 1
# An untimed batch of this many pieces first loads the library's kernels and starts its threads.
WARM_UP_PIECES = 24
# What GPU allocators align each tensor to.
ALIGNMENT = 512
SMALL_PIECE = 64 << 10
FILE_WRITE, FILE_CREATE = 2, 4
CASES = ("down", "up", "file")


def checkpoint_sizes(width: int = 1600, layers: int = 32) -> list[int]:
    """The bytes of a transformer's bfloat16 tensors: four matrices and eight vectors a layer."""
    matrices = [3 * width * width, width * width, 4 * width * width, 4 * width * width]
    biases = [3 * width, width, 4 * width, width]
    norms = [width] * 4
    return [2 * count for count in matrices + biases + norms] * layers


class Layout:
    """Pieces that are packed on the host or in a file, and shuffled on the GPU."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.bytes = sum(sizes)
        self.device_bytes = 0
        device_offsets = {}
        for index in random.Random(0).sample(range(len(sizes)), len(sizes)):
            device_offsets[index] = self.device_bytes
            self.device_bytes += -(-sizes[index] // ALIGNMENT) * ALIGNMENT
        host_offsets = itertools.accumulate(sizes[:-1], initial=0)
        self.pieces = [(at, device_offsets[i], sizes[i]) for i, at in enumerate(host_offsets)]

    def check(self, host: torch.Tensor, device: torch.Tensor) -> None:
        check_equal(host, torch.cat([device[at : at + size] for _, at, size in self.pieces]))


def check_equal(host: torch.Tensor, device: torch.Tensor) -> None:
    if not torch.equal(host[: len(device)].cuda(), device):
        sys.exit("wrong bytes arrived")


class Library:
    """One build of libgpuferry, with an engine open."""

    def __init__(self, path: str) -> None:
        self.functions = ctypes.CDLL(os.path.abspath(path))
        self.functions.gfy_last_error.restype = ctypes.c_char_p
        self.engine = ctypes.c_void_p()
        self.call("gfy_open", None, ctypes.byref(self.engine))

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.functions, name)(*arguments):
            sys.exit(f"{name}: {self.functions.gfy_last_error().decode()}")

    def batch(
        self, name: str, handle: ctypes.c_void_p, pieces: Sequence[Sequence[int]], stream: Any
    ) -> Callable[[], None]:
        """Prepare a batch's call. Both kinds of piece are three fields of 64 bits."""
        fields = (ctypes.c_uint64 * (3 * len(pieces)))(*itertools.chain.from_iterable(pieces))
        return lambda: self.call(name, handle, fields, ctypes.c_size_t(len(pieces)), stream)


def mark(stream: Any) -> Any:
    """Record an event. Waiting for it sleeps, and so leaves the cores to the batch."""
    event = torch.cuda.Event(enable_timing=True, blocking=True)
    event.record(stream)
    return event


@dataclass(frozen=True)
class Result:
    alone_ms: float  # for one product
    beside_ms: float
    batch_ms: float

    @property
    def slowdown(self) -> float:
        return self.beside_ms / self.alone_ms - 1

    @staticmethod
    def of(product_ends_ms: Sequence[float], marks_ms: Sequence[float]) -> Result:
        """The marks bound a pause, a batch, a pause and so on. A product that straddles one is
        shared between its two sides."""
        products = np.diff(np.interp(marks_ms, product_ends_ms, range(len(product_ends_ms))))
        spans = np.diff(marks_ms)
        alone, beside = (spans[first::2].sum() / products[first::2].sum() for first in (0, 1))
        return Result(alone, beside, spans[1::2].mean())


class Race:
    """Matrix products on one stream, without a break, and batches on another."""

    def __init__(self) -> None:
        self.compute, self.transfer = torch.cuda.Stream(), torch.cuda.Stream()
        self.matrices = [
            torch.randn(MATRIX_SIDE, MATRIX_SIDE, dtype=torch.bfloat16, device="cuda")
            for _ in range(3)
        ]
        torch.cuda.synchronize()
        self.multiply().synchronize()

    def multiply(self) -> Any:
        left, right, product = self.matrices
        with torch.cuda.stream(self.compute):
            torch.mm(left, right, out=product)
        return mark(self.compute)

    def multiply_until(self, done: Future[Any]) -> list[Any]:
        ends = [self.multiply() for _ in range(PRODUCTS_AHEAD)]
        while not done.done():
            ends[-PRODUCTS_AHEAD].synchronize()
            ends.append(self.multiply())
        return ends

    def run_batches(self, queue: Callable[[], object], batches: int) -> list[Any]:
        pause_seconds = PAUSES_SECONDS / (batches + 1)
        time.sleep(WARM_UP_SECONDS)
        marks = [mark(self.transfer)]
        for _ in range(batches):
            time.sleep(pause_seconds)
            # Holds the batch back while it is queued, so that the marks bound only its running.
            self.transfer.wait_stream(self.compute)
            marks.append(mark(self.transfer))
            with torch.cuda.stream(self.transfer):
                queue()
            marks.append(mark(self.transfer))
            marks[-1].synchronize()
        time.sleep(pause_seconds)
        return [*marks, mark(self.transfer)]

    def run(self, queue: Callable[[], object], batches: int = BATCHES) -> Result:
        """The batches are queued by another thread, so a call that blocks holds up no product."""
        torch.cuda.synchronize()
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(self.run_batches, queue, batches)
            ends = self.multiply_until(future)
        torch.cuda.synchronize()
        return Result.of(
            [ends[0].elapsed_time(event) for event in ends],
            [ends[0].elapsed_time(event) for event in future.result()],
        )

    def queue_nothing(self) -> None:
        """Holds the stream for about as long as a batch would."""
        time.sleep(0.04)
        self.transfer.wait_stream(self.compute)


class Cases:
    """The transfers, each of which begins with new bytes on the GPU and ends with a check."""

    def __init__(self, device_bytes: int, scratch: str | None) -> None:
        self.race = Race()
        self.stream = ctypes.c_void_p(self.race.transfer.cuda_stream)
        self.scratch = scratch
        self.device = torch.empty(device_bytes, dtype=torch.uint8, device="cuda").random_()
        self.host = torch.zeros(device_bytes, dtype=torch.uint8).copy_(self.device)

    def pinned(self, size: int) -> Iterator[tuple[str, Result]]:
        host = torch.empty(size, dtype=torch.uint8, pin_memory=True)
        device = self.device[:size]
        for case, copy in [
            ("down", lambda: host.copy_(device, non_blocking=True)),
            ("up", lambda: device.copy_(host, non_blocking=True)),
        ]:
            self.device.random_()
            result = self.race.run(copy)
            check_equal(host, device)
            yield case, result

    def batch(self, library: Library, layout: Layout, case: str) -> Result:
        if case == "file":
            result = self.write(library, layout)
        else:
            result = self.copy(library, layout, case == "up")
        layout.check(self.host, self.device)
        return result

    def time_batch(
        self, library: Library, name: str, handle: Any, pieces: Sequence[Sequence[int]], count: int
    ) -> Result:
        library.batch(name, handle, pieces[:WARM_UP_PIECES], self.stream)()
        library.call("gfy_wait", library.engine, self.stream)
        self.device.random_()
        result = self.race.run(library.batch(name, handle, pieces, self.stream), count)
        library.call("gfy_wait", library.engine, self.stream)
        return result

    def copy(self, library: Library, layout: Layout, up: bool) -> Result:
        host, device = self.host.data_ptr(), self.device.data_ptr()
        pieces = [(host + packed, device + at, size) for packed, at, size in layout.pieces]
        if up:
            pieces = [(src, dst, size) for dst, src, size in pieces]
        return self.time_batch(library, "gfy_copy_batch", library.engine, pieces, BATCHES)

    def write(self, library: Library, layout: Layout) -> Result:
        """Leaves the file's contents in the host's buffer."""
        device = self.device.data_ptr()
        pieces = [(device + at, size, packed) for packed, at, size in layout.pieces]
        file = ctypes.c_void_p()
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            path = os.fsencode(os.path.join(folder, "checkpoint"))
            flags = FILE_WRITE | FILE_CREATE
            library.call("gfy_file_open", library.engine, path, flags, ctypes.byref(file))
            result = self.time_batch(library, "gfy_write_batch", file, pieces, FILE_BATCHES)
            library.call("gfy_file_close", file)
            with open(path, "rb") as written:
                written.readinto(self.host.numpy().data)
        return result


def print_results(title: str, rows: Sequence[tuple[str, Result, int, bool]], targets: bool) -> bool:
    """Print rows of a case, its result, its bytes and whether it has a target, as print_judged
    does."""
    table = [[title, "Batch", "Product alone", "Beside it", "Slowdown", "At most", ""]]
    for case, result, size, judged in rows:
        table.append(
            [
                case,
                f"{size / result.batch_ms / 1e6:.1f} GB/s" if size else "",
                f"{result.alone_ms:.3f} ms",
                f"{result.beside_ms:.3f} ms",
                f"{result.slowdown:.1%}",
                f"{MAX_SLOWDOWN:.0%}" if judged else "",
                "MISSED" if judged and result.slowdown > MAX_SLOWDOWN else "",
            ]
        )
    reached = print_judged(table, targets)
    print()
    return reached


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+", metavar="LIBRARY")
    parser.add_argument("--only", default=",".join(CASES), help="from: %(default)s")
    parser.add_argument("--no-small", action="store_true", help="leave out the pieces of 64 KiB")
    parser.add_argument("--scratch", help="the folder for the temporary file")
    add_targets_option(parser)
    options = parser.parse_args()
    if not set(options.only.split(",")) <= set(CASES):
        parser.error(f"--only chooses from {', '.join(CASES)}")
    return options


def main() -> None:
    options = parse_options()
    mixed = Layout(checkpoint_sizes())
    layouts = {f"{len(mixed.pieces)} mixed pieces": mixed}
    if not options.no_small:
        layouts["64 KiB pieces"] = Layout([SMALL_PIECE] * (mixed.bytes // SMALL_PIECE))
    cases = Cases(mixed.device_bytes, options.scratch)
    floors = [("No transfer", cases.race.run(cases.race.queue_nothing), 0, False)]
    for case, result in cases.pinned(mixed.bytes):
        floors.append((f"One pinned copy, {case}", result, mixed.bytes, False))
    reached = print_results("Without gpuferry", floors, options.targets)
    for path in options.libraries:
        library = Library(path)
        rows = [
            (f"{name}, {case}", cases.batch(library, layout, case), layout.bytes, layout is mixed)
            for name, layout in layouts.items()
            for case in options.only.split(",")
        ]
        library.call("gfy_close", library.engine)
        reached &= print_results(path, rows, options.targets)
    sys.exit(0 if reached else 1)


if __name__ == "__main__":
    main()
