"""What the tests share: the driver by ctypes, gates, stand-in arrays and child interpreters."""

import contextlib
import ctypes
import functools
import gc
import os
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import gpuferry
import numpy as np
import pytest

REAL = os.environ.get("GPUFERRY_TEST_GPU") == "real"
ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 20

emulated_only = pytest.mark.skipif(REAL, reason="needs the emulated GPU")


@functools.cache
def driver(holding_gil=False):
    emulated = Path(gpuferry.__file__).with_name("gpuferry") / "libgpuferry-emulated.so"
    return (ctypes.PyDLL if holding_gil else ctypes.CDLL)("libcuda.so.1" if REAL else str(emulated))


def call(name, *arguments, holding_gil=False):
    arguments = [ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments]
    result = getattr(driver(holding_gil), name)(*arguments)
    assert result == 0, f"{name} gave {result}"


def make(name, *arguments, **options):
    """Call an entry point whose first parameter is its result."""
    result = ctypes.c_uint64()
    call(name, ctypes.byref(result), *arguments, **options)
    return result.value


def use_gpu(gpu=0):
    call("cuInit", 0)
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", gpu))


@contextlib.contextmanager
def green_context():
    """Makes a green context current, and destroys it afterwards."""
    use_gpu()
    if not hasattr(driver(), "cuStreamGetCtx_v2"):
        pytest.skip("the driver is older than CUDA 12.5")
    whole, part = (ctypes.c_uint64 * 64)(), (ctypes.c_uint64 * 64)()  # each a CUdevResource
    call("cuDeviceGetDevResource", 0, whole, 1)
    call("cuDevSmResourceSplitByCount", part, ctypes.byref(ctypes.c_uint(1)), whole, 0, 0, 8)
    green = make("cuGreenCtxCreate", make("cuDevResourceGenerateDesc", part, 1), 0, 1)
    call("cuCtxPushCurrent_v2", make("cuCtxFromGreenCtx", green))
    try:
        yield
    finally:
        make("cuCtxPopCurrent_v2")
        call("cuGreenCtxDestroy", green)


class Stream:
    """A non-blocking stream, as another framework would offer it."""

    def __init__(self):
        use_gpu()
        self._handle = make("cuStreamCreate", 1)

    def __cuda_stream__(self):
        return 0, self._handle

    def __int__(self):
        return self._handle

    def synchronize(self):
        call("cuStreamSynchronize", self._handle)

    def is_idle(self):
        return driver().cuStreamQuery(ctypes.c_uint64(self._handle)) == 0

    def destroy(self):
        self.synchronize()
        settle()
        call("cuStreamDestroy_v2", self._handle)


@functools.cache
def _gate_word():
    return make("cuMemHostAlloc", 4, 3)


class Gate:
    """Holds streams until it is opened. One that had to open by itself fails its test."""

    def __init__(self):
        use_gpu()
        self._word = ctypes.c_uint32.from_address(_gate_word())
        self._word.value = 0
        self._expired = False
        self._timers = []
        self._after(PATIENCE_SECONDS, self._expire)

    def _after(self, seconds, action):
        self._timers.append(threading.Timer(seconds, action))
        self._timers[-1].daemon = True
        self._timers[-1].start()

    def _expire(self):
        self._expired = not self._word.value
        self.open()

    def hold(self, stream, stage=1):
        call("cuStreamWaitValue32_v2", int(stream), _gate_word(), stage, 0)

    def open(self, stage=100):
        self._word.value = stage

    def open_soon(self, seconds=0.05):
        """From a Python thread, so a call that waits behind the gate must release the GIL."""
        self._after(seconds, self.open)

    def finish(self):
        self.open()
        for timer in self._timers:
            timer.cancel()
            timer.join()
        call("cuCtxSynchronize")
        assert not self._expired, "a call waited behind the gate"


def address_of(array):
    return array.__cuda_array_interface__["data"][0]


def is_freed(address):
    gpuferry.trim()
    return gpuferry._native.locate(address, 0)[0] < 0


def fill(address, byte, count, stream):
    call("cuMemsetD8Async", address, byte, count, int(stream))


def random_array(shape, dtype="uint8", seed=0):
    generator = np.random.default_rng([seed, int(os.environ.get("GPUFERRY_TEST_SEED", 0))])
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    top = 2 if dtype == "bool" else 256
    return generator.integers(0, top, size, np.uint8).view(dtype).reshape(shape)


def fetch(array):
    return np.asarray(gpuferry.to_host(array))


class Interface:
    """Offers GPU memory by __cuda_array_interface__ alone, with some fields replaced."""

    def __init__(self, array, **fields):
        self.owner = array
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **fields}


def same_part(device, whole, part):
    """The part of `device` that `part` is of the host array `whole`."""
    address = address_of(device) + part.ctypes.data - whole.ctypes.data
    return Interface(device, shape=part.shape, strides=part.strides, data=(address, False))


class OnlyDLPack:
    """Offers an array by DLPack alone, and notes the streams that it is shown."""

    def __init__(self, array):
        self.array = array
        self.streams = []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream=None, **options):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream, **options)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def settle():
    """Wait until the package has let go of finished transfers, whose frees would wait at a gate."""
    eventually(lambda: not gpuferry._pending.queues)


def garbage_of(action):
    """The types of what `action` leaves in reference cycles."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        action()
        gc.collect()
        return {type(each).__name__ for each in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def run_python(code, *arguments, **variables):
    """Run code in a new interpreter, with gpuferry imported."""
    paths = [str(Path(__file__).parent), str(Path(gpuferry.__file__).parents[1])]
    return subprocess.run(
        [sys.executable, "-c", "import gpuferry\n" + textwrap.dedent(code), *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), **variables},
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE_SECONDS,
    )


def output_of(code, *arguments, **variables):
    done = run_python(code, *arguments, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
