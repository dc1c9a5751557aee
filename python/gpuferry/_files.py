"""Reads and writes between files and arrays. In a file an array is packed, in C order."""

from __future__ import annotations

import errno
import io
import operator
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import IO, Any, TypeVar, overload

from . import _array, _native, _pending, _streams, _transfer
from ._array import Array
from ._dtypes import DType
from ._native import View
from ._opaque import opaque
from ._views import view_of

File = str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes]
Out = TypeVar("Out")

_MAX_OFFSET = (1 << 63) - 1


def _is_path(file: File) -> bool:
    return isinstance(file, str | bytes | os.PathLike)


@contextmanager
def _descriptor(file: Any, writing: bool) -> Iterator[int]:
    if _is_path(file):
        # A pipe is refused later, and must not block here first.
        flags = (os.O_WRONLY | os.O_CREAT if writing else os.O_RDONLY) | os.O_NONBLOCK
        descriptor = os.open(file, flags, 0o666)
        try:
            os.set_blocking(descriptor, True)
            if stat.S_ISDIR(os.fstat(descriptor).st_mode):
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(file))
            yield descriptor
        finally:
            os.close(descriptor)
        return
    # A GzipFile has a descriptor too, with other bytes behind it.
    if not isinstance(getattr(file, "raw", file), io.FileIO):
        raise TypeError(f"file must be a path or a plain binary file, not {type(file).__name__}")
    if not (file.writable() if writing else file.readable()):
        raise io.UnsupportedOperation(
            f"the file is not open for {'writing' if writing else 'reading'}"
        )
    file.flush()
    yield file.fileno()


def _check_offset(offset: int) -> int:
    offset = operator.index(offset)
    if not 0 <= offset <= _MAX_OFFSET:
        raise ValueError(f"offset is {offset}, which no file has")
    return offset


def _start(file: Any, offset: int | None) -> int:
    if offset is not None:
        return _check_offset(offset)
    return int(file.tell()) if hasattr(file, "tell") else 0


def _advance(file: Any, offset: int | None, end: int) -> None:
    if offset is None and not _is_path(file):
        file.seek(end)


def _extents(parts: Sequence[tuple[View, int]], stored: list[DType]) -> list[tuple[int, int]]:
    """Where the parts that are not empty begin and end in the file."""
    return [
        (offset, _check_offset(offset + view.nbytes // view.dtype.itemsize * dtype.itemsize))
        for (view, offset), dtype in zip(parts, stored, strict=True)
        if view.nbytes
    ]


def _check_apart(views: list[View], extents: list[tuple[int, int]], writing: bool) -> None:
    """Pieces run in any order, so two that write the same bytes would give either's."""
    if not writing and _native.find_overlap(views, [], True):
        raise ValueError("two pieces overlap in memory")
    if writing and any(start < end for (_, end), (start, _) in pairwise(sorted(extents))):
        raise ValueError("two pieces overlap in the file")


def wait_for_writes(descriptor: int) -> None:
    _pending.wait_for([_use_of(descriptor, False)])


def _use_of(descriptor: int, writing: bool) -> _pending.Use:
    status = os.fstat(descriptor)
    return (status.st_dev, status.st_ino), 0, sys.maxsize, writing


def _check_length(file: Any, handle: _native.Handle, use: _pending.Use, end: int) -> None:
    """Refuses a read past the end before it can spoil the arrays, unless the file may yet grow."""
    if not any(_pending.events_before([use])) and end > (size := _native.file_size(handle)):
        name = os.fsdecode(file) if _is_path(file) else file.name
        raise OSError(f"{name!r} has {size} bytes, but the read ends at byte {end}")


def _must_cut(descriptor: int, length: int, stream: object, gpu: int) -> bool:
    """A cut cannot be queued. So this waits for the transfers that decide whether one is needed,
    and for those whose failure would make the library skip the write."""
    _pending.wait_for([_use_of(descriptor, True)])
    status = os.fstat(descriptor)
    too_long = stat.S_ISREG(status.st_mode) and status.st_size > length
    if too_long and stream is not None:
        _pending.wait_for_files(_streams.resolve(stream, gpu))
    return too_long


def _check_mapping_survives(handle: _native.Handle, view: View, length: int) -> None:
    if view.nbytes and view.gpu == _streams.HOST and _native.mapped_end(handle, view.span) > length:
        raise ValueError(
            "the array maps bytes of this same file that replacing it would cut off. Write another "
            "file and rename it, or copy the array first"
        )


def _move(
    file: File,
    parts: Sequence[tuple[View, int]],
    writing: bool,
    stream: object,
    replace: bool = False,
    cached: bool = False,
    durable: bool = False,
    stored: list[DType] | None = None,
) -> None:
    """`stored` has each part's type in the file, where that may differ from its own."""
    views, offsets = [view for view, _ in parts], [offset for _, offset in parts]
    types = stored or [view.dtype for view in views]
    if not writing and any(view.read_only for view in views):
        raise ValueError("the array to read into is read-only")
    extents = _extents(parts, types)
    _check_apart(views, extents, writing)
    end = max((end for _, end in extents), default=0)
    gpu = _transfer.gpu_among(views)
    if gpu == _streams.CURRENT:  # also fails for want of a GPU before any file is made
        gpu = _streams.gpu_of(None, stream)
    with _descriptor(file, writing) as descriptor:
        handle = _native.adopt_file(descriptor, writing, gpu, cached)
        use = _use_of(descriptor, writing)
        if not writing:
            _check_length(file, handle, use, end)

        def queue(place: _streams.Place) -> None:
            _native.file_tensors(place, handle, writing, views, offsets, types)
            if durable:
                _native.sync_file(place, handle)

        entry = _pending.Entry(
            [use, *_transfer.uses_of(views, not writing)], views, handle, writing
        )
        cut = replace and _must_cut(descriptor, end, stream, gpu)
        if cut:
            _check_mapping_survives(handle, views[0], end)
        _transfer.run(queue, entry, views, gpu, stream)
        if stream is None:
            handle.close()
        if cut:  # last, so that a call that is refused loses nothing
            os.ftruncate(descriptor, end)
            if durable:
                os.fdatasync(descriptor)


def write_views(file: File, parts: Sequence[tuple[View, int]], stored: list[DType]) -> None:
    _move(file, parts, True, None, stored=stored)


def _parts(
    pieces: Iterable[tuple[object, int]], stream: object, written: bool
) -> list[tuple[View, int]]:
    handle = _transfer.early_handle(stream)
    return [(view_of(array, handle, written), _check_offset(offset)) for array, offset in pieces]


def _rest(file: File, start: int, gpu: int) -> int:
    with _descriptor(file, writing=False) as descriptor:
        wait_for_writes(descriptor)
        size = _native.file_size(_native.adopt_file(descriptor, False, gpu))
    if start > size:
        raise OSError(f"offset is {start}, but the file has {size} bytes")
    return size - start


@overload
def read(
    file: File,
    out: None = None,
    *,
    offset: int | None = None,
    device: object = None,
    stream: object = None,
) -> Array: ...
@overload
def read(file: File, out: Out, *, offset: int | None = None, stream: object = None) -> Out: ...
@opaque
def read(
    file: File,
    out: object = None,
    *,
    offset: int | None = None,
    device: object = None,
    stream: object = None,
) -> object:
    """Fill `out` from a file and return it; or read the rest of the file as uint8 on `device`.

    Without `offset`, a path is read from its start, and an open file from its position, which
    then moves on.
    """
    start = _start(file, offset)
    if out is None:
        gpu = _streams.gpu_of(device, stream)
        out = _array.empty(_rest(file, start, gpu), device="cpu" if gpu == _streams.HOST else gpu)
    elif device is not None:
        raise TypeError("device is for a new array, so it cannot be given with out")
    parts = _parts([(out, start)], stream, written=True)
    _move(file, parts, False, stream)
    _advance(file, offset, start + parts[0][0].nbytes)
    return out


@opaque
def write(
    file: File,
    array: object,
    *,
    offset: int | None = None,
    stream: object = None,
    cached: bool = False,
    durable: bool = False,
) -> None:
    """Write an array at `offset`, leaving the rest of the file. A missing file is made.

    Without `offset`, a path's contents are replaced, and an open file is written at its position,
    which then moves on. `cached` keeps a large write in the page cache, for data that is read again
    soon. `durable` flushes the file and its name to the storage device afterwards.
    """
    start = _start(file, offset)
    parts = _parts([(array, start)], stream, written=False)
    _move(file, parts, True, stream, offset is None and _is_path(file), cached, durable)
    _advance(file, offset, start + parts[0][0].nbytes)


@opaque
def read_batch(file: File, pieces: Iterable[tuple[object, int]], *, stream: object = None) -> None:
    """Fill many arrays in one transfer. A piece is an array and its offset in the file."""
    _move(file, _parts(pieces, stream, written=True), False, stream)


@opaque
def write_batch(
    file: File,
    pieces: Iterable[tuple[object, int]],
    *,
    stream: object = None,
    cached: bool = False,
    durable: bool = False,
) -> None:
    """Write many arrays in one transfer, each at its offset, leaving the rest of the file."""
    _move(file, _parts(pieces, stream, written=False), True, stream, False, cached, durable)
