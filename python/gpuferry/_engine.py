"""The engine's options, and streams for callers who have no framework to make them."""

from __future__ import annotations

import operator
import sys
from typing import Any

from . import _native, _streams, _transfer


def _count(name: str, value: int | None) -> int:
    if value is None:
        return 0
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not 0 < value <= sys.maxsize:
        raise ValueError(f"{name} is {value}. Give a positive number, or None for the default")
    return operator.index(value)


def configure(*, workers: int | None = None, staging_bytes: int | None = None) -> None:
    """Set the copying threads for each NUMA node, and the most pinned staging memory for each GPU.

    Call it before the first use of a GPU. An option that is not given stays as it is.
    """
    _native.configure(_count("workers", workers), _count("staging_bytes", staging_bytes))


class Stream:
    """A non-blocking CUDA stream on a GPU, by default the current one.

    Pass it as `stream=`. When it is collected, the work in it still finishes.
    """

    __slots__ = ("__weakref__", "_gpu", "_handle")

    def __init__(self, device: object = None) -> None:
        gpu = _streams.gpu_of(device)
        if gpu == _streams.HOST:
            raise ValueError("a stream belongs to a GPU, so device cannot be 'cpu'")
        self._gpu, self._handle = gpu, _native.own_stream((_native.create_stream(gpu), gpu))

    @property
    def device(self) -> str:
        """'cuda:N'."""
        return f"cuda:{self._gpu}"

    @property
    def handle(self) -> int:
        """The CUstream, as torch.cuda.ExternalStream takes it. It is valid while this object is."""
        return self._handle.address

    def synchronize(self) -> None:
        """The same as gpuferry.wait(stream)."""
        _transfer.wait(self)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle.address

    def __repr__(self) -> str:
        return f"gpuferry.Stream(device={self.device!r})"

    def __reduce__(self) -> Any:
        raise TypeError("a gpuferry.Stream cannot be pickled or copied")
