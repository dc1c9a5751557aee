"""One line on a terminal that shows how far a long load has come."""

from __future__ import annotations

import sys
import time

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2
_MAX_NAME_LENGTH = 30  # so that the line fits in 80 columns, and can be drawn over
_CLEAR_LINE = "\r\033[K"


class Progress:
    def __init__(self, name: str, total_bytes: int) -> None:
        self._name = "".join(filter(str.isprintable, name))[-_MAX_NAME_LENGTH:]
        self._total_bytes, self._done_bytes = total_bytes, 0
        self._start = time.monotonic()
        self._due = self._start + _QUIET_SECONDS
        self._shown = False

    def advance(self, nbytes: int) -> None:
        self._done_bytes += nbytes
        now = time.monotonic()
        if now < self._due or not (sys.stderr and sys.stderr.isatty()):
            return
        self._due, self._shown = now + _REDRAW_SECONDS, True
        done, total = self._done_bytes / 1e9, self._total_bytes / 1e9
        line = f"Loading {self._name}: {done:.2f} of {total:.2f} GB in {now - self._start:.0f} s"
        print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
