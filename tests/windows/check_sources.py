"""Compiles the product's sources as clang-cl does. Usage: check_sources.py CROSS_BUILD [--tidy]

mingw-w64's headers stand in for Microsoft's, and prelude.h takes GNU C away once they have been
read. --tidy adds clang-tidy on the code for Windows, which takes a minute.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = "/usr/x86_64-w64-mingw32/include"


def commands(entry):
    source = Path(entry["file"])
    if ROOT not in source.parents or Path(sys.argv[1]).resolve() in source.parents:
        return
    parts = source.relative_to(ROOT).parts
    words = shlex.split(entry["command"].replace("-isystem ", "-I"))
    flags = [word for word in words if word[:2] in ("-D", "-I", "-m")]
    if parts[0] != "tests":
        strict = ["/std:c11", "/Zs", "/W3", "/WX", "-Wpedantic", "-Wvla", f"/imsvc{HEADERS}"]
        prelude = ["-Xclang", "-fgnuc-version=12", f"/FI{ROOT}/tests/windows/prelude.h"]
        prelude += ["-DWITH_WINDOWS_H"] if "windows" in parts else []
        if "convert" in parts or "immintrin" in source.read_text():
            prelude += ["-DWITH_INTRINSICS", "-mxsave"]
        yield ["clang-cl-14", *strict, *prelude, *flags, "--", source]
    if "windows" in parts and "--tidy" in sys.argv:
        target = ["--target=x86_64-w64-mingw32", "-std=c11"]
        # Windows' own macros paste a small l onto their numbers.
        checks = "--checks=-cert-dcl16-c,-readability-uppercase-literal-suffix"
        yield ["clang-tidy-14", "--quiet", checks, source, "--", *target, *flags]


def passes(command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main():
    entries = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    work = [command for entry in entries for command in commands(entry)]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count()))) as pool:
        passed = sum(pool.map(passes, work))
    print(f"{passed} of {len(work)} checks of the sources passed")
    return 0 if work and passed == len(work) else 1


if __name__ == "__main__":
    sys.exit(main())
