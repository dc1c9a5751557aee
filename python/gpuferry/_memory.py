"""New memory for results, and making room when there is none."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, TypeVarTuple

from . import _native, _pending
from ._dtypes import DType
from ._native import View
from ._opaque import opaque

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_TORCH_POOL_STREAMS = 32  # for each GPU and priority


def allocate(
    layouts: Sequence[View], gpu: int, dtypes: list[DType] | None = None, order: str = "K"
) -> list[View]:
    """Memory on a GPU or the HOST for each layout, with its own type unless `dtypes` has others.

    Each is aligned to at least 256 bytes, has no gaps, and is freed alone. What the pool lacks
    costs a cudaMalloc each, which does not wait for the GPU: so a caller with gigabytes to allocate
    can queue the first transfers before it asks for the rest. Call `lend` on a view before its
    address goes to anything but our own transfers. native/memory_pool.h describes the pools.
    """
    return with_room(_native.allocate, layouts, dtypes, order, gpu, _capture_streams)


def _torch_cuda() -> Any:
    """The module, if PyTorch has used a GPU."""
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda and cuda.is_initialized() else None


@functools.cache
def _torch_streams(gpu: int) -> set[int]:
    """PyTorch deals its streams in turn from a pool that it never destroys. So one whole round
    finds them all, and leaves the turn where it was."""
    make = sys.modules["torch.cuda"].Stream
    return {make(gpu).cuda_stream for _ in range(_TORCH_POOL_STREAMS)}


def _capture_streams(gpu: int) -> list[int]:
    """Where the frameworks would capture a graph. The driver cannot list the captures under way."""
    streams = []
    if cuda := _torch_cuda():
        shared = getattr(cuda.graph, "default_capture_stream", None)  # by all threads
        streams += [
            each.cuda_stream for each in (cuda.current_stream(), shared) if each is not None
        ]
        if threading.active_count() > 1:  # torch.compile captures on a stream of its own
            streams += _torch_streams(gpu)
    if cuda := sys.modules.get("cupy.cuda"):
        streams.append(cuda.get_current_stream().ptr)
    return streams


@opaque
def trim() -> int:
    """Free the memory that is kept for reuse, on the host and on every GPU, and return its bytes.

    Like cudaFree, this waits for the GPUs that had any.
    """
    _pending.retire()
    return _native.trim()


def _trim_everything() -> None:
    _pending.drain()
    trim()
    if cuda := _torch_cuda():
        cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()


def with_room(action: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Call `action`. If memory runs out, empty our pools, then the frameworks', and retry."""
    for make_room in (trim, _trim_everything):
        try:
            return action(*arguments)
        except MemoryError:
            make_room()
    return action(*arguments)
