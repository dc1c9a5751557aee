"""Streams and devices as callers name them, and streams of our own."""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from typing import Any, NamedTuple

from . import _native

HOST = -1  # as the GPU of an array
CURRENT = -1  # as the GPU of a stream
LEGACY = 1  # CU_STREAM_LEGACY. The array protocols forbid its other name, 0
PER_THREAD = 2
# No object lies in the first page, and the driver would crash on such a handle.
_LOWEST_HANDLE = 4096

Place = tuple[int, int]


class Stream(NamedTuple):
    """A caller's stream."""

    place: Place
    id: int  # unlike the handle, never reused
    owner: object


def handle_of(stream: Any) -> int:
    """The CUstream of any framework's stream."""
    # As DLPack gives it, for each array of a tree.
    if type(stream) is int and (stream == LEGACY or _LOWEST_HANDLE <= stream < 1 << 64):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        answer = stream.__cuda_stream__
        version, handle = answer() if callable(answer) else answer
        if version != 0:
            raise TypeError(f"version {version} of __cuda_stream__ is not supported")
    else:
        names = ("cuda_stream", "ptr", "handle")  # PyTorch, CuPy, Numba
        handle = next((getattr(stream, name) for name in names if hasattr(stream, name)), stream)
        if type(handle).__name__ == "c_void_p":
            handle = handle.value or 0
        elif type(handle).__name__ in ("CUstream", "cudaStream_t"):  # cuda.bindings
            handle = int(handle)
    if isinstance(handle, bool) or not hasattr(handle, "__index__"):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {type(stream).__name__}")
    number = operator.index(handle)
    if not (0 <= number <= 2 or _LOWEST_HANDLE <= number < 1 << 64):
        raise ValueError(f"{number} is not a stream's handle. The default streams are 0, 1 and 2")
    return number or LEGACY


def resolve(stream: Any, gpu: int = CURRENT) -> Stream:
    """A default stream that does not name its own GPU is that of `gpu`."""
    handle = handle_of(stream)
    own_gpu = getattr(stream, "device_index", None)
    unique, gpu = _native.identify((handle, own_gpu if isinstance(own_gpu, int) else gpu))
    return Stream((handle, gpu), unique, stream)


def gpu_of(device: Any, stream: object = None) -> int:
    """The number of a GPU, or HOST. None is the stream's GPU, or else the current one."""
    if device is None:
        return _native.current_gpu() if stream is None else resolve(stream).place[1]
    if getattr(device, "platform", None) == "cpu" or str(device) == "cpu":
        return HOST
    if str(device) == "cuda":
        return gpu_of(None, stream)
    if named := re.fullmatch(r"cuda:(\d+)", str(device)):
        device = int(named[1])
    number = getattr(device, "id", getattr(device, "device_id", device))  # CuPy, cuda.core
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        error = ValueError if isinstance(device, str) else TypeError
        raise error(f"device must be a GPU's number, 'cuda:N' or 'cpu', not {device!r}")
    if not 0 <= number < 1 << 31:
        raise ValueError(f"there is no GPU {number}")
    return operator.index(number)


_idle: defaultdict[int, list[int]] = defaultdict(list)


def borrow(gpu: int) -> Place:
    """A stream for one call alone, which so sees no other call's work or failure."""
    try:
        return _idle[gpu].pop(), gpu
    except IndexError:
        return _native.create_stream(gpu), gpu


def give_back(place: Place) -> None:
    _idle[place[1]].append(place[0])
