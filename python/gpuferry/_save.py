"""Saves tensors as safetensors: at once, or from a snapshot in the background."""

from __future__ import annotations

import errno
import os
import sys
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Literal, NamedTuple, overload

from . import _array, _copy, _dtypes, _files, _memory, _native, _safetensors
from ._native import View
from ._opaque import opaque
from ._replace import Replacement
from ._safetensors import Stored
from ._streams import HOST
from ._views import is_array, view_of

PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# Snapshots that wait for the disk may take this fraction of the host's memory, or be one alone.
_MEMORY_FRACTION = 4


class _Contents(NamedTuple):
    header: bytes
    tensors: list[Stored]
    views: list[View]

    @property
    def nbytes(self) -> int:
        return len(self.header) + sum(tensor.nbytes for tensor in self.tensors)


class _Saving(Future[None]):
    """A failure that nobody asks for is printed, once the future is collected or at exit."""

    def __init__(self) -> None:
        super().__init__()
        self._report: weakref.finalize[..., _Saving] | None = None
        self.set_running_or_notify_cancel()

    def fail(self, target: Path, error: BaseException) -> None:
        words = f"gpuferry: saving {str(target)!r} failed, and nobody waited for it: {error}"
        self._report = weakref.finalize(self, print, words, file=sys.stderr)
        self.set_exception(error)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        error = super().exception(timeout)
        if self._report:
            self._report.detach()
        return error

    def result(self, timeout: float | None = None) -> None:
        try:
            self.exception(timeout)
            super().result()
        finally:
            del (
                self
            )  # or the exception and this frame would hold each other, and the callers' arrays


class _Writer(NamedTuple):
    """A save in the background."""

    target: Path
    nbytes: int
    finished: threading.Event


_writers: list[_Writer] = []  # oldest first. Each takes itself out
os.register_at_fork(after_in_child=_writers.clear)

# Ctrl-C inside main_thread().is_alive() would leave Python sure that the main thread has ended.
_exiting = threading.Event()
try:
    threading._register_atexit(_exiting.set)  # type: ignore[attr-defined]
except RuntimeError:  # imported by an exit handler
    _exiting.set()


def parse_path(path: PathLike) -> Path:
    """Path alone would take an empty name, as from an unset variable, for the current folder."""
    if not os.fspath(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return Path(os.fsdecode(path))


def _resolve(path: Path) -> Path:
    """A link at the end is replaced, not followed: in a model cache it leads to a shared file."""
    return Path(os.path.realpath(path.parent), path.name)


def wait_for_saves_to(path: Path) -> None:
    """`path` is a file or its folder."""
    for writer in _writers.copy():
        real = Path(os.path.realpath(path))
        if writer.target in (_resolve(path), real) or writer.target.parent == real:
            writer.finished.wait()


def _wait_for_memory(nbytes: int) -> None:
    while writers := _writers.copy():
        if nbytes + sum(each.nbytes for each in writers) <= _native.host_bytes() / _MEMORY_FRACTION:
            return
        writers[0].finished.wait()


def _gather(tensors: Mapping[str, object], metadata: Mapping[str, str] | None) -> _Contents:
    if not isinstance(tensors, Mapping):
        raise TypeError(f"tensors must map names to arrays, not be a {type(tensors).__name__}")
    for name, array in tensors.items():
        if not is_array(array):
            raise TypeError(f"tensors[{name!r}] is a {type(array).__name__}, not an array")
    views = {name: view_of(array) for name, array in tensors.items()}
    header, stored = _safetensors.lay_out(
        ((name, _dtypes.in_native_order(view.dtype), view.shape) for name, view in views.items()),
        metadata,
    )
    return _Contents(header, stored, [views[tensor.name] for tensor in stored])


def _write_directly(replacement: Replacement, contents: _Contents) -> None:
    header, tensors, views = contents
    try:
        replacement.write(header)
        parts = [(view, tensor.offset) for view, tensor in zip(views, tensors, strict=True)]
        _files.write_views(replacement.file, parts, [tensor.dtype for tensor in tensors])
        replacement.commit()
    except OSError as error:
        raise replacement.naming_target(error) from None
    finally:
        replacement.discard()


def _take_snapshot(contents: _Contents) -> memoryview:
    """The whole file, in one block that the host's pool keeps for the next save."""
    [whole] = _memory.allocate([_array.outline((contents.nbytes,), None, _dtypes.BYTE)], HOST)
    parts = [
        _array.part_of(whole, tensor.offset, tensor.shape, None, tensor.dtype)
        for tensor in contents.tensors
    ]
    if parts:
        _copy.copy_views(parts, contents.views, None, dsts_are_new=True)
    snapshot = memoryview(_array.wrap(whole))
    snapshot[: len(contents.header)] = contents.header
    return snapshot


def _write_snapshot(replacement: Replacement, snapshot: memoryview) -> None:
    """By plain writes, so that no stream waits for the disk. Releases the snapshot."""
    try:
        with snapshot:
            replacement.write(snapshot)
        replacement.commit()
    finally:
        replacement.discard()


def _start_writer(target: Path, replacement: Replacement, snapshot: memoryview) -> _Saving:
    """Saves reach the disk in the order of their calls. The thread holds up the process's exit."""
    future, writer = _Saving(), _Writer(target, snapshot.nbytes, threading.Event())
    earlier = _writers.copy()

    def write() -> None:
        _writers.append(writer)
        started.set()
        try:
            try:
                for each in earlier:
                    each.finished.wait()
                _write_snapshot(replacement, snapshot)
            finally:
                _writers.remove(writer)
                writer.finished.set()
        except Exception as error:
            error.__context__ = None  # whose traceback leads back to the future
            future.fail(target, error.with_traceback(None))
        else:
            future.set_result(None)

    started = threading.Event()
    if not _exiting.is_set():
        threading.Thread(target=write, name="gpuferry.save", daemon=False).start()
        started.wait()
    else:  # the process is exiting, and may wait for no new thread
        write()
    return future


@overload
def save(
    path: PathLike,
    tensors: Mapping[str, object],
    *,
    metadata: Mapping[str, str] | None = None,
    wait: Literal[True] = True,
) -> None: ...
@overload
def save(
    path: PathLike,
    tensors: Mapping[str, object],
    *,
    metadata: Mapping[str, str] | None = None,
    wait: Literal[False],
) -> Future[None]: ...
@opaque
def save(
    path: PathLike,
    tensors: Mapping[str, object],
    *,
    metadata: Mapping[str, str] | None = None,
    wait: bool = True,
) -> Future[None] | None:
    """Save arrays of any layout as safetensors. The old file stays whole until the new one is.

    With `wait=False`, return a future once the arrays have been copied to host memory, after which
    they may be changed.
    """
    target = _resolve(parse_path(path))
    if os.fsdecode(path).endswith(("/", "/.")):  # which Path drops
        raise IsADirectoryError(errno.EISDIR, "save writes a file, not a folder", os.fspath(path))
    contents = _gather(tensors, metadata)
    if wait:
        wait_for_saves_to(target)
        _write_directly(Replacement(target), contents)
        return None
    _wait_for_memory(contents.nbytes)
    snapshot = _take_snapshot(contents)
    return _start_writer(target, Replacement(target), snapshot)
