"""Transfers that were queued on callers' streams and have not finished.

A thread polls their events and lets go of their arrays. A host function could not do that: it would
need the GIL, which a thread inside cudaFree may hold while it waits for that very function. The
thread ends when idle, and an exit handler finishes what is left.

KeyboardInterrupt can follow any call. So the lists here are valid between any two, and what must
happen is a single call into C at the head of a `finally`.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from . import _native
from ._native import Handle
from ._streams import Place, Stream

# Polls come a tenth of the wait so far apart, within these bounds.
_SHORTEST_POLL_SECONDS = 0.001
_LONGEST_POLL_SECONDS = 0.02
_LINGER_SECONDS = 0.05  # saves a loop of short transfers from starting a thread for each
_MAX_FILES = 128  # queued on one stream. Each holds descriptors, of which a process may have 1,024

# What a transfer touches: a file, or a set of ranges of memory as the extension packs it; from
# where to where; and whether it writes there.
Use = tuple[object, int, int, bool]


@dataclass(eq=False, slots=True)
class Entry:
    uses: Sequence[Use]
    held: object = None
    file: Handle | None = None
    writes_file: bool = False
    event: Handle | None = None  # None while the call is still queueing
    finished: bool = False  # set in place of an event that could not be recorded


# These two are by stream id. `retire` takes empty queues out.
queues: dict[int, deque[Entry]] = {}
_failures: dict[int, Exception] = {}
_lock = threading.RLock()  # a finalizer may come back here
_watcher = threading.Lock()  # held by the thread for its life
_exiting = False
# A parent's transfers. Their arrays' and streams' producers might call CUDA as they are dropped.
_inherited: list[deque[Entry]] = []


def follow(stream: Stream, entry: Entry, queue: Callable[[Place], object]) -> None:
    """Call `queue`, and keep `entry` until the stream has passed what it queued."""
    if entry.file:
        wait_for_files(stream, leaving=_MAX_FILES - 1)
    kept = True
    try:
        try:
            kept = not _exiting and _add(stream, entry)
            queue(stream.place)
        finally:  # after a failure too, since a part may be queued
            if kept:
                _native.seal(entry, stream.place)
            else:
                _native.wait(stream.place)
    finally:
        if kept and not _watcher.locked():
            _start_watcher(entry)


def _add(stream: Stream, entry: Entry) -> bool:
    """False once the process is exiting, or a daemon thread could keep it busy for ever."""
    with _lock:
        if _exiting:
            return False
        if entry.writes_file:  # what it would write may be the zeros of a failed read
            if stream.id in _failures:
                raise _failures[stream.id].with_traceback(None)
            _native.check(stream.place)
        queues.setdefault(stream.id, deque()).append(entry)
        return True


def _start_watcher(entry: Entry) -> None:
    try:
        _thread.start_new_thread(_watch, ())  # an interrupted Thread.start can leave a lock held
    except RuntimeError:  # the interpreter is shutting down, or is out of threads
        if entry.event:
            _native.is_done(entry.event, True)
        retire()


def _meet(ours: object, theirs: object) -> bool:
    if isinstance(ours, bytes) and isinstance(theirs, bytes):
        return _native.ranges_meet(ours, theirs)
    return ours == theirs


def _clash(ours: Sequence[Use], theirs: Sequence[Use]) -> bool:
    """By plain loops, since a consumer of a tree asks for each of its arrays."""
    for place, start, end, written in ours:
        for other, other_start, other_end, also in theirs:
            near = start < other_end and other_start < end
            if near and (written or also) and _meet(place, other):
                return True
    return False


def events_before(uses: Sequence[Use], own_stream: int | None = None) -> Iterator[Handle]:
    """On each other stream, the event of the last transfer that clashes with `uses`."""
    for stream_id, queue in queues.copy().items():
        if stream_id != own_stream:
            for entry in reversed(queue.copy()):
                if entry.event and _clash(uses, entry.uses):
                    yield entry.event
                    break


def wait_for(uses: Sequence[Use]) -> None:
    for event in events_before(uses):
        _native.is_done(event, True)


def wait_for_files(stream: Stream, leaving: int = 0) -> None:
    """Wait for the reads and writes queued on `stream`, but for the last few."""
    entries = queues.get(stream.id, deque()).copy()
    events = [entry.event for entry in entries if entry.file and entry.event]
    if len(events) > leaving:
        _native.is_done(events[-1 - leaving], True)
        retire()


def _is_done(entry: Entry) -> bool:
    try:
        return _native.is_done(entry.event, False) if entry.event else entry.finished
    except _native.Error:  # the context has failed, as every later call on it will say
        return True


def _may_close(queue: deque[Entry]) -> bool:
    """Closing a file reports its failure, and the library skips only the writes queued before
    that. So none may be on its way from the check in `_add` to the library."""
    return not queue[0].file or not any(
        each.writes_file and not each.event and not each.finished for each in queue
    )


def _close_file(stream_id: int, entry: Entry) -> None:
    try:
        if entry.file:
            entry.file.close()
    except (OSError, MemoryError, _native.Error) as error:
        _failures.setdefault(stream_id, error.with_traceback(None))


def retire() -> bool:
    """Let go of the transfers that have finished, and return whether there were any."""
    if not queues:  # as at exit, when a daemon thread may have been stopped with the lock
        return False
    finished = []  # dropped after the lock, since freeing GPU memory may wait
    with _lock:
        for stream_id, queue in list(queues.items()):
            while queue and _is_done(entry := queue[0]) and _may_close(queue):
                _close_file(stream_id, entry)
                if queue and queue[0] is entry:  # or a finalizer has been here meanwhile
                    finished.append(queue.popleft())
            if not queue and queues.get(stream_id) is queue:
                del queues[stream_id]
    return bool(finished)


def drain() -> None:
    """Wait for the transfers that are queued now, and let go of their arrays."""
    for queue in queues.copy().values():
        for entry in queue.copy():
            if entry.event:
                _native.is_done(entry.event, True)
    retire()


def take_failure(stream: Stream) -> Exception | None:
    retire()
    return _failures.pop(stream.id, None)


def _poll_until_idle() -> None:
    last_news = time.monotonic()
    while queues or not (_exiting or time.monotonic() - last_news > _LINGER_SECONDS):
        quiet = time.monotonic() - last_news
        time.sleep(min(max(quiet / 10, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
        if retire():
            last_news = time.monotonic()


def _watch() -> None:
    """Looks again after the release, for a call that found the lock held just before it."""
    while queues and _watcher.acquire(blocking=False):
        try:
            _poll_until_idle()
        finally:
            _watcher.release()


@atexit.register
def _finish() -> None:
    """Finishes what is queued. Later calls wait for their own transfers."""
    global _exiting
    with _lock:
        _exiting = True
    while queues:
        if not retire():
            time.sleep(_SHORTEST_POLL_SECONDS)
    with _watcher:  # so that it is not stopped in the middle of freeing an array
        while _failures:
            failure = _failures.popitem()[1]
            print(
                f"gpuferry: a transfer failed, and nobody waited for it: {failure}", file=sys.stderr
            )


def _finish_child() -> None:
    """A child of multiprocessing joins its threads, but may run no exit handlers."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        _finish()


def _forget_parent() -> None:
    global _lock, _watcher
    _lock, _watcher = threading.RLock(), threading.Lock()
    _inherited.extend(queues.values())
    queues.clear()
    _failures.clear()


os.register_at_fork(after_in_child=_forget_parent)
with contextlib.suppress(RuntimeError):  # imported by an exit handler
    threading._register_atexit(_finish_child)  # type: ignore[attr-defined]
