"""Pins host arrays where they are."""

from __future__ import annotations

from typing import Generic, TypeVar

from . import _native
from ._opaque import opaque
from ._streams import CURRENT, HOST
from ._views import view_of

Pinned = TypeVar("Pinned")


class Pin(Generic[Pinned]):
    """Keeps an array alive and pinned, until closed or collected. `with` gives the array."""

    def __init__(self, array: Pinned) -> None:
        view = view_of(array)
        if view.gpu != HOST:
            raise ValueError(f"only host memory can be pinned, and the array is on GPU {view.gpu}")
        start, end = view.span
        self._handle: _native.Handle | None = _native.pin(
            view, start, end - start, view.read_only, CURRENT
        )
        self._array = array

    def close(self) -> None:
        """Wait for the transfers that use the pin, and release it."""
        handle, self._handle = self._handle, None
        if handle:
            handle.close()

    def __enter__(self) -> Pinned:
        if not self._handle:
            raise ValueError("the pin is closed")
        return self._array

    def __exit__(self, *exception: object) -> None:
        self.close()


@opaque
def pin(array: Pinned) -> Pin[Pinned]:
    """Pin a host array, so that GPUs reach it without staging, in any framework's copies too."""
    return Pin(array)
