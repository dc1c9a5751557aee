"""Times a 4 KiB gpuferry.copy beside gfy_copy and gfy_wait in a C loop, in one process.

python benchmarks/python_small_copy.py

It compiles the loop with cc, against the libgpuferry in $BUILD/lib or else the system's.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gpuferry
import numpy as np
from measure import add_targets_option, median_seconds, print_judged

BYTES = 4096
CALLS = 500
ROUNDS = 15
MAX_EXTRA_SECONDS = 5e-6
ROOT = Path(__file__).parents[1]
C_LOOP = """
#include <gpuferry.h>
int repeat(void *dst, const void *src, size_t bytes, int calls)
{
    static gfy_engine *engine;
    int failed = !engine && gfy_open(NULL, &engine);
    while (!failed && calls--)
        failed = gfy_copy(engine, dst, src, bytes, NULL) || gfy_wait(engine, NULL);
    return failed;
}
"""


def compile_loop() -> Any:
    libraries = Path(os.environ.get("BUILD", ROOT / "build")).resolve() / "lib"
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "loop.so")
        flags = [f"-I{ROOT}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lgpuferry"]
        command = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", path, *flags]
        subprocess.run(command, input=C_LOOP, text=True, check=True)
        repeat = ctypes.CDLL(path).repeat
    repeat.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    return repeat


def pairs(host: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each pair shares the memory of `host`, and of one GPU array."""
    device = gpuferry.empty(BYTES)
    yield "NumPy to gpuferry", device, host
    if os.environ.get("GPUFERRY_DRIVER") == "emulated":
        print("This is the emulated GPU, whose timings mean nothing.")
        return
    if importlib.util.find_spec("torch"):
        import torch

        yield "NumPy to torch", torch.from_dlpack(device), host
        yield "torch to torch", torch.from_dlpack(device), torch.from_numpy(host)
    if importlib.util.find_spec("cupy"):
        import cupy

        yield "NumPy to CuPy", cupy.asarray(device), host


def time_pair(repeat: Any, dst: Any, src: Any, host: Any) -> tuple[float, float]:
    """Seconds a call in C and in Python, timed in turns so that drift meets both."""

    def in_c() -> None:
        if repeat(dst.__cuda_array_interface__["data"][0], host.ctypes.data, BYTES, CALLS):
            sys.exit("the C loop failed")

    def in_python() -> None:
        for _ in range(CALLS):
            gpuferry.copy(dst, src)

    rounds = [(median_seconds(in_c, 1), median_seconds(in_python, 1)) for _ in range(ROUNDS)]
    host += 1
    gpuferry.copy(dst, src)
    if not np.array_equal(gpuferry.to_host(dst), host):
        sys.exit("wrong bytes in a small copy")
    c_seconds, python_seconds = map(statistics.median, zip(*rounds, strict=True))
    return c_seconds / CALLS, python_seconds / CALLS


def print_small_copies(targets: bool) -> bool:
    repeat = compile_loop()
    host = np.arange(BYTES).astype(np.uint8)
    rows = [["4 KiB copy", "C", "Python", "Extra", "At most", ""]]
    for case, dst, src in pairs(host):
        c_seconds, python_seconds = time_pair(repeat, dst, src, host)
        extra = python_seconds - c_seconds
        times = (f"{t * 1e6:.1f} us" for t in (c_seconds, python_seconds, extra, MAX_EXTRA_SECONDS))
        rows.append([case, *times, "MISSED" if extra > MAX_EXTRA_SECONDS else ""])
    return print_judged(rows, targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_targets_option(parser)
    sys.exit(0 if print_small_copies(parser.parse_args().targets) else 1)


if __name__ == "__main__":
    main()
