"""The arrays that gpuferry makes, and how frameworks take them without a copy."""

from __future__ import annotations

import importlib
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any, SupportsIndex

from . import _dtypes, _memory, _native, _pending, _streams
from ._dtypes import DType
from ._native import View
from ._opaque import opaque
from ._streams import HOST, LEGACY
from ._transfer import uses_of

Shape = SupportsIndex | Iterable[SupportsIndex]

_DL_CPU, _DL_CUDA = 1, 2


def _parse_shape(shape: Shape) -> tuple[int, ...]:
    if isinstance(shape, Iterable):
        return tuple(map(operator.index, shape))
    return (operator.index(shape),)


class Array(_native.Exporter):
    """Memory on a GPU or the host, with a shape and a type.

    Pass it to torch.from_dlpack, cupy.asarray, jax.numpy.from_dlpack or, on the host,
    numpy.asarray. Each shares the memory, and is ordered after the transfers pending on it.
    """

    __slots__ = ("__weakref__", "_pinned", "_view")
    _view: View
    _pinned: bool

    def __init__(self) -> None:
        raise TypeError("arrays are made by empty, to_device, to_host and read")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return self._view.strides

    @property
    def ndim(self) -> int:
        return len(self._view.shape)

    @property
    def dtype(self) -> str:
        """The type's name, such as 'float32' or 'bfloat16'."""
        return self._view.dtype.name

    @property
    def nbytes(self) -> int:
        return self._view.nbytes

    @property
    def device(self) -> str:
        """'cpu' or 'cuda:N'."""
        return "cpu" if self._view.gpu == HOST else f"cuda:{self._view.gpu}"

    def view(self, dtype: object, shape: Shape | None = None, offset: int = 0) -> Array:
        """The bytes from `offset` as another type and shape; by default all of them, flat."""
        view, kind, offset = self._view, _dtypes.parse(dtype), operator.index(offset)
        if not view.contiguous:
            raise ValueError("only an array that is contiguous in C order can be viewed")
        left = view.nbytes - offset
        lengths = (-(-left // kind.itemsize),) if shape is None else _parse_shape(shape)
        if offset < 0 or left < 0 or math.prod(lengths) * kind.itemsize > left:
            raise ValueError(
                f"{kind.name} of shape {lengths} at offset {offset} does not fit in "
                f"{view.nbytes} bytes"
            )
        if kind.dlpack and (view.address + offset) % kind.itemsize:
            raise ValueError(f"offset {offset} is not aligned for {kind.name}")
        return self._part(offset, lengths, None, kind)

    def _part(
        self, offset: int, shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: DType
    ) -> Array:
        return self._wrap(part_of(self._gpuferry_view(), offset, shape, strides, dtype))

    def _wrap(self, view: View) -> Array:
        return wrap(view, self._pinned)

    def __repr__(self) -> str:
        return f"gpuferry.Array(shape={self.shape}, dtype={self.dtype!r}, device={self.device!r})"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no dimensions has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> Any:
        raise TypeError("a gpuferry.Array cannot be pickled. Use numpy.asarray(to_host(array))")

    def _gpuferry_view(self) -> View:
        if self._pinned:
            _native.current_gpu()  # raises in a forked child, which has no such pages
        return self._view

    def _lend(self, stream: int | None) -> View:
        """The view for a consumer on `stream`. None is the CPU, and -1 one that needs no order."""
        view = self._gpuferry_view().lend()
        if _pending.queues and stream is None:
            _pending.wait_for(uses_of([view], written=True))
        elif _pending.queues and stream is not None and stream != -1:
            for event in _pending.events_before(uses_of([view], written=True)):
                _native.precede(event, (stream, view.gpu))
        return view

    def _lend_to_cpu(self, error: type[Exception]) -> View:
        if self._view.gpu != HOST:
            raise error(f"the array is on {self.device}. Fetch it with gpuferry.to_host")
        return self._lend(None)

    def _buffer(self) -> tuple[View, str | None]:
        return self._lend_to_cpu(BufferError), self._view.dtype.format

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """For the types that the buffer protocol cannot name."""
        import numpy

        view = self._lend_to_cpu(TypeError)
        array = numpy.asarray(SimpleNamespace(__array_interface__=_interface(view), owner=view))
        if view.dtype.dlpack and not view.dtype.format:
            array = array.view(view.dtype.name)  # known to NumPy once ml_dtypes is imported
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    @property
    @opaque
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._view.gpu == HOST:
            raise AttributeError("an array on the host has no __cuda_array_interface__")
        if self._view.dtype.is_swapped:  # CuPy and PyTorch ignore the byte order
            raise TypeError(
                f"GPU frameworks would misread the byte order of {self.dtype}. Convert it with "
                "to_device(array, dtype=...), or view() it as uint8"
            )
        # Some consumers ignore `stream`, PyTorch among them, so they are handed finished data.
        return {**_interface(self._lend(None)), "stream": None}

    @property
    def __jax_array__(self) -> Callable[[], Any]:
        """JAX asks for this first. Given the interface above, it would not keep the array alive."""
        if self._view.gpu == HOST:
            raise AttributeError("an array on the host has no __jax_array__")
        return lambda: importlib.import_module("jax.dlpack").from_dlpack(self)

    @opaque
    def __dlpack_device__(self) -> tuple[int, int]:
        return _dl_device(self._view)

    @opaque
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        view = self._view
        dtype, itemsize = view.dtype.dlpack, view.dtype.itemsize
        whole_steps = view.contiguous or not any(stride % itemsize for stride in view.strides)
        if not dtype or (copy is False and not whole_steps):
            raise BufferError(f"DLPack cannot describe {self.dtype} with strides {self.strides}")
        versioned = max_version is not None and max_version[0] >= 1
        if copy or not whole_steps or (dl_device and tuple(dl_device) != _dl_device(view)):
            device = tuple(dl_device or _dl_device(view))
            if copy is False or device[0] not in (_DL_CPU, _DL_CUDA):
                raise BufferError(f"an array on {self.device} cannot be shared with {device}")
            gpu = HOST if device[0] == _DL_CPU else _streams.gpu_of(device[1])
            return _native.to_capsule(self._copy_after(stream, gpu).lend(), dtype, versioned, True)
        if view.gpu == HOST:
            stream = None
        elif stream != -1:
            stream = LEGACY if stream is None else _streams.handle_of(stream)
        return _native.to_capsule(self._lend(stream), dtype, versioned, False)

    def _copy_after(self, stream: int | None, gpu: int) -> View:
        """A copy that follows the work in a consumer's stream. It is complete on return."""
        from ._copy import duplicate  # which needs this module

        streams_gpu = self._view.gpu if gpu == HOST else gpu
        if stream not in (None, -1) and streams_gpu != HOST:
            _native.is_done(_native.record((_streams.handle_of(stream), streams_gpu)), True)
        return duplicate(self, gpu, None)._view


def _dl_device(view: View) -> tuple[int, int]:
    return (_DL_CPU, 0) if view.gpu == HOST else (_DL_CUDA, view.gpu)


def _interface(view: View) -> dict[str, Any]:
    dtype = view.dtype
    return {
        "version": 3,
        "shape": view.shape,
        "strides": None if view.contiguous else view.strides,
        "typestr": dtype.typestr,
        "descr": list(dtype.fields or [("", dtype.typestr)]),
        "data": (view.address if view.nbytes or view.gpu == HOST else 0, view.read_only),
    }


def wrap(view: View, pinned: bool = False) -> Array:
    array = Array.__new__(Array)
    array._view, array._pinned = view, pinned
    return array


def part_of(
    whole: View, offset: int, shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: DType
) -> View:
    address, gpu, read_only = whole.address + offset, whole.gpu, whole.read_only
    return _native.describe(whole, address, shape, strides, dtype, dtype.itemsize, gpu, read_only)


def outline(shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: DType) -> View:
    """A layout at address 0, to be checked before any memory is spent on it."""
    return _native.describe(None, 0, shape, strides, dtype, dtype.itemsize, HOST, False)


def allocate_all(
    layouts: Sequence[View], gpu: int, dtypes: list[DType] | None = None, order: str = "K"
) -> list[Array]:
    """New arrays, each like one of the outlines or other views. See `_memory.allocate`."""
    return list(map(wrap, _memory.allocate(layouts, gpu, dtypes, order)))


def allocate(layout: View, gpu: int, pinned: bool = False) -> Array:
    if not pinned:
        return allocate_all([layout], gpu)[0]
    memory = _memory.with_room(
        _native.allocate_pinned, max(layout.nbytes, 1), _native.current_gpu()
    )
    shape, strides, dtype = layout.shape, layout.strides, layout.dtype
    view = _native.describe(
        memory, memory.address, shape, strides, dtype, dtype.itemsize, gpu, False
    )
    return wrap(view, pinned)


@opaque
def empty(shape: Shape, dtype: object = "uint8", *, device: object = None) -> Array:
    """A new array with arbitrary contents, on a GPU (by default the current), 'cpu' or 'pinned'."""
    layout = outline(_parse_shape(shape), None, _dtypes.parse(dtype))
    if device == "pinned":
        return allocate(layout, HOST, pinned=True)
    return allocate(layout, _streams.gpu_of(device))
