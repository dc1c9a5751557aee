"""What every part of a Capture shares: its handle, and how it waits."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import TypeVar

from . import _streams
from ._native import Handle

STATUSES = ("good", "damaged", "incomplete", "bad_length")
CLOCKS = ("monotonic", "realtime", "device")
_SIGNAL_POLL_MS = 100  # Python sees Ctrl-C only between calls

Result = TypeVar("Result")


def choose(name: str, value: str, names: tuple[str, ...]) -> int:
    if value not in names:
        raise ValueError(f"{name} is {value!r}, which is not one of {', '.join(names)}")
    return names.index(value)


def slot_of(frame: object) -> Handle:
    """A recorder and a server take a frame where it lies in the ring."""
    if not hasattr(frame, "_held_slot"):
        raise TypeError(
            "write takes a Frame, as its capture gave it. To write another array, feed it to the "
            "source 'fed' first"
        )
    slot: Handle = frame._held_slot()
    return slot


def check_timeout(timeout: float | None) -> None:
    if timeout is not None and not timeout >= 0:
        raise ValueError(f"timeout is {timeout}. Give seconds, or None to wait without end")


def wait_in_steps(
    attempt: Callable[[int], Result],
    timeout: float | None,
    what: str,
    between: Callable[[], object] = lambda: None,
) -> Result:
    """Call `attempt` with short time-outs in milliseconds, until it raises no TimeoutError."""
    check_timeout(timeout)
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        left_ms = math.ceil(max(0, min(_SIGNAL_POLL_MS, (deadline - time.monotonic()) * 1e3)))
        try:
            return attempt(left_ms)
        except TimeoutError:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{what} within {timeout} s") from None
        between()


class Source:
    """An open source of frames."""

    route: str  # 'direct', 'pinned', 'staged' or 'host'
    slot_bytes: int  # the longest frame possible
    _handle: Handle | None = None
    _gpu: int
    _stream: _streams.Stream | None
    _timeout: float | None

    def _open_handle(self) -> Handle:
        handle = self._handle
        if not handle:
            raise ValueError("the capture is closed")
        return handle

    def _wait(
        self, attempt: Callable[[Handle, int], Result], timeout: float | None, what: str
    ) -> Result:
        """A `timeout` of None is the capture's own."""
        timeout = self._timeout if timeout is None else timeout
        return wait_in_steps(lambda left_ms: attempt(self._open_handle(), left_ms), timeout, what)
