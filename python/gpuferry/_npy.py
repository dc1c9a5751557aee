"""NumPy's .npy format: a version, a Python literal that describes the array, and its bytes."""

from __future__ import annotations

import ast
import math
import re
from typing import IO, Any

from . import _dtypes
from ._dtypes import DType
from ._safetensors import Stored, check_shape

MAGIC = b"\x93NUMPY"
_MAX_HEADER_BYTES = 1 << 20  # far above NumPy's own default, and still quick to parse
# By version: the bytes of the header's length, and its encoding.
_VERSIONS = {b"\1\0": (2, "latin-1"), b"\2\0": (4, "latin-1"), b"\3\0": (4, "utf-8")}
# Python 2 wrote a length as 3L. The first choice steps over strings.
_LONG_SUFFIX = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?<=\d)L""")


def _read_literal(file: IO[bytes]) -> Any:
    version = file.read(len(MAGIC) + 2)[len(MAGIC) :]
    if version not in _VERSIONS:
        raise ValueError(f"its .npy version {tuple(version)} is none of 1.0, 2.0 and 3.0")
    length_bytes, encoding = _VERSIONS[version]
    length = int.from_bytes(file.read(length_bytes), "little")
    if length > _MAX_HEADER_BYTES:
        raise ValueError(f"its header has {length} bytes, and the limit is {_MAX_HEADER_BYTES}")
    text = file.read(length)
    if len(text) < length:
        raise ValueError("it ends inside its header. Was a download cut short?")
    try:
        return ast.literal_eval(_LONG_SUFFIX.sub(r"\1", text.decode(encoding)))
    except (SyntaxError, TypeError, ValueError, MemoryError, RecursionError):
        raise ValueError("its header is not a Python literal") from None


def _parse_type(descr: Any) -> DType:
    """A record's fields are each a name, a type and perhaps a shape."""
    if isinstance(descr, tuple):  # a type with its metadata
        descr = descr[0]
    if isinstance(descr, str):
        return _dtypes.from_typestr(descr)
    itemsize = 0
    for _, kind, *rest in descr:
        shape = rest[0] if rest else ()
        check_shape(shape, "a field")
        itemsize += _parse_type(kind).itemsize * math.prod(shape)
    return _dtypes.from_typestr(f"|V{itemsize}", descr)


def read_header(file: IO[bytes], file_bytes: int) -> Stored:
    """As in NumPy, other bytes may follow the array."""
    header = _read_literal(file)
    if not isinstance(header, dict) or header.keys() != {"descr", "fortran_order", "shape"}:
        raise ValueError("its header does not hold descr, fortran_order and shape")
    shape, fortran_order = header["shape"], header["fortran_order"]
    check_shape(shape, "its array")
    if not isinstance(fortran_order, bool):
        raise ValueError("its fortran_order is neither True nor False")
    try:
        dtype = _parse_type(header["descr"])
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(f"its type cannot be loaded, and is never unpickled: {error}") from None
    offset, nbytes = file.tell(), math.prod(shape) * dtype.itemsize
    if offset + nbytes > file_bytes:
        raise ValueError(
            f"it has {file_bytes} bytes, but its header describes {offset + nbytes}. Was a "
            "download cut short?"
        )
    return Stored("", dtype, tuple(shape), offset, nbytes, fortran_order)
