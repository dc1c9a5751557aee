"""Copies blocks of paged caches, chosen by index, as one batch."""

from __future__ import annotations

from array import array as Words
from typing import Any

from . import _copy, _native, _pending, _transfer, _tree
from ._native import View
from ._opaque import opaque
from ._streams import HOST
from ._transfer import uses_of
from ._views import is_array, view_of, views_of

_SIGNED, _UNSIGNED = (0, False), (1, False)  # as a DType's `number`


def _words_of(index: Any, name: str) -> Words[int]:
    try:
        numbers = list(index)
        if not numbers or not isinstance(numbers[0], bool):
            return Words("q", numbers)
    except OverflowError:
        raise IndexError(f"{name} holds a number that is too large for any array") from None
    except TypeError:
        pass
    raise TypeError(f"{name} must be a list or an array of integers")


def _index_of(index: object, name: str) -> View:
    view = view_of(index if is_array(index) else _words_of(index, name))
    if view.gpu != HOST:
        raise ValueError(f"{name} is on a GPU, but must be on the host")
    if len(view.shape) != 1:
        raise ValueError(f"{name} must have one dimension, but has shape {view.shape}")
    if not view.nbytes:  # an empty list becomes floats in NumPy and PyTorch
        return view_of(Words("q"))
    if view.dtype.number not in (_SIGNED, _UNSIGNED):
        raise TypeError(f"{name} must hold integers, not {view.dtype.name}")
    if _pending.queues:
        _pending.wait_for(uses_of([view], written=False))
    return view


def _select(index: View, views: list[View], written: bool) -> list[bytes]:
    """For each view, its blocks. The layers of a cache all have as many, and share one check."""
    lengths, signed = [view.shape[0] for view in views], index.dtype.number == _SIGNED
    chosen = {each: _native.select_blocks(index, signed, each, written) for each in set(lengths)}
    return list(map(chosen.__getitem__, lengths))


def _check_pair(dst: View, src: View, tree: object, index: int) -> None:
    alike = dst.shape and src.shape and dst.shape[1:] == src.shape[1:]
    if alike and dst.dtype == src.dtype and not dst.read_only:
        return
    where = _tree.path_to(tree, index)
    if dst.read_only:
        raise ValueError(f"dst{where} is read-only")
    _copy.check_types(dst.dtype, src.dtype, None, where)
    raise ValueError(
        f"dst{where} has shape {dst.shape} and src{where} has shape {src.shape}, but each needs a "
        "first axis that counts blocks of one shape"
    )


def _overlap() -> ValueError:
    return ValueError("a block that is written overlaps another that is written or read")


def _copy_pieces(pieces: bytes, dsts: list[View], srcs: list[View], stream: object) -> None:
    uses: list[_pending.Use] = []
    if _transfer.needs_uses(stream) or _native.find_overlap(dsts, srcs, True):
        ranges = _native.ranges_of_pieces(pieces)
        if not ranges:
            raise _overlap()
        uses = [(*ranges[0], True), (*ranges[1], False)]
    views = [*dsts, *srcs]
    entry, gpu = _pending.Entry(uses, views), _transfer.gpu_among(views)
    _transfer.run(lambda place: _native.copy_pieces(place, pieces), entry, views, gpu, stream)


def _views_of_blocks(views: list[View], chosen: list[bytes]) -> list[View]:
    return [block for blocks in map(_native.block_views, views, chosen) for block in blocks]


@opaque
def copy_blocks(
    dst: object, dst_index: object, src: object, src_index: object, *, stream: object = None
) -> None:
    """dst[dst_index] = src[src_index], in one transfer.

    The indices are lists or host arrays of integers, and are read before the call returns. `dst`
    and `src` may be like trees, such as a cache's layers, which all take the same indices.
    """
    to_index, from_index = _index_of(dst_index, "dst_index"), _index_of(src_index, "src_index")
    if to_index.shape != from_index.shape:
        raise ValueError(
            f"dst_index names {to_index.shape[0]} blocks, but src_index {from_index.shape[0]}"
        )
    arrays = _tree.pair(dst, src)
    if not arrays[0]:
        raise _copy.no_array(src)
    handle = _transfer.early_handle(stream)
    dsts, srcs = views_of(arrays[0], handle, True), views_of(arrays[1], handle)
    for index, (to, source) in enumerate(zip(dsts, srcs, strict=True)):
        _check_pair(to, source, dst, index)
    to_blocks, from_blocks = _select(to_index, dsts, True), _select(from_index, srcs, False)
    parts = list(map(_native.block_pieces, dsts, to_blocks, srcs, from_blocks))
    if None not in parts:
        _copy_pieces(b"".join(filter(None, parts)), dsts, srcs, stream)
        return
    dsts, srcs = _views_of_blocks(dsts, to_blocks), _views_of_blocks(srcs, from_blocks)
    if _native.find_overlap(dsts, srcs, False):
        raise _overlap()
    _copy.copy_views(dsts, srcs, stream)
