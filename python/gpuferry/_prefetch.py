"""Runs a loader a few items ahead of its consumer, on a thread."""

from __future__ import annotations

import atexit
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from ._opaque import opaque

Item = TypeVar("Item")
Ready = TypeVar("Ready")
Ticket = TypeVar("Ticket")

# A loader cannot be interrupted. One that takes longer is left to end its item by itself.
_PATIENCE_SECONDS = 2.0

# By the loader's id: a thread that was told to stop, and may still be inside the loader.
_stopping: dict[int, threading.Thread] = {}


class _Worker(Generic[Ticket, Ready]):
    """Fetches one item for each ticket, until the first exception."""

    def __init__(self, loader: object, fetch: Callable[[Ticket], Ready]) -> None:
        self.tickets: SimpleQueue[Any] = SimpleQueue()
        self._results: SimpleQueue[Any] = SimpleQueue()
        self._loader, self._stopped = loader, False
        self.thread = threading.Thread(
            target=self._run, args=[fetch], name="gpuferry.prefetch", daemon=True
        )

    def _run(self, fetch: Callable[[Ticket], Ready]) -> None:
        try:
            while (ticket := self.tickets.get()) is not self and not self._stopped:
                self._results.put((fetch(ticket), None))
        except BaseException as error:
            self._results.put((None, error))

    def take(self) -> Ready:
        ready: Ready
        ready, error = self._results.get()
        try:
            if error is not None:
                raise error
            return ready
        finally:
            del error  # or its traceback would hold this frame, and so the loader's iterator

    def stop(self) -> None:
        self._stopped = True
        self.tickets.put(self)
        collected_there = self.thread is threading.current_thread()
        if self.thread.is_alive() and not collected_there and not sys.is_finalizing():
            self.thread.join(_PATIENCE_SECONDS)
        if self.thread.is_alive():
            _stopping[id(self._loader)] = self.thread
        while not self._results.empty():
            self._results.get()


def start(loader: Iterable[Item]) -> Iterator[Item]:
    """On the caller's thread, since a DataLoader forks here. One with persistent workers reuses its
    iterator, which an earlier loop must have left first."""
    for key, thread in list(_stopping.items()):
        if key == id(loader):
            thread.join()
        if not thread.is_alive():
            _stopping.pop(key, None)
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
    worker = _Worker(loader, fetch)
    atexit.register(worker.stop)  # the exit must not end the thread inside PyTorch
    try:
        for _ in range(ahead):
            worker.tickets.put(ticket())
        worker.thread.start()
        while True:
            try:
                ready = [worker.take()]  # in a list, so that this frame can let go of it
            except StopIteration:
                return
            worker.tickets.put(ticket())
            yield hand_over(ready.pop())
    finally:
        worker.stop()
        atexit.unregister(worker.stop)
