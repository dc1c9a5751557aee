"""Keeps torch.compile from tracing into the package, without importing PyTorch or its compiler."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_unmarked: list[CodeType] = []


def _never_inlined(function: Function) -> Function:
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    return function


@_never_inlined
def _mark() -> None:
    """What torch.compiler.disable does, but that would import the compiler, which takes seconds,
    and add to the time of every call. Before PyTorch 2.7 the calls are still traced."""
    frames = sys.modules.get("torch._C._dynamo.eval_frame")
    while _unmarked:
        code = _unmarked.pop()
        if frames and hasattr(frames, "set_code_exec_strategy"):
            skip = frames._FrameAction.SKIP
            frames.set_code_exec_strategy(code, frames._FrameExecStrategy(skip, skip))


def opaque(function: Function) -> Function:
    """In a compiled function the call ends one graph, runs as it is, and begins the next."""

    def call(*arguments: Any, **options: Any) -> Any:
        if _unmarked and "torch._dynamo" in sys.modules:
            _mark()
        return function(*arguments, **options)

    return _wrap(function, call)


def opaque_copy(function: Function) -> Function:
    """The same for `copy`, where packing the arguments would be a tenth of a small call's work."""

    def call(dst: object, src: object, *, convert: bool = False, stream: object = None) -> Any:
        if _unmarked and "torch._dynamo" in sys.modules:
            _mark()
        return function(dst, src, convert=convert, stream=stream)

    return _wrap(function, call)


def _wrap(function: Function, call: Callable[..., Any]) -> Function:
    _unmarked.extend((_never_inlined(function).__code__, call.__code__))
    return cast(Function, functools.wraps(function)(call))  # with the attribute above
