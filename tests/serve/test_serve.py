"""Capture.serve, and the example that uses it."""

import subprocess
import sys
import threading
from pathlib import Path

import gpuferry
import numpy
import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/serve_arrays.py"


@pytest.fixture
def feed():
    with gpuferry.capture("fed,bytes=100000", device="cpu", timeout=60) as opened:
        yield opened


def test_arrays_reach_a_gpu_with_their_tags(feed):
    arrays = [numpy.arange(size, dtype=numpy.int32) * size for size in (3, 25000, 1)]
    with feed.serve(":0") as server:
        for array in arrays:
            feed.feed(array, tags=[array.size])
            server.write(next(feed))
        with pytest.raises(TimeoutError):
            server.flush(0.01)
        receiver = gpuferry.capture(f"ucx:{server.address}", timeout=60)
        server.wait(1, timeout=0)
    assert server.counts == gpuferry.ServerCounts(3, 3, 0, 0, 3, 0, 0, 0, 0)
    for array, frame in zip(arrays, receiver, strict=True):
        assert numpy.array_equal(gpuferry.to_host(frame.data.view("int32", frame.tags[0])), array)


def test_a_gpus_capture_is_served_as_it_arrived_while_it_is_converted():
    source = "pattern,width=64,height=48,format=YUYV,fps=0,frames=3"
    with gpuferry.capture(source, convert="rgb8") as camera, camera.serve(":0") as server:
        receiver = gpuferry.capture(f"ucx:{server.address}", convert="rgb8", timeout=60)
        for frame in camera:
            server.write(frame)
            assert numpy.array_equal(gpuferry.to_host(next(receiver)), gpuferry.to_host(frame))
    assert list(receiver) == []


def test_mistakes_are_named(feed, tmp_path):
    for options, words in [({"share": "each"}, "all, one"), ({"silence": 0}, "0.1 to")]:
        with pytest.raises(ValueError, match=words):
            feed.serve(":0", **options)
    with pytest.raises(ValueError, match="needs a key"):
        feed.serve("0.0.0.0:0")
    with pytest.raises(OSError, match="cannot read the key"):
        feed.serve(":0", key_file=tmp_path / "missing")
    server = feed.serve(":0")
    feed.feed(b"lost")
    frame = next(feed)
    server.write(frame)
    with pytest.raises(TypeError, match="takes a Frame"):
        server.write(numpy.ones(3))
    with pytest.raises(OSError, match="Flush it first"):
        server.close()
    assert server.counts.lost == 1
    with pytest.raises(ValueError, match="closed"):
        server.write(frame)
    with pytest.raises(OSError, match="nobody is listening"):
        gpuferry.capture(f"ucx:{server.address}", device="cpu")


def test_an_exception_does_not_pass_for_the_end_of_the_frames(feed):
    with pytest.raises(KeyError), feed.serve(":0") as server:
        receiver = gpuferry.capture(f"ucx:{server.address}", device="cpu", timeout=60)
        feed.feed(b"first")
        server.write(next(feed))
        raise KeyError
    assert next(receiver).sequence == 0
    with pytest.raises(OSError, match="its program raised KeyError"):
        next(receiver)


def test_closing_ends_another_threads_wait(feed):
    server = feed.serve(":0")
    closer = threading.Timer(0.05, server.close)
    closer.start()
    with pytest.raises(ValueError, match="closed"):
        server.wait()
    closer.join()


def test_a_program_may_end_while_frames_flow():
    """The server's and the receiver's threads are inside UCX as its destructors run."""
    program = """if True:
        import ctypes, gpuferry
        camera = gpuferry.capture("pattern,bytes=4MiB,fps=0", device="cpu")
        server = camera.serve(":0")
        receiver = gpuferry.capture(f"ucx:{server.address}", device="cpu")
        for _ in range(8):
            server.write(next(camera))
        ctypes.CDLL(None).exit(0)
    """
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, timeout=120, check=False
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_the_example_carries_every_batch():
    command = [sys.executable, EXAMPLE]
    with subprocess.Popen([*command, "send", ":0"], stdout=subprocess.PIPE, text=True) as sender:
        try:
            address = sender.stdout.readline().split()[-1]
            received = subprocess.check_output(
                [*command, "receive", address], text=True, timeout=120
            )
            assert received == "received 100 batches\n"
            assert sender.stdout.read() == "sent 100 batches\n"
        finally:
            sender.kill()


def test_the_manuals_example_works():
    names = {}
    exec((ROOT / "docs/serve.md").read_text().split("```python")[1].split("```")[0], names)
    assert numpy.array_equal(gpuferry.to_host(names["on_gpu"]), names["batch"])
