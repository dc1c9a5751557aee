"""gpuferry for PyTorch. Tensors come from PyTorch's allocator, and follow its current stream.

model = gpuferry.torch.to(model, "cuda")
for batch in gpuferry.torch.prefetch(loader, "cuda"):
    step(model, batch)
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.nn.utils.rnn import PackedSequence

from . import _copy, _dtypes, _load, _memory, _native, _prefetch, _tree
from ._native import Handle, View
from ._opaque import opaque
from ._save import PathLike
from ._streams import HOST, handle_of
from ._views import views_of

__all__ = ["load", "prefetch", "to"]

Device: TypeAlias = torch.device | str | int

_PLAIN = (torch.Tensor, torch.nn.Parameter)
_LINKS = {("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")}
_CONVERTIBLE = {getattr(torch, name, None) for name, kind in _dtypes.BY_NAME.items() if kind.number}


def _resolve(device: Device) -> torch.device:
    named = torch.device(device)
    if named.type == "cuda" and named.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    return named


def _check_dtype(dtype: object) -> None:
    if dtype is not None and not isinstance(dtype, torch.dtype):
        raise TypeError(f"dtype must be PyTorch's own, such as torch.float16, not {dtype!r}")


def _local(tensor: Any) -> Any:
    """A DTensor's own shard, or else the tensor itself."""
    distributed = sys.modules.get("torch.distributed.tensor")
    return tensor.to_local() if distributed and isinstance(tensor, distributed.DTensor) else tensor


def _crosses_link(source: torch.device, device: torch.device) -> bool:
    return source != device and (source.type, device.type) in _LINKS


def _is_ours(tensor: torch.Tensor, device: torch.device, dtype: torch.dtype) -> bool:
    """Tensor.to does the rest, among them what autograd must follow."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return False
    tensor = _local(tensor)
    return (
        type(tensor) in _PLAIN
        and _crosses_link(tensor.device, device)
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor.is_quantized or tensor.is_conj() or tensor.is_neg())
        and (dtype == tensor.dtype or {dtype, tensor.dtype} <= _CONVERTIBLE)
    )


def _allocate(make: Callable[..., torch.Tensor], *arguments: Any, **options: Any) -> torch.Tensor:
    """PyTorch empties its own cache before it gives up, but knows nothing of ours."""
    try:
        return make(*arguments, **options)
    except torch.cuda.OutOfMemoryError:
        if not _memory.trim():
            raise
    return make(*arguments, **options)


def _copy_all(dsts: list[torch.Tensor], srcs: list[torch.Tensor], non_blocking: bool) -> None:
    """Between GPUs it always blocks, or the source's stream could run on too soon."""
    # Detached, since a module will give the Parameter itself other memory.
    sources = views_of([_local(tensor).detach() for tensor in srcs])
    targets = views_of([_local(tensor).detach() for tensor in dsts])
    gpus = {view.gpu for view in (*sources, *targets)} - {HOST}
    stream = torch.cuda.current_stream(gpus.pop()) if non_blocking and len(gpus) == 1 else None
    _copy.copy_views(targets, sources, stream)


def _move(
    tensors: Sequence[torch.Tensor],
    dtypes: Sequence[torch.dtype],
    device: torch.device,
    non_blocking: bool = False,
    side: torch.cuda.Stream | None = None,
) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """The moved tensors, and those of them that went as our batch, with `side` current."""
    moved, ours = list(tensors), []
    for index, (tensor, dtype) in enumerate(zip(tensors, dtypes, strict=True)):
        if _is_ours(tensor, device, dtype):
            ours.append(index)
        else:
            moved[index] = tensor.to(device, dtype, non_blocking)
    with contextlib.nullcontext() if side is None else torch.cuda.stream(side):
        for index in ours:
            like = tensors[index]
            moved[index] = _allocate(torch.empty_like, like, device=device, dtype=dtypes[index])
        made = [moved[index] for index in ours]
        if made:
            _copy_all(made, [tensors[index] for index in ours], non_blocking)
    return moved, made


def _flatten(tree: object) -> tuple[list[torch.Tensor], Callable[[Iterable[Any]], Any]]:
    """As _tree.flatten, but a PackedSequence's batch_sizes must stay on the host."""
    leaves, rebuild = _tree.flatten(tree, (torch.Tensor, PackedSequence))
    sizes = {
        n: each.batch_sizes for n, each in enumerate(leaves) if isinstance(each, PackedSequence)
    }
    if not sizes:
        return leaves, rebuild

    def with_sizes(some: list[Any], chosen: Mapping[int, Any]) -> list[Any]:
        return [
            each._replace(batch_sizes=chosen[n]) if n in chosen else each
            for n, each in enumerate(some)
        ]

    tensors, regroup = _tree.flatten(with_sizes(leaves, dict.fromkeys(sizes)), torch.Tensor)
    return tensors, lambda moved: rebuild(with_sizes(regroup(moved), sizes))


def _types_in_tree(tensors: list[torch.Tensor], dtype: torch.dtype | None) -> list[torch.dtype]:
    return [dtype if dtype and each.is_floating_point() else each.dtype for each in tensors]


def _identity(tensor: torch.Tensor) -> object:
    """Weights are tied by being one Parameter, or by being the same memory."""
    if type(tensor) in _PLAIN and tensor.layout == torch.strided and tensor.data_ptr():
        return tensor.device, tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype
    return id(tensor)


def _move_module(
    module: torch.nn.Module, device: torch.device, dtype: torch.dtype | None, non_blocking: bool
) -> None:
    if dtype and not (dtype.is_floating_point or dtype.is_complex):
        raise TypeError(f"a module's dtype must be floating-point or complex, not {dtype}")

    def type_of(tensor: torch.Tensor) -> torch.dtype:
        inexact = tensor.is_floating_point() or tensor.is_complex()
        return dtype if dtype and inexact else tensor.dtype

    def replace(tensor: torch.Tensor) -> torch.Tensor:
        new = by_id.get(id(tensor))
        if new is None:
            return tensor.to(device, type_of(tensor), non_blocking)
        # PyTorch may swap a gradient with what it is given, and meets a tied one twice.
        return new.detach() if id(tensor) in gradients else new

    parameters = list(module.parameters())
    gradients = {id(grad): grad for each in parameters if (grad := each.grad) is not None}
    buffers = [each for each in module.buffers() if not each.requires_grad]
    tensors = [*parameters, *gradients.values(), *buffers]
    with torch.no_grad():
        tensors = [each for each in tensors if _is_ours(each, device, type_of(each))]
        keys = list(map(_identity, tensors))
        unique = dict(zip(keys, tensors, strict=True))
        olds = list(unique.values())
        moved, _ = _move(olds, list(map(type_of, olds)), device, non_blocking)
    by_key = dict(zip(unique, moved, strict=True))
    by_id = {id(tensor): by_key[key] for tensor, key in zip(tensors, keys, strict=True)}
    module._apply(replace)  # as Module.to does, so that a subclass such as an RNN can follow


@opaque
def to(
    tree_or_module: Any,
    device: Device,
    dtype: torch.dtype | None = None,
    non_blocking: bool = False,
) -> Any:
    """Like Tensor.to and Module.to, for a tensor, a tree of them or a module, as one batch.

    In a tree, `dtype` converts only the floating-point tensors. With `non_blocking`, leave the
    sources alone until the current stream has passed the copy, as if they were pinned.
    """
    _check_dtype(dtype)
    target = _resolve(device)
    if isinstance(tree_or_module, torch.nn.Module):
        _move_module(tree_or_module, target, dtype, non_blocking)
        return tree_or_module
    tensors, rebuild = _flatten(tree_or_module)
    if not tensors:
        raise TypeError(f"a tensor is needed, but the {type(tree_or_module).__name__} holds none")
    alone = isinstance(tree_or_module, torch.Tensor)
    dtypes = [dtype] if dtype and alone else _types_in_tree(tensors, dtype)
    return rebuild(_move(tensors, dtypes, target, non_blocking)[0])


def _allocate_like(layouts: list[View], gpu: int) -> list[torch.Tensor]:
    device = torch.device("cpu") if gpu == HOST else torch.device("cuda", gpu)
    tensors = []
    for layout in layouts:
        dtype = getattr(torch, layout.dtype.name, None)
        if not isinstance(dtype, torch.dtype):
            raise TypeError(f"PyTorch has no type for {layout.dtype.name}")
        strides = [stride // dtype.itemsize for stride in layout.strides]
        tensors.append(
            _allocate(torch.empty_strided, layout.shape, strides, dtype=dtype, device=device)
        )
    return tensors


def _state_of(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    own = set(map(id, (*module.parameters(), *module.buffers())))
    state = module.state_dict(keep_vars=True)
    for name, value in state.items():
        if id(value) not in own:
            raise TypeError(
                f"the module's {name!r} is no parameter or buffer, so it cannot be filled in "
                "place. Use load_state_dict"
            )
    return dict(state)


@opaque
def load(
    path: PathLike,
    device: Device = "cuda",
    *,
    dtype: torch.dtype | None = None,
    names: Iterable[str] | None = None,
    into: Any = None,
) -> Any:
    """gpuferry.load, giving tensors. `into` may also be a module, which is filled where it is."""
    if isinstance(into, torch.nn.Module):
        into = _state_of(into)
    target = _resolve(device) if torch.cuda.is_initialized() else device
    with torch.no_grad():
        if not isinstance(into, Mapping):
            loaded = _load.load_with(_allocate_like, path, target, dtype, names, _local(into))
            return loaded if into is None else into
        shards = {name: _local(tensor) for name, tensor in into.items()}
        loaded = _load.load_with(_allocate_like, path, target, dtype, names, shards)
    return {name: into.get(name, tensor) for name, tensor in loaded.items()}


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all loops, since the allocator reuses memory only within a stream."""
    return torch.cuda.Stream(device)


def _spare_inherited_batches() -> None:
    """PyTorch aborts a forked child that frees a tensor which has had record_stream. So the child's
    collector is kept from the parent's garbage, in which the loop's body may have left a batch."""
    if _side_stream.cache_info().currsize:
        gc.freeze()
        atexit.register(gc.unfreeze)  # the interpreter's exit needs it to flush files


os.register_at_fork(after_in_child=_spare_inherited_batches)


class _Fetched(NamedTuple):
    batch: Any
    made: list[torch.Tensor]  # complete, and allocated in the side stream
    has_others: bool  # which may have work pending in the loop's first stream


class _Loop:
    """One pass over a loader. `fetch` runs on the thread, and the rest on the consumer's."""

    def __init__(
        self, loader: Iterable[Any], device: torch.device, dtype: torch.dtype | None
    ) -> None:
        self._device, self._dtype = device, dtype
        self._home = torch.cuda.current_stream(device) if device.type == "cuda" else None
        self._side = None if self._home is None else _side_stream(device)
        self._grad_enabled = torch.is_grad_enabled()
        self._inferring = torch.is_inference_mode_enabled()
        self._batches = _prefetch.start(loader)

    def ticket(self) -> Handle | None:
        """The steps queued so far. A consumer that never waits for the GPU would otherwise have
        the thread fill its memory with batches. Unlike PyTorch's events, ours may be dropped in a
        forked child."""
        if self._home is None:
            return None
        stream = torch.cuda.current_stream(self._device)
        return _native.record_blocking((handle_of(stream.cuda_stream), self._device.index))

    def fetch(self, ticket: Handle | None) -> _Fetched:
        with torch.inference_mode(self._inferring), torch.set_grad_enabled(self._grad_enabled):
            return self._upload_next(ticket)

    def _upload_next(self, ticket: Handle | None) -> _Fetched:
        if self._home is not None:
            torch.cuda.set_stream(self._home)  # and with it the device
        tensors, rebuild = _flatten(next(self._batches))
        if ticket is not None:
            _native.is_done(ticket, True)
        dtypes = _types_in_tree(tensors, self._dtype)
        moved, made = _move(tensors, dtypes, self._device, side=self._side)
        return _Fetched(rebuild(moved), made, len(made) < len(moved))

    def hand_over(self, fetched: _Fetched) -> Any:
        if self._home is not None:
            stream = torch.cuda.current_stream(self._device)
            for tensor in fetched.made:
                _local(tensor).record_stream(stream)
            if fetched.has_others and stream != self._home:
                stream.wait_stream(self._home)
        return fetched.batch


class _Prefetcher:
    def __init__(
        self, loader: Iterable[Any], device: torch.device, dtype: torch.dtype | None, ahead: int
    ) -> None:
        self._loader, self._device, self._dtype, self._ahead = loader, device, dtype, ahead

    @opaque
    def __iter__(self) -> Iterator[Any]:
        loop = _Loop(self._loader, self._device, self._dtype)
        return _prefetch.run_ahead(
            self._loader, self._ahead, loop.ticket, loop.fetch, loop.hand_over
        )

    def __len__(self) -> int:
        return len(self._loader)  # type: ignore[arg-type]

    def __bool__(self) -> bool:
        return bool(self._loader)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._loader, name)


@opaque
def prefetch(
    loader: Iterable[Any],
    device: Device = "cuda",
    *,
    dtype: torch.dtype | None = None,
    ahead: int = 2,
) -> _Prefetcher:
    """The loader's batches with their tensors on `device`, fetched by a thread up to `ahead` early.

    The result has the loader's length and attributes, and can be iterated as often as the loader.
    `dtype` converts the floating-point tensors.
    """
    _check_dtype(dtype)
    if operator.index(ahead) < 1:
        raise ValueError(f"ahead is {ahead}, but must be at least 1")
    return _Prefetcher(loader, _resolve(device), dtype, ahead)
