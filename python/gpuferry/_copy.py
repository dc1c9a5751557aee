"""Copies between arrays or trees of them, wherever each is."""

from __future__ import annotations

import sys
from collections import UserDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, overload

from . import _array, _dtypes, _memory, _native, _pending, _streams, _transfer, _tree
from ._array import Array
from ._dtypes import DType
from ._native import View
from ._opaque import opaque, opaque_copy
from ._streams import HOST, LEGACY
from ._transfer import uses_of
from ._views import importers, view_of, views_of

# Says where a pair is, for a message: "" for a lone one, and "['bias']" in a dict.
Namer = Callable[[int], str]
Tree = dict[Any, Any] | list[Any] | tuple[Any, ...] | UserDict[Any, Any]

_MAX_SHORT_BYTES = 4 << 20  # past this, ordering a second stream is a small part of the time
# The link idles briefly between two transfers, so the parts of a tree are few and large.
_MAX_PARTS = 4
_MIN_PART_ARRAYS = 16
_MIN_PART_BYTES = 16 << 20


def copy_views(
    dsts: Sequence[View], srcs: Sequence[View], stream: object, dsts_are_new: bool = False
) -> None:
    """Copy pairs that have been checked, as one batch. Types that differ are converted."""
    uses = []
    if _transfer.needs_uses(stream):
        uses = [*uses_of(dsts, True), *uses_of(srcs, False)]
    views = [*dsts, *srcs]
    _transfer.run(
        lambda place: _native.copy_tensors(place, dsts, srcs),
        _pending.Entry(uses, views),
        srcs if dsts_are_new else views,
        _transfer.gpu_among(views),
        stream,
    )


def check_types(dst: DType, src: DType, convert: bool | None, where: str = "") -> None:
    """`convert` is None for a call that has no such option."""
    convertible = dst.number and src.number
    if dst == src or (convert and convertible):
        return
    remedy = ". Pass convert=True" if convert is False and convertible else ""
    if convert:
        remedy = ". Only bool, integers, float16, bfloat16, float32 and float64 are converted"
    raise TypeError(f"dst{where} holds {dst.name}, but src{where} holds {src.name}{remedy}")


def _check_pairs(dsts: list[View], srcs: list[View], convert: bool, name: Namer) -> None:
    for index in _native.find_unlike(dsts, srcs, convert):
        to, source = dsts[index], srcs[index]
        convertible = convert and to.dtype.number and source.dtype.number
        if to.read_only:
            raise ValueError(f"dst{name(index)} is read-only")
        if to.dtype != source.dtype and not convertible:
            check_types(to.dtype, source.dtype, convert, name(index))
        if to.shape != source.shape:
            where = name(index)
            raise ValueError(
                f"dst{where} has shape {to.shape}, but src{where} has shape {source.shape}"
            )


def identity(view: View) -> object:
    return view.address, view.shape, view.strides, view.dtype.name


def _drop_repeats(dsts: list[View], srcs: list[View], name: Namer) -> tuple[list[View], list[View]]:
    """Tied weights give the same pair twice. Any other overlap would give either pair's bytes."""
    pairs = zip(map(identity, dsts), map(identity, srcs), strict=True)
    kept = list({pair: index for index, pair in enumerate(pairs)}.values())
    dsts, srcs = [dsts[index] for index in kept], [srcs[index] for index in kept]
    if overlap := _native.find_overlap(dsts, srcs, False):
        first, second = (name(kept[index]) for index in overlap)
        raise ValueError(
            f"the copies of {first} and {second} overlap: one writes the other's memory"
        )
    return dsts, srcs


def copy_all(
    dsts: Sequence[object],
    srcs: Sequence[object],
    convert: bool = False,
    stream: object = None,
    name: Namer = "[{}]".format,
) -> None:
    """`copy` for two lists of arrays of one length, as one batch."""
    handle = _transfer.early_handle(stream)
    sources = views_of(srcs, handle)
    _check_and_copy(views_of(dsts, handle, True), sources, convert, stream, name)


def _check_and_copy(
    dsts: list[View], srcs: list[View], convert: bool, stream: object, name: Namer
) -> None:
    _check_pairs(dsts, srcs, convert, name)
    if len(dsts) > 1 and _native.find_overlap(dsts, srcs, False):
        dsts, srcs = _drop_repeats(dsts, srcs, name)
    if any(view.nbytes for view in dsts):
        copy_views(dsts, srcs, stream)


def no_array(tree: object) -> TypeError:
    return TypeError(
        f"an array is needed, but the {type(tree).__name__} holds none. Make a list of numbers "
        "into one first, as with numpy.array"
    )


@opaque_copy
def copy(dst: object, src: object, *, convert: bool = False, stream: object = None) -> None:
    """Copy `src` into `dst`: two arrays, or like trees of dicts, lists and tuples of them.

    Each pair has one shape and shares no element. Its types may differ only with `convert`.
    """
    take_dst, take_src = importers.get(type(dst)), importers.get(type(src))
    if not (take_dst and take_src) and (_tree.is_tree(dst) or _tree.is_tree(src)):
        dsts, srcs = _tree.pair(dst, src)
        if not dsts:
            raise no_array(src)
        copy_all(dsts, srcs, convert, stream, partial(_tree.path_to, dst))
        return
    handle = LEGACY if stream is None else _transfer.early_handle(stream)
    source = (take_src or view_of)(src, handle, False)
    to = (take_dst or view_of)(dst, handle, True)
    try:
        done = (
            stream is None and not _pending.queues and _native.copy_if_simple(to, source, convert)
        )
    except MemoryError:  # the other way makes room
        done = False
    if not done:
        _check_and_copy([to], [source], convert, stream, "".format)


def check_conversion(old: DType, new: DType) -> None:
    if old != new and not (old.number and new.number):
        raise TypeError(
            f"{old.name} cannot be converted to {new.name}. Only bool, integers, float16, "
            "bfloat16, float32 and float64 can"
        )


def result_types(views: Sequence[View], dtype: object, floats_only: bool) -> list[DType] | None:
    """What `dtype=` makes of each view's type, or None if it was not given."""
    if dtype is None:
        return None
    wanted, had = _dtypes.parse(dtype), [view.dtype for view in views]
    made = {each: each if floats_only and not each.is_float else wanted for each in set(had)}
    for old, new in made.items():
        check_conversion(old, new)
    return list(map(made.__getitem__, had))


def _is_short(src: View) -> bool:
    """Then it is copied on its own stream, which it must wait for in any case. A long copy would
    hold up what other threads queue there."""
    return src.gpu != HOST and src.nbytes <= _MAX_SHORT_BYTES


def _parts_of(srcs: Sequence[View], gpu: int, stream: object) -> list[slice]:
    """JAX runs a host function for each array that it takes, once that array has arrived, and those
    take longer than an upload of 1 MiB. If the tree arrives in parts, they overlap the rest."""
    count = min(len(srcs) // _MIN_PART_ARRAYS, _MAX_PARTS)
    if count < 2 or stream is None or gpu == HOST or "jax" not in sys.modules:
        return [slice(None)]
    count = max(min(count, sum(view.nbytes for view in srcs) // _MIN_PART_BYTES), 1)
    return [slice(len(srcs) * n // count, len(srcs) * (n + 1) // count) for n in range(count)]


def duplicate_all(
    arrays: Sequence[object],
    gpu: int,
    stream: object,
    dtype: object = None,
    order: str = "K",
    floats_only: bool = False,
) -> list[Array]:
    """Copy arrays into new memory on a GPU or the HOST, as one batch."""
    if order not in ("K", "C", "F", "k", "c", "f"):
        raise ValueError(f"order must be 'K', 'C' or 'F', not {order!r}")
    srcs = views_of(arrays, _transfer.early_handle(stream))
    dsts = _memory.allocate(srcs, gpu, result_types(srcs, dtype, floats_only), order.upper())
    lone = len(srcs) == 1 and _is_short(srcs[0]) and not _transfer.needs_uses(stream)
    if lone and _memory.with_room(_native.copy_if_simple, dsts[0], srcs[0], True):
        return [_array.wrap(dsts[0])]
    for part in _parts_of(srcs, gpu, stream):
        if any(view.nbytes for view in srcs[part]):
            copy_views(dsts[part], srcs[part], stream, dsts_are_new=True)
    return list(map(_array.wrap, dsts))


def duplicate(array: object, gpu: int, stream: object) -> Array:
    return duplicate_all([array], gpu, stream)[0]


def _duplicate_tree(tree: object, gpu: int, stream: object, dtype: object, order: str) -> Any:
    if type(tree) in importers or not _tree.is_tree(tree):
        return duplicate_all([tree], gpu, stream, dtype, order)[0]
    arrays, rebuild = _tree.flatten(tree)
    if not arrays:
        raise no_array(tree)
    return rebuild(duplicate_all(arrays, gpu, stream, dtype, order, floats_only=True))


@overload
def to_device(
    array: Tree,
    device: object = ...,
    *,
    dtype: object = ...,
    order: str = ...,
    stream: object = ...,
) -> Any: ...
@overload
def to_device(
    array: object,
    device: object = ...,
    *,
    dtype: object = ...,
    order: str = ...,
    stream: object = ...,
) -> Array: ...
@opaque
def to_device(
    array: object,
    device: object = None,
    *,
    dtype: object = None,
    order: str = "K",
    stream: object = None,
) -> Any:
    """Copy an array, or a tree of them, into new memory on a GPU.

    The GPU is by default the stream's, or else the current one. In a tree, `dtype` converts only
    the floating-point arrays. `order` is NumPy's: 'K' keeps that of the source's axes.
    """
    gpu = _streams.gpu_of(device, stream)
    if gpu == HOST:
        raise ValueError("device must be a GPU. For the host, use to_host")
    return _duplicate_tree(array, gpu, stream, dtype, order)


@overload
def to_host(array: Tree, *, dtype: object = ..., order: str = ..., stream: object = ...) -> Any: ...
@overload
def to_host(
    array: object, *, dtype: object = ..., order: str = ..., stream: object = ...
) -> Array: ...
@opaque
def to_host(array: object, *, dtype: object = None, order: str = "K", stream: object = None) -> Any:
    """Copy an array, or a tree of them, into new host memory, which numpy.asarray takes as it is.

    `dtype` and `order` are as for to_device.
    """
    return _duplicate_tree(array, HOST, stream, dtype, order)
