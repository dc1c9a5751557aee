"""The memory of results: when it is used again, its bounds, and giving it back."""

import ctypes
import itertools
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gpuferry
import numpy as np
import pytest
from support import (
    Stream,
    address_of,
    call,
    driver,
    emulated_only,
    eventually,
    fetch,
    fill,
    make,
    output_of,
    settle,
    use_gpu,
)

BYTES = 4 << 20


@pytest.fixture(autouse=True)
def empty_pools():
    settle()
    gpuferry.trim()


def where(array):
    """Its address, without the pool's learning that anyone has it."""
    return array._view.address


@pytest.mark.parametrize("part", [lambda array: array, lambda array: array.view("uint8")])
def test_a_block_waits_for_all_that_was_queued_and_the_caller_does_not(stream, gate, part):
    if not hasattr(driver(), "cuCtxRecordEvent"):
        pytest.skip("the driver is older than CUDA 12.5")
    array = gpuferry.empty(BYTES)
    address = address_of(part(array))
    gate.hold(stream)
    fill(address, 7, BYTES, stream)
    del array
    kept = [gpuferry.empty(BYTES) for _ in range(3)]
    assert address not in map(where, kept)
    gate.open(stage=1)
    stream.synchronize()
    gate.hold(stream, stage=2)  # later work is no reason to wait
    eventually(lambda: kept.append(gpuferry.empty(BYTES)) or where(kept[-1]) == address)


def test_a_block_that_nobody_else_has_seen_is_used_again_at_once(stream, gate):
    gate.hold(stream)
    assert len({where(gpuferry.empty(BYTES - n)) for n in (0, 1, BYTES // 8)}) == 1
    assert where(gpuferry.empty(BYTES)) != where(gpuferry.empty(BYTES // 2))


def test_a_queued_transfer_keeps_its_block(stream, gate):
    gate.hold(stream)
    address = where(gpuferry.to_device(bytes(BYTES), stream=stream))
    assert where(gpuferry.empty(BYTES)) != address


def test_threads_never_get_a_block_that_a_stream_still_writes():
    def turns(number):
        stream, expected, right = Stream(), np.full(1 << 20, number, np.uint8), True
        for turn in range(20):
            array = gpuferry.to_device(expected)
            right &= np.array_equal(fetch(array), expected)
            for _ in range(4):
                fill(address_of(array), 99, array.nbytes, stream)
            del array
            if turn == 5 * number:
                gpuferry.trim()
        stream.destroy()
        return right

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(turns, range(4)))


def test_each_result_is_a_whole_allocation_as_ipc_needs():
    for array in gpuferry.to_device([bytes(size) for size in (1, 1000, BYTES, BYTES + 1)]):
        start = ctypes.c_uint64()
        call("cuPointerGetAttribute", ctypes.byref(start), 11, address_of(array))
        assert start.value == address_of(array) and not start.value % 256


def test_a_repeated_download_touches_no_new_page():
    device = gpuferry.to_device(np.full(BYTES, 5, np.uint8))
    first = where(gpuferry.to_host(device))
    again = np.asarray(gpuferry.empty(BYTES, device="cpu"))
    assert again.ctypes.data == first and (again == 5).all()
    assert fetch(device).ctypes.data != first


def test_trimming_frees_what_is_idle_and_nothing_else():
    kept = gpuferry.to_device(b"kept")
    gpuferry.empty(BYTES, device="cpu")
    address = address_of(gpuferry.empty(BYTES))
    assert gpuferry._native.locate(address, 0)[0] == 0
    assert (gpuferry.trim(), gpuferry.trim()) == (2 * BYTES, 0)
    assert gpuferry._native.locate(address, 0)[0] < 0 and bytes(fetch(kept)) == b"kept"


@pytest.mark.parametrize("blocking", [False, True])
def test_a_graph_capture_survives_results_that_are_dropped_and_made(blocking):
    use_gpu()
    lent = gpuferry.empty(BYTES)
    address_of(lent)
    stream, graph = make("cuStreamCreate", int(not blocking)), ctypes.c_uint64()
    call("cuStreamBeginCapture_v2", stream, 0)
    del lent
    gpuferry.empty(BYTES if blocking else 1000)
    call("cuStreamEndCapture", stream, ctypes.byref(graph))
    call("cuGraphDestroy", graph)
    call("cuStreamDestroy_v2", stream)


@emulated_only
def test_so_does_one_that_another_thread_makes_on_any_of_pytorchs_streams(monkeypatch):
    streams, graph = [Stream() for _ in range(32)], ctypes.c_uint64()
    dealt = itertools.cycle(SimpleNamespace(cuda_stream=int(each)) for each in streams)
    cuda = SimpleNamespace(
        is_initialized=lambda: True,
        graph=None,
        current_stream=lambda: SimpleNamespace(cuda_stream=0),
        Stream=lambda gpu: next(dealt),
    )
    monkeypatch.setitem(sys.modules, "torch.cuda", cuda)
    address = address_of(gpuferry.empty(BYTES))
    call("cuStreamBeginCapture_v2", int(streams[-1]), 1)
    try:
        with ThreadPoolExecutor(1) as pool:
            made = pool.submit(gpuferry.empty, BYTES).result()
    finally:
        gpuferry._memory._torch_streams.cache_clear()
        call("cuStreamEndCapture", int(streams[-1]), ctypes.byref(graph))
    call("cuGraphDestroy", graph)
    assert next(dealt).cuda_stream == int(streams[0]) and where(made) != address
    for each in streams:
        each.destroy()


@emulated_only
def test_idle_memory_is_bounded_and_given_back_before_a_failure():
    code = """
        import sys
        from types import SimpleNamespace as Module
        from support import address_of, call, make, use_gpu
        MIB = 1 << 20
        use_gpu()
        arrays = [gpuferry.empty(16 * MIB) for _ in range(40)]
        del arrays
        print(gpuferry.trim() // MIB)
        address_of(gpuferry.empty(200 * MIB))
        gpuferry.empty(800 * MIB)

        cached = make("cuMemAlloc_v2", 600 * MIB)
        cuda = Module(is_initialized=lambda: True, empty_cache=lambda: call("cuMemFree_v2", cached))
        sys.modules["torch.cuda"] = cuda
        print(len(gpuferry.empty(600 * MIB)) // MIB)
    """
    assert output_of(code, GPUFERRY_EMULATED="memory=1GiB").split() == ["256", "600"]


@emulated_only
def test_without_fences_a_lent_block_is_freed_as_it_is_dropped():
    code = """
        import ctypes
        from support import address_of, driver
        driver().emulator_control.restype = ctypes.POINTER(ctypes.CFUNCTYPE(None, ctypes.c_char_p))
        name = b"cuCtxRecordEvent"
        driver().emulator_control()[6](name)  # withhold
        for _ in range(3):
            address = address_of(gpuferry.empty(4 << 20))
        print(gpuferry._native.locate(address, 0)[0])
    """
    assert output_of(code) == "-1"


def test_host_memory_is_given_back_before_a_failure():
    code = f"""
        import resource
        gpuferry.empty(60 << 20, device="cpu")
        mapped = int(open("/proc/self/statm").read().split()[0]) * {resource.getpagesize()}
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (40 << 20), -1))
        print(len(gpuferry.empty(80 << 20, device="cpu")) >> 20)
    """
    assert output_of(code) == "80"
