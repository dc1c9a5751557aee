"""The blocks of code compile, and run where they are whole."""

import contextlib
import json
import os
import re
import sys
from types import SimpleNamespace

import gpuferry as package
import numpy
import pytest
from pages import BUILD, ROOT, SNIPPETS, each, find_snippets, gpuferry, need, of_kind, run

# A block fenced as `text` is a program's output. test_commands.py takes those of `sh`.
KINDS = {"c", "cmake", "cuda", "json", "python", "sh", "text"}

# What a fragment may use without declaring it.
C_SETTING = """
#include <gpuferry.h>
#include <stdio.h>
#include <stdlib.h>
gfy_engine *engine; gfy_capture *capture; const gfy_frame *frame; gfy_stream stream;
void *buffer, *on_gpu; float *values; size_t bytes;
"""
CUDA_SETTING = """
dim3 grid, block;
__global__ void kernel(void *, size_t) {}
__global__ void produce(void *) {}
__global__ void transform(void *) {}
"""
VULKAN_SETTING = """
#include <gpuferry/vulkan.h>
#include <vulkan/vulkan.h>
VkInstance instance; VkPhysicalDevice physical_device; VkDevice my_device; VkQueue queue;
uint32_t family; VkSemaphore done; uint64_t value; const gfy_vulkan_place *place;
"""


def as_function(snippet, name):
    """Errors name the page and line. An #include within does nothing, after the setting's."""
    page, line = snippet.place.split(":")
    body = re.sub(r"(?m)^ *\.\.\.$", "", snippet.text)
    return f'void {name}(void)\n{{\n#line {int(line) + 1} "{page}"\n{body}}}\n'


def test_every_snippet_is_of_a_kind_that_is_checked():
    assert [snippet for snippet in SNIPPETS if snippet.kind not in KINDS] == []


def test_a_snippet_of_any_other_kind_is_noticed():
    text = "Title\n\n```rust\nfn\n\n    x\n```\n\n~~~\nbare\n~~~\n\n    make\n"
    assert [snippet.kind for snippet in find_snippets("page", text)] == ["rust", "", "sh"]


@each("snippet", of_kind("c"))
def test_c_compiles_and_a_whole_program_runs(snippet, tmp_path):
    source = tmp_path / "main.c"
    cc = [os.environ["CC"], "-std=c99", "-Wall", "-Werror", f"-I{ROOT}/include", source]
    if "int main(" in snippet.text:
        source.write_text(snippet.text)
        run(*cc, f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lgpuferry", folder=tmp_path)
        run(tmp_path / "a.out", folder=tmp_path)
        return
    setting = C_SETTING
    if "vulkan" in snippet.text:
        setting += VULKAN_SETTING
        cc.append(f"-I{need('VULKAN_HEADERS')}")
    source.write_text(setting + as_function(snippet, "fragment"))
    run(*cc, "-fsyntax-only")


def test_cuda_compiles(tmp_path):
    """All in one file, since nvcc is slow to start."""
    functions = [as_function(snippet, f"f{i}") for i, snippet in enumerate(of_kind("cuda"))]
    assert functions
    (tmp_path / "all.cu").write_text(C_SETTING + CUDA_SETTING + "".join(functions))
    run(need("NVCC"), "--ptx", f"-I{ROOT}/include", "all.cu", folder=tmp_path)


@each("snippet", of_kind("cmake"))
def test_cmake_builds_an_example_against_the_installed_package(snippet, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(app C)\n"
        f'add_executable(app "{ROOT}/examples/round_trip.c")\n{snippet.text}'
    )
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", folder=tmp_path)
    run("cmake", "--build", "build", folder=tmp_path)


@each("snippet", of_kind("json"))
def test_json_parses(snippet):
    assert json.loads(snippet.text, parse_constant=pytest.fail)


# The examples of gpuferry.torch need the real PyTorch, and run in tests/python/models.
@each("snippet", [one for one in of_kind("python") if "import gpuferry.torch" not in one.text])
def test_python_runs(snippet, tmp_path, monkeypatch):
    """NumPy stands in for PyTorch, which cannot use the emulated GPU, and a pattern for cameras."""
    if ".serve(" in snippet.text:  # tests/serve runs it, in a network of its own
        compile(snippet.text, snippet.place, "exec")
        return
    torch = SimpleNamespace(
        from_dlpack=lambda array: numpy.array(package.to_host(array)),
        cuda=SimpleNamespace(stream=contextlib.nullcontext),
    )
    capture = package.capture

    def without_camera(source, **more):
        return capture(source if source.startswith("fed") else "pattern,frames=2", **more)

    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(package, "capture", without_camera)
    monkeypatch.chdir(tmp_path)
    gpuferry("capture", "pattern,frames=1", "--record", "first")
    setting = {"gpuferry": package, "numpy": numpy, "torch": torch, "model": len, "side": 0}
    setting |= {"tensor": package.empty(8), "batch": numpy.ones(8, numpy.uint8)}
    exec(compile(snippet.text, snippet.place, "exec"), setting)
    package.wait(0)
