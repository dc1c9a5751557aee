"""Times trees, repeated results and paged blocks beside the best by hand, and checks each.

python benchmarks/python_jobs.py [--shrink 1] [--targets]

The rival is PyTorch with pinned memory that is ready beforehand, or jax.device_put. The exit status
is 1 if a case fails.
"""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import gpuferry
import numpy as np
import torch
from measure import GIB, MIB
from python_link import (
    DEVICE,
    EMULATED,
    Row,
    check,
    on_host,
    pinned_bytes,
    random_on_device,
    run,
    timed,
)

TENSOR_BYTES = [16 * MIB, 4 * MIB, 256 << 10, 4 << 10] * 96
BLOCK_BYTES = 64 << 10
BATCH_BYTES = 256 * 224 * 224 * 3


def random_bytes(*shape: int) -> Any:
    return random_on_device(shape, torch.uint8)


def as_tensor(array: gpuferry.Array) -> Any:
    return torch.from_dlpack(gpuferry.to_host(array) if EMULATED else array)


def tree_of_tensors(shrink: int) -> Iterator[Row]:
    sizes = [size // shrink for size in TENSOR_BYTES]
    size, stream = sum(sizes), gpuferry.Stream()
    expected = random_bytes(size).split(sizes)
    tree = {f"layer.{n}": on_host(part).numpy() for n, part in enumerate(expected)}
    pinned = pinned_bytes(size).split(sizes)
    by_hand = timed(lambda: [part.to(DEVICE, non_blocking=True) for part in pinned], 3)

    def into_torch(stream: object) -> list[Any]:
        return list(map(as_tensor, gpuferry.to_device(tree, stream=stream).values()))

    gpuferry.to_device([bytes(4 * MIB), b"a"] * 8)  # starts the workers
    gpuferry.trim()
    first = timed(lambda: gpuferry.to_device(tree), 1, warmups=0)
    yield Row("384 tensors, 2 GB, the first time", True, size, first, by_hand)
    again = timed(lambda: gpuferry.to_device(tree), 5)
    yield Row("384 tensors, 2 GB", True, size, again, by_hand, 0.8)
    for name, used in (("", None), (", stream=", stream)):
        check(all(map(torch.equal, into_torch(used), expected)))
        seconds = timed(partial(into_torch, used), 5)
        yield Row(f"384 tensors into PyTorch{name}", True, size, seconds, by_hand)


def repeated_download(shrink: int) -> Iterator[Row]:
    tensor = random_bytes(GIB // shrink)
    pinned = pinned_bytes(tensor.nbytes)
    seconds = timed(lambda: gpuferry.to_host(tensor), 5)
    tensor += 1
    check(torch.equal(torch.from_dlpack(gpuferry.to_host(tensor)).to(DEVICE), tensor))
    by_hand = timed(lambda: pinned.copy_(tensor, non_blocking=True), 3)
    yield Row("to_host of 1 GiB, repeated", False, tensor.nbytes, seconds, by_hand, 0.8)


def scattered_blocks(shrink: int) -> Iterator[Row]:
    count, generator = 2048 // shrink, np.random.default_rng(0)
    size = count * BLOCK_BYTES
    device = random_bytes(4 * count, BLOCK_BYTES)
    host = on_host(random_bytes(4 * count, BLOCK_BYTES))
    pinned = pinned_bytes(size).view(count, BLOCK_BYTES)

    def by_hand(up: bool, on_cpu: Any, on_gpu: Any) -> None:
        if up:
            torch.index_select(host, 0, on_cpu, out=pinned)
            device[on_gpu] = pinned.to(DEVICE, non_blocking=True)
        else:
            host.index_copy_(0, on_cpu, pinned.copy_(device[on_gpu]))

    for up in (True, False):
        on_cpu, on_gpu = (torch.from_numpy(generator.permutation(4 * count)[:count]) for _ in "ab")
        ends = (device, on_gpu, host, on_cpu) if up else (host, on_cpu, device, on_gpu)
        dst, dst_index, src, src_index = ends
        expected = dst.to(DEVICE, copy=True)
        expected[dst_index] = src.to(DEVICE)[src_index]
        seconds = timed(partial(gpuferry.copy_blocks, *ends), 11, warmups=2)
        check(torch.equal(dst.to(DEVICE), expected))

        rival = timed(partial(by_hand, up, on_cpu, on_gpu.to(DEVICE)), 3)
        yield Row("2,048 scattered blocks of 64 KiB", up, size, seconds, rival, 0.55)


def loop_of_batches(shrink: int) -> Iterator[Row]:
    """Each batch is dropped while a kernel may still read it, as in training."""
    batches = [on_host(random_bytes(BATCH_BYTES // shrink)) for _ in range(4)] * 5
    sums: list[list[Any]] = []

    def loop(upload: Any) -> float:
        return timed(lambda: sums.append([upload(batch).sum() for batch in batches]), 3)

    seconds = loop(lambda batch: as_tensor(gpuferry.to_device(batch)))
    plain = loop(lambda batch: batch.to(DEVICE))
    check(all(each == sums[-1] for each in sums))
    size = sum(batch.nbytes for batch in batches)
    yield Row("A loop of 38 MB batches, beside plain .to()", True, size, seconds, plain, None, 1)


def tree_into_jax(shrink: int) -> Iterator[Row]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    tree = [
        on_host(row).numpy() for row in random_on_device((256 // shrink, MIB // 4), torch.int32)
    ]
    size, stream = len(tree) * MIB, gpuferry.Stream()
    move = gpuferry.to_host if EMULATED else gpuferry.to_device

    def ours(stream: object) -> Any:
        return jax.block_until_ready(list(map(jax.numpy.from_dlpack, move(tree, stream=stream))))

    theirs = timed(lambda: jax.block_until_ready(jax.device_put(tree)), 5)
    for name, used, target in (("", None, None), (", stream=", stream, 1)):
        check(all(map(np.array_equal, ours(used), tree)))
        seconds = timed(partial(ours, used), 5)
        yield Row(f"256 arrays of 1 MiB into JAX{name}", True, size, seconds, theirs, None, target)
    there = move(tree)
    seconds = timed(lambda: jax.block_until_ready(list(map(jax.numpy.from_dlpack, there))), 5)
    yield Row("  of that, JAX's from_dlpack alone", True, size, seconds, theirs)


def cases(shrink: int) -> Iterator[Iterator[Row]]:
    for case in (tree_of_tensors, repeated_download, scattered_blocks, loop_of_batches):
        yield case(shrink)
    if importlib.util.find_spec("jax"):
        yield tree_into_jax(shrink)
    else:
        print("JAX is not installed")


if __name__ == "__main__":
    run(__doc__, "Rival", cases)
