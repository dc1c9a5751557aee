"""What the benchmark scripts share: timing an action, and the table of ratios."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MIB = 1 << 20
GIB = 1 << 30


def median_seconds(action: Callable[[], object], repeats: int = 5, warmups: int = 1) -> float:
    """Time `action`, which must wait for the GPU itself. Freeing its result is not timed."""
    times = []
    for _ in range(warmups + repeats):
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times[warmups:])


@dataclass(frozen=True)
class Comparison:
    """One case, timed without gpuferry and with it."""

    case: str
    without_seconds: float
    with_seconds: float
    size: int | None = None  # bytes moved; a case without a size is shown as a time
    target: float | None = None  # the least speed-up that passes

    @property
    def speedup(self) -> float:
        return self.without_seconds / self.with_seconds

    @property
    def missed(self) -> bool:
        return self.target is not None and self.speedup < self.target

    def cells(self) -> list[str]:
        return [
            self.case,
            self._figure(self.without_seconds),
            self._figure(self.with_seconds),
            f"{self.speedup:.2f}x",
            "" if self.target is None else f"{self.target:.2f}x",
            "MISSED" if self.missed else "",
        ]

    def _figure(self, seconds: float) -> str:
        if self.size is None:
            return f"{seconds * 1e3:.3f} ms"
        return f"{self.size / seconds / 1e9:.1f} GB/s"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print columns, the first aligned left and the others right."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for first, *rest in rows:
        cells = (cell.rjust(widths[column]) for column, cell in enumerate(rest, 1))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip(), flush=True)


def add_targets_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--targets",
        action="store_true",
        help="also print the project's targets, and exit with status 1 if one is missed",
    )


def print_judged(rows: Sequence[Sequence[str]], targets: bool) -> bool:
    """Print a table whose last two columns are a target and a mark for missing it. Only with
    `targets` are those shown, and can the result be False, for a miss."""
    print_table(rows if targets else [row[:-2] for row in rows])
    return not (targets and any(row[-1] for row in rows))


def print_comparisons(comparisons: Sequence[Comparison], targets: bool = False) -> bool:
    """Print the table of ratios, as print_judged does."""
    heading = ["Case", "Without", "With gpuferry", "Speed-up", "Target", ""]
    return print_judged([heading, *(comparison.cells() for comparison in comparisons)], targets)
