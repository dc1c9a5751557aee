"""copy_blocks, held to NumPy's own assignment."""

import gpuferry
import numpy as np
import pytest
from support import fetch, random_array, same_part

LAYOUTS = {
    "contiguous": lambda whole: whole,
    "keys and values apart": lambda whole: whole.swapaxes(0, 1),
    "reversed and stepped": lambda whole: whole[::-1, :, ::2],
    "transposed blocks": lambda whole: whole.swapaxes(1, 2),
    "numbers": lambda whole: whole[:, 0, 0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("up", [False, True])
def test_the_chosen_blocks_are_written_and_nothing_else(layout, up):
    cut, to, source = LAYOUTS[layout], [5, 0, -1, 2], [3, 3, 8, -9]
    whole = random_array((9, 9, 200), "int16")
    other = random_array(cut(whole).shape, "int16", seed=1)
    device = gpuferry.to_device(whole)
    paged = same_part(device, whole, cut(whole))
    if up:
        gpuferry.copy_blocks(paged, to, other, source)
        cut(whole)[to] = other[source]
    else:
        expected = other.copy()
        expected[to] = cut(whole)[source]
        gpuferry.copy_blocks(other, to, paged, source)
        assert np.array_equal(other, expected)
    assert np.array_equal(fetch(device), whole)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "int64", "uint64"])
def test_an_index_is_any_array_of_integers(dtype):
    dst, index = bytearray(4), np.array([3, 9, -4 if dtype[0] == "i" else 0], dtype)[::2]
    gpuferry.copy_blocks(dst, index, b"abcdef", range(4, 6))
    gpuferry.copy_blocks(dst, [], b"a", np.array([]))
    assert dst == b"f\0\0e"


def test_layers_share_the_indices_which_are_read_at_once(stream, gate):
    layers = [random_array((n, 50), seed=n) for n in (4, 6)]
    device, index = gpuferry.to_device([0 * layer[:2] for layer in layers]), np.array([-1, 2])
    gate.hold(stream)
    gpuferry.copy_blocks(device, (1, 0), layers, index, stream=stream)
    index[:] = 0
    gate.open_soon()
    for found, layer in zip(gpuferry.to_host(device), layers, strict=True):
        assert np.array_equal(found, layer[[2, -1]])


@pytest.mark.parametrize("layout", ["contiguous", "transposed blocks"])
def test_blocks_move_within_one_array_unless_one_is_read_and_written(layout):
    cache = LAYOUTS[layout](random_array((6, 4, 5)))
    expected = cache[[0, 1, 2, 0, 1, 5]]
    with pytest.raises(ValueError, match="overlap"):
        gpuferry.copy_blocks(cache, [0, 1], cache, [1, 2])
    gpuferry.copy_blocks(cache, [3, 4], cache, [0, 1])
    assert np.array_equal(cache, expected)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"dst_index": [0, 4]}, IndexError, r"dst_index\[1\] is 4, but dst has 4"),
        ({"src_index": [-4, 0]}, IndexError, r"src_index\[0\] is -4"),
        ({"src_index": np.array([0, (1 << 64) - 1], np.uint64)}, IndexError, "src_index"),
        ({"src_index": [0, 1 << 70]}, IndexError, "too large"),
        ({"dst_index": [3, -1]}, ValueError, "block 3 more than once"),
        ({"dst_index": [1]}, ValueError, "1 blocks"),
        ({"dst_index": [True, False]}, TypeError, "integers"),
        ({"dst_index": np.ones(2, bool)}, TypeError, "integers"),
        ({"dst_index": [0.0, 1.0]}, TypeError, "integers"),
        ({"dst_index": 1}, TypeError, "integers"),
        ({"dst_index": np.zeros((1, 2), int)}, ValueError, "one dimension"),
        ({"src": np.ones((3, 5))}, ValueError, "shape"),
        ({"src": np.array(1.0)}, ValueError, "first axis"),
        ({"src": np.ones((3, 2), np.int64)}, TypeError, "int64"),
        ({"dst": np.broadcast_to(np.zeros(2), (4, 2))}, ValueError, "read-only"),
        ({"dst": np.ndarray((4, 2), float, bytearray(16), strides=(0, 8))}, ValueError, "overlap"),
    ],
)
def test_what_is_wrong_is_refused_with_nothing_written(change, error, words):
    good = {"dst": np.zeros((4, 2)), "dst_index": [0, 1], "src": np.ones((3, 2))}
    arguments = {**good, "src_index": [0, 1], **change}
    with pytest.raises(error, match=words):
        gpuferry.copy_blocks(**arguments)
    assert not arguments["dst"].any()


def test_an_index_on_a_gpu_is_refused():
    with pytest.raises(ValueError, match="host"):
        gpuferry.copy_blocks(bytearray(1), gpuferry.to_device(b"\0"), b"a", [0])
