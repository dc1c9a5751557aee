"""Move arrays to, from and between GPUs at the speed of the link.

    tensor = torch.from_dlpack(gpuferry.to_device(array))

An array is anything with the buffer protocol, DLPack or __cuda_array_interface__. A call without
`stream=` is complete on return, and ordered after the work pending on its arrays. With `stream=` it
is asynchronous, and keeps its arrays alive until it is done.
"""

import importlib as _importlib
from typing import Any as _Any

from . import _native
from ._array import Array, empty
from ._blocks import copy_blocks
from ._capture import Capture, CaptureCounts, Frame, capture
from ._control import Feature, cameras
from ._copy import copy, to_device, to_host
from ._engine import Stream, configure
from ._files import read, read_batch, write, write_batch
from ._group import Group, group
from ._load import load
from ._memory import trim
from ._native import Error, NoGPUError
from ._pin import Pin, pin
from ._record import Recorder
from ._save import save
from ._serve import Server, ServerCounts
from ._transfer import wait

__version__ = _native.version
__all__ = [
    "Array",
    "Capture",
    "CaptureCounts",
    "Error",
    "Feature",
    "Frame",
    "Group",
    "NoGPUError",
    "Pin",
    "Recorder",
    "Server",
    "ServerCounts",
    "Stream",
    "cameras",
    "capture",
    "configure",
    "copy",
    "copy_blocks",
    "empty",
    "group",
    "load",
    "pin",
    "read",
    "read_batch",
    "save",
    "to_device",
    "to_host",
    "trim",
    "wait",
    "write",
    "write_batch",
]


def __getattr__(name: str) -> _Any:
    """Only the first use of gpuferry.torch imports PyTorch."""
    if name != "torch":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _importlib.import_module(".torch", __name__)
