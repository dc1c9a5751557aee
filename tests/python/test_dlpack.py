"""The corners of DLPack's specification, met with tensors that are built field by field."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import ClassVar

import gpuferry
import numpy as np
import pytest
from gpuferry import _dtypes, _native
from support import address_of, call, emulated_only, eventually, fetch, fill, make, use_gpu

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
PADDED = 4
Deleter = CFUNCTYPE(None, c_void_p)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", Deleter),
        ("flags", c_uint64),
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Producer:
    """Offers one capsule, of uint8 unless told otherwise. The capsule has no destructor."""

    NAME = b"dltensor_versioned"
    everyone: ClassVar = []  # a consumer holds only the tensor's address

    def __init__(self, data, shape, device=(CPU, 0), **fields):
        self.everyone.append(self)
        self.deletions = 0
        self.device = device
        fields = {"version": (1, 1), "code": 1, "bits": 8, "lanes": 1, **fields}
        lengths = (c_int64 * len(shape))(*shape) if shape else None
        self.tensor = Tensor(data=data, device=device, ndim=len(shape), shape=lengths, **fields)
        self.tensor.deleter = Deleter(self._delete)
        self.capsule = new_capsule(ctypes.addressof(self.tensor), self.NAME, None)

    def _delete(self, _):
        self.deletions += 1

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, **options):
        return self.capsule


NUMBERS = np.arange(16, dtype=np.uint8)


def numbers(shape, **fields):
    return Producer(NUMBERS.ctypes.data, shape, **fields)


def test_an_offset_and_absent_strides_shape_or_data_are_understood():
    assert fetch(numbers((2, 2), byte_offset=3)).tolist() == [[3, 4], [5, 6]]
    assert fetch(numbers((), byte_offset=7, version=(1, 99))).tolist() == 7
    assert fetch(Producer(None, (3, 0))).shape == (3, 0)


def test_a_capsule_is_consumed_once_and_deleted_after_the_transfer(stream, gate):
    producer, back = numbers((4,)), bytearray(4)
    gate.hold(stream)
    gpuferry.copy(back, producer, stream=stream)
    assert "used_dltensor_versioned" in repr(producer.capsule) and producer.deletions == 0
    with pytest.raises(BufferError, match="fresh"):
        gpuferry.to_host(producer)
    gate.open()
    gpuferry.wait(stream)
    eventually(lambda: producer.deletions == 1)
    assert back == bytes(range(4))


def test_a_capsule_from_before_version_1_is_consumed():
    producer = numbers((16,))
    producer.capsule = NUMBERS.__dlpack__()
    assert np.array_equal(fetch(producer), NUMBERS)
    assert '"used_dltensor"' in repr(producer.capsule)


def test_a_tensor_needs_no_deleter():
    producer = numbers((2,))
    producer.tensor.deleter = Deleter()
    assert fetch(producer).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"version": (2, 0)}, BufferError, "DLPack 2"),
        ({"device": (10, 0)}, BufferError, "neither"),
        ({"code": 17, "bits": 4}, TypeError, "4 bits"),
        ({"code": 17, "bits": 4, "lanes": 2, "flags": PADDED}, TypeError, "padded"),
        ({"code": 17, "bits": 8}, TypeError, "has 4 bits"),
        ({"code": 15, "bits": 8}, TypeError, "has 6 bits"),
    ],
)
def test_a_tensor_that_is_refused_is_deleted(fields, error, words):
    producer = numbers((2,), **fields)
    with pytest.raises(error, match=words):
        gpuferry.to_host(producer)
    assert producer.deletions == 1


def test_an_exchange_table_gives_a_tensor_and_the_current_stream():
    @ctypes.PYFUNCTYPE(c_int32, ctypes.py_object, POINTER(c_void_p))
    def lend(producer, tensor):
        tensor[0] = ctypes.addressof(producer.tensor)
        return 0

    @ctypes.PYFUNCTYPE(c_int32, c_int32, c_int32, POINTER(c_void_p))
    def find_stream(kind, gpu, stream):
        stream[0] = 8192 if (kind, gpu) == (CUDA, 1) else None
        return 0

    # A table of the next major version, which leads to ours.
    ours = (c_void_p * 7)(1, None, None, ctypes.cast(lend, c_void_p))
    ours[6] = ctypes.cast(find_stream, c_void_p)
    newest = (c_void_p * 2)(2, ctypes.addressof(ours))
    table = new_capsule(ctypes.addressof(newest), b"dlpack_exchange_api", None)
    for device, stream in (((CPU, 0), 0), ((CUDA, 0), 1), ((CUDA, 1), 8192)):
        producer = numbers((4,), device=device, code=2, bits=32)
        view = _native.from_exchange(producer, table, _dtypes.BY_DLPACK)
        assert (view.stream, view.dtype.name, producer.deletions) == (stream, "float32", 0)
        del view
        assert producer.deletions == 1


def test_a_call_on_a_stream_follows_the_producer_of_pinned_memory(stream, gate):
    """Such a producer is shown no stream, so it assumes the legacy one."""
    device, pinned = gpuferry.to_device(b"new"), gpuferry.empty(3, device="pinned")
    host, back = np.asarray(pinned), bytearray(3)
    host[:] = 0
    gate.hold(1)
    call("cuMemcpyDtoHAsync_v2", host.ctypes.data, address_of(device), 3, 1)
    gpuferry.copy(back, Producer(host.ctypes.data, (3,), (CUDA_HOST, 0)), stream=stream)
    gate.open_soon()
    gpuferry.wait(stream)
    assert back == b"new"


@pytest.mark.parametrize(
    ("home", "current", "busy"),
    [
        (0, 0, 0),
        *(pytest.param(*gpus, marks=emulated_only) for gpus in [(1, 1, 1), (1, 0, 1), (0, 1, 1)]),
    ],
)
def test_managed_memory_names_no_gpu(gate, home, current, busy):
    """The default stream that its producer is shown is the current GPU's."""
    gpuferry.empty(1, device=max(home, current))
    back = bytearray(3)
    try:
        use_gpu(home)
        address = make("cuMemAllocManaged", 3, 1)
        use_gpu(busy)
        gate.hold(1)
        gate.open_soon()
        fill(address, 7, 3, 1)
        use_gpu(current)
        gpuferry.copy(back, Producer(address, (3,), (CUDA_MANAGED, 0)))
        assert back == b"\7\7\7"
        call("cuMemFree_v2", address)
    finally:
        use_gpu()


def test_a_copy_for_a_consumer_follows_its_stream(stream, gate):
    device, taken = gpuferry.to_device(b"old"), numbers((3,), device=(CUDA, 0))
    gate.hold(stream)
    fill(address_of(device), 7, 3, stream)
    gate.open_soon()
    taken.capsule = device.__dlpack__(stream=int(stream), copy=True)
    assert fetch(taken).tolist() == [7] * 3


def test_strides_that_dlpack_cannot_describe_are_copied_if_allowed():
    odd = gpuferry.to_host(NUMBERS)._part(0, (2, 2), (5, 2), _dtypes.parse("uint16"))
    for copy in (None, True):
        assert np.array_equal(np.from_dlpack(odd, copy=copy), np.asarray(odd))
    with pytest.raises(BufferError, match="strides"):
        np.from_dlpack(odd, copy=False)


def test_a_consumers_device_must_exist():
    device = gpuferry.empty(1)
    with pytest.raises(BufferError):
        device.__dlpack__(dl_device=(10, 0))
    for gpu in (-1, 99):
        with pytest.raises(ValueError, match="no GPU"):
            device.__dlpack__(dl_device=(CUDA, gpu))
