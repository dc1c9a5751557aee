"""Frames from the pattern source, checked to the byte."""

import ctypes
import threading

import gpuferry
import numpy as np
import pytest
from support import OnlyDLPack, Stream, address_of, call, fetch, green_context

SMALL = "pattern,width=16,height=4,fps=0"


def pattern(sequence, count=64):
    words = np.arange(1, count // 8 + 2, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    words ^= np.uint64((sequence + 1) * 0xD1B54A32D192ED03 % (1 << 64))
    return words.tobytes()[:count]


def is_exact(frame):
    return bytes(fetch(frame)) == pattern(frame.sequence, frame.nbytes)


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("on_stream", [False, True])
def test_every_frame_arrives(stream, device, on_stream):
    used = stream if on_stream else None
    with gpuferry.capture(SMALL + ",frames=20", device=device, stream=used, slots=3) as frames:
        seen = [(frame.sequence, frame.status, is_exact(frame)) for frame in frames]
    assert seen == [(n, "good", True) for n in range(20)]
    assert (frames.counts.delivered, frames.counts.lost) == (20, 0)
    assert frames.route == ("host" if device else "pinned")


@pytest.mark.parametrize(
    ("options", "shape", "dtype", "planes"),
    [
        ("width=6,height=4,format=Y16", (4, 6), "uint16", [(4, 12)]),
        ("width=6,height=4,format=RGB", (4, 6, 3), "uint8", [(4, 18)]),
        ("width=6,height=4,format=YUYV", (4, 6, 2), "uint8", [(4, 12)]),
        ("width=6,height=4,format=NV12", (36,), "uint8", [(4, 6), (2, 6)]),
        ("bytes=100", (100,), "uint8", []),
    ],
)
def test_a_frame_has_the_shape_of_its_format(options, shape, dtype, planes):
    frame = next(gpuferry.capture(f"pattern,fps=0,{options}"))
    assert (frame.shape, frame.dtype) == (shape, dtype) and is_exact(frame)
    assert [plane.shape for plane in frame.planes] == planes
    assert b"".join(bytes(fetch(plane)) for plane in frame.planes) in (
        pattern(0, frame.nbytes),
        b"",
    )


@pytest.mark.parametrize("device", [None, "cpu"])
def test_frames_that_are_kept_are_never_overwritten(device):
    frames = list(gpuferry.capture(SMALL + ",frames=7", device=device, slots=3))
    assert len(frames) == 7 and all(map(is_exact, frames))


def test_arrays_that_share_every_slot_raise_rather_than_hang():
    frames = gpuferry.capture(SMALL, device="cpu", slots=2)
    kept = [np.asarray(next(frames)), np.from_dlpack(next(frames))]
    with pytest.raises(BufferError, match="slots"):
        next(frames)
    del kept[0]
    assert next(frames).sequence == 2
    frames.close()
    assert bytes(kept[0]) == pattern(1)


@pytest.mark.parametrize("foreign", [False, True])
def test_a_slot_outlasts_the_work_that_reads_it(stream, gate, foreign):
    reader, kept = Stream() if foreign else stream, gpuferry.empty(64)
    destination = address_of(kept)
    with gpuferry.capture(SMALL + ",frames=6", stream=stream, slots=2) as frames:
        frame = next(frames)
        OnlyDLPack(frame).__dlpack__(stream=int(reader))
        source = address_of(frame)
        gate.hold(reader)
        call("cuMemcpyAsync", destination, source, 64, int(reader))
        gate.open_soon()
        del frame
        assert all(map(is_exact, frames))
    reader.synchronize()
    assert bytes(fetch(kept)) == pattern(0)


def test_a_frame_dropped_in_a_green_context_waits_for_a_reader_outside_it(gate):
    reader, kept = Stream(), gpuferry.empty(64)
    destination = address_of(kept)
    with gpuferry.capture(SMALL, stream=0, slots=2) as frames:
        frame = next(frames)
        OnlyDLPack(frame).__dlpack__(stream=int(reader))
        source = address_of(frame)
        with green_context():
            gate.hold(reader)
            call("cuMemcpyAsync", destination, source, 64, int(reader))
            gate.open_soon()
            del frame
            assert reader.is_idle()
    assert bytes(fetch(kept)) == pattern(0)


def test_a_loop_on_a_stream_does_not_wait_for_it(stream, gate):
    with gpuferry.capture(SMALL, stream=stream) as frames:
        gate.hold(stream)
        frame = next(frames)
        assert not stream.is_idle()
        gate.open_soon()
        assert is_exact(frame)


def test_a_wait_ends_at_its_time_out_or_a_close():
    with pytest.raises(TimeoutError):
        next(gpuferry.capture("fed,bytes=64", timeout=0.01))
    frames = gpuferry.capture("fed,bytes=64")
    threading.Timer(0.02, frames.close).start()
    assert list(frames) == []


def test_wrong_requests_are_refused():
    for source, options in [("nonsense", {}), (SMALL, {"slots": 1}), (SMALL, {"timeout": -1})]:
        with pytest.raises(ValueError):
            gpuferry.capture(source, **options)
    with pytest.raises(gpuferry.Error, match="direct"):
        gpuferry.capture(SMALL, require_direct=True)


@pytest.mark.parametrize("foreign", [False, True])
def test_frames_dropped_while_their_stream_captures_a_graph_free_their_slots(stream, foreign):
    with gpuferry.capture(SMALL, stream=stream, slots=2, timeout=5) as frames:
        held = [OnlyDLPack(next(frames)) for _ in range(2)]
        for array in held:
            array.__dlpack__(stream=1 if foreign else int(stream))
        del array
        call("cuStreamBeginCapture_v2", int(stream), 0)
        held.clear()
        graph = ctypes.c_uint64()
        call("cuStreamEndCapture", int(stream), ctypes.byref(graph))
        call("cuGraphDestroy", graph)
        frame = next(frames)
        assert frame.sequence == 2 and is_exact(frame)


def test_a_slot_outlasts_its_reader_when_a_graph_forbids_the_wait(stream, gate):
    reader, capturing, kept = Stream(), Stream(), gpuferry.empty(64)
    destination = address_of(kept)
    with gpuferry.capture(SMALL + ",frames=6", stream=stream, slots=2) as frames:
        frame = next(frames)
        OnlyDLPack(frame).__dlpack__(stream=int(reader))
        source = address_of(frame)
        gate.hold(reader)
        call("cuMemcpyAsync", destination, source, 64, int(reader))
        call("cuStreamBeginCapture_v2", int(capturing), 0)
        del frame
        with pytest.raises(AssertionError, match="cuStreamEndCapture"):
            call("cuStreamEndCapture", int(capturing), ctypes.byref(ctypes.c_uint64()))
        gate.open_soon()
        assert all(map(is_exact, frames))
    reader.synchronize()
    assert bytes(fetch(kept)) == pattern(0)
