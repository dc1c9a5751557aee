"""Finds and checks the files behind a path: one file, a shard index, or a model's folder."""

from __future__ import annotations

import json
import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from . import _files, _npy, _safetensors
from ._safetensors import Stored

_SUFFIX, _INDEX_SUFFIX = ".safetensors", ".safetensors.index.json"
_NUMBERED = re.compile(r"(.*)-(\d+)-of-(\d+)\.safetensors")
_SNIFFED_BYTES = 64
# What people mistake for a model, by its first bytes.
_OTHER_FILES = {
    b"version https://git-lfs": "it is a git-lfs pointer. Fetch the real file with `git lfs pull`",
    b"PK\3\4": "it is a zip archive, such as .npz or torch.save's pickle, which is never unpickled",
    b"GGUF": "it is a GGUF file",
    b"<": "it is a web page or XML, perhaps the error that a download got",
    **{b"\x80%c" % n: "it is a pickle, which is never unpickled" for n in range(2, 6)},
}


class Shard(NamedTuple):
    """An open file, and those of its tensors that are wanted, in the order of their bytes."""

    file: IO[bytes]
    tensors: list[Stored]
    is_npy: bool = False


class _Blaming:
    """Names the file in a ValueError. From a generator, that would leave a reference cycle."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ValueError):
            raise ValueError(f"cannot load {str(self._path)!r}: {error}") from None


def _open(path: Path, files: ExitStack) -> tuple[IO[bytes], int, bytes]:
    """The file, its size and its first bytes. Opening a pipe must not wait for its writer."""
    file = files.enter_context(
        open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    )
    _files.wait_for_writes(file.fileno())
    status = os.fstat(file.fileno())
    if not stat.S_ISREG(status.st_mode):
        raise OSError(f"cannot load {str(path)!r}: it is a pipe or a device, not a file")
    os.set_blocking(file.fileno(), True)
    return file, status.st_size, os.pread(file.fileno(), _SNIFFED_BYTES, 0)


def _is_safetensors(head: bytes) -> bool:
    """The length of a header can begin like any other file, but its high bytes are zero."""
    return head[4:8] == bytes(4) and head[8:].lstrip()[:1] in (b"{", b"")


def _read_safetensors(file: IO[bytes], size: int, head: bytes) -> list[Stored]:
    if not any(head):
        raise ValueError(
            "it begins with zeros. Is a download unfinished?" if size else "it is empty"
        )
    if not _is_safetensors(head):
        for start, cause in _OTHER_FILES.items():
            if head.lstrip().startswith(start):
                raise ValueError(cause)
    return _safetensors.read_header(file, size)


def _open_shard(path: Path, files: ExitStack) -> Shard:
    file, size, head = _open(path, files)
    with _Blaming(path):
        return Shard(file, _read_safetensors(file, size, head))


def _read_index(file: IO[bytes], size: int) -> dict[str, str]:
    """The file of each tensor. Names are judged as written, so that symbolic links may lead
    anywhere, as they do in the Hugging Face cache."""
    if size > _safetensors.MAX_HEADER_BYTES:
        raise ValueError("it is JSON, and too large for a shard index")
    index = _safetensors.parse_json(file.read())
    places = index.get("weight_map")
    if not isinstance(places, dict) or not all(isinstance(each, str) for each in places.values()):
        raise ValueError("it is JSON, but has no weight_map from tensors to files")
    for name in set(places.values()):
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise ValueError(f"it names {name!r}, which is outside its folder")
    return places


def _open_indexed(
    index: Path, places: dict[str, str], names: Collection[str] | None, files: ExitStack
) -> Iterator[Shard]:
    listed = defaultdict(set)
    for name, place in places.items():
        if names is None or name in names:
            listed[place].add(name)
    for place, wanted in sorted(listed.items()):
        with _Blaming(index):
            if not (index.parent / place).is_file():
                raise ValueError(f"its shard {place!r} is missing. Is a download unfinished?")
        file, tensors, _ = _open_shard(index.parent / place, files)
        with _Blaming(index):
            if missing := wanted.difference(tensor.name for tensor in tensors):
                raise ValueError(f"it puts {min(missing)!r} in {place!r}, which has no such tensor")
        yield Shard(file, [tensor for tensor in tensors if tensor.name in wanted])


def _check_numbering(names: list[str]) -> None:
    sets = defaultdict(set)
    for numbered in filter(None, map(_NUMBERED.fullmatch, names)):
        sets[numbered[1], int(numbered[3])].add(int(numbered[2]))
    for (stem, count), found in sets.items():
        if len(found) < count:
            raise ValueError(f"it has only {len(found)} of the {count} shards of {stem!r}")


def _choose_in(folder: Path) -> list[str]:
    """The model's own name wins, as in Transformers. Otherwise an index does."""
    names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    for usual in ("model" + _SUFFIX, "model" + _INDEX_SUFFIX):
        if usual in names:
            return [usual]
    indexes = [name for name in names if name.lower().endswith(_INDEX_SUFFIX)]
    if len(indexes) > 1:
        raise ValueError(f"it has several indexes, so name one: {', '.join(indexes)}")
    chosen = indexes or [name for name in names if name.lower().endswith(_SUFFIX)]
    if not chosen:
        raise ValueError("the folder has no safetensors file and no index of any")
    _check_numbering(chosen)
    return chosen


def _open_folder(folder: Path, names: Collection[str] | None, files: ExitStack) -> list[Shard]:
    with _Blaming(folder):
        chosen = _choose_in(folder)
    if len(chosen) == 1:
        return _open_file(folder / chosen[0], names, files)
    shards = [_open_shard(folder / name, files) for name in chosen]
    homes: dict[str, str] = {}
    with _Blaming(folder):
        for name, shard in zip(chosen, shards, strict=True):
            for tensor in shard.tensors:
                if (home := homes.setdefault(tensor.name, name)) != name:
                    raise ValueError(f"{home!r} and {name!r} both have {tensor.name!r}: name one")
    return shards


def _open_file(path: Path, names: Collection[str] | None, files: ExitStack) -> list[Shard]:
    file, size, head = _open(path, files)
    with _Blaming(path):
        if head.startswith(_npy.MAGIC):
            return [Shard(file, [_npy.read_header(file, size)], is_npy=True)]
        text = head.decode(json.detect_encoding(head), errors="ignore")
        if _is_safetensors(head) or not text.lstrip().startswith("{"):
            return [Shard(file, _read_safetensors(file, size, head))]
        places = _read_index(file, size)
    return list(_open_indexed(path, places, names, files))


def open_shards(path: Path, names: Collection[str] | None, files: ExitStack) -> list[Shard]:
    """Goes by content, not by name. The shards stay open until `files` closes."""
    shards = (_open_folder if path.is_dir() else _open_file)(path, names, files)
    if names is None or (shards and shards[0].is_npy):
        return shards
    return [
        Shard(file, [tensor for tensor in tensors if tensor.name in names])
        for file, tensors, _ in shards
    ]
