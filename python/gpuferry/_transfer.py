"""One call's stream: what it is ordered after, and how it ends."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from . import _memory, _native, _pending, _streams
from ._native import View
from ._opaque import opaque
from ._pending import Entry, Use
from ._streams import CURRENT, HOST, LEGACY, Place, Stream
from ._views import stream_of_pinned


def uses_of(views: Sequence[View], written: bool) -> list[Use]:
    return [(*_native.ranges_of(views), written)]


def needs_uses(stream: object) -> bool:
    """A call that is complete on return, with nothing pending before it, can do without them."""
    return stream is not None or bool(_pending.queues)


def gpu_among(views: Sequence[View]) -> int:
    return next((view.gpu for view in views if view.gpu != HOST), CURRENT)


def early_handle(stream: object) -> int:
    """The handle to show the arrays' producers, who may queue work on it."""
    if stream is None:
        return LEGACY
    handle = _streams.handle_of(stream)
    if handle != LEGACY:
        _native.identify((handle, CURRENT))  # refuses a capturing stream while it is untouched
    return handle


def _producers(views: Sequence[View], gpu: int, by_default: bool) -> set[Place]:
    """The streams that may have work pending on the views. With `by_default`, memory that a GPU
    can reach and whose producer names no stream counts as in use on the legacy stream."""
    places = {
        (view.stream or LEGACY, gpu if view.gpu == HOST else view.gpu)
        for view in views
        if view.stream or (by_default and view.gpu != HOST)
    }
    for view in _native.find_pinned(views, gpu, by_default):
        places.add((stream_of_pinned(view, gpu) or LEGACY, gpu))
    return places


def _order(place: Place, producers: set[Place], entry: Entry, stream_id: int | None) -> None:
    for producer in producers - {place}:
        _native.precede(_native.record(producer), place)
    for event in _pending.events_before(entry.uses, stream_id):
        _native.precede(event, place)


def order_after(place: Place, views: Sequence[View]) -> None:
    """Order a stream of our own after the work pending on views that it will write."""
    uses = uses_of(views, True) if needs_uses(None) else []
    _order(place, _producers(views, place[1], by_default=True), Entry(uses), None)


def run(
    queue: Callable[[Place], object], entry: Entry, views: Sequence[View], gpu: int, stream: object
) -> None:
    """Call `queue` with a stream that is ordered after the work pending on `views`."""

    def queue_with_room(place: Place) -> None:  # the library may need scratch memory
        _memory.with_room(queue, place)

    if stream is not None:
        _run_behind(queue_with_room, entry, views, _streams.resolve(stream, gpu))
        return
    place = _streams.borrow(_native.current_gpu() if gpu == CURRENT else gpu)
    try:
        _order(place, _producers(views, place[1], by_default=True), entry, None)
        queue_with_room(place)
    finally:
        try:
            _native.wait(place)
        finally:
            _streams.give_back(place)


def _run_behind(
    queue: Callable[[Place], object], entry: Entry, views: Sequence[View], stream: Stream
) -> None:
    _order(stream.place, _producers(views, stream.place[1], by_default=False), entry, stream.id)
    entry.held = entry.held, stream.owner
    _pending.follow(stream, entry, queue)
    waiting = [view for view in views if view.stream_must_wait]
    if waiting and entry.event:
        for producer in _producers(waiting, stream.place[1], by_default=False) - {stream.place}:
            _native.precede(entry.event, producer)


@opaque
def wait(stream: object) -> None:
    """Wait for all work in `stream`, and raise the first failure of its transfers since last time.

    A read or write can fail after its call has returned, so end those with this rather than with
    the framework's own synchronisation.
    """
    resolved = _streams.resolve(stream)
    try:
        _native.wait(resolved.place)
    finally:
        failure = _pending.take_failure(resolved)
        try:
            if failure:
                raise failure
        finally:
            del failure  # or it and this frame would hold each other, and the callers' arrays
