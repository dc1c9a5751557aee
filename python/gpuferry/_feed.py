"""Frames that the application supplies: into the source 'fed', or out to a capture's card."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from . import _native, _pending, _transfer
from ._array import Array, wrap
from ._copy import copy
from ._dtypes import BYTE
from ._native import View
from ._source import CLOCKS, STATUSES, Source, choose
from ._streams import HOST, LEGACY, Place
from ._views import view_of

_TAGS = 4


def _unsigned(name: str, value: int, bits: int) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not 0 <= operator.index(value) < 1 << bits:
        raise ValueError(f"{name} is {value}, which is not between 0 and 2**{bits} - 1")
    return operator.index(value)


def _words(tags: Sequence[int]) -> tuple[int, ...]:
    if len(tags) > _TAGS:
        raise ValueError(f"a frame has at most {_TAGS} tags, not {len(tags)}")
    return tuple(_unsigned("a tag", tag, 32) for tag in [*tags, *[0] * _TAGS][:_TAGS])


def _describe_frame(
    timestamp_ns: int = 0,
    clock: str = "monotonic",
    status: str = "good",
    tags: Sequence[int] = (),
    width: int = 0,
    height: int = 0,
    format: str | None = None,
    pitch: int = 0,
) -> tuple[Any, ...]:
    sizes = {"width": width, "height": height, "pitch": pitch}
    return (
        _unsigned("timestamp_ns", timestamp_ns, 64),
        choose("clock", clock, CLOCKS),
        choose("status", status, STATUSES),
        _words(tags),
        *(_unsigned(name, size, 32) for name, size in sizes.items()),
        format,
    )


def _contiguous(view: View) -> View:
    if not view.contiguous:
        raise ValueError("the frame must be contiguous in C order")
    return view


class Feeding(Source):
    """The calls of a Capture that take frames from the application."""

    _lent: dict[int, tuple[object, View]]  # with memory=own: the committed buffers, by address
    _next_sequence = 0
    _spare: list[Array]

    def take_buffer(self, timeout: float | None = None) -> Any:
        """Wait for a free slot, and return it as an Array of bytes to fill and `commit`.

        With memory=own, return a buffer that was committed, once nothing reads it any more.
        """
        address = self._wait(_native.take_buffer, timeout, "no buffer became free")
        handle = self._open_handle()
        if _native.borrows_buffers(handle):
            return self._lent.pop(address)[0]
        gpu = self._gpu if self.route == "direct" else HOST
        return wrap(
            _native.describe(handle, address, (self.slot_bytes,), None, BYTE, 1, gpu, False)
        )

    def commit(
        self,
        buffer: object,
        nbytes: int | None = None,
        *,
        offset: int = 0,
        sequence: int | None = None,
        **about: Any,
    ) -> None:
        """Hand over a filled buffer from `take_buffer`, or with memory=own any host array.

        The frame is `nbytes` from `offset`, by default all the rest, and its number is by default
        one more than the last. `about` may give its timestamp_ns, clock, status and tags, and a
        width, height, format and pitch other than the source's.
        """
        handle, view = self._open_handle(), _contiguous(view_of(buffer))
        nbytes = view.nbytes - offset if nbytes is None else nbytes
        if not 0 <= offset <= offset + nbytes <= view.nbytes:
            raise ValueError(f"{nbytes} bytes at offset {offset} are not within the buffer")
        number = _unsigned("sequence", self._next_sequence if sequence is None else sequence, 64)
        fields, loan = _describe_frame(**about), (buffer, view)
        if _native.borrows_buffers(handle):
            if view.gpu != HOST:
                raise ValueError("with memory=own, the buffers must be in host memory")
            self._lent.setdefault(view.address, loan)  # first, since it may come back at once
        try:
            _native.commit_buffer(handle, view.address, offset, nbytes, number, *fields)
        except Exception:
            if self._lent.get(view.address) is loan:
                del self._lent[view.address]
            raise
        self._next_sequence = (number + 1) % (1 << 64)

    def feed(self, array: object, *, timeout: float | None = None, **about: Any) -> None:
        """Copy an array into a free slot, and commit it. `about` is as for `commit`."""
        if _native.borrows_buffers(self._open_handle()):
            raise ValueError("with memory=own there is no slot to copy into. Use commit")
        view = view_of(array)
        if view.nbytes > self.slot_bytes:
            raise ValueError(f"the frame has {view.nbytes} bytes, and a slot {self.slot_bytes}")
        try:
            slot = self._spare.pop()
        except IndexError:
            slot = self.take_buffer(timeout)
        try:
            _fill(slot, array, view)
            self.commit(slot, view.nbytes, **about)
        except BaseException:
            self._spare.append(slot)  # a slot goes back only with a frame, so the next one uses it
            raise

    def end(self, failure: str | None = None) -> None:
        """End the iteration after the frames fed so far, or with `failure` raise OSError there."""
        _native.end_feed(self._open_handle(), failure)

    def send(
        self, array: object, *, tags: Sequence[int] | None = None, timeout: float | None = None
    ) -> None:
        """Queue a frame for the card of a source that was opened with send=BYTES."""
        words = None if tags is None else _words(tags)
        stream = self._stream.owner if self._stream else None
        view = _contiguous(view_of(array, _transfer.early_handle(stream)))

        def queue(place: Place) -> None:
            self._wait(
                lambda handle, left_ms: _native.send_frame(
                    handle, view.address, view.nbytes, words, left_ms, place
                ),
                timeout,
                "the card made no room for the frame",
            )

        uses = _transfer.uses_of([view], written=False)
        if self._gpu != HOST:
            _transfer.run(queue, _pending.Entry(uses, view), [view], self._gpu, stream)
        elif view.gpu == HOST:
            _pending.wait_for(uses)
            queue((LEGACY, HOST))
        else:
            raise ValueError("a capture to the CPU sends only host memory")

    def flush(self, timeout: float | None = None) -> None:
        """Wait until the card has taken every frame that was sent."""
        self._wait(_native.flush_frames, timeout, "the card did not take every frame")


def _fill(slot: Array, array: object, view: View) -> None:
    """Between host arrays the CPU copies, since there may be no GPU."""
    into = slot._view
    if view.gpu != HOST or into.gpu != HOST:
        copy(slot._part(0, view.shape, None, view.dtype), array)
        return
    _pending.wait_for(_transfer.uses_of([view], written=False))
    if not view.contiguous:
        view = view_of(memoryview(wrap(view)).tobytes())
    _native.copy_on_host(into.address, view.address, view.nbytes)
