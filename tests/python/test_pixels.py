"""Converted frames as arrays."""

import gpuferry
import numpy as np
import pytest
from support import fetch

CARD = "pattern,width=64,height=48,fps=0,show=picture,format="
YELLOW = (26, 14)  # a row and a column of the card


def as_numpy(frame):
    return np.frombuffer(bytes(fetch(frame)), str(frame.dtype)).reshape(frame.shape)


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize(
    ("convert", "shape", "dtype"),
    [
        (None, (64 * 48 * 3 // 2,), "uint8"),
        ("gray8", (48, 64), "uint8"),
        ("gray16", (48, 64), "uint16"),
        ("BayerRG16", (48, 64), "uint16"),
        ("bgr8", (48, 64, 3), "uint8"),
        ("rgbf16", (3, 48, 64), "float16"),
        ("grayf32", (1, 48, 64), "float32"),
    ],
)
def test_a_frame_has_the_shape_that_it_was_converted_to(device, convert, shape, dtype):
    frame = next(gpuferry.capture(CARD + "BayerRG12p", device=device, convert=convert))
    assert (frame.shape, frame.dtype, frame.width, frame.height) == (shape, dtype, 64, 48)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_frames_that_are_kept_hold_their_scaled_planes(device):
    options = {"convert": "rgbf32", "mean": np.array([55, 155, 100]), "scale": 1 / 4, "slots": 3}
    frames = list(gpuferry.capture(CARD + "BGRx,frames=7", device=device, **options))
    assert [as_numpy(frame)[:, *YELLOW].tolist() for frame in frames] == [[50, 25, -25]] * 7


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"convert": "hsv"}, ValueError, "'hsv'"),
        ({"convert": np.float16}, TypeError, "convert must be a name"),
        ({"convert": "rgbf16", "mean": (1, 2)}, ValueError, "2 numbers"),
        ({"convert": "rgbf16", "mean": "123"}, TypeError, "text"),
        ({"convert": "rgbf16", "scale": (1, 0, 1)}, ValueError, "cannot be 0"),
        ({"scale": 2}, ValueError, "to floats"),
        ({"convert": "rgb8", "yuv": "ntsc"}, ValueError, "'ntsc'"),
    ],
)
def test_a_bad_conversion_is_named(options, error, words):
    with pytest.raises(error, match=words):
        gpuferry.capture(CARD + "YUYV", **options)


@pytest.mark.parametrize(
    ("names", "shape"),
    [
        ("Mono8 Mono12 BayerRG8 BayerGB16", (48, 64)),
        ("rgba bgra RGBx BGRx", (48, 64, 4)),
        ("YUYV UYVY", (48, 64, 2)),
        ("argb xBGR", (48 * 64 * 4,)),
        ("YVYU YCbCr422_8", (48 * 64 * 2,)),
        ("Mono12p BayerRG12Packed NV12", (48 * 64 * 3 // 2,)),
    ],
)
def test_unconverted_frames_keep_their_released_shapes(names, shape):
    for name in names.split():
        frame = next(gpuferry.capture(CARD + name, device="cpu"))
        assert (name, frame.shape, bytes(frame)) == (name, shape, bytes(frame.data))
