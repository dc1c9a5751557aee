"""Order, asynchrony and lifetimes. A gate holds a stream, so a missing order shows every time."""

import ctypes
import weakref
from types import SimpleNamespace

import gpuferry
import numpy as np
import pytest
from support import (
    Interface,
    Stream,
    address_of,
    call,
    emulated_only,
    eventually,
    fetch,
    fill,
    output_of,
    random_array,
)

BYTES = 3 << 20


@pytest.mark.parametrize("through_copy", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_a_plain_call_follows_the_arrays_own_work(stream, gate, named, through_copy):
    device, host = gpuferry.empty(BYTES), np.zeros(BYTES, np.uint8)
    producer = int(stream) if named else 1
    gate.hold(producer)
    fill(address_of(device), 7, BYTES, producer)
    gate.open_soon()
    offered = Interface(device, stream=producer if named else None)
    if through_copy:
        gpuferry.copy(host, offered)
    else:
        host = fetch(offered)
    assert (host == 7).all()


def test_a_plain_call_follows_work_on_pinned_memory(gate):
    device, pinned = gpuferry.to_device(b"new"), gpuferry.empty(3, device="pinned")
    host = np.asarray(pinned)
    host[:] = 0
    gate.hold(1)
    call("cuMemcpyDtoHAsync_v2", host.ctypes.data, address_of(device), 3, 1)
    gate.open_soon()
    assert bytes(fetch(gpuferry.to_device(host))) == b"new"


def test_a_call_on_a_stream_waits_for_nothing_and_reads_late(stream, gate):
    source, back = np.zeros(BYTES, np.uint8), np.zeros(BYTES, np.uint8)
    gate.hold(stream)
    device = gpuferry.to_device(source, stream=stream)
    gpuferry.copy(back, device, stream=stream)
    source[:] = 5
    assert not stream.is_idle() and not back.any()
    gate.open()
    stream.synchronize()
    assert (back == 5).all()


def test_arrays_live_until_done_and_no_longer(stream, gate):
    source, device = random_array(BYTES).copy(), gpuferry.empty(BYTES)
    alive, resizable = weakref.ref(source), bytearray(BYTES)
    gate.hold(stream)
    gpuferry.copy(device, source, stream=stream)
    gpuferry.copy(resizable, device, stream=stream)
    del source, device
    assert alive() is not None
    with pytest.raises(BufferError):
        resizable.clear()
    gate.open()
    eventually(lambda: alive() is None)  # with no further call
    gpuferry.wait(stream)
    assert resizable == random_array(BYTES).tobytes()


@pytest.mark.parametrize("take", [np.asarray, np.from_dlpack, memoryview, bytes])
def test_a_download_cannot_be_read_too_soon(stream, gate, take):
    expected = random_array(BYTES)
    device = gpuferry.to_device(expected)
    gate.hold(stream)
    host = gpuferry.to_host(device, stream=stream)
    gate.open_soon()
    assert bytes(take(host)) == expected.tobytes()


@pytest.mark.parametrize("on_stream", [False, True])
def test_calls_on_other_streams_follow_a_transfer_of_the_same_memory(stream, gate, on_stream):
    other = Stream()
    middle, back = np.zeros(BYTES, np.uint8), np.zeros(100, np.uint8)
    device = gpuferry.to_device(np.full(BYTES, 3, np.uint8))
    gate.hold(stream)
    gpuferry.copy(middle, device, stream=stream)
    gate.open_soon()
    gpuferry.copy(back, middle[-100:], stream=other if on_stream else None)
    other.destroy()
    assert (back == 3).all()


@pytest.mark.parametrize("kind", ["tree", "strided", "blocks", "file"])
def test_memory_between_that_of_a_transfer_does_not_wait_for_it(stream, gate, kind, tmp_path):
    rows, ones = np.zeros((21, 100), np.uint8), np.ones((11, 100), np.uint8)
    device = gpuferry.to_device(ones)
    gpuferry.copy(rows[::2], gpuferry.to_device(0 * ones))  # what it needs is loaded
    gate.hold(stream)
    if kind == "tree":
        parts = [device.view("uint8", 100)] * 11
        gpuferry.copy(list(rows[::2]), parts, stream=stream)
    elif kind == "strided":
        gpuferry.copy(rows[::2], device, stream=stream)
    elif kind == "blocks":
        gpuferry.copy_blocks(rows, range(0, 21, 2), device, range(11), stream=stream)
    else:
        (tmp_path / "file").write_bytes(ones[0])
        gpuferry.read_batch(tmp_path / "file", [(row, 0) for row in rows[::2]], stream=stream)
    assert bytes(gpuferry.to_host(rows[9])) == bytes(100)
    gate.open_soon()
    assert bytes(gpuferry.to_host(rows[9:11, 0])) == b"\0\1"


def test_a_stream_of_our_own_is_asynchronous_and_outlived_by_its_work(gate):
    own, back = gpuferry.Stream(), bytearray(3)
    flags = ctypes.c_uint()
    call("cuStreamGetFlags", own.handle, ctypes.byref(flags))
    assert (flags.value, own.device, own.__cuda_stream__()) == (1, "cuda:0", (0, own.handle))
    gate.hold(own.handle)
    gpuferry.copy(back, gpuferry.to_device(b"abc", stream=own), stream=own)
    alive = weakref.ref(own)
    del own
    assert back == bytes(3) and alive()
    gate.open()
    eventually(lambda: alive() is None)
    assert back == b"abc"
    with pytest.raises(ValueError, match="GPU"):
        gpuferry.Stream("cpu")


@emulated_only
def test_a_result_is_made_on_the_gpu_of_our_stream():
    own, back = gpuferry.Stream(1), bytearray(3)
    device = gpuferry.to_device(b"abc", stream=own)
    gpuferry.copy(back, device, stream=own)
    own.synchronize()
    assert (device.device, back) == ("cuda:1", b"abc")


def test_the_stream_that_an_interface_names_waits_for_the_transfer(stream, gate):
    named, device, back = Stream(), gpuferry.to_device(b"old"), bytearray(3)
    address, offered = address_of(device), Interface(device, stream=int(named))
    gate.hold(stream)
    gpuferry.copy(back, offered, stream=stream)
    fill(address, 7, 3, named)
    gate.open_soon()
    named.synchronize()
    gpuferry.wait(stream)
    named.destroy()
    assert back == b"old"


def test_a_consumers_stream_waits_and_the_consumer_does_not(stream, gate):
    other = Stream()
    gate.hold(stream)
    device = gpuferry.to_device(b"abc", stream=stream)
    device.__dlpack__(stream=int(other))
    assert not other.is_idle()
    gate.open_soon()
    assert device.__cuda_array_interface__["stream"] is None and stream.is_idle()
    other.destroy()


@pytest.mark.parametrize(
    "dress",
    [
        int,
        np.uint64,
        ctypes.c_void_p,
        lambda handle: SimpleNamespace(cuda_stream=handle, device_index=0),
        lambda handle: SimpleNamespace(ptr=handle),
        lambda handle: SimpleNamespace(handle=ctypes.c_void_p(handle)),
        lambda handle: SimpleNamespace(__cuda_stream__=(0, handle)),
    ],
)
def test_any_frameworks_stream_is_taken(stream, gate, dress):
    back = bytearray(3)
    gate.hold(stream)
    gpuferry.copy(back, b"abc", stream=dress(int(stream)))
    assert back == bytes(3)
    gate.open_soon()
    gpuferry.wait(dress(int(stream)))
    assert back == b"abc"


@pytest.mark.parametrize("default", [0, 1, 2])
def test_the_default_streams_are_taken(default):
    device = gpuferry.to_device(b"abc", stream=default)
    assert bytes(gpuferry.to_host(device, stream=default)) == b"abc"
    gpuferry.wait(default)


@pytest.mark.parametrize(
    "wrong", [True, "0", 1.0, -1, 3, 1 << 64, object(), SimpleNamespace(__cuda_stream__=(1, 0))]
)
def test_what_is_no_stream_is_refused(wrong):
    with pytest.raises((TypeError, ValueError), match="stream"):
        gpuferry.copy(bytearray(1), b"a", stream=wrong)


def test_a_graph_capture_is_refused_and_survives(stream):
    device, pinned = gpuferry.empty(3), gpuferry.empty(3, device="pinned")
    call("cuStreamBeginCapture_v2", int(stream), 0)
    with pytest.raises(gpuferry.Error, match="capturing"):
        gpuferry.copy(device, pinned, stream=stream)
    for refused in (
        lambda: gpuferry.copy(device, b"abc", stream=stream),
        lambda: gpuferry.to_device([b"abc"], dtype="float32", stream=stream),
        lambda: gpuferry.copy_blocks(device, [0], b"abc", [1], stream=stream),
    ):
        with pytest.raises(gpuferry.Error, match="capturing"):
            refused()
    for refused in (gpuferry.to_host, lambda src: gpuferry.copy(pinned, src)):
        with pytest.raises(gpuferry.Error, match="capturing"):
            refused(Interface(device, stream=int(stream)))
    assert bytes(gpuferry.to_host(gpuferry.to_device(b"abc"))) == b"abc"
    graph = ctypes.c_uint64()
    call("cuStreamEndCapture", int(stream), ctypes.byref(graph))
    call("cuGraphDestroy", graph)


@pytest.mark.parametrize("connections", ["1", "8"])
def test_no_deadlock_with_a_thread_that_frees_while_it_holds_the_gil(connections):
    code = """
        import threading
        import numpy as np
        from support import Stream, call, make, random_array, use_gpu

        def disturb():
            use_gpu()
            page = np.zeros(4096, np.uint8)
            while not done.wait(0.002):
                call("cuMemFree_v2", make("cuMemAlloc_v2", 4096), holding_gil=True)
                call("cuMemFreeHost", make("cuMemHostAlloc", 4096, 0), holding_gil=True)
                call("cuMemHostRegister_v2", page.ctypes.data, 4096, 0)
                call("cuMemHostUnregister", page.ctypes.data, holding_gil=True)
                call("cuCtxSynchronize", holding_gil=True)

        streams, done = [Stream() for _ in range(64)], threading.Event()
        source = random_array(300_000)
        thread = threading.Thread(target=disturb, daemon=True)
        thread.start()
        results = [
            gpuferry.to_host(gpuferry.to_device(source ^ n, stream=stream), stream=stream)
            for n, stream in enumerate(streams * 2)
        ]
        print(all(np.array_equal(result, source ^ n) for n, result in enumerate(results)))
        done.set()
        thread.join()
    """
    machine = {"CUDA_DEVICE_MAX_CONNECTIONS": connections}
    assert output_of(code, **machine, GPUFERRY_EMULATED=f"channels={connections}") == "True"


def test_plain_calls_outlive_the_green_context_that_the_first_was_made_in():
    code = """
        import support
        with support.green_context():
            device = gpuferry.to_device(b"kept")
        print(bytes(support.fetch(device)).decode())
    """
    assert output_of(code) == "kept"


def test_sharing_an_array_in_a_graph_capture_waits_and_leaves_the_capture_intact(stream, gate):
    capturing, graph = Stream(), ctypes.c_uint64()
    gate.hold(stream)
    device = gpuferry.to_device(bytes(BYTES), stream=stream)
    call("cuStreamBeginCapture_v2", int(capturing), 0)
    gate.open_soon()
    try:
        device.__dlpack__(stream=int(capturing))
    finally:
        call("cuStreamEndCapture", int(capturing), ctypes.byref(graph))
    assert stream.is_idle()
    call("cuGraphDestroy", graph)
    capturing.destroy()
