"""What the scripts that time Python against the link share: its rate, and rows that can fail."""

from __future__ import annotations

import argparse
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import gpuferry
import numpy as np
import torch
from measure import GIB, add_targets_option, median_seconds

# PyTorch cannot use the emulated GPU, so there its tensors stay on the CPU.
EMULATED = os.environ.get("GPUFERRY_DRIVER") == "emulated"
DEVICE = "cpu" if EMULATED else "cuda"
_COLUMNS = "{:<52}{:>9}{:>9}{:>11}{:>10}  {}"


class Row(NamedTuple):
    case: str
    up: bool
    size: int  # the bytes of the host's array
    seconds: float
    rival_seconds: float
    min_share: float | None = None  # of the pinned rate
    min_speedup: float | None = None  # over the rival


def synchronize() -> None:
    if not EMULATED:
        torch.cuda.synchronize()


def timed(action: Callable[[], object], repeats: int, warmups: int = 1) -> float:
    """The median time of `action` and of the work that it leaves on the GPU."""

    def finished() -> object:
        result = action()
        synchronize()
        return result

    synchronize()
    return median_seconds(finished, repeats, warmups)


def check(same: object) -> None:
    if not same:
        raise AssertionError("the values are wrong")


def random_on_device(shape: tuple[int, ...], dtype: Any) -> Any:
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype, device=DEVICE)
    return torch.randint(0, 100, shape, dtype=dtype, device=DEVICE)


def on_host(tensor: Any) -> Any:
    """A copy in ordinary memory, as NumPy allocates it."""
    memory = torch.from_numpy(np.empty(tensor.nbytes, np.uint8))
    return memory.view(tensor.dtype).view(tensor.shape).copy_(tensor)


def pinned_bytes(size: int) -> Any:
    return torch.from_dlpack(gpuferry.empty(size, device="pinned"))


def _pinned_rates(size: int) -> dict[bool, float]:
    pinned, device = pinned_bytes(size), torch.empty(size, dtype=torch.uint8, device=DEVICE)
    return {
        True: size / timed(lambda: device.copy_(pinned, non_blocking=True), 5),
        False: size / timed(lambda: pinned.copy_(device, non_blocking=True), 5),
    }


def _print_row(row: Row, pinned_rate: float, targets: bool) -> bool:
    share, speedup = row.size / row.seconds / pinned_rate, row.rival_seconds / row.seconds
    missed = share < (row.min_share or 0) or speedup < (row.min_speedup or 0)
    target = f"{row.min_share} of pinned" if row.min_share else ""
    target += f"{row.min_speedup}x" if row.min_speedup else ""
    rates = (f"{row.size / each / 1e9:.1f}" for each in (row.seconds, row.rival_seconds))
    name = f"{row.case}, {'up' if row.up else 'down'}"
    verdict = target + "  MISSED" * missed if targets else ""
    print(_COLUMNS.format(name, *rates, f"{share:.2f}", f"{speedup:.2f}x", verdict), flush=True)
    return not (targets and missed)


def run(about: str | None, rival: str, cases: Callable[[int], Iterable[Iterator[Row]]]) -> None:
    """Print the rows of each case, and exit with 1 if one fails."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--shrink", type=int, default=1, choices=[1, 4, 16, 64, 256])
    add_targets_option(parser)
    options = parser.parse_args()
    shrink, targets = options.shrink, options.targets
    if EMULATED:
        print("This is the emulated GPU, whose timings mean nothing.")
    rates = _pinned_rates(GIB // shrink)
    print(f"Pinned memory: {rates[True] / 1e9:.1f} GB/s up, {rates[False] / 1e9:.1f} down\n")
    print(_COLUMNS.format("GB/s", "gpuferry", rival, "Of pinned", "Speed-up", "Target" * targets))
    good = True
    for case in cases(shrink):
        try:
            for row in case:
                good &= _print_row(row, rates[row.up], targets)
        except Exception:
            good = False
            print(f"FAILED: {traceback.format_exc()}", flush=True)
    sys.exit(not good)
