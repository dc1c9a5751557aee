"""Starting without a GPU, fork, faults and exit, each in an interpreter of its own."""

import pytest
from support import emulated_only, output_of, run_python


def test_without_a_driver_only_what_needs_a_gpu_fails(tmp_path):
    code = """
        import os, sys
        assert "numpy" not in sys.modules
        frames = list(gpuferry.capture("pattern,fps=0,frames=3", device="cpu", slots=2))
        assert len(bytes(frames[0])) == 640 * 480
        for fails in (lambda: gpuferry.to_device(b"a"), lambda: gpuferry.write(sys.argv[1], b"a")):
            try:
                fails()
            except gpuferry.NoGPUError as error:
                print("GPUFERRY_DRIVER" in str(error), os.path.exists(sys.argv[1]))
    """
    printed = output_of(code, tmp_path / "new", GPUFERRY_DRIVER=str(tmp_path / "absent.so"))
    assert printed.split() == ["True", "False"] * 2


def test_a_child_forked_before_the_first_use_has_its_own_gpu(tmp_path):
    code = """
        import multiprocessing, sys

        def work():
            from support import Gate, Stream
            device, stream, gate = gpuferry.to_device(b"child"), Stream(), Gate()
            gate.hold(stream)
            gpuferry.write(sys.argv[1], device, stream=stream)
            gate.open_soon()  # after the child has begun to exit

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
        print(child.exitcode, bytes(gpuferry.to_host(gpuferry.read(sys.argv[1]))))
    """
    assert output_of(code, tmp_path / "file") == "0 b'child'"


def test_a_child_forked_later_gets_errors_and_exits_cleanly():
    code = """
        import os, sys
        from support import Gate, Stream
        stream, gate = Stream(), Gate()
        host, pinned = gpuferry.to_host(b"abc"), gpuferry.empty(3, device="pinned")
        pin, frames = gpuferry.pin(bytearray(9000)), gpuferry.capture("pattern,fps=0")
        frame = next(frames)
        gate.hold(stream)
        device = gpuferry.to_device(b"xyz", stream=stream)
        if not os.fork():
            for refused in (gpuferry.to_host, bytes, lambda _: next(frames)):
                try:
                    refused(pinned)
                except gpuferry.Error as error:
                    print("spawn" in str(error))
            print(bytes(host))
            sys.exit()
        status = os.wait()[1]
        gate.open()
        print(status, bytes(gpuferry.to_host(device)), next(frames).sequence)
    """
    assert output_of(code).split() == ["True"] * 3 + ["b'abc'", "0", "b'xyz'", "1"]


@pytest.mark.parametrize(
    "when",
    [
        "queue()",
        "atexit.register(queue)",
        "atexit.register(queue); atexit.register(gpuferry._pending._finish)",  # after ours
    ],
)
def test_exit_finishes_what_is_queued(tmp_path, when):
    code = f"""
        import atexit, sys, threading
        import numpy as np
        from support import Stream
        stream, data = Stream(), np.ones(8 << 20, np.uint8)

        def queue():
            gpuferry.write(sys.argv[1], gpuferry.to_device(data, stream=stream), stream=stream)

        def copy_for_ever(device=gpuferry.empty(data.shape)):
            while True:
                gpuferry.copy(device, data)

        threading.Thread(target=copy_for_ever, daemon=True).start()
        kept = gpuferry.pin(bytearray(9000)), np.from_dlpack(gpuferry.to_host(data))
        frames = gpuferry.capture("pattern,fps=0")
        frame = next(frames)
        {when}
    """
    done = run_python(code, tmp_path / "file")
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "file").read_bytes() == b"\1" * (8 << 20)


@pytest.mark.parametrize("pause", [0, 0.01])
def test_a_daemon_thread_that_keeps_queueing_does_not_keep_the_process(pause):
    code = f"""
        import threading, time
        host, started = bytearray(1 << 16), threading.Event()

        def feed(device=gpuferry.to_device(host), stream=gpuferry.Stream()):
            while True:
                gpuferry.copy(device, host, stream=stream)
                started.set()
                time.sleep({pause})

        threading.Thread(target=feed, daemon=True).start()
        started.wait()
    """
    done = run_python(code)
    assert (done.returncode, done.stderr) == (0, "")


def test_ctrl_c_at_any_point_of_a_call_leaves_nothing_behind(tmp_path):
    """CPython raises it as a function begins or a built-in returns, as a profiler sees."""
    code = """
        import itertools, sys
        from support import settle
        own, host = gpuferry.Stream(), bytearray(b"abcd")
        device = gpuferry.to_device(host)

        def interrupted(call, point):
            points = itertools.count()

            def interrupt(frame, event, argument):
                if event in ("call", "c_return") and next(points) == point:
                    raise KeyboardInterrupt

            try:
                sys.setprofile(interrupt)
                call()
                sys.setprofile(None)
            except KeyboardInterrupt:
                return True
            return next(points) > point  # a finalizer or generator may have swallowed it

        for call in (
            lambda: gpuferry.copy(device, host, stream=own) or gpuferry.wait(own),
            lambda: gpuferry.to_host([device, host], stream=own),
            lambda: gpuferry.to_device(host),
            lambda: gpuferry.write(sys.argv[1], device, stream=own) or gpuferry.wait(own),
        ):
            point = 0
            while interrupted(call, point):
                point += 1
            assert point > 30
            settle()
        print(bytes(gpuferry.to_host(device, stream=own)), open(sys.argv[1]).read())
    """
    assert output_of(code, tmp_path / "file") == "b'abcd' abcd"


def test_options_are_set_before_the_first_use_and_only_then():
    code = """
        import os, pytest
        for wrong in ({"workers": 0}, {"workers": 257}, {"workers": 2.0}, {"staging_bytes": 9}):
            with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
                gpuferry.configure(**wrong)
        gpuferry.configure(workers=5)
        gpuferry.configure(staging_bytes=8 << 20)
        if os.fork():
            os._exit(os.wait()[1] != 0)
        assert bytes(gpuferry.to_host(gpuferry.to_device(bytes(9 << 20)))) == bytes(9 << 20)
        gpuferry.configure(workers=5)
        with pytest.raises(gpuferry.Error, match="before"):
            gpuferry.configure(workers=2)
    """
    done = run_python(code, GPUFERRY_LOG="info")
    assert done.returncode == 0, done.stderr
    assert "5 workers" in done.stderr


def test_a_failure_that_nobody_waited_for_is_told_at_exit(tmp_path):
    code = """
        import os, sys
        from support import Gate, Stream
        stream, gate = Stream(), Gate()
        gpuferry.write(sys.argv[1], b"abc")
        gate.hold(stream)
        gpuferry.read(sys.argv[1], bytearray(3), stream=stream)
        os.truncate(sys.argv[1], 0)
        gate.open()
    """
    assert "shrunk.bin" in run_python(code, tmp_path / "shrunk.bin").stderr


@emulated_only
def test_a_gpu_fault_is_raised_and_the_arrays_are_let_go():
    code = """
        import weakref
        import numpy as np
        from support import Gate, Stream, address_of, call, eventually, fill, make
        stream, gate, source = Stream(), Gate(), np.ones(8 << 20, np.uint8)
        alive, device = weakref.ref(source), gpuferry.empty(source.shape)
        gate.hold(stream)
        doomed = make("cuMemAllocAsync", 4096, 2)
        fill(doomed, 0, 4096, stream)
        call("cuMemFreeAsync", doomed, 2)
        call("cuStreamSynchronize", 2)
        gpuferry.copy(device, source, stream=stream)
        del source
        gate.open()
        eventually(lambda: alive() is None)
        try:
            gpuferry.wait(stream)
        except gpuferry.Error as error:
            print(error)
    """
    assert "faulted" in output_of(code)
