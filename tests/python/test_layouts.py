"""Strided arrays, held to NumPy's own assignment."""

import random

import gpuferry
import numpy as np
import pytest
from support import fetch, random_array, same_part


def random_part(draw, shape, dtype, seed):
    """An array, and a part of it with `shape`: stepped, reversed and permuted at random."""
    order = draw.sample(range(len(shape)), len(shape)) if draw.random() < 0.4 else range(len(shape))
    steps = [draw.choice([1, 1, 1, 2, 3, -1, -2]) for _ in shape]
    lengths = [shape[n] * abs(steps[n]) + draw.choice([0, 0, 3]) for n in order]
    whole = random_array(lengths, dtype, seed)
    part = whole.transpose(np.argsort(order))[tuple(np.s_[::step] for step in steps)]
    return whole, part[tuple(np.s_[:length] for length in shape)]


@pytest.mark.parametrize("seed", range(60))
def test_a_copy_writes_the_part_and_nothing_else(seed, tmp_path):
    draw = random.Random(int(random_array(1, "uint32", seed)[0]))
    shape = [draw.randint(1, 5) for _ in range(draw.randint(1, 5))]
    dtype = draw.choice(["uint8", "int16", "int64"])
    src_whole, src = random_part(draw, shape, dtype, seed)
    dst_whole, dst = random_part(draw, shape, dtype, seed + 1000)
    ends = [gpuferry.to_device(whole) for whole in (src_whole, dst_whole, dst_whole, dst_whole)]
    device_src, *device_dsts = map(
        same_part, ends, [src_whole, *[dst_whole] * 3], [src, *[dst] * 3]
    )
    expected = dst_whole.copy()
    offset = dst.ctypes.data - dst_whole.ctypes.data
    np.ndarray(shape, dtype, expected, offset, dst.strides)[...] = src

    gpuferry.copy(dst, device_src)
    gpuferry.copy(device_dsts[0], src)
    gpuferry.copy(device_dsts[1], device_src)
    gpuferry.write(tmp_path / "part", device_src)
    gpuferry.read(tmp_path / "part", device_dsts[2])

    assert (tmp_path / "part").read_bytes() == src.tobytes()
    for result in (dst_whole, *map(fetch, ends[1:])):
        assert np.array_equal(result, expected)
    assert np.array_equal(fetch(gpuferry.to_device(src)), src)


def test_a_new_array_keeps_the_order_of_axes_and_drops_the_gaps():
    host = random_array((40, 60), "int32")
    assert gpuferry.to_device(host.T).strides == (4, 240)
    assert gpuferry.to_device(host[::-2, ::3]).strides == (80, 4)


def test_a_broadcast_source_is_spread_out():
    host = np.broadcast_to(random_array((3, 1, 7)), (2, 3, 5000, 7))
    device = gpuferry.to_device(host)
    assert device.strides == host.copy().strides
    assert np.array_equal(fetch(device), host)


@pytest.mark.parametrize("order", "KCFc")
@pytest.mark.parametrize("dtype", [None, "float64"])
def test_order_lays_a_result_out_as_numpy_does(order, dtype):
    host = random_array((4, 5, 6, 7), "int16").transpose(2, 0, 3, 1)[::2, ::-1]
    expected = host.astype(dtype or host.dtype, order=order)
    device = gpuferry.to_device(host, dtype=dtype, order=order)
    back = gpuferry.to_host(gpuferry.to_device(host), dtype=dtype, order=order)
    assert device.strides == back.strides == expected.strides
    assert np.array_equal(fetch(device), expected) and np.array_equal(back, expected)


def test_a_wrong_order_is_refused():
    with pytest.raises(ValueError, match="order"):
        gpuferry.to_device(b"a", order="A")


def test_a_layout_of_over_a_million_pieces_is_served(tmp_path):
    host = random_array((700, 600, 3))[..., ::-1].transpose(2, 0, 1)
    device = gpuferry.empty(host.shape)
    gpuferry.copy(device, host)
    gpuferry.write(tmp_path / "file", host)
    assert fetch(device).tobytes() == (tmp_path / "file").read_bytes() == host.tobytes()


@pytest.mark.parametrize("dtype", ["complex128", "S3", "S70000", [("a", "u1"), ("b", "f4")]])
def test_elements_of_any_size_are_permuted(dtype, tmp_path):
    host = random_array((3, 4), dtype).T
    assert fetch(gpuferry.to_device(host, order="C")).tobytes() == host.tobytes()
    gpuferry.write(tmp_path / "file", gpuferry.to_device(host))
    assert (tmp_path / "file").read_bytes() == host.tobytes()


def test_columns_of_one_matrix_are_read_in_one_batch(tmp_path):
    (tmp_path / "file").write_bytes(b"acebdf")
    matrix = np.zeros((3, 2), np.uint8)
    gpuferry.read_batch(tmp_path / "file", [(matrix[:, 0], 0), (matrix[:, 1], 3)])
    assert matrix.tobytes() == b"abcdef"
