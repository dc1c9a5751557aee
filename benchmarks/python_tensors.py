"""Times gpuferry.copy of strided and converted tensors beside Tensor.copy_, and checks each.

python benchmarks/python_tensors.py [--shrink 1] [--targets]

Rates are in bytes of the host's array. The exit status is 1 if a case fails.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import gpuferry
import torch
from measure import GIB, MIB
from python_link import DEVICE, Row, check, on_host, random_on_device, run, timed

Cut = Callable[[Any], Any]

# Each gives an array's shape for a side of n, and the part of it, of about n * n elements, to copy.
LAYOUTS: dict[str, tuple[Callable[[int], tuple[int, ...]], Cut]] = {
    "contiguous": (lambda n: (n, n), lambda array: array),
    "transposed": (lambda n: (n, n), lambda array: array.T),
    "cropped": (lambda n: (n + 8, n + 8), lambda array: array[4:-4, 4:-4]),
    "every other column": (lambda n: (n, 2 * n), lambda array: array[:, ::2]),
    "3 of 4 channels": (lambda n: (n * n // 3 + 1, 4), lambda array: array[:, :3]),
    "HWC as CHW": (lambda n: (n, n // 3 + 1, 3), lambda array: array.permute(2, 0, 1)),
    "attention heads": (lambda n: (n // 16, 16, n // 64, 64), lambda array: array.swapaxes(1, 2)),
    "5 axes reversed": (lambda n: (n // 16, 4, 8, 8, n // 16), lambda x: x.permute(4, 3, 2, 1, 0)),
}


def whole(array: Any) -> Any:
    return array


def compare(case: str, up: bool, dst_whole: Any, cut: Cut, src: Any, share: float = 0) -> Row:
    """Copies `src` into a part of `dst_whole`, all of which must end as PyTorch leaves it."""
    dst = cut(dst_whole)
    size = (src if up else dst).nbytes
    repeats = 21 if size < 4 * MIB else 5
    seconds = timed(lambda: gpuferry.copy(dst, src, convert=True), repeats, warmups=2)
    found = dst_whole.to(DEVICE, copy=True)
    dst_whole.zero_()
    torch_seconds = timed(lambda: dst.copy_(src), 1 if size > 64 * MIB else repeats)
    check(torch.equal(found, dst_whole.to(DEVICE)))
    return Row(case, up, size, seconds, torch_seconds, share or None, None if share else 1)


def upload(
    case: str, shape: tuple[int, ...], source: Any, cut: Cut, dtype: Any, share: float = 0
) -> Iterator[Row]:
    src = cut(on_host(random_on_device(shape, source)))
    yield compare(case, True, torch.zeros(src.shape, dtype=dtype, device=DEVICE), whole, src, share)


def download(case: str, shape: tuple[int, ...], cut: Cut, share: float = 0) -> Iterator[Row]:
    """From a part of a GPU's array into C order."""
    src = cut(random_on_device(shape, torch.float32))
    yield compare(case, False, on_host(src.new_zeros(src.shape)), whole, src, share)


def download_into(case: str, shape: tuple[int, ...], cut: Cut) -> Iterator[Row]:
    """From C order into a part of a host's array."""
    dst_whole = on_host(torch.zeros(shape, device=DEVICE))
    src = random_on_device(cut(dst_whole).shape, torch.float32)
    yield compare(case, False, dst_whole, cut, src)


def cases(shrink: int) -> Iterator[Iterator[Row]]:
    single, double, size = torch.float32, torch.float64, GIB // shrink
    yield upload("1 GiB of float64 to float32", (size // 8,), double, whole, single, 1.4)
    yield upload("1 GiB of float32 to bfloat16", (size // 4,), single, whole, torch.bfloat16, 1.4)
    square = (8192 // math.isqrt(shrink),) * 2
    yield upload("8192 x 8192 transposed", square, single, torch.t, single, 0.6)
    yield download("8192 x 8192 transposed", square, torch.t, 0.6)
    yield upload(
        "150 MB of uint8 NHWC to float16 NCHW",
        (1000 // shrink, 224, 224, 3),
        torch.uint8,
        lambda images: images.permute(0, 3, 1, 2),
        torch.float16,
        0.7,
    )
    for mib, side in ((1, 512), (16, 2048))[: 2 if shrink == 1 else 1]:
        for name, (shape_of, cut) in LAYOUTS.items():
            yield upload(f"{mib} MiB, {name} on the host", shape_of(side), single, cut, single)
            yield download_into(f"{mib} MiB, {name} on the host", shape_of(side), cut)
            if name != "contiguous":
                yield download(f"{mib} MiB, {name} on the GPU", shape_of(side), cut)


if __name__ == "__main__":
    run(__doc__, "copy_", cases)
