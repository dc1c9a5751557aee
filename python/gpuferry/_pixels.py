"""What a capture converts its frames to."""

from __future__ import annotations

from collections.abc import Iterable

PerPlane = float | Iterable[float]
Three = tuple[float, float, float]

# The formats with planes of floats, and their types.
FLOAT_PLANES = {f"F{bits}{first}": f"float{bits}" for bits in (16, 32) for first in "YRB"}


def _spread(name: str, given: PerPlane | None) -> Three:
    """The library takes zeros for its defaults."""
    if given is None:
        return 0.0, 0.0, 0.0
    if isinstance(given, str | bytes):
        raise TypeError(f"{name} is text. Give one number or three")
    values = [float(value) for value in (given if isinstance(given, Iterable) else [given])]
    if len(values) not in (1, 3):
        raise ValueError(f"{name} has {len(values)} numbers. Give one, or one for each of 3 planes")
    if name == "scale" and 0 in values:
        raise ValueError("a scale cannot be 0")
    first, second, third = (values * 3)[:3]
    return first, second, third


def describe_conversion(
    convert: str | None, yuv: str | None, mean: PerPlane | None, scale: PerPlane | None
) -> tuple[str | None, str | None, Three, Three]:
    for name, value in (("convert", convert), ("yuv", yuv)):
        if not isinstance(value, str | None):
            raise TypeError(f"{name} must be a name, not {type(value).__name__}")
    return convert, yuv, _spread("mean", mean), _spread("scale", scale)
