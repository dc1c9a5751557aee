"""Stopping, starting, and sets of several sources."""

import threading

import gpuferry
import pytest
from test_capture import SMALL, is_exact


def test_a_source_opens_stopped_and_goes_on_after_a_stop():
    with gpuferry.capture(SMALL, stopped=True, timeout=0.01, slots=2) as frames:
        with pytest.raises(TimeoutError):
            next(frames)
        for number in range(6):
            frames.start()
            while not frames.counts.waiting:
                pass
            frames.stop()
            assert next(frames).sequence == number
        assert dict(frames.features) == {} and frames.port_url is None
        with pytest.raises(ValueError, match="only the source gentl"):
            frames.read_port(0, 4)


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("on_stream", [False, True])
def test_sets_arrive_until_one_source_ends(stream, device, on_stream):
    sources = [SMALL + ",frames=12", "pattern,bytes=100,fps=0"]
    with gpuferry.group(sources, device=device, stream=stream if on_stream else None) as sets:
        kept = list(sets)
    assert [[frame.sequence for frame in pair] for pair in kept] == [[n, n] for n in range(12)]
    assert all(is_exact(frame) for pair in kept for frame in pair)


def test_frames_with_no_partner_in_time_are_counted():
    left, right = gpuferry.capture("fed,bytes=1", device="cpu"), gpuferry.capture("fed,bytes=1")
    with gpuferry.group([left, right], match="timestamp", tolerance=1e-6, timeout=0) as sets:
        for capture, times in [(left, [1000, 5000, 9000]), (right, [5900, 20000])]:
            for time in times:
                capture.feed(b"x", timestamp_ns=time)
        assert [(f.timestamp_ns, f.device) for f in next(sets)] == [(5000, "cpu"), (5900, "cuda:0")]
        with pytest.raises(TimeoutError, match="no set"):
            next(sets)
    assert (left.unmatched, left.counts.lost, right.unmatched, left.reopened) == (2, 2, 0, 0)


def test_a_close_ends_a_wait_for_a_set():
    sets = gpuferry.group(["fed,bytes=1", SMALL])
    threading.Timer(0.02, sets.close).start()
    assert list(sets) == []


@pytest.mark.parametrize(
    ("sources", "options"),
    [
        ([], {}),
        ([SMALL] * 65, {"device": "cpu", "slots": 2}),
        ([SMALL, "nonsense"], {}),
        ([SMALL], {"match": "colour"}),
        ([SMALL], {"match": "arrival"}),
        ([SMALL], {"tolerance": -1}),
        ([SMALL], {"tolerance": 0.005}),
    ],
)
def test_a_wrong_group_is_refused(sources, options):
    with pytest.raises(ValueError):
        gpuferry.group(sources, **options)
