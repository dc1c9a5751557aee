"""Runs a loader a few items ahead of its consumer, on a thread."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from ._opaque import opaque

Item = TypeVar("Item")
Ready = TypeVar("Ready")
Ticket = TypeVar("Ticket")

# A loader cannot be interrupted. One that takes longer is left to end its item by itself.
_PATIENCE_SECONDS = 2.0
_POLL_SECONDS = 0.001

_STOP = object()  # in place of a ticket


class _Worker(Generic[Ticket, Ready]):
    """Fetches one item for each ticket, until the first exception.

    It makes no reference cycle, since what it holds must go as its loop ends: a DataLoader may fork
    next, and a child that collects a CUDA object aborts."""

    def __init__(self, loader: object) -> None:
        self.loader = loader
        self._tickets: SimpleQueue[Any] = SimpleQueue()
        self._results: SimpleQueue[Any] = SimpleQueue()
        self._asked = self._fetched = 0
        self._stopped = False
        self._thread: threading.Thread | None = None
        self._process = os.getpid()

    def start(self, fetch: Callable[[Ticket], Ready]) -> None:
        thread = threading.Thread(
            target=self._run, args=[fetch], name="gpuferry.prefetch", daemon=True
        )
        thread.start()
        self._thread = thread

    def ask(self, ticket: Ticket) -> None:
        self._tickets.put(ticket)
        self._asked += 1

    def is_busy(self) -> bool:
        return self._fetched < self._asked and self in _running

    def _run(self, fetch: Callable[[Ticket], Ready]) -> None:
        _running.add(self)
        try:
            while (ticket := self._tickets.get()) is not _STOP and not self._stopped:
                self._results.put((fetch(ticket), None))
                self._fetched += 1
        except BaseException as error:
            self._results.put((None, error))
        finally:
            if self._stopped:  # `stop` may have given up on this thread
                self._drop_results()
            _running.discard(self)

    def take(self) -> Ready:
        if self._process != os.getpid():
            raise RuntimeError("a prefetch loop cannot go on in a forked child. Begin it there")
        ready: Ready
        ready, error = self._results.get()
        try:
            if error is not None:
                raise error
            return ready
        finally:
            del error  # or its traceback would hold this frame, and so the loader's iterator

    def _drop_results(self) -> None:
        with contextlib.suppress(Empty):
            while True:
                self._results.get_nowait()

    def stop(self) -> None:
        if self._process != os.getpid():  # the thread, and its queues, are the parent's
            return
        self._stopped = True
        self._tickets.put(_STOP)
        collected_there = self._thread is threading.current_thread()
        if self._thread and not collected_there and not sys.is_finalizing():
            self._thread.join(_PATIENCE_SECONDS)
        self._drop_results()


_running: set[_Worker[Any, Any]] = set()  # each puts itself in, and takes itself out
os.register_at_fork(after_in_child=_running.clear)


def start(loader: Iterable[Item]) -> Iterator[Item]:
    """On the caller's thread, since a DataLoader forks here. One with persistent workers reuses its
    iterator, so the threads of earlier loops, ended or not, must have left that first."""
    for worker in _running.copy():
        while worker.loader is loader and worker.is_busy():
            time.sleep(_POLL_SECONDS)
    return iter(loader)


@opaque
def run_ahead(
    loader: object,
    ahead: int,
    ticket: Callable[[], Ticket],
    fetch: Callable[[Ticket], Ready],
    hand_over: Callable[[Ready], Item],
) -> Iterator[Item]:
    """`fetch` runs on the thread, and raises StopIteration at the end. The consumer's thread makes
    a `ticket` for each item that may be fetched, and calls `hand_over` as it takes one."""
    worker: _Worker[Ticket, Ready] = _Worker(loader)
    atexit.register(worker.stop)  # the exit must not end the thread inside PyTorch
    try:
        for _ in range(ahead):
            worker.ask(ticket())
        worker.start(fetch)
        while True:
            try:
                ready = [worker.take()]  # in a list, so that this frame can let go of it
            except StopIteration:
                return
            worker.ask(ticket())
            yield hand_over(ready.pop())
    finally:
        worker.stop()
        atexit.unregister(worker.stop)
