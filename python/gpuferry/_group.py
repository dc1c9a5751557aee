"""Several cameras that start together, and whose frames come in sets."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable
from typing import Any, Self

from . import _native, _streams
from ._capture import Capture, Frame, Taken, capture, release_postponed
from ._source import check_timeout, wait_in_steps
from ._streams import HOST, Place

_MATCHES = ("sequence", "timestamp", "arrival")


class Group:
    """An iterator of tuples of frames, one from each of `captures`. It is made by `group`."""

    def __init__(
        self, captures: Iterable[Capture], match: int, tolerance: int, timeout: float | None
    ) -> None:
        self.captures = tuple(captures)
        self._match, self._tolerance, self._timeout = match, tolerance, timeout

    def start(self) -> None:
        """Start the captures that are stopped, all at once."""
        _native.set_running(tuple(each._open_handle() for each in self.captures), True)

    def stop(self) -> None:
        """Stop the captures, and keep them open."""
        _native.set_running(tuple(each._open_handle() for each in self.captures), False)

    def close(self) -> None:
        """Close the captures, from any thread."""
        with contextlib.ExitStack() as stack:
            for each in self.captures:
                stack.callback(each.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Frame, ...]:
        places: list[Place] = []
        borrowed: list[Place] = []
        try:
            for each in self.captures:
                each._make_room()
                if not each._stream and each._gpu != HOST:
                    borrowed.append(_streams.borrow(each._gpu))
                    places.append(borrowed[-1])
                else:
                    places.append(each._stream.place if each._stream else (0, HOST))
            frames = tuple(map(Capture._adopt, self.captures, self._await_set(places)))
            for place in borrowed:
                _native.wait(place)
            return frames
        finally:
            for place in borrowed:
                _streams.give_back(place)

    def _await_set(self, places: list[Place]) -> tuple[Taken, ...]:
        def attempt(left_ms: int) -> tuple[Taken, ...] | None:
            release_postponed()
            requests = tuple(
                (each._handle, place, each._release_place, each._stream)
                for each, place in zip(self.captures, places, strict=True)
            )
            if not all(request[0] for request in requests):
                return None
            return _native.next_set(requests, self._match, self._tolerance, left_ms)

        def check_room() -> None:
            for each in self.captures:
                each._check_room()

        what = "no set of matching frames came"
        taken = wait_in_steps(attempt, self._timeout, what, check_room)
        if not taken:
            raise StopIteration
        return taken


def group(
    sources: Iterable[str | Capture],
    *,
    match: str = "sequence",
    tolerance: float | None = None,
    timeout: float | None = None,
    stopped: bool = False,
    **options: Any,
) -> Group:
    """Open several sources, start them together, and take their frames in sets.

    A set's frames agree in their 'sequence', or within `tolerance` seconds in their 'timestamp' or
    'arrival'. `options` are those of `capture`. A source may also be a Capture that is open.
    """
    check_timeout(timeout)
    if isinstance(sources, str):
        raise TypeError("sources must be a list of sources, not one")
    if match not in _MATCHES:
        raise ValueError(f"match is {match!r}, which is not one of {', '.join(_MATCHES)}")
    if tolerance is None and match != "sequence":
        raise ValueError(f"a match by {match} needs a tolerance in seconds")
    if not 0 <= (tolerance or 0) < math.inf:
        raise ValueError(f"tolerance is {tolerance}")
    if match == "sequence" and (tolerance or 0) % 1:
        raise ValueError(
            f"tolerance is {tolerance}, but a match by sequence counts whole frames. For seconds, "
            "pass match='timestamp' or match='arrival'"
        )
    limit = min(round((tolerance or 0) * (1 if match == "sequence" else 1e9)), (1 << 64) - 1)
    with contextlib.ExitStack() as opened:
        captures = [
            each
            if isinstance(each, Capture)
            else opened.enter_context(capture(each, stopped=True, timeout=timeout, **options))
            for each in sources
        ]
        result = Group(captures, _MATCHES.index(match), limit, timeout)
        if not stopped:
            result.start()
        opened.pop_all()
    return result
