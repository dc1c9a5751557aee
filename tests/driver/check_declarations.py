"""Holds src/cuda's declarations, and the emulator's symbols and versions, to the toolkit's headers.

Usage: check_declarations.py COMPILER EMULATOR_LIBRARY. Exits with 77 where there is no cuda.h.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The emulator takes a plain pointer or integer where these have a type of their own.
LOOSELY_TYPED = {
    ("cuCtxCreate", 11040),
    ("cuCtxCreate", 12050),
    ("cuDeviceGetDevResource", 12040),
    ("cuDevSmResourceSplitByCount", 12040),
    ("cuDevResourceGenerateDesc", 12040),
    ("cuGreenCtxCreate", 12040),
    ("cuStreamGetCaptureInfo", 12030),
}


def find_headers():
    nvcc = shutil.which("nvcc")
    homes = [os.environ.get("CUDA_PATH"), nvcc and Path(nvcc).resolve().parents[1]]
    folders = [Path(home, "include") for home in [*homes, "/usr/local/cuda", "/usr"] if home]
    return next((folder for folder in folders if (folder / "cudaTypedefs.h").exists()), None)


def read_code(path):
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)


def members(tokens):
    """Consumes a struct's body up to its closing brace, and returns its members' paths."""
    paths, inner, previous = [], [], None
    for token in tokens:
        if token == "}":
            return paths
        if token == "{":
            inner, previous = members(tokens), None
        elif token in ",;":
            paths += [previous, *(f"{previous}.{path}" for path in inner)] if previous else inner
            inner = []
        else:
            previous = token
    raise ValueError("unbalanced braces")


def type_checks(types):
    for constant in re.findall(r"\b(CU\w+) =", types):
        yield constant, f"(long long)our_{constant} == (long long){constant}"
    for name in re.findall(r"\b(CU\w+);", types):
        yield name, f"sizeof(our_{name}) == sizeof({name})"
    tokens = iter(re.findall(r"typedef (?:struct|union) \{|[A-Za-z_]\w*|[{},;]", types))
    for token in tokens:
        if token.startswith("typedef") and token.endswith("{"):
            paths = members(tokens)
            name = next(tokens)
            if name == "CUstreamBatchMemOpParams":
                fields = ["operation", "address", "value", "value64", "flags", "alias"]
                paths += [f"{kind}Value.{field}" for kind in ("wait", "write") for field in fields]
            for path in paths:
                yield f"{name}.{path}", f"SAME_MEMBER(our_{name}, {name}, {path})"


def emulated_calls():
    """Yields each row of the emulator's table: name, symbol, per-thread suffix, version, types."""
    row = r"CALL\((\w+),\s*(\w*),(?:\s*(_pt\w+),)?\s*(\d+),[^(]*(\([^)]*\))\)"
    for name, suffix, own, since, types in re.findall(
        row, read_code(ROOT / "emulator/gpu/entries.inc")
    ):
        yield name, name + suffix, own, int(since), types


def call_checks(calls, typedefs, toolkit_version):
    """The emulator takes what src/cuda declares, or it would not compile. So this covers both."""
    for name, _, own, since, types in calls:
        if since > toolkit_version:
            continue
        if (name, since) not in LOOSELY_TYPED:
            is_alike = f"_Generic((PFN_{name}_v{since})0, CUresult(*){types}: 1, default: 0)"
            yield f"{name} of version {since}", is_alike
        known = {call[3] for call in calls if call[0] == name}
        forms = {int(version) for version in re.findall(rf"\*PFN_{name}_v(\d+)\)", typedefs)}
        missed = {version for version in forms - known if since < version <= 13000}
        yield f"{name} has other forms: {missed}", int(not missed)
        suffixes = set(re.findall(rf"\*PFN_{name}_v\d+(_pt\w+)\)", typedefs))
        yield f"{name} has per-thread forms: {suffixes}", int(suffixes == {own} - {""})


def write_program(headers, calls):
    types = read_code(ROOT / "src/cuda/types.h")
    typedefs = read_code(headers / "cudaTypedefs.h")
    version = int(re.search(r"#define CUDA_VERSION (\d+)", read_code(headers / "cuda.h"))[1])
    checks = [*type_checks(types), *call_checks(calls, typedefs, version)]
    addresses = ", ".join(f"(void (*)(void)){name}" for name in sorted({call[0] for call in calls}))
    return len(checks), "\n".join(
        [
            re.sub(r"\b(CU\w+)", r"our_\1", types),
            "#include <cudaTypedefs.h>",
            "#define SAME_MEMBER(A, B, path) offsetof(A, path) == offsetof(B, path) && \\",
            "    sizeof(((A *)0)->path) == sizeof(((B *)0)->path)",
            *(f'_Static_assert({condition}, "{what}");' for what, condition in checks),
            f"void (*const linked[])(void) = {{{addresses}}};",
            "int main(void) { int n = 0; return cuInit(0) || cuDeviceGetCount(&n) || !n; }",
        ]
    )


def main(compiler, emulator):
    headers = find_headers()
    if not headers:
        print("skipped: no cuda.h")
        return 77
    count, program = write_program(headers, list(emulated_calls()))
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "check.c"), Path(folder, "check")
        source.write_text(program)
        for mode in ([], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]):
            link = [emulator, f"-Wl,-rpath,{Path(emulator).parent}"]
            subprocess.run(
                [compiler, *mode, "-I", headers, source, *link, "-o", binary], check=True
            )
            subprocess.run([binary], check=True)
    print(f"{count} declarations agree with {headers}")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
