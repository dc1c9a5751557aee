"""Turns two strided layouts of one shape into the library's boxes or pieces."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ._native import View

# Each box is a call of its own, and each piece a few Python objects. Past these it is far quicker
# to rearrange the array where it is.
MAX_BOXES = 1 << 12
MAX_PIECES = 1 << 20


class Axis(NamedTuple):
    length: int
    dst_stride: int
    src_stride: int


class Plan(NamedTuple):
    """A box of `width` bytes along `axes`, of which there are up to two, at each pair of starts."""

    width: int
    axes: Sequence[Axis]
    starts: list[tuple[int, int]]


def packed_strides(view: View) -> tuple[int, ...]:
    """Strides without gaps that keep the order of the view's axes in memory, as order='K' does."""
    shape, strides = view.shape, list(view.strides)
    order = list(range(len(shape)))
    moving = [axis for axis in order if shape[axis] > 1 and strides[axis]]
    for slot, axis in zip(moving, sorted(moving, key=lambda n: -abs(strides[n])), strict=True):
        order[slot] = axis
    step = view.dtype.itemsize
    for axis in reversed(order):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


def _merge(axes: Sequence[Axis]) -> list[Axis]:
    """Joins each axis to the one within it, where it merely continues that at both ends."""
    merged = [axes[0]]
    for axis in axes[1:]:
        length, dst_stride, src_stride = merged[-1]
        if (axis.dst_stride, axis.src_stride) == (length * dst_stride, length * src_stride):
            merged[-1] = Axis(length * axis.length, dst_stride, src_stride)
        else:
            merged.append(axis)
    return merged


def _nest(width: int, axes: Sequence[Axis]) -> bool:
    """Whether each axis steps forward past all that lies within it, as a box's pitches must."""
    dst_reach = src_reach = width
    for length, dst_stride, src_stride in axes:
        if dst_stride < dst_reach or src_stride < src_reach:
            return False
        dst_reach += (length - 1) * dst_stride
        src_reach += (length - 1) * src_stride
    return True


def _check_distinct(width: int, axes: Sequence[Axis]) -> None:
    if not _nest(width, [Axis(length, stride, stride) for length, stride, _ in axes]):
        raise ValueError("the destination's elements may overlap each other, as in a broadcast")


def _largest_box(width: int, axes: Sequence[Axis]) -> list[int]:
    indexes = range(len(axes))
    choices = [*itertools.combinations(indexes, 2), *itertools.combinations(indexes, 1), ()]
    boxes = (list(choice) for choice in choices if _nest(width, [axes[n] for n in choice]))
    return max(boxes, key=lambda box: math.prod(axes[n].length for n in box))


def plan(dst: View, src: View, boxes: bool = True) -> Plan:
    """The views have the same shape and type, and are not empty."""
    if dst.contiguous and src.contiguous:
        return Plan(dst.nbytes, (), [(dst.address, src.address)])
    to, source = dst.address, src.address
    axes = []
    for length, dst_stride, src_stride in zip(dst.shape, dst.strides, src.strides, strict=True):
        if length > 1 and dst_stride < 0:  # walk it the other way
            to, source = to + (length - 1) * dst_stride, source + (length - 1) * src_stride
            axes.append(Axis(length, -dst_stride, -src_stride))
        elif length > 1:
            axes.append(Axis(length, dst_stride, src_stride))
    axes.sort(key=lambda axis: axis.dst_stride)
    (width, _, _), *axes = _merge([Axis(dst.dtype.itemsize, 1, 1), *axes])
    _check_distinct(width, axes)

    box = _largest_box(width, axes) if boxes else []
    if math.prod(axis.length for n, axis in enumerate(axes) if n not in box) > MAX_BOXES:
        box = []
    outer = [axis for n, axis in enumerate(axes) if n not in box]
    count = math.prod(axis.length for axis in outer)
    if count > MAX_PIECES:
        raise BufferError(
            f"shape {dst.shape} with strides {src.strides} to strides {dst.strides} needs {count} "
            f"separate pieces, and the limit is {MAX_PIECES}. Make the array contiguous first"
        )
    starts = [(to, source)]
    for length, dst_stride, src_stride in reversed(outer):
        starts = [
            (to + n * dst_stride, source + n * src_stride)
            for to, source in starts
            for n in range(length)
        ]
    return Plan(width, [axes[n] for n in box], starts)
