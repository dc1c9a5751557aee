"""Serves frames to other processes and machines while they are processed."""

from __future__ import annotations

import contextlib
import math
import os
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

from . import _native
from ._native import Handle
from ._source import choose, slot_of, wait_in_steps

if TYPE_CHECKING:
    from ._capture import Frame

_MAX_SILENCE = 2_000_000  # in milliseconds, it fits 31 bits


class ServerCounts(NamedTuple):
    """served = sent + lost + waiting."""

    served: int
    sent: int  # reached at least one receiver
    lost: int  # reached none
    waiting: int
    deliveries: int  # frames that receivers got, summed over them
    skipped: int  # the same for frames that were meant for them and did not arrive
    receivers: int  # connected now
    failed: int  # receivers that died or fell silent
    refused: int  # connections that never became receivers


class Server:
    """Made by `Capture.serve`. Its calls may be made from any thread."""

    address: str  # where it listens, such as '127.0.0.1:7000'

    def __init__(
        self,
        capture: Handle,
        address: str,
        share: str,
        pace: str,
        key_file: str | os.PathLike[str] | None,
        silence: float,
    ) -> None:
        if not 0.1 <= silence <= _MAX_SILENCE:
            raise ValueError(f"silence is {silence}. Give 0.1 to {_MAX_SILENCE} seconds")
        self._handle: Handle | None
        self._handle, self.address = _native.open_server(
            capture,
            address,
            choose("share", share, ("all", "one")),
            choose("pace", pace, ("auto", "wait", "drop")),
            os.fsencode(key_file or ""),
            math.ceil(silence * 1e3),
        )
        self._changed = threading.Condition()  # a server must not close under another call
        self._calls = 0
        self._last_counts = ServerCounts(*_native.count_served(self._handle))

    @contextlib.contextmanager
    def _use(self) -> Iterator[Handle]:
        with self._changed:
            handle = self._handle
            if not handle:
                raise ValueError("the server is closed")
            self._calls += 1
        try:
            yield handle
        finally:
            with self._changed:
                self._calls -= 1
                self._changed.notify_all()

    @property
    def counts(self) -> ServerCounts:
        with contextlib.suppress(ValueError), self._use() as handle:
            self._last_counts = ServerCounts(*_native.count_served(handle))
        return self._last_counts

    def write(self, frame: Frame) -> None:
        """Queue a frame, without waiting for the network. Its slot is kept until it is sent."""
        with self._use() as handle:
            _native.serve_frame(handle, slot_of(frame))

    def wait(self, receivers: int = 1, timeout: float | None = None) -> None:
        """Wait until at least so many receivers are connected."""

        def attempt(left_ms: int) -> None:
            with self._use() as handle:
                _native.await_receivers(handle, receivers, left_ms)

        wait_in_steps(attempt, timeout, "too few receivers came")

    def flush(self, timeout: float | None = None) -> None:
        """Wait until no frame is waiting. If the server waits for receivers, that needs one."""

        def attempt(left_ms: int) -> None:
            with self._use() as handle:
                _native.flush_server(handle, left_ms)

        wait_in_steps(attempt, timeout, "the receivers did not take every frame")

    def close(self) -> None:
        """Send what is queued, and end the receivers' frames.

        It gives up on frames that do not move for `silence`. If the server waits for receivers,
        that raises OSError, so `flush` first.
        """
        with self._changed:
            handle, self._handle = self._handle, None
            self._changed.wait_for(lambda: not self._calls)
        if handle:
            counts, abandoned = _native.close_server(handle)
            self._last_counts = ServerCounts(*counts)
            if abandoned:
                raise OSError("the server closed while frames still waited. Flush it first")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind and issubclass(kind, Exception):  # Ctrl-C is an ordinary end
            with contextlib.suppress(ValueError, _native.Error), self._use() as handle:
                _native.fail_server(handle, f"its program raised {kind.__name__}")
        with contextlib.suppress(OSError) if kind else contextlib.nullcontext():
            self.close()
