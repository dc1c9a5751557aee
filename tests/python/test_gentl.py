"""The source gentl with EMVA's simulated producer, held to EMVA's own GenApi and GenTL."""

import json
import re
import subprocess
import sys
from pathlib import Path

import gpuferry
import numpy as np
import pytest
from genicam import genapi, gentl
from support import ROOT, output_of

VIKY = Path(gentl.__file__).with_name("viky.cti")
FAST = f"gentl:{VIKY},200x100,100fps"
HAS_ARAVIS = (
    Path(gpuferry.__file__).with_name("gpuferry").joinpath("libgpuferry-aravis.so").exists()
)
needs_aravis = pytest.mark.skipif(not HAS_ARAVIS, reason="the plug-in for Aravis is not built")


class Port(genapi.AbstractPort):
    def __init__(self, capture):
        super().__init__()
        self.read, self.write = capture.read_port, capture.write_port

    def is_open(self):
        return True

    def get_access_mode(self):
        return genapi.EAccessMode.RW


def attach_node_map(capture):
    _, address, length = capture.port_url.split(";")
    nodes = genapi.NodeMap()
    nodes.load_xml_from_string(capture.read_port(int(address, 16), int(length, 16)).decode())
    port = Port(capture)
    nodes.connect(port, "Device")
    return nodes, port


def test_our_constants_are_the_standards():
    theirs = {
        name: getattr(group, name)
        for title, group in vars(gentl).items()
        if title.endswith(("_LIST", "_IDS"))
        for name in dir(group)
    }
    header = (ROOT / "src/capture/sources/gentl/api.h").read_text()
    ours = {name: int(value) for name, value in re.findall(r"(\w+) = (-?\d+)", header)}
    assert len(ours) > 60 and ours == {name: theirs.get(name) for name in ours}


def test_cameras_are_listed_from_a_file_or_the_variable():
    found = gpuferry.cameras(str(VIKY))
    assert list(found) == [f"gentl:{VIKY},device=VikyTL_DEV_{c}" for c in ("red", "green", "blue")]
    code = "print(list(gpuferry.cameras('gentl')), list(gpuferry.cameras('viky.cti')))"
    listed = output_of(code, GENICAM_GENTL64_PATH=f"/no/such::{VIKY.parent}:")
    assert listed == f"{list(found)} {list(found)}"


@needs_aravis
def test_a_closed_camera_opens_again_while_an_array_shares_its_frame():
    with gpuferry.capture(VIKY, device="cpu", timeout=20) as frames:
        shared = np.asarray(next(frames))
    before = shared.copy()
    with gpuferry.capture(FAST, device="cpu", timeout=20) as frames:
        assert next(frames).status == "good"
    assert before.any() and (shared == before).all()


def test_the_application_drives_the_camera_with_a_node_map_of_its_own():
    with gpuferry.capture(f"{VIKY},port=own,bytes=10M", stopped=True, timeout=20) as frames:
        nodes, _port = attach_node_map(frames)
        nodes.Width.value, nodes.PixelFormat.value = 120, "Mono8"
        frames.start()
        nodes.AcquisitionStart.execute()
        frame = next(frames)
        nodes.AcquisitionStop.execute()
        assert (frame.shape, frame.status) == ((400, 120), "good")
        assert np.asarray(gpuferry.to_host(frame)).any()


def test_a_producer_that_writes_with_the_cpu_gets_no_gpu_memory():
    with pytest.raises(gpuferry.Error, match="direct route"):
        gpuferry.capture(f"{VIKY},port=own,bytes=10M", require_direct=True)


@needs_aravis
def test_every_feature_reads_as_the_reference_reads_it():
    with gpuferry.capture(FAST, device="cpu", stopped=True) as frames:
        nodes, _port = attach_node_map(frames)
        names = [name for name in frames.features if "." not in name]
        assert len(names) > 40 and "Stream.StreamBufferHandlingMode" in frames.features
        for name in names:
            ours, theirs = frames.features.describe(name), nodes.get_node(name)
            assert ours.writable == genapi.is_writable(theirs), name
            has_value = ours.type != "command" and genapi.is_readable(theirs)
            assert ours.value == (theirs.value if has_value else None), name
            if ours.writable and ours.type in ("integer", "float") and name != "TLParamsLocked":
                assert (ours.minimum, ours.maximum) == (theirs.min, theirs.max), name
            if ours.writable and ours.type == "choice":
                assert ours.choices == theirs.symbolics, name


@needs_aravis
def test_features_change_while_frames_come():
    with gpuferry.capture(FAST + ",Mono8", device="cpu", newest=True, timeout=20) as frames:
        features = frames.features

        def ball_pixels():
            picture = np.asarray(next(frames))
            return (picture != np.median(picture)).sum()

        features["BouncingBallSize"] = np.float32(40)
        large = next(count for count in iter(ball_pixels, None) if count > 500)
        features["bouncing ball size"] = 2
        assert any(ball_pixels() < large / 2 for _ in range(500))
        assert (features["BouncingBallSize"], features["ChunkModeActive"]) == (2, True)
        with pytest.raises(ValueError, match="1 to 40"):
            features["BouncingBallSize"] = 41
        with pytest.raises(KeyError, match="BouncingBallSize"):
            features["BallSize"]


@needs_aravis
def test_the_parts_of_a_buffer_are_planes():
    options = ",ComponentSelector=Range,ComponentEnable=on,ComponentSelector=Intensity"
    with gpuferry.capture(FAST + options, timeout=20) as frames:
        frame = next(frames)
        assert [plane.shape for plane in frame.planes] == [(100, 800)] * 4
        assert (frame.format, frame.status, frame.tags[1]) == ("AB24", "good", 4)


@needs_aravis
def test_three_cameras_give_converted_sets_across_a_restart():
    sources = [f"{source},200x100,100fps" for source in gpuferry.cameras(str(VIKY))]
    with gpuferry.group(sources, device="cpu", convert="rgb8", timeout=20) as sets:
        numbers = []
        for _ in range(2):
            for _ in range(12):
                trio = next(sets)
                numbers.append(trio[0].sequence)
                assert {(frame.sequence, frame.shape) for frame in trio} == {
                    (numbers[-1], (100, 200, 3))
                }
            sets.stop()
            sets.start()
        assert numbers == sorted(set(numbers))
        assert len({bytes(frame) for frame in trio}) == 3


@needs_aravis
def test_the_command_lists_features():
    command = [sys.executable, "-m", "gpuferry", "capture", FAST, "--features", "--json"]
    listed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    width = next(feature for feature in listed["features"] if feature["name"] == "Width")
    assert (width["value"], width["minimum"], width["maximum"]) == ("200", 100, 800)
