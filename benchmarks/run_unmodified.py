"""Times unmodified programs with and without `gpuferry run`. Needs a GPU, nvcc and PyTorch.

Each program runs twice at once, and its two processes take turns, so that both meet the same
machine. Every byte is checked.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from measure import GIB, MIB, Comparison, add_targets_option, print_comparisons

HERE = Path(__file__).resolve().parent
PARTS = ("torch", "openmp", "runtime")


class Case(NamedTuple):
    title: str
    name: str
    size: int
    turns: int
    target: float | None = None


TORCH_CASES = [
    Case("PyTorch tensor.cuda(), 1 GiB", "upload", GIB, 5, 6),
    Case("PyTorch tensor.cpu(), 1 GiB", "download", GIB, 3, 4),
]
# Here "without" is also under gpuferry run, and lacks only the binding.
BOUND_CASES = [
    Case("tensor.cuda(), unbound and OMP_PROC_BIND=close", "upload", GIB, 7, 0.9),
    Case("tensor.cpu(), unbound and OMP_PROC_BIND=close", "download", GIB, 5, 0.9),
]
SMALL_CASE = Case("Small copies and launches", "small", 4096, 7, 1 / 1.03)
SMALL_PAIRS = 9
RUNTIME_CASES = [
    Case("cudaMemcpy of 4 MiB from malloc", "upload", 4 * MIB, 31),
    Case("cudaMemcpy of 4 MiB to malloc", "download", 4 * MIB, 31),
    Case("cudaMemcpy of 16 MiB from malloc", "upload", 16 * MIB, 15),
    Case("cudaMemcpy of 16 MiB to malloc", "download", 16 * MIB, 15),
    Case("cudaMemcpy of 100 MB from malloc", "upload", 100_000_000, 11, 4.5),
    Case("cudaMemcpy of 100 MB to malloc", "download", 100_000_000, 7),
]


def take_turn(process: subprocess.Popen[str], case: Case) -> float:
    assert process.stdin and process.stdout
    print(case.name, case.size, file=process.stdin, flush=True)
    answer = process.stdout.readline()
    if not answer:
        sys.exit(f"{case.title}: the program ended with status {process.wait()}")
    return float(answer)


def compare_case(processes: Sequence[subprocess.Popen[str]], case: Case) -> Comparison:
    turns = [[take_turn(process, case) for process in processes] for _ in range(1 + case.turns)]
    without, within = (statistics.median(turn[side] for turn in turns[1:]) for side in (0, 1))
    size = None if case.name == "small" else case.size
    return Comparison(case.title, without, within, size, case.target)


def compare_commands(base: list[str], other: list[str], cases: Sequence[Case]) -> list[Comparison]:
    def start(words: list[str]) -> subprocess.Popen[str]:
        return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    with start(base) as without, start(other) as within:
        return [compare_case((without, within), case) for case in cases]


def compare(prefix: list[str], program: list[str], cases: Sequence[Case]) -> list[Comparison]:
    return compare_commands(program, prefix + program, cases)


def compare_bound(prefix: list[str], program: list[str]) -> list[Comparison]:
    """OpenMP ties PyTorch's main thread to one core, but the workers should get all the job's."""
    unbound = ["env", "-u", "OMP_PROC_BIND", "-u", "OMP_PLACES", *prefix, *program]
    bound = ["env", "OMP_PROC_BIND=close", *prefix, *program]
    return compare_commands(unbound, bound, BOUND_CASES)


def compare_small(prefix: list[str], program: list[str]) -> Comparison:
    """Two processes can differ by more than the target, so this takes many, all on one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    pairs = [compare(prefix, program, [SMALL_CASE])[0] for _ in range(SMALL_PAIRS)]
    os.sched_setaffinity(0, cores)
    return sorted(pairs, key=lambda pair: pair.speedup)[SMALL_PAIRS // 2]


def compare_runtime(prefix: list[str], nvcc: str) -> list[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, "runtime"))
        if subprocess.call([nvcc, "-O2", str(HERE / "run_runtime.cu"), "-o", program]):
            sys.exit("nvcc could not build the program")
        return [*compare(prefix, [program], RUNTIME_CASES), compare_small(prefix, [program])]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuferry", default="gpuferry", help="the command (default: in PATH)")
    parser.add_argument("--only", choices=PARTS, help="time only this part")
    parser.add_argument("--report", action="store_true", help="pass --report to gpuferry run")
    add_targets_option(parser)
    options = parser.parse_args()
    parts = [options.only] if options.only else PARTS
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not shutil.which(options.gpuferry):
        parser.error(f"there is no program {options.gpuferry!r}: name it with --gpuferry")
    if options.only != "runtime" and not importlib.util.find_spec("torch"):
        parser.error("PyTorch is not installed: install it, or give --only runtime")
    if "runtime" in parts and not nvcc:
        parser.error("nvcc is not in PATH: install the CUDA toolkit, or give --only torch")

    prefix = [options.gpuferry, "run", *(["--report"] if options.report else []), "--"]
    torch_program = [sys.executable, str(HERE / "run_torch.py")]
    comparisons = []
    if "torch" in parts:
        comparisons += compare(prefix, torch_program, TORCH_CASES)
    if "openmp" in parts:
        comparisons += compare_bound(prefix, torch_program)
    if "runtime" in parts and nvcc:
        comparisons += compare_runtime(prefix, nvcc)
    return 0 if print_comparisons(comparisons, options.targets) else 1


if __name__ == "__main__":
    sys.exit(main())
