"""Loads a safetensors file into GPU memory with one batch read.

python examples/load_safetensors.py model.safetensors

For PyTorch: {name: torch.from_dlpack(array) for name, array in load(path).items()}
"""

import itertools
import json
import math
import os
import sys
from typing import BinaryIO, NamedTuple

import gpuferry

ALIGNMENT = 256  # as CUDA's allocators give, and fast kernels expect
MAX_HEADER_BYTES = 100_000_000  # the format's own limit
# The format's name for a type: ours, and its bytes.
DTYPES = {
    "BOOL": ("bool", 1),
    "BF16": ("bfloat16", 2),
    "C64": ("complex64", 8),
    "F8_E4M3": ("float8_e4m3fn", 1),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", 1),
    "F8_E5M2": ("float8_e5m2", 1),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", 1),
    "F8_E8M0": ("float8_e8m0fnu", 1),
    **{f"F{bits}": (f"float{bits}", bits // 8) for bits in (16, 32, 64)},
    **{f"I{bits}": (f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"U{bits}": (f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)},
}


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    offset: int  # in the file
    size: int


def read_index(file: BinaryIO) -> list[Tensor]:
    """The file is a 64-bit length, that many bytes of JSON, and then the tensors' bytes."""
    file_bytes = os.fstat(file.fileno()).st_size
    length = int.from_bytes(file.read(8), "little")
    if length > min(MAX_HEADER_BYTES, file_bytes - 8):
        raise ValueError("it does not begin with the length of a header")
    tensors = []
    for name, fields in json.loads(file.read(length)).items():
        if name == "__metadata__":
            continue
        if fields["dtype"] not in DTYPES:
            raise ValueError(f"{name!r} has the type {fields['dtype']!r}, which is not supported")
        dtype, itemsize = DTYPES[fields["dtype"]]
        start, end = fields["data_offsets"]
        if not 0 <= start <= end <= file_bytes - 8 - length:
            raise ValueError(f"{name!r} lies outside the file. Is the download complete?")
        if end - start != math.prod(fields["shape"]) * itemsize:
            raise ValueError(f"the bytes of {name!r} do not match its shape")
        tensors.append(Tensor(name, dtype, fields["shape"], 8 + length + start, end - start))
    return sorted(tensors, key=lambda tensor: tensor.offset)


def runs(placed: list[tuple[Tensor, int]]) -> list[list[int]]:
    """Joins tensors that adjoin both in the file and in memory, since long pieces are fastest.
    A run is its offset in the file, its offset in memory, and its size."""
    joined: list[list[int]] = []
    for tensor, at in placed:
        if joined and tensor.offset - joined[-1][0] == at - joined[-1][1] == joined[-1][2]:
            joined[-1][2] += tensor.size
        else:
            joined.append([tensor.offset, at, tensor.size])
    return joined


def load(path: str | os.PathLike[str], device: object = None) -> dict[str, gpuferry.Array]:
    """The tensors share one allocation, which is freed with the last of them."""
    with open(path, "rb") as file:
        try:
            tensors = read_index(file)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is not a usable safetensors file: {error}") from error
        rooms = [-(-tensor.size // ALIGNMENT) * ALIGNMENT for tensor in tensors]
        memory = gpuferry.empty(sum(rooms), device=device)
        placed = list(zip(tensors, itertools.accumulate(rooms, initial=0), strict=False))
        pieces = [(memory.view("uint8", size, at), offset) for offset, at, size in runs(placed)]
        gpuferry.read_batch(file, pieces)
    return {tensor.name: memory.view(tensor.dtype, tensor.shape, at) for tensor, at in placed}


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] in ("-h", "--help"):
        print(__doc__)
        sys.exit(0 if len(sys.argv) == 2 else 2)
    try:
        arrays = load(sys.argv[1])
    except (OSError, ValueError, MemoryError, gpuferry.Error) as error:
        sys.exit(str(error))
    for name, array in arrays.items():
        print(ascii(name), array)


if __name__ == "__main__":
    main()
