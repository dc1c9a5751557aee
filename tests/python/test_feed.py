"""Feeding, recording and sending frames."""

import csv
import gc
import os
import threading
import weakref

import gpuferry
import numpy as np
import pytest
from support import fetch, output_of

FED = "fed,width=6,height=4,format=Y16"
DEVICES = pytest.mark.parametrize("device", [None, "cpu"])


def picture(number):
    return np.arange(24, dtype=np.uint16).reshape(4, 6) + 100 * number


def pixels(frame):
    return np.frombuffer(bytes(fetch(frame)), np.uint16).reshape(frame.shape)


@DEVICES
def test_arrays_fed_by_a_thread_arrive_in_order(device):
    def camera():
        for number in range(20):
            frames.feed(picture(number) if number % 2 else np.asfortranarray(picture(number)))
        frames.end()

    with gpuferry.capture(FED, device=device, slots=3) as frames:
        thread = threading.Thread(target=camera)
        thread.start()
        seen = [(f.sequence, (pixels(f) == picture(f.sequence)).all()) for f in frames]
        thread.join()
    assert seen == [(number, True) for number in range(20)]


@pytest.mark.parametrize("memory", ["pinned", "rdma"])
def test_an_array_on_the_gpu_can_be_fed(memory):
    with gpuferry.capture(f"{FED},memory={memory}") as frames:
        frames.feed(gpuferry.to_device(picture(1)))
        assert (pixels(next(frames)) == picture(1)).all()


def test_a_slot_is_filled_in_place_and_described():
    with gpuferry.capture("fed,bytes=100", device="cpu") as frames:
        slot = frames.take_buffer()
        np.asarray(slot)[:] = np.arange(100)
        about = {"timestamp_ns": 5, "clock": "device", "status": "damaged", "tags": [7]}
        frames.commit(slot, 16, offset=10, width=3, height=4, format="GREY", pitch=4, **about)
        frames.feed(b"x", sequence=3)
        frame = next(frames)
        assert np.asarray(frame)[:, 0].tolist() == [10, 14, 18, 22] and frame.shape == (4, 3)
        assert (frame.timestamp_ns, frame.clock, frame.status) == (5, "device", "damaged")
        assert frame.tags == (7, 0, 0, 0) and frames.counts.missed == 2
        with pytest.raises(ValueError, match="committed already"):
            frames.commit(slot)


@DEVICES
def test_a_buffer_of_ones_own_is_kept_until_it_comes_back(device):
    with gpuferry.capture(FED + ",memory=own", device=device) as frames:
        buffer = picture(2)
        alive = weakref.ref(buffer)
        frames.commit(buffer)
        with pytest.raises(ValueError, match="committed already"):
            frames.commit(buffer)
        del buffer
        gc.collect()
        with pytest.raises(TimeoutError):
            frames.take_buffer(timeout=0)
        assert (pixels(next(frames)) == picture(2)).all()
        assert frames.take_buffer() is alive() is not None


def test_a_refused_frame_costs_no_slot():
    with gpuferry.capture(FED, device="cpu", slots=2, timeout=0) as frames:
        for about in [{"clock": "wall"}, {"sequence": -1}, {"pitch": 5}, {"format": "no such"}]:
            with pytest.raises(ValueError):
                frames.feed(picture(0), **about)
        with pytest.raises(TypeError, match="timestamp_ns must be an integer"):
            frames.feed(picture(0), timestamp_ns=1e9)
        with pytest.raises(ValueError, match="49 bytes"):
            frames.feed(bytes(49))
        frames.feed(picture(0))
        frames.feed(picture(1))
        with pytest.raises(TimeoutError):
            frames.feed(picture(2))
        frames.end("the cable broke")
        assert [next(frames).sequence for _ in range(2)] == [0, 1]
        with pytest.raises(OSError, match="cable"):
            next(frames)
    with pytest.raises(ValueError, match="closed"):
        frames.feed(picture(0))


@pytest.mark.parametrize(("device", "memory"), [("cpu", "pinned"), (None, "rdma")])
def test_a_recording_replays(tmp_path, device, memory):
    frames = gpuferry.capture(f"{FED},memory={memory}", device=device, slots=3)
    with frames, frames.record(tmp_path / "take") as recorder:
        for number in range(8):
            frames.feed(picture(number), tags=[number])
            recorder.write(next(frames))
        with pytest.raises(OSError, match="exists"):
            frames.record(tmp_path / "take")
    with (tmp_path / "take.csv").open() as index:
        assert [int(row["tag0"]) for row in csv.DictReader(index)] == list(range(8))
    again = [pixels(frame) for frame in gpuferry.capture(f"replay:{tmp_path}/take", device="cpu")]
    assert np.array_equal(again, [picture(number) for number in range(8)])


def test_a_frame_that_left_the_ring_is_not_recorded(tmp_path):
    frames = gpuferry.capture("pattern,bytes=8,fps=0", device="cpu", slots=2)
    with frames, frames.record(tmp_path / "take") as recorder:
        kept = [next(frames) for _ in range(3)]
        with pytest.raises(ValueError, match="left the ring"):
            recorder.write(kept[0])
        for array in (picture(0), kept[2].data):
            with pytest.raises(TypeError, match="takes a Frame"):
                recorder.write(array)
    with pytest.raises(ValueError, match="closed"):
        frames.record(tmp_path / "other")


def test_a_source_that_cannot_send_says_so():
    with gpuferry.capture(FED, device="cpu") as frames, pytest.raises(gpuferry.Error, match="send"):
        frames.send(b"abc")


@pytest.mark.skipif("GPUFERRY_NATIVE_WITH_CARD" not in os.environ, reason="needs the build tree")
def test_frames_are_sent_to_a_card():
    output_of("""
        import ctypes, importlib.util, os, sys
        path = os.environ["GPUFERRY_NATIVE_WITH_CARD"]
        for name in [name for name in sys.modules if name.startswith("gpuferry")]:
            del sys.modules[name]
        spec = importlib.util.spec_from_file_location("gpuferry._native", path)
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        import gpuferry
        card = ctypes.CDLL(path)
        for device in ("cpu", None):
            assert card.card_plug_in() == 0
            data = bytes(range(200))
            with gpuferry.capture("datadev:0,route=host,send=1K", device=device) as frames:
                frames.send(data if device else gpuferry.to_device(data))
                frames.flush()
                back = next(frames)
                assert bytes(back if device else gpuferry.to_host(back)) == data
                del back
                frames.send(data)
            assert card.card_count_received() == 2
            assert card.card_unplug() == 0
    """)
