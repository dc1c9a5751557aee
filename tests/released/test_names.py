"""A script as a user of the release wrote it, with every public name and keyword of the package."""

import subprocess
import sys
from pathlib import Path

import gpuferry
import numpy as np
import pytest

LEGACY = 1  # the handle of CUDA's legacy stream
SOURCE = "pattern,width=32,height=8,fps=0"
VALUES = np.arange(24, dtype=np.float32).reshape(4, 6)


def values_of(array):
    return np.asarray(gpuferry.to_host(array)).tolist()


def test_a_star_import_gives_every_name():
    names = "Array Capture CaptureCounts Error Frame NoGPUError Pin capture copy empty pin read"
    names += " read_batch to_device to_host wait write write_batch"
    assert set(names.split()) <= set(gpuferry.__all__) & set(dir(gpuferry))
    assert issubclass(gpuferry.NoGPUError, gpuferry.Error)
    assert issubclass(gpuferry.Error, RuntimeError)
    command = [sys.executable, "-m", "gpuferry", "--version"]
    assert gpuferry.__version__ in subprocess.check_output(command, text=True)


def test_arrays():
    array = gpuferry.to_device(VALUES, 0)
    assert isinstance(array, gpuferry.Array)
    assert (array.shape, array.strides, array.ndim, len(array)) == ((4, 6), (24, 4), 2, 4)
    assert (array.dtype, array.nbytes, array.device) == ("float32", 96, "cuda:0")
    assert values_of(array.view("float32", (2,), 4)) == [1, 2]
    assert values_of(array.view(dtype=np.float32, shape=1, offset=8)) == [2]
    assert array.__cuda_array_interface__["shape"] == (4, 6)
    assert array.__dlpack_device__() == (2, 0)
    host = gpuferry.to_host(array)
    assert np.from_dlpack(host).tolist() == memoryview(host).tolist() == VALUES.tolist()
    assert gpuferry.empty(3).dtype == "uint8"
    assert gpuferry.empty((2, 3), "bfloat16", device="pinned").device == "cpu"
    assert gpuferry.empty(shape=2, dtype=np.int16, device="cpu").nbytes == 4


def test_copies():
    array = gpuferry.to_device(array=VALUES.T, device="cuda:0", stream=LEGACY)
    assert array.strides == VALUES.T.strides
    gpuferry.copy(dst=array, src=VALUES.T[::-1], stream=LEGACY)
    host = gpuferry.to_host(array=array, stream=LEGACY)
    gpuferry.wait(stream=LEGACY)
    assert np.array_equal(host, VALUES.T[::-1])
    with pytest.raises(TypeError):
        gpuferry.copy(array, VALUES.T.astype(np.float64))
    with pytest.raises(ValueError):
        gpuferry.copy(array, VALUES)


def test_pins():
    host = VALUES.copy()
    pin = gpuferry.pin(array=host)
    assert isinstance(pin, gpuferry.Pin)
    with pin as pinned:
        assert pinned is host and values_of(gpuferry.to_device(pinned)) == VALUES.tolist()
    gpuferry.Pin(host).close()


def test_files(tmp_path):
    path, array = tmp_path / "values", gpuferry.to_device(VALUES)
    gpuferry.write(path, array)
    gpuferry.write(file=path, array=VALUES[0], offset=96, stream=LEGACY)
    gpuferry.write_batch(file=path, pieces=[(VALUES[2], 144), (VALUES[1], 120)], stream=LEGACY)
    gpuferry.wait(LEGACY)
    assert path.read_bytes() == VALUES.tobytes() + VALUES[:3].tobytes()
    rest = gpuferry.read(file=path, offset=144, device=0, stream=LEGACY)
    assert bytes(values_of(rest)) == VALUES[2].tobytes()
    rows = np.zeros((3, 6), np.float32)
    gpuferry.read_batch(file=path, pieces=[(rows[0], 24), (rows[1], 0)], stream=None)
    with open(path, "rb") as file:
        last = rows[2]
        file.seek(72)
        assert gpuferry.read(file, out=last) is last and file.tell() == 96
    assert np.array_equal(rows, VALUES[[1, 0, 3]])
    with pytest.raises(OSError):
        gpuferry.read(path, rows, offset=160)


def test_a_capture_and_its_frames():
    options = {"slots": 4, "newest": False, "timeout": 60, "require_direct": False}
    with gpuferry.capture(source=SOURCE, device=0, stream=LEGACY, **options) as frames:
        assert isinstance(frames, gpuferry.Capture) and frames.name and frames.reason
        assert (frames.route, frames.slots, frames.frames_per_second) == ("pinned", 4, 0)
        frame = next(frames)
        assert isinstance(frame, gpuferry.Frame) and isinstance(frame, gpuferry.Array)
        assert (frame.format, frame.width, frame.height, frame.shape) == ("GREY", 32, 8, (8, 32))
        assert (frame.sequence, frame.status, frame.clock) == (0, "good", "monotonic")
        assert frame.timestamp_ns > 0 and frame.arrival_ns > 0 and frame.tags == (0, 0, 0, 0)
        assert frame.data.shape == (256,) and values_of(frame.planes[0]) == values_of(frame)


def test_a_recording_and_its_counts():
    recording = Path(__file__).with_name("recording.raw")
    frames = gpuferry.capture(f"replay:{recording}", device="cpu")
    assert b"".join(bytes(frame) for frame in frames) == recording.read_bytes()
    frames.close()
    names = (
        "produced",
        "delivered",
        "lost",
        "overrun",
        "superseded",
        "missed",
        "damaged",
        "waiting",
    )
    released = (3, 3, 0, 0, 0, 0, 0, 0)
    assert tuple(getattr(frames.counts, name) for name in names) == released
    # It was a named tuple, which a script may unpack or make.
    assert tuple(frames.counts) == released
    assert frames.counts == gpuferry.CaptureCounts(*released)
    assert tuple(frames.counts._asdict()) == names
