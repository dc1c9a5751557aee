"""Transfers that were queued on callers' streams and have not finished.

A thread polls their events and lets go of their arrays. A host function could not do that: it would
need the GIL, which a thread inside cudaFree may hold while it waits for that very function. The
thread is no daemon and ends when idle, so a process does not exit before its transfers finish.
"""

from __future__ import annotations

import atexit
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

# What a transfer touches: host or GPU memory (None) or a file, from where to where, and whether it
# writes there.
Use = tuple[object, int, int, bool]


@dataclass(eq=False, slots=True)
class Entry:
    uses: Sequence[Use]
    held: object = None
    file: Handle | None = None
    writes_file: bool = False
    event: Handle | None = None  # None while the call is still queueing


# These two are by stream id. `queues` holds no empty queue.
queues: dict[int, deque[Entry]] = {}
_failures: dict[int, Exception] = {}
_lock = threading.RLock()  # a finalizer may come back here
_watching = False
_exiting = False


def follow(stream: Stream, entry: Entry, queue: Callable[[Place], object]) -> None:
    """Call `queue`, and keep `entry` until the stream has passed what it queued."""
    if entry.file:
        wait_for_files(stream, leaving=_MAX_FILES - 1)
    _add(stream, entry)
    try:
        try:
            queue(stream.place)
        finally:  # after a failure too, since a part may be queued
            _seal(stream, entry)
    finally:
        if entry.event is None:
            try:
                _native.wait(stream.place)
            finally:
                _withdraw(stream, entry)


def _add(stream: Stream, entry: Entry) -> None:
    with _lock:
        if entry.writes_file:  # what it would write may be the zeros of a failed read
            if stream.id in _failures:
                raise _failures[stream.id].with_traceback(None)
            _native.check(stream.place)
        queues.setdefault(stream.id, deque()).append(entry)


def _withdraw(stream: Stream, entry: Entry) -> None:
    with _lock:
        queues[stream.id].remove(entry)
        if not queues[stream.id]:
            del queues[stream.id]


def _seal(stream: Stream, entry: Entry) -> None:
    global _watching
    entry.event = _native.record(stream.place)
    with _lock:
        start = not _watching and not _exiting
        _watching |= start
    if start:
        try:
            threading.Thread(target=_watch, name="gpuferry", daemon=False).start()
        except RuntimeError:  # the interpreter is shutting down, or is out of threads
            _watching = False
    if _exiting or not _watching:
        _native.is_done(entry.event, True)
        retire()
        if _exiting:
            _report_failures()


def _clash(ours: Sequence[Use], theirs: Sequence[Use]) -> bool:
    return any(
        start < other_end and other_start < end and (written or other_written) and space == other
        for space, start, end, written in ours
        for other, other_start, other_end, other_written in theirs
    )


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
        return entry.event is not None and _native.is_done(entry.event, False)
    except _native.Error:  # the context has failed, as every later call on it will say
        return True


def _may_close(queue: deque[Entry]) -> bool:
    """Closing a file reports its failure, and the library skips only the writes queued before
    that. So none may be on its way from the check in `_add` to the library."""
    return not queue[0].file or not any(each.writes_file and not each.event for each in queue)


def _close_file(stream_id: int, entry: Entry) -> None:
    try:
        if entry.file:
            entry.file.close()
    except (OSError, MemoryError, _native.Error) as error:
        _failures.setdefault(stream_id, error.with_traceback(None))


def retire() -> bool:
    """Let go of the transfers that have finished, and return whether there were any."""
    finished = []  # dropped after the lock, since freeing GPU memory may wait
    with _lock:
        for stream_id, queue in list(queues.items()):
            while queue and _is_done(queue[0]) and _may_close(queue):
                finished.append(queue.popleft())
                _close_file(stream_id, finished[-1])
            if not queue:
                del queues[stream_id]
    return bool(finished)


def take_failure(stream: Stream) -> Exception | None:
    retire()
    with _lock:
        return _failures.pop(stream.id, None)


def _watch() -> None:
    global _watching
    last_news = time.monotonic()
    while True:
        quiet = time.monotonic() - last_news
        time.sleep(min(max(quiet / 10, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
        if retire():
            last_news = time.monotonic()
        elif quiet > _LINGER_SECONDS:
            with _lock:
                if not queues:
                    _watching = False
                    return


def _report_failures() -> None:
    while _failures:
        failure = _failures.popitem()[1]
        print(f"gpuferry: a transfer failed, and nobody waited for it: {failure}", file=sys.stderr)


@atexit.register
def _finish() -> None:
    """Finishes what other exit handlers queued. Later calls wait for their own transfers."""
    global _exiting
    _exiting = True
    while queues:
        if not retire():
            time.sleep(_SHORTEST_POLL_SECONDS)
    _report_failures()


def _forget_parent() -> None:
    global _lock, _watching
    _lock, _watching = threading.RLock(), False
    queues.clear()
    _failures.clear()


os.register_at_fork(after_in_child=_forget_parent)
