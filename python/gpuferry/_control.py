"""Controls an open camera: its features, its port, and whether it runs."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import _native
from ._source import Source

Value = int | float | bool | str | None

_TYPES = ("integer", "float", "boolean", "choice", "text", "command")


class Feature(NamedTuple):
    """A GenICam feature or a V4L2 control, as it was when it was read."""

    name: str
    type: str  # 'integer', 'float', 'boolean', 'choice', 'text' or 'command'
    value: Value  # None if it cannot be read now
    writable: bool
    minimum: float
    maximum: float
    step: float  # 0 allows any value
    unit: str
    choices: tuple[str, ...]
    description: str


def _make_feature(fields: tuple[Any, ...]) -> Feature:
    name, code, value, writable, minimum, maximum, step, unit, choices, description = fields
    kind = _TYPES[code]
    if value is not None and kind == "boolean":
        value = value == "true"
    elif value is not None and kind in ("integer", "float"):
        value = int(value) if kind == "integer" else float(value)
    lines = tuple(choices.split("\n")[:-1])
    return Feature(name, kind, value, writable, minimum, maximum, step, unit, lines, description)


def _spell(value: Any) -> str:
    """A whole float loses its '.0', so that an integer takes it."""
    if value is None:
        raise TypeError("a feature's value cannot be None. Run a command with run(name)")
    if isinstance(value, str):
        return value
    if hasattr(value, "__index__"):
        return str(int(operator.index(value)))
    number = float(value)
    return str(int(number)) if number.is_integer() else repr(number)


class Features(Mapping[str, Value]):
    """The values of a camera's features, by name. Each access asks the camera."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def describe(self, name: str) -> Feature:
        """The feature's type, value and limits."""
        handle = self._source._open_handle()
        try:
            fields = _native.get_feature(handle, name, 0)
        except ValueError as error:
            raise KeyError(*error.args) from None
        if not fields:
            raise KeyError(name)
        return _make_feature(fields)

    def run(self, name: str) -> None:
        """Run a command, such as TriggerSoftware."""
        _native.set_feature(self._source._open_handle(), name, None)

    def __getitem__(self, name: str) -> Value:
        return self.describe(name).value

    def __setitem__(self, name: str, value: Value) -> None:
        _native.set_feature(self._source._open_handle(), name, _spell(value))

    def __iter__(self) -> Iterator[str]:
        for index in itertools.count():
            fields = _native.get_feature(self._source._open_handle(), None, index)
            if not fields:
                return
            yield fields[0]

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self.items()))


class Controlled(Source):
    """The calls of a Capture that control its camera."""

    port_url: str | None  # of a GenTL camera's GenICam description

    @property
    def features(self) -> Features:
        return Features(self)

    def start(self) -> None:
        """Start a source that is stopped."""
        _native.set_running((self._open_handle(),), True)

    def stop(self) -> None:
        """Stop the source, and keep it open. The frames that wait can still be taken."""
        _native.set_running((self._open_handle(),), False)

    def read_port(self, address: int, nbytes: int) -> bytes:
        """Read a GenTL camera's registers, for a node map of your own."""
        data = bytearray(nbytes)
        _native.transfer_port(self._open_handle(), _check_address(address), False, data)
        return bytes(data)

    def write_port(self, address: int, data: bytes) -> None:
        """Write a GenTL camera's registers."""
        copy = bytearray(memoryview(data))
        _native.transfer_port(self._open_handle(), _check_address(address), True, copy)


def _check_address(address: int) -> int:
    if not 0 <= address < 1 << 64:
        raise ValueError(f"{address} is not an address")
    return address


def cameras(producer: str | None = None) -> dict[str, str]:
    """The sources attached to this machine, with a description of each.

    With a `producer` such as 'gentl' or 'gentl:vendor.cti', that GenTL producer's cameras instead.
    """
    words = _native.list_cameras(producer).split("\0")[:-1]
    return {source: about for source, about in zip(words[::2], words[1::2], strict=True) if source}
