"""Loads a model's tensors: allocating the next of them while the last are on their way."""

from __future__ import annotations

import itertools
import operator
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

from . import _array, _copy, _dtypes, _memory, _native, _save, _streams, _transfer
from ._dtypes import DType
from ._native import Handle, View
from ._opaque import opaque
from ._progress import Progress
from ._safetensors import Stored
from ._shards import Shard, open_shards
from ._streams import HOST, Place
from ._views import view_of, views_of

# Makes an array like each of the layouts, on a GPU or the HOST.
Allocator = Callable[[list[View], int], list[Any]]

# The link idles briefly between two batches, so they grow. The first is small, since nothing moves
# while it is allocated. Those of a slow disk shrink again, for the sake of progress and Ctrl-C.
_FIRST_BATCH_BYTES = 1 << 27
_MIN_BATCH_BYTES = 1 << 24
_MAX_BATCH_BYTES = 1 << 30
_SLOW_BATCH_SECONDS = 0.5
_MAX_BATCHES_QUEUED = 2
# The driver's own wait spins, and so would take a core from the threads that read.
_SHORTEST_POLL_SECONDS = 0.00005
_LONGEST_POLL_SECONDS = 0.02


class _Piece(NamedTuple):
    view: View  # with its axes in the file's order
    offset: int
    dtype: DType  # in the file
    nbytes: int  # in the file


def _piece(tensor: Stored, view: View) -> _Piece:
    if tensor.fortran_order:
        view = _array.part_of(view, 0, view.shape[::-1], view.strides[::-1], view.dtype)
    return _Piece(view, tensor.offset, tensor.dtype, tensor.nbytes)


def _layout(tensor: Stored, dtype: DType) -> View:
    steps = itertools.accumulate(tensor.shape[:-1], operator.mul, initial=dtype.itemsize)
    strides = tuple(steps) if tensor.fortran_order and tensor.shape and tensor.nbytes else None
    return _array.outline(tensor.shape, strides, dtype)


class _Reader:
    """Queues batches of reads on one stream, and keeps their memory and files until it closes."""

    def __init__(self, place: Place, progress: Progress) -> None:
        self.batch_bytes = _FIRST_BATCH_BYTES
        self._place, self._progress = place, progress
        self._queued: deque[tuple[Handle, int]] = deque()
        self._held: list[object] = []

    def read(self, file: Handle, pieces: list[_Piece]) -> None:
        if len(pieces) == 1 and pieces[0].view.contiguous:
            for part in self._cut(pieces[0]):
                self._queue(file, [part])
        elif pieces:
            self._queue(file, pieces)

    def _cut(self, piece: _Piece) -> Iterator[_Piece]:
        view, offset, dtype, nbytes = piece
        done, count = 0, nbytes and nbytes // dtype.itemsize
        while done < count:
            length = min(count - done, max(self.batch_bytes // dtype.itemsize, 1))
            part = _array.part_of(view, done * view.dtype.itemsize, (length,), None, view.dtype)
            yield _Piece(part, offset + done * dtype.itemsize, dtype, length * dtype.itemsize)
            done += length

    def _queue(self, file: Handle, pieces: list[_Piece]) -> None:
        views, offsets, types, sizes = map(list, zip(*pieces, strict=True))
        self._held.append((file, views))
        _memory.with_room(_native.file_tensors, self._place, file, False, views, offsets, types)
        self._queued.append((_native.record(self._place), sum(sizes)))
        if self.wait(leaving=_MAX_BATCHES_QUEUED) > _SLOW_BATCH_SECONDS:
            self.batch_bytes = max(self.batch_bytes // 2, _MIN_BATCH_BYTES)
        else:
            self.batch_bytes = min(self.batch_bytes * 2, _MAX_BATCH_BYTES)

    def wait(self, leaving: int = 0) -> float:
        """Returns the seconds that it took."""
        start = time.monotonic()
        while len(self._queued) > leaving:
            if _native.is_done(self._queued[0][0], False):
                self._progress.advance(self._queued.popleft()[1])
                _native.check(self._place)
                continue
            self._progress.advance(0)
            pause = (time.monotonic() - start) / 100
            time.sleep(min(max(pause, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
        return time.monotonic() - start


def _take_batch(tensors: deque[Stored], max_bytes: int) -> list[Stored]:
    batch = [tensors.popleft()]
    nbytes = batch[0].nbytes
    while tensors and (nbytes := nbytes + tensors[0].nbytes) <= max_bytes:
        batch.append(tensors.popleft())
    return batch


def _type_of(tensor: Stored, wanted: DType | None, alone: bool) -> DType:
    """GPU frameworks take only this machine's byte order."""
    if wanted and (alone or tensor.dtype.is_float):
        return wanted
    return _dtypes.in_native_order(tensor.dtype)


def _name_target(name: str) -> str:
    return f"into[{name!r}]" if name else "into"


def _view_of_target(name: str, array: object) -> View:
    try:
        return view_of(array, written=True)
    except (BufferError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else BufferError
        raise kind(f"{_name_target(name)} cannot be filled: {error}") from None


def _check_target(tensor: Stored, view: View, dtype: DType | None) -> None:
    """`dtype` is given if the caller asked for a conversion."""
    where = _name_target(tensor.name)
    ours, stored = view.dtype, tensor.dtype
    if view.read_only:
        raise ValueError(f"{where} is read-only")
    if view.shape != tensor.shape:
        raise ValueError(f"{where} has shape {view.shape}, but the file has {tensor.shape}")
    if dtype and ours != dtype:
        raise TypeError(f"{where} holds {ours.name}, but dtype makes the tensor {dtype.name}")
    alike = ours.number and stored.number and (dtype or ours.is_float == stored.is_float)
    if ours != stored and not alike:
        raise TypeError(f"{where} holds {ours.name}, but the file has {stored.name}")


def _choose_among_tied(targets: dict[str, View], stored: dict[str, Stored]) -> dict[str, View]:
    """Tied weights are one array with several names, of which a file needs only one."""
    chosen = {_copy.identity(view): name for name, view in targets.items() if name in stored}
    missing = [name for name, view in targets.items() if _copy.identity(view) not in chosen]
    _check_found(missing)
    names = list(chosen.values())
    if overlap := _native.find_overlap([targets[name] for name in names], [], True):
        raise ValueError("into[{!r}] and into[{!r}] overlap".format(*(names[i] for i in overlap)))
    return {name: targets[name] for name in names}


def _check_found(missing: list[str]) -> None:
    if missing:
        more = f", nor {len(missing) - 1} more of those asked for" if missing[1:] else ""
        raise KeyError(f"the file has no tensor {missing[0]!r}{more}")


class _Job:
    """One call, checked in full before any array is written."""

    def __init__(
        self,
        shards: list[Shard],
        wanted: DType | None,
        into: Mapping[str, Any],
        allocate: Allocator,
    ) -> None:
        self.shards, self.allocate = shards, allocate
        self.stored = {tensor.name: tensor for shard in shards for tensor in shard.tensors}
        alone = any(shard.is_npy for shard in shards)
        self.types = {name: _type_of(each, wanted, alone) for name, each in self.stored.items()}
        for name, dtype in self.types.items():
            _copy.check_conversion(self.stored[name].dtype, dtype)
        self.arrays = dict(into)
        targets = {name: _view_of_target(name, array) for name, array in into.items()}
        for name in filter(self.stored.__contains__, targets):
            converted = wanted and (alone or self.stored[name].dtype.is_float)
            _check_target(self.stored[name], targets[name], wanted if converted else None)
        self.targets = _choose_among_tied(targets, self.stored)

    def _pieces(self, batch: list[Stored], gpu: int, place: Place) -> list[_Piece]:
        new = [tensor for tensor in batch if tensor.name not in self.arrays]
        arrays = self.allocate([_layout(each, self.types[each.name]) for each in new], gpu)
        views = views_of(arrays, written=True)
        # A framework may hand out memory that the work in its stream is still using.
        _transfer.order_after(place, [view for view in views if view.stream])
        for tensor, array, view in zip(new, arrays, views, strict=True):
            self.arrays[tensor.name], self.targets[tensor.name] = array, view
        filled = (each for each in batch if each.nbytes and each.name in self.targets)
        return [_piece(tensor, self.targets[tensor.name]) for tensor in filled]

    def _read(self, gpu: int, place: Place, reader: _Reader) -> None:
        _transfer.order_after(place, list(self.targets.values()))
        for shard in self.shards:
            # Through the page cache, so that the next load, or another rank's, finds it there.
            file = _native.adopt_file(shard.file.fileno(), False, place[1], True)
            shard.file.close()
            tensors = deque(shard.tensors)
            while tensors:
                batch = _take_batch(tensors, reader.batch_bytes)
                reader.read(file, self._pieces(batch, gpu, place))
        reader.wait()

    def run(self, gpu: int, progress: Progress) -> None:
        runner = _transfer.gpu_among(list(self.targets.values())) if gpu == HOST else gpu
        place = _streams.borrow(_native.current_gpu() if runner == HOST else runner)
        reader = _Reader(place, progress)
        try:
            self._read(gpu, place, reader)
        finally:
            try:
                _native.wait(place)
            finally:
                _streams.give_back(place)
                progress.close()


def _choose_names(names: Iterable[str] | None, into: object) -> dict[str, None] | None:
    if names is None:
        return dict.fromkeys(into) if isinstance(into, Mapping) else None
    return dict.fromkeys([names] if isinstance(names, str) else names)


def _choose_targets(into: Any, names: dict[str, None] | None, is_npy: bool) -> Mapping[str, Any]:
    if is_npy and (names is not None or isinstance(into, Mapping)):
        raise TypeError("a .npy file holds one array with no name, so `into` is one array too")
    if into is None or is_npy:
        return {} if into is None else {"": into}
    if names is None or not isinstance(into, Mapping):
        raise TypeError(f"into must map names to arrays, not be a {type(into).__name__}")
    return {name: into[name] for name in names if name in into}


def load_with(
    allocate: Allocator,
    path: _save.PathLike,
    device: object,
    dtype: object,
    names: Iterable[str] | None,
    into: object,
) -> Any:
    path, chosen = _save.parse_path(path), _choose_names(names, into)
    wanted = None if dtype is None else _dtypes.parse(dtype)
    _save.wait_for_saves_to(path)
    with ExitStack() as files:
        shards = open_shards(path, chosen, files)
        is_npy = any(shard.is_npy for shard in shards)
        job = _Job(shards, wanted, _choose_targets(into, chosen, is_npy), allocate)
        _check_found(
            [name for name in chosen or () if name not in job.stored and name not in job.arrays]
        )
        allocates = not job.stored.keys() <= job.arrays.keys()
        gpu = _streams.gpu_of(device) if allocates else HOST
        job.run(gpu, Progress(path.name, sum(each.nbytes for each in job.stored.values())))
    if is_npy:
        return job.arrays[""]
    return {name: job.arrays[name] for name in (job.stored if chosen is None else chosen)}


@opaque
def load(
    path: _save.PathLike,
    device: object = None,
    *,
    dtype: object = None,
    names: Iterable[str] | None = None,
    into: object = None,
) -> Any:
    """Load safetensors as a dict of arrays, or .npy as one array, onto a GPU or 'cpu'.

    `path` is a file, a shard index or a model's folder. `dtype` converts a dict's floating-point
    tensors. `names` chooses among them. `into` maps names to arrays that are filled in place of new
    ones, and without `names` only those are loaded.
    """
    return load_with(_array.allocate_all, path, device, dtype, names, into)
