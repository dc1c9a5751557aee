"""Conversions on the GPU and on the host, against OpenCV's."""

import cv2
import gpuferry
import numpy as np
import pytest

WIDTH, HEIGHT = 70, 22
ORDERS = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}


@pytest.fixture(params=[None, "cpu"])
def convert(request, tmp_path):
    def run(data, name, to, **options):
        (tmp_path / "in.raw").write_bytes(data.tobytes())
        (tmp_path / "in.csv").write_text(
            "sequence,offset,bytes,status,format,width,height\n"
            f"0,0,{data.nbytes},good,{name},{WIDTH},{HEIGHT}\n"
        )
        source = f"replay:{tmp_path}/in"
        with gpuferry.capture(source, device=request.param, convert=to, **options) as frames:
            frame = next(frames)
            return np.array(frame if request.param else gpuferry.to_host(frame))

    return run


def noise(*shape, low=0, high=256):
    dtype = np.uint8 if high <= 256 else np.uint16
    return np.random.default_rng(7).integers(low, high, shape, dtype=dtype)


def distance(found, expected):
    assert found.shape == expected.shape
    return np.abs(found.astype(float) - expected).max()


def pack(samples, bits, suffix):
    """PFNC's p is one run of bits, lowest first. GigE Vision's Packed has three bytes to a pair."""
    if suffix == "p":
        return np.packbits(samples.reshape(-1, 1) >> np.arange(bits) & 1, bitorder="little")
    if suffix == "Packed":
        high, low = divmod(samples.reshape(-1, 2), 1 << (bits - 8))
        return np.stack([high[:, 0], low[:, 0] | low[:, 1] << 4, high[:, 1]], 1).astype(np.uint8)
    return samples


DEPTHS = [(8, ""), (16, ""), *((bits, end) for bits in (10, 12) for end in ("", "p", "Packed"))]


@pytest.mark.parametrize(("bits", "suffix"), DEPTHS)
def test_mono(convert, bits, suffix):
    samples = noise(HEIGHT, WIDTH, high=1 << bits)
    data, name = pack(samples, bits, suffix), f"Mono{bits}{suffix}"
    assert distance(convert(data, name, "gray16"), samples) == 0
    high = (samples >> (bits - 8)).astype(np.uint8)
    assert distance(convert(data, name, "rgb8"), cv2.cvtColor(high, cv2.COLOR_GRAY2RGB)) == 0
    expected = ((samples - np.float32(100)) * np.float32(0.003)).astype(np.float16)
    assert distance(convert(data, name, "grayf16", mean=100, scale=0.003)[0], expected) == 0


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("bits", "suffix"), DEPTHS)
def test_bayer(convert, order, bits, suffix):
    samples = noise(HEIGHT, WIDTH, high=1 << bits)
    data, name = pack(samples, bits, suffix), f"Bayer{order}{bits}{suffix}"
    # A border of two keeps the order, and gives OpenCV our edge.
    mirrored = cv2.copyMakeBorder(samples, 2, 2, 2, 2, cv2.BORDER_REFLECT_101)
    rgb = cv2.cvtColor(mirrored, getattr(cv2, f"COLOR_Bayer{ORDERS[order]}2RGB"))[2:-2, 2:-2]
    assert distance(convert(data, name, "bgr8"), rgb[..., ::-1] >> (bits - 8)) == 0
    assert distance(convert(data, name, "rgbf32"), rgb.transpose(2, 0, 1)) <= 0.5
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    assert distance(convert(data, name, "gray16"), gray) <= 1 + (1 << bits) / 8192
    assert distance(convert(data, name, f"Bayer{order}16"), samples) == 0


@pytest.mark.parametrize("name", ["YUY2", "UYVY", "YVYU", "NV12", "NV21", "I420", "YV12"])
def test_yuv(convert, name):
    """OpenCV takes a luma below 16 for 16, which changes the colour."""
    shape = (HEIGHT, WIDTH, 2) if name[1] in "UY" or name == "YVYU" else (HEIGHT * 3 // 2, WIDTH)
    data = noise(*shape, low=16)
    for to in ("RGB", "BGR"):
        expected = cv2.cvtColor(data, getattr(cv2, f"COLOR_YUV2{to}_{name}"))
        assert distance(convert(data, name, f"{to}8"), expected) <= 1
    luma = cv2.cvtColor(data, getattr(cv2, f"COLOR_YUV2GRAY_{name}"))
    assert distance(convert(data, name, "gray8", yuv="bt601-full"), luma) == 0
    assert distance(convert(data, name, "gray8"), np.minimum((luma - 16.0) * 255 / 219, 255)) < 0.52


def test_full_range_yuv(convert):
    data = noise(HEIGHT, WIDTH, 2)
    blue, red = (data[:, first::2, 1].repeat(2, axis=1) for first in (0, 1))
    expected = cv2.cvtColor(np.dstack([data[..., 0], red, blue]), cv2.COLOR_YCrCb2RGB)
    assert distance(convert(data, "YCbCr422_8", "rgb8"), expected) <= 1


@pytest.mark.parametrize("name", ["RGB", "BGR", "RGBA", "BGRA"])
def test_rgb(convert, name):
    data = noise(HEIGHT, WIDTH, len(name))
    rgb = data if name == "RGB" else cv2.cvtColor(data, getattr(cv2, f"COLOR_{name}2RGB"))
    assert distance(convert(data, name, "gray8"), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) <= 1
    mean = (104, 117, 123)
    (blob,) = cv2.dnn.blobFromImage(rgb, 1 / 58, mean=mean, swapRB=True)
    assert distance(convert(data, name, "bgrf32", mean=mean, scale=1 / 58), blob) < 1e-6
