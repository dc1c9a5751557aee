"""Holds our DLPack declarations to the real header, and the stub to the extension."""

import ast
import importlib.util
import re
import subprocess
from pathlib import Path

import pytest
from gpuferry import _dtypes, _native
from support import ROOT

OURS = ROOT / "python/native/dlpack_types.h"
STRUCTS = {
    "dl_version": "DLPackVersion",
    "dl_device": "DLDevice",
    "dl_type": "DLDataType",
    "dl_tensor": "DLTensor",
    "dl_legacy": "DLManagedTensor",
    "dl_versioned": "DLManagedTensorVersioned",
    "dl_exchange_header": "DLPackExchangeAPIHeader",
    "dl_exchange": "DLPackExchangeAPI",
}
CONSTANTS = {
    "DL_CPU": "kDLCPU",
    "DL_CUDA": "kDLCUDA",
    "DL_CUDA_HOST": "kDLCUDAHost",
    "DL_CUDA_MANAGED": "kDLCUDAManaged",
    "DL_MAJOR": "DLPACK_MAJOR_VERSION",
    "DL_READ_ONLY": "DLPACK_FLAG_BITMASK_READ_ONLY",
    "DL_IS_COPIED": "DLPACK_FLAG_BITMASK_IS_COPIED",
    "DL_IS_PADDED": "DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED",
}
TYPE_CODES = {"uint": "UInt", "float4_e2m1fn_x2": "Float4_e2m1fn"}


def equalities():
    yield from CONSTANTS.items()
    for ours, body in re.findall(r"^struct (\w+) \{(.*?)^\};", OURS.read_text(), re.M | re.S):
        theirs, ours = STRUCTS[ours], f"struct {ours}"
        yield f"sizeof({ours})", f"sizeof({theirs})"
        plain = re.sub(r"\(\*(\w+)\)\(.*?\)|/\*.*?\*/", r"\1", body)
        for field in re.findall(r"(\w+)[,;]", plain):
            yield f"offsetof({ours}, {field})", f"offsetof({theirs}, {field})"
            yield f"sizeof((({ours} *)0)->{field})", f"sizeof((({theirs} *)0)->{field})"
    for name, dtype in _dtypes.BY_NAME.items():
        family = name if "_" in name else name.rstrip("0123456789")
        yield dtype.dlpack[0], "kDL" + TYPE_CODES.get(family, family.capitalize())


def test_dlpack_declarations_match_the_header():
    package = importlib.util.find_spec("tvm_ffi")
    if not package:
        pytest.skip("apache-tvm-ffi, which carries dlpack.h, is not installed")
    header = next(Path(package.origin).parent.rglob("dlpack.h"))
    lines = [f'#include "{header}"', f'#include "{OURS}"']
    lines += [f'_Static_assert((int){a} == (int){b}, "{a}");' for a, b in equalities()]
    assert len(lines) > 90
    command = ["cc", "-std=c11", "-fsyntax-only", "-xc", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def test_the_stub_names_what_the_extension_has():
    stub = ast.parse((ROOT / "python/gpuferry/_native.pyi").read_text())
    named = {node.name for node in stub.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    assert named | {"version"} == {name for name in vars(_native) if not name.startswith("_")}


def test_the_extension_counts_its_references_to_none_true_and_false():
    """Python 3.12's macros do not, even in a wheel for 3.11, where those objects can be freed."""
    for source in OURS.parent.glob("*.c"):
        assert "Py_RETURN_" not in source.read_text(), source
