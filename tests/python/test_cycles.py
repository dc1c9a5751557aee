"""No call leaves a reference cycle, even as it fails. One would keep the callers' frames, and so
their GPU memory, until a collection: perhaps in a forked child, which CUDA objects abort."""

import os
import resource
import signal
import threading
import weakref

import gpuferry
import numpy as np
import pytest
from gpuferry import _prefetch
from support import PATIENCE_SECONDS, eventually, garbage_of, output_of, settle


def fails(kind, action, *arguments, **options):
    """pytest.raises would make a cycle of its own."""
    try:
        action(*arguments, **options)
    except kind:
        return
    pytest.fail(f"no {kind.__name__}")


def test_transfers_leave_none(tmp_path):
    def work():
        stream = gpuferry.Stream()
        tree = gpuferry.to_device({"a": [np.ones((4, 9))], "b": 1}, dtype="float32", stream=stream)
        gpuferry.copy_blocks(tree, [0], tree, [1], stream=stream)
        np.from_dlpack(gpuferry.to_host(tree)["a"][0])
        gpuferry.save(tmp_path / "model", {"a": tree["a"][0]})
        gpuferry.save(tmp_path / "model", gpuferry.load(tmp_path / "model"), wait=False).result()
        fails(KeyError, gpuferry.load, tmp_path / "model", names=["b"])
        fails(ValueError, gpuferry.load, __file__)
        fails(ValueError, gpuferry.copy, tree, {"a": [np.ones(1, "float32")], "b": 1})
        fails(OSError, gpuferry.read, __file__, tree["a"][0], offset=1 << 30)
        fails(MemoryError, gpuferry.empty, 1 << 50)
        settle()

    work()
    assert not garbage_of(work)


def test_a_late_failure_leaves_none(tmp_path, stream, gate):
    gpuferry.write(tmp_path / "file", b"abc")
    gate.hold(stream)
    gpuferry.read(tmp_path / "file", bytearray(3), stream=stream)
    os.truncate(tmp_path / "file", 0)
    gate.open()
    settle()
    assert not garbage_of(lambda: fails(OSError, gpuferry.wait, stream))


def test_a_failed_save_leaves_none(tmp_path):
    def work():
        tensors = {"a": bytes(9000)}
        fails(OSError, lambda: gpuferry.save(tmp_path / "model", tensors, wait=False).result())
        eventually(lambda: "gpuferry.save" not in [each.name for each in threading.enumerate()])

    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    gpuferry.empty(0)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        garbage = garbage_of(work)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not garbage


@pytest.mark.parametrize("end", ["exhausted", "break", "error", "late error", "no ticket"])
def test_a_prefetch_loop_leaves_none_and_lets_go_of_its_tickets(monkeypatch, end):
    monkeypatch.setattr(_prefetch, "_PATIENCE_SECONDS", 0.01)
    tickets, stuck, released = [], threading.Event(), threading.Event()

    def ticket():
        if end == "no ticket" and tickets:
            raise OSError
        tickets.append(weakref.ref(made := {len(tickets)}))
        return made

    def fetch(ticket):
        if 1 not in ticket or end == "break":
            return ticket
        if end == "late error":
            stuck.set()
            released.wait(PATIENCE_SECONDS)
        raise StopIteration if end == "exhausted" else OSError

    def loop():
        for _ in _prefetch.run_ahead(None, 3, ticket, fetch, len):
            if end == "break" or (end == "late error" and stuck.wait(PATIENCE_SECONDS)):
                break

    def work():
        fails(OSError, loop) if end in ("error", "no ticket") else loop()
        released.set()
        eventually(lambda: not any(alive() for alive in tickets))

    assert not garbage_of(work)


def test_a_forked_child_does_not_drop_the_arrays_of_the_parents_transfers():
    code = """
        import os, weakref
        import numpy as np
        from support import Gate, Stream
        stream, gate, source = Stream(), Gate(), np.ones(9)
        device, alive = gpuferry.to_device(source), weakref.ref(source)
        gate.hold(stream)
        gpuferry.copy(device, source, stream=stream)
        del source
        if not os.fork():
            os._exit(alive() is None)
        print(os.wait()[1])
        gate.open()
    """
    assert output_of(code) == "0"
