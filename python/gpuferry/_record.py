"""Writes frames to a recording while they are processed."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, Self

from . import _native
from ._native import Handle
from ._source import slot_of

if TYPE_CHECKING:
    from ._capture import Frame


class Recorder:
    """NAME.raw and NAME.csv, made by `Capture.record`. Only `close` reports a late failure."""

    def __init__(self, capture: Handle, name: str | os.PathLike[str], overwrite: bool) -> None:
        self._lock = threading.Lock()  # a recorder must not close under another thread's write
        self._handle: Handle | None = _native.open_recorder(capture, os.fsencode(name), overwrite)

    def write(self, frame: Frame) -> None:
        """Queue a frame, without waiting for the disk. Its slot is kept until it is written."""
        lease = slot_of(frame)
        with self._lock:
            if not self._handle:
                raise ValueError("the recorder is closed")
            _native.record_frame(self._handle, lease)

    def close(self) -> None:
        """Write what is queued, and flush it to the disk."""
        with self._lock:
            handle, self._handle = self._handle, None
        if handle:
            handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
