"""Fails each driver call of an operation in turn. It then raises or gives the right result, leaks
nothing, and works the next time."""

import ctypes
import itertools
import os

import gpuferry
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import call, driver, emulated_only, fetch, random_array, settle, use_gpu

pytestmark = emulated_only

OUT_OF_MEMORY, UNKNOWN = 2, 999
TREE = {
    "tiny": random_array((3,)),
    "large": random_array((300, 1000), "int16"),
    "turned": random_array((70, 90), "int32").T,
    **{f"small {n}": random_array((5000,), seed=n) for n in range(4)},
}


class Failure(ctypes.Structure):
    _fields_ = (
        ("nth", ctypes.c_uint64),
        ("only", ctypes.c_char_p),
        ("result", ctypes.c_int),
        ("lasting", ctypes.c_bool),
    )


class Control(ctypes.Structure):
    """The start of emulator_control, in emulator/gpu/control.h."""

    _fields_ = (
        ("fail", ctypes.CFUNCTYPE(None, Failure)),
        ("failed_call", ctypes.CFUNCTYPE(ctypes.c_char_p)),
        ("count", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )


def control():
    return ctypes.CFUNCTYPE(ctypes.POINTER(Control))(("emulator_control", driver()))().contents


def device_bytes():
    call("cuCtxSynchronize")
    settle()
    gpuferry.trim()
    counts = (ctypes.c_uint64 * 32)()
    control().count(counts)
    return counts[2]


def is_tree(arrays, get=np.asarray):
    return arrays.keys() == TREE.keys() and all(
        np.array_equal(get(arrays[name]), TREE[name]) for name in TREE
    )


# Each gives an action, and a check of its result, which is None if it raised.


def to_device(_):
    return lambda: gpuferry.to_device(TREE), lambda got: got is None or is_tree(got, fetch)


def to_host(_):
    device = gpuferry.to_device(TREE)
    return lambda: gpuferry.to_host(device), lambda got: got is None or is_tree(got)


def copy_blocks(_):
    source, index = TREE["large"], [7, 0, 299, 5, 100, 33]
    device = gpuferry.to_device(source)

    def there_and_back():
        paged, back = gpuferry.empty((6, 1000), "int16"), np.zeros((6, 1000), "int16")
        gpuferry.copy_blocks(paged, range(6), device, index)
        gpuferry.copy_blocks(paged, [1, 3], source, [1, 2])
        gpuferry.copy_blocks(back, range(6), paged, range(5, -1, -1))
        return back

    expected = source[[33, 100, 2, 299, 1, 7]]
    return there_and_back, lambda got: got is None or np.array_equal(got, expected)


def copy(_):
    device = gpuferry.to_device(TREE["large"])

    def action():
        back = np.zeros_like(TREE["large"])
        gpuferry.copy(back, device)
        return back

    return action, lambda got: got is None or np.array_equal(got, TREE["large"])


def load(path):
    save_file({name: np.ascontiguousarray(each) for name, each in TREE.items()}, path)
    return lambda: gpuferry.load(path), lambda got: got is None or is_tree(got, fetch)


def save(path, wait=True):
    device = gpuferry.to_device(TREE)

    def action():
        path.write_bytes(b"old")
        future = gpuferry.save(path, device, wait=wait)
        return wait or future.result() is None

    def check(saved):
        assert os.listdir(path.parent) == [path.name]
        return is_tree(load_file(path)) if saved else path.read_bytes() == b"old"

    return action, check


def save_behind(path):
    return save(path, wait=False)


def attempt(action, failure):
    """The action's result, or None, and the call that failed."""
    control().fail(failure)
    try:
        result = action()
    except (MemoryError, gpuferry.Error) as error:
        assert str(error)
        result = None
    finally:
        failed = control().failed_call()
        control().fail(Failure())
    assert failed or result is not None
    return result, failed


@pytest.mark.parametrize("error", [OUT_OF_MEMORY, UNKNOWN])
@pytest.mark.parametrize(
    "operation", [to_device, to_host, copy_blocks, copy, load, save, save_behind]
)
def test_each_driver_call_fails_in_turn(operation, error, tmp_path):
    use_gpu()
    action, check = operation(tmp_path / "model.safetensors")
    assert check(attempt(action, Failure())[0])
    before, raised = device_bytes(), 0
    for nth in itertools.count(1):
        result, failed = attempt(action, Failure(nth, result=error))
        assert check(result), (nth, failed)
        raised += result is None
        del result
        assert check(attempt(action, Failure())[0]), (nth, failed)
        assert device_bytes() <= before, (nth, failed)
        if not failed:
            break
    assert nth > 1 and (raised or error == OUT_OF_MEMORY)  # which may be met by trying again
