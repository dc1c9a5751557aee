"""The buffer protocol, DLPack and __cuda_array_interface__, as consumer and as producer."""

import array
import ctypes
import gc
import hashlib
import io
import mmap
import pickle
import sys
import weakref
from types import SimpleNamespace

import gpuferry
import numpy as np
import pytest
from support import Interface, OnlyDLPack, address_of, fetch, is_freed, random_array


@pytest.mark.parametrize(
    "source",
    [
        b"abc",
        bytearray(b"abc"),
        memoryview(b"abcdef")[::2],
        array.array("l", [1, 2]),
        (ctypes.c_float * 2 * 3)((1, 2), (3, 4), (5, 6)),
        mmap.mmap(-1, 10),
        np.float32(3),
    ],
    ids=lambda source: type(source).__name__,
)
def test_buffers_are_taken(source):
    expected, found = np.asarray(memoryview(source)), fetch(gpuferry.to_device(source))
    assert found.dtype == expected.dtype and np.array_equal(found, expected)


def test_a_host_array_is_a_buffer():
    host = gpuferry.to_host(np.arange(6, dtype=np.int16).reshape(2, 3))
    assert memoryview(host).tolist() == [[0, 1, 2], [3, 4, 5]]
    assert io.BytesIO(bytes(12)).readinto(host) == 12 and not np.asarray(host).any()
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha256(gpuferry.to_host(np.zeros((2, 3)).T))


def test_gpu_memory_is_never_shown_to_the_cpu():
    device = gpuferry.empty(4)
    for take in (memoryview, bytes, np.asarray, pickle.dumps):
        with pytest.raises((BufferError, TypeError), match="to_host"):
            take(device)
    assert not hasattr(gpuferry.empty(4, device="cpu"), "__cuda_array_interface__")


def test_the_other_byte_order_is_not_offered_to_consumers_that_ignore_it():
    device = gpuferry.to_device(np.arange(4, dtype=">f4"))
    with pytest.raises(TypeError, match="byte order"):
        address_of(device)
    with pytest.raises(BufferError):
        device.__dlpack__()
    assert address_of(device.view("uint8"))


def test_jax_is_led_to_dlpack_which_keeps_the_array_alive(monkeypatch):
    stand_in = SimpleNamespace(from_dlpack=lambda array: array.__dlpack__())
    monkeypatch.setitem(sys.modules, "jax.dlpack", stand_in)
    device = gpuferry.empty(4 << 20)
    address, taken = address_of(device), device.__jax_array__()
    del device
    assert not is_freed(address)
    del taken
    assert is_freed(address) and not hasattr(gpuferry.to_host(b"a"), "__jax_array__")


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


@pytest.mark.parametrize("offer", [OnlyDLPack, OldDLPack])
def test_dlpack_arrays_are_taken_and_shown_the_stream(offer, stream):
    host = offer(random_array((8, 9), "int16")[::2, 1:])
    device = offer(gpuferry.to_device(host))
    for used in (None, stream, 0):
        assert np.array_equal(gpuferry.to_host(device, stream=used), host.array)
    assert (host.streams, device.streams) == ([None], [1, int(stream), 1])


def test_cupy_is_not_asked_where_its_arrays_are(monkeypatch):
    class StandIn(OnlyDLPack):
        __dlpack_device__ = None

    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=StandIn))
    device = StandIn(gpuferry.to_device(b"abc"))
    assert (fetch(device).tobytes(), device.streams) == (b"abc", [1])


def test_dlpack_arrays_that_cannot_be_written_are_not():
    class Copying(OnlyDLPack):
        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options, copy=True)

    for dst in (OnlyDLPack(np.frombuffer(b"ab", np.uint8)), Copying(gpuferry.empty(2))):
        with pytest.raises(ValueError, match="read-only"):
            gpuferry.copy(dst, b"cd")


def test_what_is_no_capsule_is_refused():
    class Broken(OnlyDLPack):
        def __dlpack__(self, **options):
            return self.array.__array_struct__

    with pytest.raises(BufferError, match="capsule"):
        gpuferry.to_device(Broken(np.zeros(1)))


def test_a_capsule_keeps_its_memory_and_then_lets_go():
    host = gpuferry.to_host(b"abc")
    taken = np.from_dlpack(host)
    assert np.shares_memory(taken, np.asarray(host)) and taken.flags.writeable
    del host
    assert taken.tobytes() == b"abc"

    alive = weakref.ref(taken)
    gpuferry.to_device(OnlyDLPack(taken))
    del taken
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_gpu_memory_is_freed_with_its_last_capsule(version):
    device = gpuferry.empty(4 << 20)
    address, capsule = address_of(device), device.__dlpack__(max_version=version)
    del device
    assert not is_freed(address)
    del capsule
    assert is_freed(address)


def test_dlpack_copies_only_when_allowed():
    device = gpuferry.to_device(b"abc")
    assert np.from_dlpack(device, device="cpu").tobytes() == b"abc"
    with pytest.raises(BufferError):
        np.from_dlpack(device, device="cpu", copy=False)
    host = gpuferry.to_host(device)
    assert not np.shares_memory(np.from_dlpack(host, copy=True), np.asarray(host))
    with pytest.raises(BufferError, match="DLPack"):
        gpuferry.empty(1, "|S3").__dlpack__()


def test_types_that_numpy_lacks_pass_by_dlpack():
    device = gpuferry.to_device(b"abcd").view("bfloat16")
    host = gpuferry.to_host(OnlyDLPack(device))
    assert (host.dtype, host.shape, bytes(host.view("uint8"))) == ("bfloat16", (2,), b"abcd")


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"stream": 0}, ValueError, "forbids"),
        ({"stream": -1}, ValueError, "not a stream"),
        ({"mask": True}, TypeError, "masked"),
        ({"data": None}, TypeError, "malformed"),
        ({"typestr": "|O", "descr": None}, TypeError, "objects"),
        ({"typestr": "int"}, TypeError, "not supported"),
        ({"strides": (1, 1)}, ValueError, "strides"),
        ({"shape": (-1,)}, ValueError, "negative"),
        ({"shape": (1 << 23,)}, ValueError, "past the end"),
        ({"data": (0, False)}, ValueError, "NULL"),
    ],
)
def test_a_wrong_interface_is_refused(fields, error, words):
    with pytest.raises(error, match=words):
        gpuferry.to_host(Interface(gpuferry.empty(16), **fields))


def test_a_read_only_interface_is_not_written():
    device = gpuferry.empty(2)
    address = device.__cuda_array_interface__["data"][0]
    with pytest.raises(ValueError, match="read-only"):
        gpuferry.copy(Interface(device, data=(address, True)), b"ab")
