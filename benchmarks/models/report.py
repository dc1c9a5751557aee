"""Prints each figure as soon as it is known, so that a later failure loses none."""

from __future__ import annotations

import contextlib
import sys
import traceback
from collections.abc import Iterator


class Report:
    def __init__(self, targets: bool) -> None:
        self.passed = True
        self._targets = targets

    def row(
        self, case: str, figure: str, ratio: float, of: str, target: float | None = None
    ) -> None:
        """The ratio is one of speeds, so more is better."""
        target = target if self._targets else None
        missed = target is not None and ratio < target
        self.passed &= not missed
        verdict = "" if target is None else f", target {target:.2f}" + "  MISSED" * missed
        print(f"{case:56}{figure:>12}  {ratio:5.2f} of {of}{verdict}", flush=True)

    @contextlib.contextmanager
    def surviving(self, case: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.passed = False
            print(f"FAILED: {case}")
            traceback.print_exc(limit=-3, file=sys.stdout)
            sys.stdout.flush()


def check(same: object, what: str) -> None:
    if not same:
        raise AssertionError(f"wrong values in {what}")
