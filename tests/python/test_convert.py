"""convert= and dtype=, held to NumPy's astype. The C suite has the rounding's corners."""

import gpuferry
import numpy as np
import pytest
from support import fetch

TYPES = ["bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64", ">i2", ">f8"]


@pytest.mark.parametrize("source", TYPES)
def test_every_route_converts_as_numpy_does(source):
    host = (np.arange(300).reshape(15, 20) / 3).astype(source).T
    device = gpuferry.to_device(host)
    for dtype in TYPES:
        expected, on_host = host.astype(dtype), np.zeros(host.shape, dtype)
        on_device = gpuferry.empty(host.shape, dtype)
        gpuferry.copy(on_host, host, convert=True)
        gpuferry.copy(on_device, device, convert=True)
        up, down = gpuferry.to_device(host, dtype=dtype), gpuferry.to_host(device, dtype=dtype)
        for found in (on_host, fetch(on_device), fetch(up), np.asarray(down)):
            assert found.dtype == expected.dtype and np.array_equal(found, expected)


def test_bfloat16_is_rounded_to_even():
    host = np.array([0x3F808000, 0x3F818000, 0x3F808001], np.uint32).view(np.float32)
    device = gpuferry.to_device(host, dtype="bfloat16")
    assert fetch(device.view("uint16")).tolist() == [0x3F80, 0x3F82, 0x3F81]


@pytest.mark.parametrize(
    "name",
    ["f4", "half", "double", "float", "int", "l", "?", "=u2", "<f", float, np.longlong, np.bool_],
)
def test_a_type_is_named_as_numpy_names_it(name):
    assert gpuferry.to_device(b"a", dtype=name).dtype == np.dtype(name).name


@pytest.mark.parametrize("name", ["real", "", "O", "U", "(2,)f4", "f4,(", object, 4, np.floating])
def test_what_names_no_type_is_refused(name):
    with pytest.raises(TypeError):
        gpuferry.to_device(b"a", dtype=name)


def test_types_differ_only_when_asked_and_only_if_they_convert():
    dst = np.zeros(2, np.float32)
    with pytest.raises(TypeError, match="convert=True"):
        gpuferry.copy(dst, np.ones(2))
    for src in (np.ones(2, np.complex64), np.ones(2, "S4"), gpuferry.empty(2, "float8_e5m2")):
        with pytest.raises(TypeError, match="Only bool"):
            gpuferry.copy(dst, src, convert=True)
        with pytest.raises(TypeError, match="to float32"):
            gpuferry.to_host(src, dtype="float32")
    assert not dst.any()
    assert gpuferry.to_device(np.ones(2, np.complex64), dtype="c8").dtype == "complex64"
