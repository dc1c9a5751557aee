"""Element types, and what each protocol calls them."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Key = TypeVar("Key")

_NATIVE = "<" if sys.byteorder == "little" else ">"
_FLOAT_CODES = (2, 4)  # DLPack's: float and bfloat
_CONVERTIBLE_CODES = (0, 1, *_FLOAT_CODES, 6)


class DType(NamedTuple):
    """Two arrays have the same type if these are equal."""

    name: str
    itemsize: int
    typestr: str  # in the array interfaces
    dlpack: tuple[int, int, int] | None = None  # code, bits and lanes
    format: str | None = None  # in the buffer protocol
    fields: tuple[Any, ...] | None = None  # the array interfaces' `descr`
    # If it can be converted: DLPack's code, and whether its bytes are in the other order.
    number: tuple[int, bool] | None = None

    @property
    def is_swapped(self) -> bool:
        return self.typestr[0] in "<>" and self.typestr[0] != _NATIVE

    @property
    def is_float(self) -> bool:
        return self.number is not None and self.number[0] in _FLOAT_CODES


def _number(name: str, code: int, itemsize: int, kind: str, format: str | None = None) -> DType:
    order = "|" if itemsize == 1 or kind == "V" else _NATIVE
    number = (code, False) if code in _CONVERTIBLE_CODES else None
    dlpack = code, 8 * itemsize, 1
    return DType(name, itemsize, f"{order}{kind}{itemsize}", dlpack, format, number=number)


# In the order of their DLPack codes, from 7.
_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
_NUMBERS = [
    *(_number(f"int{8 << n}", 0, 1 << n, "i", letter) for n, letter in enumerate("bhiq")),
    *(_number(f"uint{8 << n}", 1, 1 << n, "u", letter) for n, letter in enumerate("BHIQ")),
    *(_number(f"float{16 << n}", 2, 2 << n, "f", letter) for n, letter in enumerate("efd")),
    _number("bfloat16", 4, 2, "V"),
    _number("complex32", 5, 4, "V"),
    _number("complex64", 5, 8, "c", "Zf"),
    _number("complex128", 5, 16, "c", "Zd"),
    _number("bool", 6, 1, "b", "?"),
    *(_number(f"float8_{name}", 7 + n, 1, "V") for n, name in enumerate(_FLOAT8)),
    DType("float4_e2m1fn_x2", 1, "|V1", (17, 4, 2)),
]
_NARROW_BITS = {15: 6, 16: 6, 17: 4}  # by DLPack's code: float6 and float4
BY_NAME = {dtype.name: dtype for dtype in _NUMBERS}
BYTE = BY_NAME["uint8"]
_BY_TYPESTR = {dtype.typestr[1:]: dtype for dtype in _NUMBERS if dtype.format}
_TYPESTR = re.compile(r"([<>|=])([A-Za-z])(\d+)(\[\w+\])?")
_KINDS = {"i": "bhilqn", "u": "BHILQNPc", "f": "efd", "b": "?"}
_KIND_OF_FORMAT = {letter: kind for kind, letters in _KINDS.items() for letter in letters}
_KIND_OF_FORMAT.update(Zf="c", Zd="c")


def _no_objects() -> TypeError:
    return TypeError("an array of Python objects has no bytes that can be moved")


def _holds_objects(fields: Any) -> bool:
    if isinstance(fields, list):
        return any(_holds_objects(field[1]) for field in fields)
    return "O" in (fields if isinstance(fields, str) else fields[0])


def from_typestr(typestr: str, fields: Any = None, dtype: object = None) -> DType:
    """The type in an array interface. `dtype` may know more, as of a bfloat16 that is a '<V2'."""
    if _holds_objects(fields or typestr):
        raise _no_objects()
    parts = _TYPESTR.fullmatch(typestr)
    if not parts:
        raise TypeError(f"arrays of the type {typestr!r} are not supported")
    order, kind, size, _ = parts.groups()
    if plain := _BY_TYPESTR.get(kind + size):
        if order in ("|", "=", _NATIVE) or size == "1":
            return plain
        number = plain.number and (plain.number[0], True)
        return DType(typestr, plain.itemsize, typestr, number=number)
    itemsize = int(size) * (4 if kind == "U" else 1)
    if fields and any(field[0] for field in fields):
        return DType(str(fields), itemsize, typestr, fields=tuple(fields))
    named = BY_NAME.get(getattr(dtype, "name", ""))
    return named if named and not named.format else DType(typestr, itemsize, typestr)


def in_native_order(dtype: DType) -> DType:
    """A type that cannot be converted stays as it is."""
    return _BY_TYPESTR[dtype.typestr[1:]] if dtype.number and dtype.number[1] else dtype


def parse(dtype: object) -> DType:
    """The dtype or scalar type of any framework, one of our names, or any that NumPy takes."""
    if isinstance(dtype, DType):
        return dtype
    if not isinstance(dtype, type) and hasattr(dtype, "str") and hasattr(dtype, "descr"):
        if getattr(dtype, "shape", ()):
            raise TypeError(f"{dtype!r} has a shape of its own. Give the type of its elements")
        return from_typestr(dtype.str, dtype.descr, dtype)
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.").removesuffix("_")
    if name in BY_NAME:
        return BY_NAME[name]
    if isinstance(dtype, str) and _TYPESTR.fullmatch(dtype):
        return from_typestr(dtype)
    try:
        import numpy

        known = None if dtype is None else numpy.dtype(dtype)  # type: ignore[call-overload]
    except (ImportError, SyntaxError, TypeError, ValueError):
        known = None
    if known is None or not known.itemsize:
        raise TypeError(f"{dtype!r} is not a known type. The names are {', '.join(BY_NAME)}")
    return parse(known)


def _from_format(key: tuple[str, int]) -> DType:
    format, itemsize = key
    if "O" in re.sub(":[^:]*:", "", format):
        raise _no_objects()
    kind = _KIND_OF_FORMAT.get(format.lstrip("@=<>!"))
    if not kind:
        return DType(format, itemsize, f"|V{itemsize}", format=format)
    order = {"<": "<", ">": ">", "!": ">"}.get(format[0], _NATIVE)
    return from_typestr(f"{order}{kind}{itemsize}")


def _from_dlpack(packed: int) -> DType:
    code, bits, lanes = key = packed & 0xFF, packed >> 8 & 0xFF, packed >> 16
    if _NARROW_BITS.get(code, bits) != bits:
        raise TypeError(f"DLPack's type {code} has {_NARROW_BITS[code]} bits, not {bits}")
    if bits * lanes % 8 or not bits * lanes:
        raise TypeError(f"elements of {bits * lanes} bits are not supported. View them as uint8")
    known = next((dtype for dtype in _NUMBERS if dtype.dlpack == key), None)
    size = bits * lanes // 8
    return known or DType(f"dlpack{code}_{bits}x{lanes}", size, f"|V{size}", key)


class _Table(dict[Key, DType]):
    """A cache that the extension can look into without running Python code."""

    def __init__(self, find: Callable[[Key], DType]) -> None:
        self._find = find

    def __missing__(self, key: Key) -> DType:
        return self.setdefault(key, self._find(key))


BY_FORMAT = _Table(_from_format)
BY_DLPACK = _Table(_from_dlpack)
