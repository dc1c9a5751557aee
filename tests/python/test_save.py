"""save: what it writes, when, and what a failure leaves."""

import os
import signal
import threading

import gpuferry
import numpy as np
import pytest
import safetensors
from gpuferry import _native, _replace
from safetensors.numpy import load_file
from support import PATIENCE_SECONDS, fetch, random_array, run_python, same_part

both_ways = pytest.mark.parametrize("wait", [True, False], ids=["waiting", "behind"])


def save(path, tensors, wait, **options):
    future = gpuferry.save(path, tensors, wait=wait, **options)
    assert (future if wait else future.result(PATIENCE_SECONDS)) is None


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model").write_bytes(b"old")
    return tmp_path / "model"


@pytest.fixture
def disk(monkeypatch):
    """Holds background writes until it is set."""
    ready, write = threading.Event(), _replace.Replacement.write

    def stalled(self, data):
        if threading.current_thread().name == "gpuferry.save":
            assert ready.wait(PATIENCE_SECONDS)
        write(self, data)

    monkeypatch.setattr(_replace.Replacement, "write", stalled)
    yield ready
    ready.set()


@both_ways
def test_the_library_reads_any_layout(path, wait):
    whole = random_array((6, 50, 70), "int32")
    device = gpuferry.to_device(whole)
    parts = {"whole": whole, "turned": whole.transpose(2, 0, 1), "cut": whole[1:, ::-2, 3::5]}
    expected = {**parts, "flag": np.ones(3, bool), "step": np.array(7), "none": np.ones((0, 2))}
    expected |= {"层\n": np.arange(5, dtype=">u2"), "same": np.broadcast_to(np.float16(2), (3, 3))}
    on_gpu = {f"gpu {name}": same_part(device, whole, part) for name, part in parts.items()}
    save(path, expected | on_gpu, wait, metadata={"note": 'é "quoted"'})
    expected |= {f"gpu {name}": part for name, part in parts.items()}
    loaded = load_file(path)
    assert loaded.keys() == expected.keys()
    for name, array in expected.items():
        assert loaded[name].dtype.name == array.dtype.name and np.array_equal(loaded[name], array)
    with safetensors.safe_open(path, "np") as file:
        assert file.metadata() == {"note": 'é "quoted"'}
    assert os.listdir(path.parent) == ["model"]


@both_ways
def test_every_type_of_the_format_comes_back(path, wait):
    raw = gpuferry.to_device(random_array(48, "bool"))
    names = ["bfloat16", "complex64", "float8_e4m3fn", "float8_e8m0fnu", "float4_e2m1fn_x2"]
    save(path, {name: raw.view(name, (2, 3)) for name in names}, wait)
    found = {each["dtype"]: each["shape"] for _, each in safetensors.deserialize(path.read_bytes())}
    assert found == dict.fromkeys(["BF16", "C64", "F8_E4M3", "F8_E8M0"], [2, 3]) | {"F4": [2, 6]}  # noqa: RUF024
    for name, array in gpuferry.load(path).items():
        assert (array.dtype, array.shape) == (name, (2, 3))
        assert np.array_equal(fetch(array.view("bool")), fetch(raw)[: array.nbytes])
    save(path, {}, wait)
    assert load_file(path) == {}


@both_ways
def test_a_refusal_comes_at_the_call_and_leaves_nothing(path, wait):
    good, folder = {"t": np.ones(1)}, path.parent
    os.mkfifo(folder / "pipe")
    for error, words, target, tensors, metadata in [
        (TypeError, "map names", path, np.ones(1), None),
        (TypeError, r"\['step'\] is a int", path, {"step": 3}, None),
        (TypeError, "name must be a string", path, {0: np.ones(1)}, None),
        (ValueError, "reserves", path, {"__metadata__": np.ones(1)}, None),
        (TypeError, "complex128", path, {"t": np.ones(1, complex)}, None),
        (TypeError, "strings to strings", path, good, {"step": 3}),
        (FileNotFoundError, "absent/model", folder / "absent" / "model", good, None),
        (IsADirectoryError, None, folder, good, None),
        (IsADirectoryError, "not a folder", f"{folder}/checkpoint/", good, None),
        (IsADirectoryError, "not a folder", f"{path}/", good, None),
        (FileNotFoundError, "''", "", good, None),
        (OSError, "pipe or a device", folder / "pipe", good, None),
    ]:
        with pytest.raises(error, match=words):
            gpuferry.save(target, tensors, metadata=metadata, wait=wait)
    assert (sorted(os.listdir(folder)), path.read_bytes()) == (["model", "pipe"], b"old")


@both_ways
def test_it_keeps_the_mode_and_spares_links_and_mappings(path, wait):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o606)
    save(link, {"t": np.memmap(path, mode="r")}, wait)
    assert path.read_bytes() == b"old"
    save(path, {"t": np.memmap(path, mode="r")}, wait)
    assert bytes(load_file(path)["t"]) == b"old" and path.stat().st_mode & 0o777 == 0o606


@both_ways
def test_a_full_disk_leaves_the_old_file(path, wait):
    code = """
        import resource, sys
        array = gpuferry.empty(1 << 20)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))
        try:
            gpuferry.save(sys.argv[1], {"t": array}, wait=sys.argv[2] == "True").result()
        except OSError as error:
            print(error)
    """
    done = run_python(code, path, wait)
    assert "File too large" in done.stdout and str(path) in done.stdout and not done.stderr
    assert (os.listdir(path.parent), path.read_bytes()) == (["model"], b"old")


@both_ways
def test_a_kill_before_the_flush_has_ended_leaves_the_old_file(path, wait):
    code = """
        import os, sys
        os.fsync = lambda descriptor: os.kill(os.getpid(), 9)
        gpuferry.save(sys.argv[1], {"t": gpuferry.empty(9)}, wait=sys.argv[2] == "True")
    """
    assert run_python(code, path, wait).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"


def test_the_snapshot_follows_pending_work_and_precedes_the_return(path, disk, stream, gate):
    device, host = gpuferry.to_device(np.zeros(1000)), np.ones(3)
    gate.hold(stream)
    gpuferry.copy(device, np.ones(1000), stream=stream)
    gate.open_soon()
    future = gpuferry.save(path, {"device": device, "host": host}, wait=False)
    gpuferry.copy(device, np.zeros(1000))
    host[:] = 0
    gate.finish()  # waits for every stream, while the disk is still stalled
    assert not future.done() and not future.cancel() and path.read_bytes() == b"old"
    disk.set()
    future.result(PATIENCE_SECONDS)
    assert all(array.all() for array in load_file(path).values())


def test_later_calls_on_a_path_follow_its_save(path, disk, monkeypatch):
    monkeypatch.chdir(path.parent)
    for step in range(3):
        gpuferry.save("model", {"step": np.array(step)}, wait=False)
    monkeypatch.chdir("/")
    gpuferry.save(path.with_name("other"), {})
    threading.Timer(0.05, disk.set).start()
    assert fetch(gpuferry.load(path)["step"]) == 2
    disk.clear()
    future = gpuferry.save(path, {"step": np.array(3)}, wait=False)
    threading.Timer(0.05, disk.set).start()
    gpuferry.save(path, {"step": np.array(4)})
    future.result(PATIENCE_SECONDS)
    assert load_file(path)["step"] == 4


def test_snapshots_do_not_pile_up_past_a_quarter_of_the_memory(path, disk, monkeypatch):
    monkeypatch.setattr(_native, "host_bytes", lambda: 4 * 2500)
    tensors = {"t": bytes(1000)}
    for _ in range(2):
        gpuferry.save(path, tensors, wait=False)
    threading.Timer(0.05, disk.set).start()
    future = gpuferry.save(path, tensors, wait=False)
    assert disk.is_set()
    future.result(PATIENCE_SECONDS)


def test_a_snapshot_is_reused_by_the_next_save(path):
    tensors = {"t": gpuferry.empty(4 << 20)}
    gpuferry.trim()
    for _ in range(3):
        save(path, tensors, wait=False)
    assert 4 << 20 < gpuferry.trim() < 8 << 20


def test_the_process_finishes_its_saves_and_tells_of_unseen_failures(path):
    code = """
        import atexit, os, sys, time
        replace = os.replace
        def slow(source, target):
            time.sleep(0.1)
            replace(source, target / "lost" if target.name == "bad" else target)
        os.replace = slow
        os.chdir(sys.argv[1])
        atexit.register(gpuferry.save, "last", {"t": b"b"}, wait=False)
        kept = gpuferry.save("bad", {}, wait=False)
        gpuferry.save("model", {"t": gpuferry.to_device(b"a")}, wait=False)
        sys.exit(3)
    """
    done = run_python(code, path.parent)
    assert done.returncode == 3 and "bad' failed, and nobody waited" in done.stderr
    assert {each.name: bytes(load_file(each)["t"]) for each in path.parent.iterdir()} == {
        "model": b"a",
        "last": b"b",
    }
