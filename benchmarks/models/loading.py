"""Loading a cached 4.3 GB model. The other loaders have the best settings that were found."""

from __future__ import annotations

import gc
import importlib.util
import json
import mmap
import os
import statistics
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import gpuferry.torch
import torch
from measure import MIB

from .report import Report
from .workload import DEVICE, check_weights, make_weights, seconds_of

# Takes the file, and a stack for whatever must stay open while the tensors are used.
Loader = Callable[[Path, ExitStack], dict[str, Any]]

CORES = len(os.sched_getaffinity(0))
SETTINGS = {
    "KVIKIO_COMPAT_MODE": "ON",
    "KVIKIO_NTHREADS": str(CORES),
    "KVIKIO_BOUNCE_BUFFER_SIZE": str(4 * MIB),
    "KVIKIO_AUTO_DIRECT_IO_READ": "0",
    "FASTSAFETENSORS_ODIRECT": "0",
    "INSTANTTENSOR_BACKEND": "MMAP",
    "INSTANTTENSOR_CACHE_BUFFER": "1",
    # Registering a disk file's mapping can hang the driver.
    "FASTSAFETENSORS_UNIFIED_MEM": "0",
    "INSTANTTENSOR_USE_INTERNAL_MEMORY_REGISTER": "0",
}


def write_model(path: Path, weights: dict[str, torch.Tensor]) -> None:
    """Without gpuferry, whose first load must include its start."""
    header, end = {}, 0
    for name, tensor in weights.items():
        offsets = end, (end := end + tensor.nbytes)
        header[name] = {"dtype": "BF16", "shape": tensor.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    largest = max(tensor.nbytes for tensor in weights.values())
    pinned = torch.empty(largest, dtype=torch.uint8, pin_memory=True)
    with open(path, "wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in weights.values():
            file.write(pinned[: tensor.nbytes].copy_(tensor.view(torch.uint8).view(-1)).numpy())
        file.flush()
        os.fsync(file.fileno())  # or the write-back would compete with the loads


def places_in(path: Path) -> dict[str, tuple[list[int], int, int]]:
    """Each tensor's shape, start and end."""
    with open(path, "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
    return {
        name: (each["shape"], start + each["data_offsets"][0], start + each["data_offsets"][1])
        for name, each in header.items()
    }


def by_mapping(path: Path, stack: ExitStack) -> dict[str, Any]:
    with open(path, "rb") as file:
        mapped = memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
    places = places_in(path)
    parts = {name: mapped[start:end] for name, (_, start, end) in places.items()}
    made = {
        name: torch.empty(len(part), dtype=torch.uint8, device=DEVICE)
        for name, part in parts.items()
    }
    gpuferry.copy(made, parts)
    return {name: made[name].view(torch.bfloat16).view(places[name][0]) for name in made}


def by_kvikio(path: Path, stack: ExitStack) -> dict[str, Any]:
    import kvikio

    tensors, reads = {}, []
    with kvikio.CuFile(str(path), "r") as file:
        for name, (shape, start, end) in places_in(path).items():
            raw = torch.empty(end - start, dtype=torch.uint8, device=DEVICE)
            reads.append(file.pread(raw, file_offset=start))
            tensors[name] = raw.view(torch.bfloat16).view(shape)
        for read in reads:
            read.get()
    return tensors


def by_fastsafetensors(path: Path, stack: ExitStack) -> dict[str, Any]:
    from fastsafetensors import SafeTensorsFileLoader

    threads = min(CORES, 12)
    loader = SafeTensorsFileLoader(
        None, f"{DEVICE}:0", bbuf_size_kb=2048 * threads, max_threads=threads, nogds=True
    )
    stack.callback(loader.close)
    loader.add_filenames({0: [str(path)]})
    buffers = loader.copy_files_to_device()
    stack.callback(buffers.close)
    return {name: buffers.get_tensor(name) for name in loader.get_keys()}


def by_instanttensor(path: Path, stack: ExitStack) -> dict[str, Any]:
    from instanttensor import safe_open

    with safe_open(str(path), framework="pt", device=f"{DEVICE}:0") as file:
        return dict(file.tensors())


def by_safetensors(path: Path, stack: ExitStack) -> dict[str, Any]:
    from safetensors.torch import load_file

    return dict(load_file(path, device=DEVICE))


# By the module that each needs: the loader, and how often it is repeated.
PEERS: dict[str, tuple[Loader, int]] = {
    "kvikio": (by_kvikio, 5),
    "fastsafetensors": (by_fastsafetensors, 3),
    "instanttensor": (by_instanttensor, 3),
    "safetensors": (by_safetensors, 1),
}


def time_loads(
    loader: Loader, path: Path, weights: dict[str, torch.Tensor], repeats: int
) -> tuple[float, float]:
    """The first load, with PyTorch's cache empty, and the median of those after it."""
    gc.collect()
    torch.cuda.empty_cache()
    times = []
    for _ in range(1 + repeats):
        with ExitStack() as stack:
            seconds, loaded = seconds_of(lambda: loader(path, stack))
            check_weights(loaded, weights)
            del loaded
        times.append(seconds)
    return times[0], statistics.median(times[1:])


def pinned_rate(nbytes: int) -> float:
    pinned = torch.empty(nbytes, dtype=torch.uint8, pin_memory=True)
    device = torch.empty_like(pinned, device=DEVICE)
    return nbytes / min(seconds_of(lambda: device.copy_(pinned))[0] for _ in range(3))


def run(report: Report, folder: Path, scale: float) -> None:
    os.environ.update(SETTINGS)
    path, weights = folder / "model.safetensors", make_weights(128, scale)
    write_model(path, weights)
    nbytes = path.stat().st_size
    pinned = nbytes / pinned_rate(min(nbytes, 512 * MIB))

    def show(case: str, seconds: float, target: float | None = None) -> None:
        report.row(case, f"{nbytes / seconds / 1e9:.1f} GB/s", pinned / seconds, "pinned", target)

    def into_tensors(path: Path, stack: ExitStack) -> Any:
        return gpuferry.torch.load(path, DEVICE)

    show("From pinned memory", pinned)
    ours = time_loads(into_tensors, path, weights, 5)
    show("gpuferry.torch.load, first", ours[0], 0.8)
    show("gpuferry.torch.load, repeated", ours[1], 0.8)
    show(
        "  with gpuferry started, and PyTorch's cache empty",
        time_loads(into_tensors, path, weights, 1)[0],
    )
    others: dict[str, Loader] = {
        "gpuferry.load": lambda path, _: gpuferry.load(path, DEVICE),
        "gpuferry.copy from a new mapping": by_mapping,
    }
    for name, loader in others.items():
        with report.surviving(name):
            show(f"{name}, repeated", time_loads(loader, path, weights, 3)[1])
    for name, (loader, repeats) in PEERS.items():
        if not importlib.util.find_spec(name):
            print(f"{name} is not installed", flush=True)
            continue
        with report.surviving(name):
            importlib.import_module(name)
            theirs = time_loads(loader, path, weights, repeats)
            for which, mine, other in zip(("first", "repeated"), ours, theirs, strict=True):
                rate = f"{nbytes / other / 1e9:.1f} GB/s"
                report.row(f"{name}, {which}; ours is", rate, other / mine, "it", 1)
