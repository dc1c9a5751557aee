"""JAX on a real GPU."""

import gc

import gpuferry
import numpy as np
import pytest
from support import REAL, address_of, eventually, fetch, is_freed, output_of, random_array

if not REAL:
    pytest.skip("needs GPUFERRY_TEST_GPU=real", allow_module_level=True)
jax = pytest.importorskip("jax")
jnp = jax.numpy


@pytest.mark.parametrize("dtype", [jnp.int32, jnp.bfloat16, jnp.bool_, jnp.float8_e5m2])
def test_outputs_are_shared_and_come_back(dtype):
    host = np.arange(600).reshape(20, 30).astype(dtype)
    array = gpuferry.to_device(host, jax.devices()[0])
    taken = jnp.from_dlpack(array)
    assert taken.unsafe_buffer_pointer() == address_of(array)
    del array
    assert taken.dtype == fetch(taken).dtype == host.dtype
    assert np.asarray(taken).tobytes() == fetch(taken).tobytes() == host.tobytes()


def test_memory_is_freed_after_its_last_use():
    taken = jnp.from_dlpack(gpuferry.to_device(np.ones(1 << 22, np.int32)))
    address, total = taken.unsafe_buffer_pointer(), taken.sum()
    del taken
    assert total == 1 << 22
    eventually(lambda: gc.collect() >= 0 and is_freed(address))


def test_asarray_keeps_a_temporary_alive():
    taken = [jnp.asarray(gpuferry.to_device(np.full(1 << 20, n, np.int32))) for n in range(4)]
    gpuferry.trim()
    assert all((np.asarray(each) == n).all() for n, each in enumerate(taken))


def test_a_transposed_array_is_taken():
    host = random_array((20, 30), "int32").T
    assert np.array_equal(jnp.from_dlpack(gpuferry.to_device(host)), host)


def test_a_plain_call_follows_pending_work():
    count = jax.jit(lambda x: jax.lax.fori_loop(0, 300, lambda _, y: jnp.roll(y, 1) + 1, x))
    for start in range(2):
        assert (fetch(count(jnp.full(1 << 25, start, jnp.int32))) == start + 300).all()


def test_it_waits_for_a_transfer_on_a_stream(stream, gate):
    host = random_array(1 << 20)
    gate.hold(stream)
    array = gpuferry.to_device(host, stream=stream)
    gate.open_soon()
    assert np.array_equal(jnp.from_dlpack(array), host)


def test_its_arrays_are_never_written():
    with pytest.raises(ValueError, match="read-only"):
        gpuferry.copy(jax.device_put(np.zeros(4, np.uint8)), b"abcd")


def test_exit_with_its_arrays_alive():
    code = """
        import jax.numpy
        kept = jax.numpy.from_dlpack(gpuferry.to_device(b"abc"))
        print(kept.tolist())
    """
    assert output_of(code) == "[97, 98, 99]"
