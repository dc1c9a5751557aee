"""Finds the memory of any array, by the best protocol that its type offers."""

from __future__ import annotations

import sys
from collections import UserDict
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

from . import _dtypes, _native
from ._dtypes import BY_DLPACK, BY_FORMAT
from ._native import View
from ._streams import CURRENT, HOST, LEGACY, PER_THREAD, handle_of

# Takes an array, the handle of the stream that will use it, and whether it will be written.
Importer = Callable[[Any, int, bool], View]

_DL_ON_GPU = (2, 13)  # kDLCUDA and kDLCUDAManaged
_DL_CUDA_HOST = 3
# By dtype.num: bool, the integers, floats and complex numbers, without long double.
_PLAIN_NUMPY_TYPES = frozenset([*range(13), 14, 15, 23])
_MAX_TYPES = 256  # a program that keeps making classes must not make us keep them

TREES = (dict, list, tuple, UserDict)

importers: dict[type, Importer] = {}  # never holds a type of tree


def view_of(array: object, stream: int = LEGACY, written: bool = False) -> View:
    """The view's `stream` is one that `stream` has yet to be ordered after, or 0."""
    return (importers.get(type(array)) or _choose(type(array)))(array, stream, written)


def views_of(arrays: Sequence[object], stream: int = LEGACY, written: bool = False) -> list[View]:
    kinds = set(map(type, arrays))
    take = _importer_of(kinds.pop()) if len(kinds) == 1 else view_of
    return list(map(take, arrays, repeat(stream), repeat(written)))


def is_array_type(kind: type) -> bool:
    """If not, some of its instances may still be arrays."""
    return _importer_of(kind) is not _from_anything


def is_array(thing: Any) -> bool:
    if is_array_type(type(thing)) or hasattr(thing, "__cuda_array_interface__"):
        return True
    try:
        memoryview(thing).release()
    except TypeError:
        return False
    return not isinstance(thing, str)  # NumPy's strings have a buffer


def _importer_of(kind: type) -> Importer:
    return importers.get(kind) or _choose(kind)


def _choose(kind: type) -> Importer:
    importer: Importer = _from_anything
    if issubclass(kind, TREES):
        return importer
    if hasattr(kind, "_gpuferry_view"):
        importer = _from_ours
    elif _is_a(kind, "numpy", "ndarray"):
        importer = _from_masked if _is_a(kind, "numpy.ma", "MaskedArray") else _from_numpy
    elif _is_a(kind, "numpy", "generic"):
        pass  # in newer versions a scalar has __dlpack__, even one that is a string
    elif _is_a(kind, "torch", "Tensor"):
        importer = _torch_importer(kind)
    elif _is_a(kind, "cupy", "ndarray"):
        importer = _from_capsule  # always on a GPU, and __dlpack_device__ would ask the driver
    elif hasattr(kind, "__dlpack__"):
        importer = _from_jax if kind.__module__.startswith("jax") else _from_dlpack
    elif kind in (bytes, bytearray, memoryview):
        importer = _from_buffer
    if len(importers) >= _MAX_TYPES:
        importers.clear()
    importers[kind] = importer
    return importer


def _is_a(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def _from_ours(array: Any, stream: int, written: bool) -> View:
    view: View = array._gpuferry_view() if array._pinned else array._view
    return view


def _from_buffer(array: Any, stream: int, written: bool) -> View:
    return _native.from_buffer(array, BY_FORMAT)


def _from_numpy(array: Any, stream: int, written: bool) -> View:
    if array.dtype.num in _PLAIN_NUMPY_TYPES:
        return _native.from_buffer(array, BY_FORMAT)
    return _from_interface(array, array.__array_interface__, on_host=True)


def _from_masked(array: Any, stream: int, written: bool) -> View:
    raise TypeError("masked arrays are not supported. Pass their data, or filled()")


def _torch_importer(kind: type) -> Importer:
    """The exchange table is several times as fast as __dlpack__, but makes none of its checks."""
    torch = sys.modules["torch"]
    table = getattr(kind, "__dlpack_c_exchange_api__", None)
    note_write = torch.autograd.graph.increment_version  # so that backward sees a stale tensor

    def take(tensor: Any, stream: int, written: bool) -> View:
        if written and tensor.requires_grad and torch.is_grad_enabled():
            raise BufferError(
                "the tensor requires a gradient. Fill it under torch.no_grad(), or pass "
                "tensor.detach()"
            )
        try:
            if table is None:
                view = _from_dlpack(tensor.detach(), stream, written)
            else:
                view = _native.from_exchange(tensor, table, BY_DLPACK)
            stored = view.lies_within(tensor.storage_offset(), tensor.untyped_storage().nbytes())
        except _native.Error:
            raise
        except RuntimeError as error:  # sparse, nested, quantised, 'meta', or inside a transform
            raise _no_storage(tensor, str(error).partition("\n")[0]) from None
        if tensor.is_neg() or (not view.dtype.number and tensor.is_conj()):
            raise BufferError("the tensor is lazily negated. Call resolve_conj() and resolve_neg()")
        if not stored:
            raise _no_storage(tensor, "it wraps other tensors, or its storage has been freed")
        if written:
            note_write(tensor)
        return view

    return take


def _no_storage(tensor: Any, cause: str) -> BufferError:
    remedy = ". Pass its to_local()" if hasattr(tensor, "to_local") else ""
    return BufferError(f"the {type(tensor).__name__} has no plain memory ({cause}){remedy}")


def stream_of_pinned(view: View, gpu: int) -> int:
    """A pinned tensor may be the target of a non-blocking copy on the current stream."""
    if view.exchange is None or not sys.modules["torch"].cuda.is_initialized():
        return 0
    return _native.exchange_stream(view.exchange, gpu)


def _from_jax(array: Any, stream: int, written: bool) -> View:
    """Its arrays are immutable, which its capsules do not say."""
    view = _from_dlpack(array, stream, written)
    view.read_only = True
    return view


def _from_dlpack(array: Any, stream: int, written: bool) -> View:
    device_type = array.__dlpack_device__()[0]
    view = _from_capsule(array, stream if device_type in _DL_ON_GPU else 0, written)
    if device_type == _DL_CUDA_HOST and not view.stream:
        view.stream = LEGACY  # which a producer that is shown no stream assumes
    return view


def _from_capsule(array: Any, stream: int, written: bool) -> View:
    """Shows the producer `stream`, unless that is 0."""
    try:
        try:
            capsule = array.__dlpack__(stream=stream or None, max_version=(1, 1))
        except TypeError:  # a producer from before version 1
            capsule = array.__dlpack__(stream=stream or None)
    except (BufferError, TypeError, ValueError):  # perhaps a type that DLPack has no code for
        if not hasattr(array, "__cuda_array_interface__"):
            raise
        return _from_anything(array, stream, written)
    view = _native.from_capsule(capsule, BY_DLPACK)
    view.stream = stream
    if view.managed:
        _find_managed(view)
    return view


def _find_managed(view: View) -> None:
    """DLPack gives managed memory the device 0, whichever GPU it was allocated for. So to its
    producer a default stream can only mean the current GPU's."""
    current = _native.current_gpu()
    home = _native.locate(view.address, current)[0]
    view.gpu = current if home == HOST else home
    if view.gpu != current and view.stream in (LEGACY, PER_THREAD):
        _native.precede(_native.record((view.stream, current)), (view.stream, view.gpu))


def _from_anything(array: Any, stream: int, written: bool) -> View:
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is not None:
        return _from_interface(array, interface, on_host=False)
    try:
        memoryview(array).release()
    except TypeError:
        raise TypeError(
            f"an array is needed, but {type(array).__name__} has no buffer protocol, DLPack or "
            "__cuda_array_interface__"
        ) from None
    return _from_buffer(array, stream, written)


def _from_interface(array: Any, interface: Any, on_host: bool) -> View:
    try:
        address, read_only = interface["data"]
        shape, typestr = tuple(interface["shape"]), interface["typestr"]
    except (KeyError, TypeError, ValueError) as error:
        raise TypeError(f"the array's interface is malformed: {error!r}") from None
    if interface.get("mask") is not None:
        raise TypeError("masked arrays are not supported")
    if interface.get("stream") == 0:
        raise ValueError("the array's interface names stream 0, which the protocol forbids")
    dtype = _dtypes.from_typestr(typestr, interface.get("descr"), getattr(array, "dtype", None))
    strides = None if interface.get("strides") is None else tuple(interface["strides"])
    address = address or 0
    gpu = HOST if on_host else _native.locate(address, CURRENT)[0]
    view = _native.describe(array, address, shape, strides, dtype, dtype.itemsize, gpu, read_only)
    if interface.get("stream") is not None:
        view.stream, view.stream_must_wait = handle_of(interface["stream"]), True
    return view
