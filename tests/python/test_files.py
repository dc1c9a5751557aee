"""Reads and writes."""

import fcntl
import gzip
import io
import os
import resource
from pathlib import Path

import gpuferry
import numpy as np
import pytest
from support import Stream, eventually, fetch, random_array, settle


@pytest.fixture
def path(tmp_path):
    path = tmp_path / os.fsdecode(b"d\xc3\xa4ta \xff.bin")
    path.write_bytes(b"0123456789")
    return path


@pytest.mark.parametrize("name", [lambda path: path, str, os.fsencode])
def test_an_array_goes_through_a_file(path, name):
    host = random_array((700, 1001), "int32")
    gpuferry.write(name(path), gpuferry.to_device(host))
    assert path.read_bytes() == host.tobytes()
    out = gpuferry.empty((699, 1001), "int32")
    assert gpuferry.read(name(path), out, offset=4004) is out
    assert np.array_equal(fetch(out), host[1:])


def test_without_out_the_rest_is_read(path):
    assert gpuferry.read(path).device == "cuda:0"
    assert bytes(fetch(gpuferry.read(path, offset=7))) == b"789"
    assert bytes(gpuferry.read(path, offset=10, device="cpu")) == b""


def test_a_write_replaces_unless_it_has_an_offset(path):
    gpuferry.write(path, b"ab", offset=0)
    gpuferry.write(path, b"c", offset=11)
    assert path.read_bytes() == b"ab23456789\0c"
    for contents in (b"xy", b""):
        gpuferry.write(path, contents)
        assert path.read_bytes() == contents


def test_an_open_file_is_used_at_its_position(path):
    with open(path, "r+b") as file:
        file.write(b"a")
        gpuferry.write(file, b"bc")
        assert file.read(1) == b"3"
        assert gpuferry.read(file, bytearray(2)) == b"45"
        assert gpuferry.read(file, bytearray(2), offset=0) == b"ab"
        gpuferry.write(file, b"z", offset=7)
        assert file.read() == b"6z89"


def test_batches(path):
    gpuferry.write_batch(path, [(gpuferry.to_device(b"ab"), 8), (b"", 99), (b"c", 0)])
    first, second = gpuferry.empty(3), bytearray(4)
    gpuferry.read_batch(path, iter([(first, 0), (second, 6)]))
    gpuferry.read_batch(path, [])
    assert (bytes(fetch(first)), second, path.read_bytes()) == (b"c12", b"67ab", b"c1234567ab")


def test_refusals_lose_nothing(path, tmp_path):
    out = bytearray(b"....")
    os.mkfifo(tmp_path / "pipe")
    descriptors = len(os.listdir("/proc/self/fd"))
    for error, words, refused in [
        (FileNotFoundError, "absent", lambda: gpuferry.read(tmp_path / "absent", out)),
        (IsADirectoryError, None, lambda: gpuferry.read(tmp_path, out)),
        (OSError, "pipe", lambda: gpuferry.read(tmp_path / "pipe", out)),
        (OSError, "10 bytes", lambda: gpuferry.read(path, out, offset=7)),
        (OSError, "10 bytes", lambda: gpuferry.read(path, offset=11)),
        (ValueError, "offset", lambda: gpuferry.read(path, out, offset=-1)),
        (ValueError, "offset", lambda: gpuferry.write(path, out, offset=(1 << 63) - 2)),
        (ValueError, "read-only", lambda: gpuferry.read(path, b"....")),
        (ValueError, "overlap", lambda: gpuferry.read_batch(path, [(out, 0), (out, 4)])),
        (ValueError, "overlap", lambda: gpuferry.write_batch(path, [(out, 0), (out, 3)])),
        (TypeError, "array", lambda: gpuferry.write(path, "text")),
        (TypeError, "stream", lambda: gpuferry.write(path, out, stream="side")),
        (TypeError, "BytesIO", lambda: gpuferry.read(io.BytesIO(b"abcd"), out)),
    ]:
        with pytest.raises(error, match=words):
            refused()
    with gzip.open(path) as zipped, pytest.raises(TypeError, match="plain"):
        gpuferry.read(zipped, out)
    with open(path, "rb") as file, pytest.raises((OSError, ValueError), match="writ"):
        gpuferry.write(file, out)
    assert (out, path.read_bytes()) == (b"....", b"0123456789")
    assert len(os.listdir("/proc/self/fd")) <= descriptors


@pytest.mark.parametrize("start", [16, 6000, 12000], ids=["shifted", "last half", "last quarter"])
def test_a_file_is_not_replaced_under_an_array_that_maps_it(path, stream, start):
    before = random_array(16000).tobytes()
    path.write_bytes(before)
    with pytest.raises(ValueError, match="maps bytes of this same file"):
        gpuferry.write(path, np.memmap(path, mode="c", offset=start), stream=stream)
    with pytest.raises(ValueError, match="maps bytes of this same file"):
        gpuferry.write(path, np.memmap(path, mode="c")[::-1])
    gpuferry.wait(stream)
    assert path.read_bytes() == before
    gpuferry.write(path, np.memmap(path, mode="c", shape=start))
    assert path.read_bytes() == before[:start]


@pytest.mark.parametrize("cached", [False, True])
def test_a_cached_write_opens_no_direct_descriptor(path, stream, gate, cached):
    def direct_descriptors():
        links = [each for each in Path("/proc/self/fd").iterdir() if each.resolve() == path]
        return [each for each in links if fcntl.fcntl(int(each.name), fcntl.F_GETFL) & os.O_DIRECT]

    gate.hold(stream)
    gpuferry.write(path, b"a longer text", stream=stream, cached=cached)
    on_disk = path.stat().st_dev >> 8 != 0  # tmpfs has no direct I/O
    assert not direct_descriptors() if cached else direct_descriptors() or not on_disk
    gate.open()
    gpuferry.wait(stream)
    assert path.read_bytes() == b"a longer text"


def test_a_durable_write_is_flushed_in_its_stream(path, stream, monkeypatch):
    flushed, sync_file = [], gpuferry._native.sync_file
    monkeypatch.setattr(
        gpuferry._native, "sync_file", lambda *call: (flushed.append(call[0][0]), sync_file(*call))
    )
    gpuferry.write(path, b"plain", stream=stream)
    gpuferry.write(path, b"abc", stream=stream, durable=True)
    gpuferry.write_batch(path, [(b"d", 3)], stream=stream, durable=True)
    gpuferry.wait(stream)
    assert (flushed, path.read_bytes()) == ([int(stream)] * 2, b"abcd")


def test_transfers_of_one_file_keep_their_order(path, stream, gate):
    late = bytearray(3)
    gate.hold(stream)
    gpuferry.write(path, b"a much longer text", stream=stream)
    gpuferry.read(path, late, offset=15, stream=stream)
    assert path.read_bytes() == b"0123456789"
    gate.open_soon()
    assert gpuferry.read(path, bytearray(6)) == b"a much"
    gpuferry.write(path, b"short", stream=stream)
    gpuferry.wait(stream)
    assert (late, path.read_bytes()) == (b"ext", b"short")


def test_a_late_failure_is_raised_once_and_stops_writes_until_then(path, tmp_path, stream, gate):
    target, middle, other = tmp_path / "target", bytearray(10), Stream()
    target.write_bytes(b"precious")
    gate.hold(stream)
    gpuferry.read(path, middle, stream=stream)
    os.truncate(path, 0)
    gate.open()
    stream.synchronize()
    settle()
    for _ in range(2):
        with pytest.raises(OSError, match="bin"):
            gpuferry.write(target, memoryview(middle)[:3], stream=stream)
    gpuferry.wait(other)
    with pytest.raises(OSError, match="bin"):
        gpuferry.wait(stream)
    gpuferry.wait(stream)
    other.destroy()
    assert target.read_bytes() == b"precious"


def test_a_write_queued_behind_a_failed_read_is_skipped(path, tmp_path, stream, gate):
    target, middle = tmp_path / "target", bytearray(10)
    target.write_bytes(b"precious")
    gate.hold(stream)
    gpuferry.read(path, middle, stream=stream)
    gate.hold(stream, stage=2)
    gpuferry.write(target, middle, stream=stream)
    os.truncate(path, 0)
    gate.open(stage=1)
    eventually(lambda: gpuferry._pending._failures)
    gate.open()
    with pytest.raises(OSError, match="bin"):
        gpuferry.wait(stream)
    assert target.read_bytes() == b"precious"


def test_so_is_one_that_was_on_its_way_when_the_read_failed(path, stream, gate, monkeypatch):
    target, middle = path.with_name("target"), bytearray(10)
    target.write_bytes(b"precious")
    gate.hold(stream)
    gpuferry.read(path, middle, stream=stream)
    os.truncate(path, 0)

    def queue_late(*arguments, queue=gpuferry._native.file_tensors):
        gate.open()
        stream.synchronize()
        gpuferry._pending.retire()
        queue(*arguments)

    monkeypatch.setattr(gpuferry._native, "file_tensors", queue_late)
    gpuferry.write(target, middle, stream=stream)
    with pytest.raises(OSError, match="bin"):
        gpuferry.wait(stream)
    assert target.read_bytes() == b"precious"


def test_a_file_is_not_cut_for_a_write_that_is_skipped(path, tmp_path, stream, gate):
    target, middle = tmp_path / "target", bytearray(3)
    target.write_bytes(b"precious")
    gate.hold(stream)
    gpuferry.read(path, middle, stream=stream)
    os.truncate(path, 0)
    gate.open_soon()
    for fails in (
        lambda: gpuferry.write(target, middle, stream=stream),
        lambda: gpuferry.wait(stream),
    ):
        with pytest.raises(OSError, match="bin"):
            fails()
    assert target.read_bytes() == b"precious"


def test_many_queued_reads_do_not_use_up_the_descriptors(path, stream, gate):
    outs, before = [bytearray(1) for _ in range(600)], len(os.listdir("/proc/self/fd"))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before + 300, limits[1]))
    try:
        gate.hold(stream)
        for n, out in enumerate(outs):
            if n == 128:
                gate.open_soon(seconds=0.3)
            gpuferry.read(path, out, offset=n % 10, stream=stream)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    gpuferry.wait(stream)
    assert b"".join(outs) == b"0123456789" * 60
