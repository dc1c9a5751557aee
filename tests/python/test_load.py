"""load, held to the safetensors library and to NumPy."""

import io
import json
import os
import pickle
import sys
import threading
import time

import gpuferry
import numpy as np
import pytest
import safetensors
from gpuferry import _load, _progress
from safetensors.numpy import save, save_file
from support import address_of, fetch, fill, is_freed, random_array

SHAPES = {"bool": (3,), "float16": (5, 7), "int64": (), "uint8": (0, 4), "float32": (300, 9)}
TENSORS = {name: random_array(shape, name) for name, shape in SHAPES.items()}
TENSORS["层 0\n"] = np.linspace(-3, 3, 1000).reshape(10, 100)


def contents(arrays):
    fetched = {name: fetch(array) for name, array in arrays.items()}
    return {name: (each.dtype, each.shape, each.tobytes()) for name, each in fetched.items()}


def build(header, body=bytes(4)):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + body


def tensor(dtype="F32", shape=(1,), offsets=(0, 4), **more):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets, **more}


@pytest.fixture
def path(tmp_path):
    save_file(TENSORS, tmp_path / "weights", metadata={"format": "np"})
    return tmp_path / "weights"


@pytest.fixture
def small_batches(monkeypatch):
    for name, nbytes in ("FIRST", 100), ("MIN", 100), ("MAX", 1001):
        monkeypatch.setattr(_load, f"_{name}_BATCH_BYTES", nbytes)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_it_loads_what_the_library_saved(path, device):
    loaded = gpuferry.load(os.fsencode(path), device)
    assert contents(loaded) == contents(TENSORS)
    assert {array.device for array in loaded.values()} == {device or "cuda:0"}


def test_large_tensors_are_cut_into_batches(path, small_batches):
    assert contents(gpuferry.load(path)) == contents(TENSORS)
    halves = gpuferry.load(path, dtype="float16", names=["层 0\n"])
    assert contents(halves) == contents({"层 0\n": TENSORS["层 0\n"].astype("float16")})


def test_each_tensor_is_aligned_and_freed_alone(path):
    loaded = gpuferry.load(path)
    addresses = {name: address_of(array) for name, array in loaded.items()}
    assert not any(address % 256 for address in addresses.values())
    del loaded["float32"]
    gpuferry.trim()
    assert is_freed(addresses["float32"]) and not is_freed(addresses["float16"])


def test_names_choose_and_dtype_converts_floats(path):
    loaded = gpuferry.load(path, dtype=np.float32, names=iter(["层 0\n", "int64"]))
    expected = {"层 0\n": TENSORS["层 0\n"].astype("float32"), "int64": TENSORS["int64"]}
    assert list(loaded) == list(expected) and contents(loaded) == contents(expected)
    assert list(gpuferry.load(path, names="bool")) == ["bool"]
    with pytest.raises(KeyError, match="'absent'"):
        gpuferry.load(path, names=["bool", "absent"])
    with pytest.raises(TypeError, match="cannot be converted"):
        gpuferry.load(path, dtype="complex64")


def test_an_empty_path_is_not_the_current_folder(path, monkeypatch):
    path.rename(path.with_name("model.safetensors"))
    monkeypatch.chdir(path.parent)
    assert gpuferry.load(".").keys() == TENSORS.keys()
    with pytest.raises(FileNotFoundError):
        gpuferry.load("")


def test_into_fills_any_layout_and_converts(path):
    into = {"层 0\n": np.zeros((100, 10), "f4").T, "float16": gpuferry.empty((5, 7), "float16")}
    loaded = gpuferry.load(path, into=into)
    assert loaded.keys() == into.keys() and all(loaded[name] is into[name] for name in into)
    assert np.array_equal(into["层 0\n"], TENSORS["层 0\n"].astype("f4"))
    assert fetch(into["float16"]).tobytes() == TENSORS["float16"].tobytes()
    mixed = gpuferry.load(path, into=into, names=["float16", "bool"])
    assert mixed["float16"] is into["float16"] and np.array_equal(
        fetch(mixed["bool"]), TENSORS["bool"]
    )


def test_a_tied_weight_needs_only_one_of_its_names(path):
    weight = np.zeros((10, 100))
    assert gpuferry.load(path, into={"head": weight[:], "层 0\n": weight}).keys() == {
        "head",
        "层 0\n",
    }
    assert np.array_equal(weight, TENSORS["层 0\n"])


def test_a_bad_target_is_refused_before_any_is_written(path):
    good = np.zeros((10, 100))
    for error, words, more in [
        (ValueError, "shape", {"float16": np.zeros((7, 5), "f2")}),
        (TypeError, "holds int16", {"float16": np.zeros((5, 7), "i2")}),
        (ValueError, "read-only", {"bool": np.frombuffer(bytes(3), bool)}),
        (ValueError, "overlap", {"bool": good.view(bool)[0, :3]}),
        (KeyError, "the file has no tensor 'absent'", {"absent": np.zeros(1)}),
        (TypeError, r"into\['step'\] .* int has no", {"step": 3}),
    ]:
        with pytest.raises(error, match=words):
            gpuferry.load(path, into={"层 0\n": good, **more})
    with pytest.raises(TypeError, match="dtype makes"):
        gpuferry.load(path, dtype="float16", into={"层 0\n": good})
    with pytest.raises(TypeError, match="map names"):
        gpuferry.load(path, into=good)
    assert not good.any()


def test_it_follows_the_work_pending_on_its_targets_and_file(tmp_path, stream, gate):
    path, target = tmp_path / "model", gpuferry.empty(1000)
    gate.hold(stream)
    gpuferry.write(path, save({"t": np.full(1000, 7, "u1")}), stream=stream)
    gate.hold(stream, stage=2)
    fill(address_of(target), 1, 1000, stream)
    gpuferry.copy(target, np.ones(1000, "u1"), stream=stream)

    def open_in_stages():
        for stage in 1, 2:
            time.sleep(0.05)
            gate.open(stage)

    threading.Thread(target=open_in_stages).start()
    gpuferry.load(path, into={"t": target})
    assert (fetch(target) == 7).all()


HEADERS = {
    "plain": build({"t": tensor()}),
    "spaces round it": build(b" \n" + json.dumps({"t": tensor()}).encode() + b"\t "),
    "a length that reads as a brace": build(json.dumps({"t": tensor()}).encode().ljust(0x7B)),
    "a length that reads as a pickle": build(json.dumps({"t": tensor()}).encode().ljust(0x280)),
    "null metadata": build({"__metadata__": None, "t": tensor()}),
    "an unknown field": build({"t": tensor(note=1)}),
    "no tensors": build({}, b""),
    "empty ones at both ends": build(
        {
            "z": tensor(shape=[0], offsets=[4, 4]),
            "t": tensor(),
            "a": tensor(shape=[0], offsets=[0, 0]),
        }
    ),
    "four bits": build({"t": tensor("F4", [2, 4])}),
    "four bits in odd rows": build({"t": tensor("F4", [8, 1])}),
    "six bits": build({"t": tensor("F6_E2M3", [4], [0, 3])}, b"abc"),
    "half a byte": build({"t": tensor("F4", [7])}),
    "a spare byte": build({"t": tensor()}, bytes(5)),
    "a missing byte": build({"t": tensor()}, bytes(3)),
    "a gap": build({"t": tensor(offsets=[4, 8])}, bytes(8)),
    "shared bytes": build({"t": tensor(), "u": tensor()}),
    "an empty one inside": build({"t": tensor(), "e": tensor(shape=[0], offsets=[2, 2])}),
    "backwards": build({"t": tensor(offsets=[4, 0])}),
    "three offsets": build({"t": tensor(offsets=[0, 4, 4])}),
    "the wrong size": build({"t": tensor(shape=[2])}),
    "negative lengths": build({"t": tensor(shape=[-1, -1])}),
    "a float as a length": build({"t": tensor(shape=[1.0])}),
    "true as a length": build({"t": tensor(shape=[True])}),
    "overflow": build({"t": tensor(shape=[1 << 62, 1 << 62, 0], offsets=[0, 0])}, b""),
    "an unknown type": build({"t": tensor("f32")}),
    "a list as a type": build({"t": tensor([])}),
    "no shape": build({"t": {"dtype": "F32", "data_offsets": [0, 4]}}),
    "a number as a tensor": build({"t": 1}),
    "a number in the metadata": build({"__metadata__": {"step": 1}, "t": tensor()}),
    "a field twice": build(b'{"t":{"dtype":"I32","dtype":"F32","shape":[],"data_offsets":[0,4]}}'),
    "NaN": build({"t": tensor(note=float("nan"))}),
    "a lone surrogate": build({"\ud800": tensor()}),
    "not UTF-8": build(b'{"\xff":1}'),
    "a byte order mark": build(b"\xef\xbb\xbf{}", b""),
    "zeros after it": build(b"{}\0\0", b""),
    "a list": build([], b""),
    "deep": build(b"[" * 100_000, b""),
    "cut in the header": build({"t": tensor()})[:20],
    "cut in the length": b"\2\0",
    "too long a header": (100_000_001).to_bytes(8, "little") + b"{}",
}


@pytest.mark.parametrize("case", HEADERS)
def test_it_takes_and_refuses_what_the_library_does(tmp_path, case):
    path = tmp_path / "model.safetensors"
    path.write_bytes(HEADERS[case])
    try:
        expected = {
            name: bytes(each["data"]) for name, each in safetensors.deserialize(HEADERS[case])
        }
    except safetensors.SafetensorError:
        with pytest.raises(ValueError, match=r"cannot load .*model\.safetensors"):
            gpuferry.load(path)
    else:
        loaded = gpuferry.load(path, "cpu")
        assert {name: bytes(array.view("uint8")) for name, array in loaded.items()} == expected


class Bomb:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def npy_of(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("words", "data"),
    [
        ("git-lfs pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
        ("web page", b"\n<!doctype html><title>401</title>"),
        ("zip archive", b"PK\3\4" + bytes(60)),
        ("pickle", pickle.dumps(Bomb(), 2)),
        ("pickle", pickle.dumps(Bomb())),
        ("never unpickled", npy_of(np.array([Bomb()]))),
        ("never unpickled", npy_of(np.array([(1, Bomb())], "i4,O"))),
        ("empty", b""),
        ("zeros", bytes(100)),
        ("weight_map", b'{"architectures": []}'),
        ("cut short", npy_of(np.ones(9))[:-1]),
        ("cut short", npy_of(np.ones(9))[:30]),
        ("version", b"\x93NUMPY\4\0"),
        ("literal", npy_of(np.ones(9)).replace(b"False", b"exit(")),
        ("lengths", npy_of(np.ones(9)).replace(b"(9,)", b"'9,'")),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_other_files_are_named_for_what_they_are(tmp_path, words, data):
    (tmp_path / "model.safetensors").write_bytes(data)
    with pytest.raises(ValueError, match=f"safetensors': .*{words}"):
        gpuferry.load(tmp_path)


def test_what_is_no_file_is_refused_and_nothing_stays_open(path, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    descriptors = len(os.listdir("/proc/self/fd"))
    gpuferry.load(path)
    with pytest.raises(OSError, match="pipe or a device"):
        gpuferry.load(tmp_path / "pipe")
    with pytest.raises(FileNotFoundError):
        gpuferry.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="no safetensors file"):
        gpuferry.load(tmp_path)
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def test_a_file_that_shrinks_meanwhile_is_an_error_and_spoils_no_later_call(path):
    def allocate(*arguments):
        os.truncate(path, 600)
        return gpuferry._array.allocate_all(*arguments)

    with pytest.raises(OSError, match="past the end"):
        _load.load_with(allocate, path, None, None, None, None)
    assert len(gpuferry.read(path)) == 600


def shard_name(number):
    return f"model-0000{number}-of-00002.safetensors"


def write_index(folder, places, encoding="utf-8"):
    index = folder / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": places}, indent=2), encoding)
    return index


@pytest.fixture
def snapshot(tmp_path):
    """As in the Hugging Face cache: links to files that are named by their hashes."""
    folder = tmp_path / "snapshots" / "main"
    folder.mkdir(parents=True)
    places = {name: shard_name(1 + n % 2) for n, name in enumerate(TENSORS)}
    for number in 1, 2:
        part = {name: TENSORS[name] for name in places if places[name] == shard_name(number)}
        save_file(part, tmp_path / f"blob{number}")
        (folder / shard_name(number)).symlink_to(f"../../blob{number}")
    write_index(folder, places).rename(tmp_path / "blob0")
    (folder / "model.safetensors.index.json").symlink_to("../../blob0")
    (folder / "._model.safetensors").write_text("left by a Mac")
    return folder, places


def test_shards_load_by_folder_or_index_or_without_one(snapshot):
    folder, places = snapshot
    assert contents(gpuferry.load(folder)) == contents(TENSORS)
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        index = write_index(folder, places, encoding)
        assert contents(gpuferry.load(index)) == contents(TENSORS)
    index.unlink()
    assert contents(gpuferry.load(folder)) == contents(TENSORS)
    save_file(TENSORS, folder / "consolidated.safetensors")
    with pytest.raises(ValueError, match="both have"):
        gpuferry.load(folder)


def test_a_missing_shard_is_refused_if_it_is_needed(snapshot):
    folder, _ = snapshot
    (folder / shard_name(2)).unlink()
    assert list(gpuferry.load(folder, names=["bool"])) == ["bool"]
    with pytest.raises(ValueError, match=r"00002-of-00002\.safetensors' is missing"):
        gpuferry.load(folder)
    (folder / "model.safetensors.index.json").unlink()
    with pytest.raises(ValueError, match="only 1 of the 2 shards"):
        gpuferry.load(folder)


def test_an_index_must_be_true_and_stay_in_its_folder(snapshot, tmp_path):
    folder, _ = snapshot
    for place in "../../blob1", str(tmp_path / "blob1"), "./a/../../../blob1":
        with pytest.raises(ValueError, match="outside its folder"):
            gpuferry.load(write_index(folder, {"bool": place}))
    with pytest.raises(ValueError, match="no such tensor"):
        gpuferry.load(write_index(folder, {"bool": shard_name(2)}))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "<i2", ">i8", ">f2", ">f4", "<c8", ">c16", "<U3", "<M8[s]"])
def test_npy_of_any_version_order_and_type(tmp_path, small_batches, version, order, dtype):
    path = tmp_path / "array.safetensors"
    for shape in (3, 50, 7), (), (2, 0):
        array = np.arange(int(np.prod(shape))).astype(dtype).reshape(shape, order=order)
        path.write_bytes(npy_of(array, version=version) + b"more")
        loaded = fetch(gpuferry.load(path))
        assert np.array_equal(loaded, array) and loaded.flags[order]
        assert loaded.dtype == (array.dtype if "c" in dtype else array.dtype.newbyteorder("="))


def test_npy_converts_fills_and_holds_records(tmp_path):
    path, array = tmp_path / "array.npy", np.arange(12, dtype=">i4").reshape(3, 4, order="F")
    path.write_bytes(npy_of(array).replace(b"(3, 4), }  ", b"(3L, 4L), }"))  # as Python 2 wrote
    assert np.array_equal(gpuferry.load(path, "cpu", dtype="float32"), array.astype("f4"))
    into = gpuferry.empty((3, 4), "int64")
    assert gpuferry.load(path, into=into) is into and np.array_equal(fetch(into), array)
    with pytest.raises(TypeError, match="no name"):
        gpuferry.load(path, names=["array"])
    records = random_array(5, np.dtype([("层3L", "<i2", (2,)), ("b", [("c", ">u4")])]))
    path.write_bytes(npy_of(records, version=(3, 0)))
    assert np.array_equal(fetch(gpuferry.load(path)), records)


@pytest.mark.parametrize(("terminal", "quiet_seconds"), [(True, 0), (False, 0), (True, 1000)])
def test_only_a_long_load_on_a_terminal_shows_progress(path, monkeypatch, terminal, quiet_seconds):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", quiet_seconds)
    gpuferry.load(path)
    if terminal and not quiet_seconds:
        assert "Loading weights: " in screen.getvalue() and screen.getvalue().endswith("\r\033[K")
    else:
        assert not screen.getvalue()
