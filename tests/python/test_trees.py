"""Dicts, lists and tuples of arrays."""

import sys
from collections import OrderedDict, UserDict, defaultdict, namedtuple

import gpuferry
import numpy as np
import pytest
from support import Interface, fetch, random_array

Pair = namedtuple("Pair", "left right")


def test_a_tree_keeps_its_shape_and_its_other_leaves():
    arrays = [random_array((n, 3), "int16", n) for n in range(6)]
    state, other = OrderedDict(b=arrays[0], a=arrays[1].T), object()
    state.move_to_end("b")
    state._metadata = "kept"
    tree = {
        "state": state,
        7: [Pair(arrays[2], None), (other, "text", np.str_("text"), 1.5), []],
        "made": defaultdict(list, x=[Interface(gpuferry.to_device(arrays[3])), arrays[4]]),
        "batch": UserDict(y=arrays[5]),
    }
    there = gpuferry.to_device(tree)
    back = gpuferry.to_host(there)
    assert there[7][0].left.device == "cuda:0" and state["b"] is arrays[0]
    assert list(back) == list(tree) and list(back["state"]) == ["a", "b"]
    assert [type(each) for each in back.values()] == [OrderedDict, list, defaultdict, UserDict]
    assert (back["state"]._metadata, back["made"].default_factory) == ("kept", list)
    assert back[7][0].right is None and back[7][1:] == tree[7][1:]
    found = [back["state"]["b"], np.asarray(back["state"]["a"]).T, back[7][0].left]
    found += [*back["made"]["x"], back["batch"]["y"]]
    assert all(map(np.array_equal, found, arrays))


def test_dtype_touches_only_floating_point_arrays():
    tree = [np.ones(2, dtype) for dtype in ("float64", ">f4", "int64", "bool", "complex64")]
    made = gpuferry.to_device([*tree, gpuferry.empty(2, "float8_e5m2")], dtype="float16")
    names = ["float16", "float16", "int64", "bool", "complex64", "float8_e5m2"]
    assert [each.dtype for each in made] == names
    assert all(fetch(each).tolist() == [1, 1] for each in made[:-1])


def test_a_tree_goes_as_one_transfer(stream, gate):
    sources = [random_array(n * 300, seed=n) for n in range(200)]
    gate.hold(stream)
    there = gpuferry.to_device(sources, stream=stream)
    assert [len(queue) for queue in gpuferry._pending.queues.values()] == [1]
    gate.open_soon()
    assert all(map(np.array_equal, gpuferry.to_host(there), sources))


def test_like_trees_are_matched_by_key():
    dst = {"a": np.zeros(2), "b": [np.zeros(3, np.float32), 5]}
    src = {"b": (gpuferry.to_device(np.arange(3)), 6), "a": np.ones(2)}
    gpuferry.copy(dst, src, convert=True)
    assert (dst["a"].tolist(), dst["b"][0].tolist(), dst["b"][1]) == ([1, 1], [0, 1, 2], 5)


@pytest.mark.parametrize(
    ("src", "error", "words"),
    [
        ({"a": b"xy"}, ValueError, "dst has the key 'b'"),
        ({"a": b"xy", "b": [b"z"], "c": 1}, ValueError, "src has the key 'c'"),
        ({"a": b"xy", "b": [b"z", b"z"]}, ValueError, r"dst\['b'\] has 1 items"),
        ({"a": b"xy", "b": [b"zz"]}, ValueError, r"dst\['b'\]\[0\] has shape"),
        ({"a": b"xy", "b": [np.ones(1)]}, TypeError, r"src\['b'\]\[0\] holds float64"),
        ({"a": b"xy", "b": [None]}, TypeError, r"src\['b'\]\[0\] is no array"),
        ({"a": b"xy", "b": b"z"}, TypeError, r"dst\['b'\] is a list"),
        (b"xy", TypeError, "dst is a dict"),
    ],
)
def test_unlike_trees_are_refused_untouched(src, error, words):
    dst = {"a": bytearray(2), "b": [bytearray(1)]}
    with pytest.raises(error, match=words):
        gpuferry.copy(dst, src)
    assert dst == {"a": bytes(2), "b": [bytes(1)]}


@pytest.mark.parametrize("tree", [[], {}, [1.0, 2.0], {"a": ("text", [None])}])
def test_a_tree_with_no_array_is_refused(tree):
    for call in (gpuferry.to_device, gpuferry.to_host, lambda tree: gpuferry.copy(tree, tree)):
        with pytest.raises(TypeError, match="array is needed"):
            call(tree)


def test_pairs_may_interleave_or_repeat_but_not_overlap():
    fused, part = np.zeros((300, 6), np.uint8), random_array((300, 2))
    tied = [fused[:, :2], fused[:, 2:4], fused[:, 4:], fused[:, :2]]
    gpuferry.copy(tied, [part] * 4)
    for dsts, srcs in [
        ([fused[:, :2], fused[:, 1:3]], [part, part]),
        ([fused[:, :2], fused[:, :2]], [part, ~part]),
        ([fused[0], fused[1]], [fused[1], fused[0]]),
    ]:
        with pytest.raises(ValueError, match=r"\[0\] and \[1\] overlap"):
            gpuferry.copy(dsts, srcs)
    assert np.array_equal(fused, np.tile(part, 3))


@pytest.mark.parametrize(("with_jax", "parts"), [(False, [67]), (True, [16, 17, 17, 17])])
def test_for_jax_a_large_tree_on_a_stream_arrives_in_parts(monkeypatch, stream, with_jax, parts):
    counts, copy_tensors = [], gpuferry._native.copy_tensors

    def counting(place, dsts, srcs):
        counts.append(len(dsts))
        copy_tensors(place, dsts, srcs)

    tree = [np.full(1 << 20, n, np.uint8) for n in range(67)]
    with monkeypatch.context() as patch:
        patch.setattr(gpuferry._native, "copy_tensors", counting)
        if with_jax:
            patch.setitem(sys.modules, "jax", None)
        moved = gpuferry.to_device(tree, stream=stream)
        gpuferry.to_device([each[:9] for each in tree], stream=stream)
        gpuferry.to_device(tree)
    assert counts == [*parts, 67, 67]
    assert all(map(np.array_equal, gpuferry.to_host(moved), tree))
