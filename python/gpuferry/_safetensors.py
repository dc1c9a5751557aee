"""The safetensors format: a 64-bit length, that many bytes of JSON, and the tensors' bytes."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from typing import IO, Any, NamedTuple

from ._dtypes import BY_NAME, BYTE, DType

MAX_HEADER_BYTES = 100_000_000  # the format's own limit
MAX_DIMENSIONS = 32  # of an Array
_METADATA = "__metadata__"
_FLOAT4 = BY_NAME["float4_e2m1fn_x2"]
_TYPES = {
    "BOOL": BY_NAME["bool"],
    "BF16": BY_NAME["bfloat16"],
    "C64": BY_NAME["complex64"],
    "F4": _FLOAT4,
    "F8_E4M3": BY_NAME["float8_e4m3fn"],
    "F8_E4M3FNUZ": BY_NAME["float8_e4m3fnuz"],
    "F8_E5M2": BY_NAME["float8_e5m2"],
    "F8_E5M2FNUZ": BY_NAME["float8_e5m2fnuz"],
    "F8_E8M0": BY_NAME["float8_e8m0fnu"],
    **{f"F{bits}": BY_NAME[f"float{bits}"] for bits in (16, 32, 64)},
    **{f"I{bits}": BY_NAME[f"int{bits}"] for bits in (8, 16, 32, 64)},
    **{f"U{bits}": BY_NAME[f"uint{bits}"] for bits in (8, 16, 32, 64)},
}
_CODES = {dtype: code for code, dtype in _TYPES.items()}
_BITS = {code: 8 * dtype.itemsize for code, dtype in _TYPES.items()}
_BITS.update(F4=4, F6_E2M3=6, F6_E3M2=6)


class Stored(NamedTuple):
    """A tensor in a file."""

    name: str
    dtype: DType
    shape: tuple[int, ...]
    offset: int
    nbytes: int
    fortran_order: bool = False


def is_size(number: object) -> bool:
    return type(number) is int and 0 <= number < 1 << 63


def check_shape(shape: Any, name: str) -> None:
    if not isinstance(shape, list | tuple) or not all(map(is_size, shape)):
        raise ValueError(f"the shape of {name} is not a list of lengths")
    if len(shape) > MAX_DIMENSIONS:
        raise ValueError(f"{name} has {len(shape)} dimensions, and the limit is {MAX_DIMENSIONS}")
    if not is_size(math.prod(filter(None, shape))):
        raise ValueError(f"the shape of {name} overflows")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"it has the key {key!r} twice")
        found[key] = value
    return found


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no number")


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_object, parse_constant=_refuse_constant)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _is_text(value: object) -> bool:
    """A lone surrogate, which Python allows, is no Unicode."""
    return isinstance(value, str) and (
        value.isascii() or value.encode(errors="replace").decode() == value
    )


def _is_metadata(value: object) -> bool:
    return value is None or (
        isinstance(value, Mapping) and all(map(_is_text, [*value.keys(), *value.values()]))
    )


def _parse_tensor(name: str, fields: Any, start: int) -> Stored:
    if not _is_text(name) or not isinstance(fields, dict):
        raise ValueError(f"{name!r} does not describe a tensor")
    code, shape, offsets = map(fields.get, ("dtype", "shape", "data_offsets"))
    if not isinstance(code, str) or code not in _BITS:
        raise ValueError(f"{name!r} has the unknown type {code!r}")
    check_shape(shape, repr(name))
    if not (isinstance(offsets, list) and len(offsets) == 2 and all(map(is_size, offsets))):
        raise ValueError(f"the data_offsets of {name!r} are not two offsets")
    assert shape is not None
    nbytes = offsets[1] - offsets[0]
    if 8 * nbytes != math.prod(shape) * _BITS[code]:
        raise ValueError(f"{name!r} has {nbytes} bytes, which is not {code} of shape {shape}")
    dtype = _TYPES.get(code)
    if dtype is _FLOAT4 and shape[-1] % 2 == 0:
        shape[-1] //= 2
    elif dtype is _FLOAT4 or not dtype:  # no framework has a type for these
        dtype, shape = BYTE, [nbytes]
    return Stored(name, dtype, tuple(shape), start + offsets[0], nbytes)


def _check_coverage(tensors: list[Stored], start: int, file_bytes: int) -> None:
    """The format allows no gap and no spare byte, which is what shows a bad download."""
    end = start
    for tensor in tensors:
        if tensor.offset != end:
            fault = "follows a gap" if tensor.offset > end else "overlaps another tensor"
            raise ValueError(f"{tensor.name!r} {fault}")
        end += tensor.nbytes
    if end != file_bytes:
        guess = "cut short" if file_bytes < end else "resumed at the wrong place"
        raise ValueError(
            f"it has {file_bytes} bytes, but its header describes {end}. Was a download {guess}?"
        )


def read_header(file: IO[bytes], file_bytes: int) -> list[Stored]:
    """The tensors in the order of their bytes. Refuses what the format's own library does."""
    length = int.from_bytes(file.read(8), "little")
    if not 0 < length <= MAX_HEADER_BYTES:
        raise ValueError("it does not begin with the length of a safetensors header")
    if 8 + length > file_bytes:
        raise ValueError("it ends inside its header. Was a download cut short?")
    try:
        header = parse_json(file.read(length).decode())
    except ValueError as error:
        raise ValueError(f"its header is not valid JSON: {error}") from None
    if not isinstance(header, dict):
        raise ValueError("its header is not a JSON object")
    if not _is_metadata(header.pop(_METADATA, None)):
        raise ValueError(f"its {_METADATA} does not map strings to strings")
    tensors = [_parse_tensor(name, fields, 8 + length) for name, fields in header.items()]
    tensors.sort(key=lambda tensor: (tensor.offset, tensor.nbytes))
    _check_coverage(tensors, 8 + length, file_bytes)
    return tensors


def _describe(name: str, dtype: DType, shape: tuple[int, ...]) -> dict[str, Any]:
    if not _is_text(name):
        raise TypeError(f"a tensor's name must be a string of Unicode, not {name!r}")
    if name == _METADATA:
        raise ValueError(f"the format reserves the name {_METADATA}")
    if dtype not in _CODES or (dtype == _FLOAT4 and not shape):
        raise TypeError(f"{name!r} holds {dtype.name}, which safetensors cannot store")
    lengths = (*shape[:-1], 2 * shape[-1]) if dtype == _FLOAT4 else shape
    return {"dtype": _CODES[dtype], "shape": lengths}


def lay_out(
    tensors: Iterable[tuple[str, DType, tuple[int, ...]]], metadata: Mapping[str, str] | None
) -> tuple[bytes, list[Stored]]:
    """A file's first bytes, and its tensors. The widest types go first, so that each is aligned."""
    if not _is_metadata(metadata):
        raise TypeError("metadata must map strings to strings")
    header: dict[str, Any] = {} if metadata is None else {_METADATA: dict(metadata)}
    placed, end = [], 0
    for name, dtype, shape in sorted(tensors, key=lambda tensor: -tensor[1].itemsize):
        nbytes = math.prod(shape) * dtype.itemsize
        header[name] = {**_describe(name, dtype, shape), "data_offsets": (end, end + nbytes)}
        placed.append((name, dtype, shape, end, nbytes))
        end += nbytes
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(f"the header has {len(text)} bytes, and may have {MAX_HEADER_BYTES}")
    start = 8 + len(text)
    stored = [
        Stored(name, dtype, shape, start + at, size) for name, dtype, shape, at, size in placed
    ]
    return len(text).to_bytes(8, "little") + text, stored
