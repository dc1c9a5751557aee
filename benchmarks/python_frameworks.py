"""Times the Python package beside PyTorch, CuPy and JAX, and checks every result.

python benchmarks/python_frameworks.py [--mib 1024] [--only torch,cupy,jax,small]

A framework that is not installed is left out.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import sys
from collections.abc import Iterator
from typing import Any

import gpuferry
import numpy as np
from measure import MIB, Comparison, add_targets_option, median_seconds, print_comparisons
from python_small_copy import print_small_copies


def compare(case: str, without: Any, ours: Any, size: int, target: float | None) -> Comparison:
    return Comparison(case, median_seconds(without, 3), median_seconds(ours, 7), size, target)


def check(same: object, case: str) -> None:
    if not same:
        sys.exit(f"wrong bytes in {case}")


def with_torch(array: Any) -> Iterator[Comparison]:
    import torch

    def theirs() -> Any:
        return torch.from_numpy(array).pin_memory().cuda()

    def ours() -> Any:
        return torch.from_dlpack(gpuferry.to_device(array))

    tensor = theirs()
    check(torch.equal(ours(), tensor), "to_device into torch")
    check(np.array_equal(gpuferry.to_host(tensor), array), "to_host from torch")
    yield compare("to_device, torch pin_memory().cuda()", theirs, ours, array.nbytes, 2.5)

    def into_torch() -> Any:
        result = torch.empty_like(tensor)
        gpuferry.copy(result, array)
        return result

    check(torch.equal(into_torch(), tensor), "copy into torch")
    yield compare("copy into torch.empty, the same", theirs, into_torch, array.nbytes, None)
    yield compare(
        "to_host, torch cpu()", tensor.cpu, lambda: gpuferry.to_host(tensor), array.nbytes, None
    )


def with_cupy(array: Any) -> Iterator[Comparison]:
    import cupy

    def theirs() -> Any:
        return cupy.asarray(array, blocking=True)

    def ours() -> Any:
        return cupy.asarray(gpuferry.to_device(array))

    check(np.array_equal(ours().get(), array), "to_device into CuPy")
    yield compare("to_device, cupy.asarray", theirs, ours, array.nbytes, 6)


def with_jax(array: Any) -> Iterator[Comparison]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    def theirs() -> Any:
        return jax.device_put(array).block_until_ready()

    def ours() -> Any:
        return jax.numpy.from_dlpack(gpuferry.to_device(array)).block_until_ready()

    check(np.array_equal(ours(), array), "to_device into JAX")
    yield compare("to_device, jax.device_put", theirs, ours, array.nbytes, 6)


def print_link_rate(size: int) -> None:
    """Where the host's CPU is fast, a target may ask for more than this."""
    device, pinned = gpuferry.empty(size), gpuferry.empty(size, device="pinned")
    seconds = median_seconds(lambda: gpuferry.copy(device, pinned))
    print(f"The link, from pinned memory: {size / seconds / 1e9:.1f} GB/s\n")


def main() -> None:
    cases = {"torch": with_torch, "cupy": with_cupy, "jax": with_jax}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024)
    parser.add_argument("--only", default=",".join([*cases, "small"]))
    add_targets_option(parser)
    options = parser.parse_args()
    chosen = options.only.split(",")
    if options.mib < 1 or not set(chosen) <= {*cases, "small"}:
        parser.error(f"--mib is at least 1, and --only chooses from {', '.join(cases)}, small")

    if os.environ.get("GPUFERRY_DRIVER") == "emulated" and chosen != ["small"]:
        parser.error("the frameworks need a real GPU. On the emulated one, use --only small")

    array = np.arange(options.mib * MIB // 4, dtype=np.int32)
    print_link_rate(array.nbytes)
    comparisons: list[Comparison] = []
    for name, case in cases.items():
        if name in chosen and importlib.util.find_spec(name):
            comparisons += case(array)
        elif name in chosen:
            print(f"{name} is not installed")
    reached = print_comparisons(comparisons, options.targets)
    if "small" in chosen:
        print()
        reached &= print_small_copies(options.targets)
    sys.exit(0 if reached else 1)


if __name__ == "__main__":
    main()
