"""Times load, save and prefetch beside the best by hand and other loaders, and checks every result.

python benchmarks/python_models.py [--only load,save,prefetch,dataloader] [--folder DIR] [--scale 1]
                                   [--targets]

It needs PyTorch, a GPU, and room for a 4.3 GB file in the folder. Each case has a process of its
own. A loader that is not installed is left out. The exit status is 1 if a case fails.
"""

from __future__ import annotations

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import add_targets_option

# The module and function of each case.
CASES = {
    "load": ("models.loading", "run"),
    "save": ("models.saving", "run"),
    "prefetch": ("models.feeding", "from_memory"),
    "dataloader": ("models.feeding", "from_dataloader"),
}
CASE_LIMIT_SECONDS = 60


def run_here(case: str, folder: Path, scale: float, targets: bool) -> bool:
    from models.report import Report

    module, function = CASES[case]
    report = Report(targets)
    getattr(importlib.import_module(module), function)(report, folder, scale)
    return report.passed


def run_apart(case: str, parent: str | None, scale: float, targets: bool) -> bool:
    print(f"\n== {case}", flush=True)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        command = [
            sys.executable,
            __file__,
            "--case",
            case,
            "--folder",
            folder,
            "--scale",
            str(scale),
            *["--targets"] * targets,
        ]
        try:
            status = subprocess.run(command, timeout=CASE_LIMIT_SECONDS).returncode
        except subprocess.TimeoutExpired:
            print(f"FAILED: it had not ended after {CASE_LIMIT_SECONDS} s", flush=True)
            return False
    if status < 0:
        print(f"FAILED: it was ended by signal {-status}", flush=True)
    return status == 0


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default=",".join(CASES))
    parser.add_argument("--folder", help="for the files; by default the temporary one")
    parser.add_argument("--scale", type=float, default=1, help="of every size")
    add_targets_option(parser)
    parser.add_argument("--case", choices=CASES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    chosen = options.only.split(",")
    if not set(chosen) <= set(CASES) or not options.scale >= 0.01:
        parser.error(f"--only chooses from {', '.join(CASES)}, and --scale is at least 0.01")
    if options.case:
        sys.exit(not run_here(options.case, Path(options.folder), options.scale, options.targets))
    passed = [run_apart(case, options.folder, options.scale, options.targets) for case in chosen]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
