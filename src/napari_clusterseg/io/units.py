"""Units of length, as files spell them."""

from collections.abc import Mapping
from typing import Any

LONG_NAMES = {"nm": "nanometer", "um": "micrometer", "mm": "millimeter", "cm": "centimeter", "m": "meter"}
METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
_SPELLINGS = {
    **{spelling: short for short, long in LONG_NAMES.items() for spelling in (long, long[:-2] + "re")},
    **dict.fromkeys(("µm", "μm", "\\u00b5m", "micron"), "um"),
    **dict.fromkeys(("", "pixel", "px", "unknown", "dimensionless")),
}


def short_unit(name: str | None) -> str | None:
    spelling = (name or "").strip().lower()
    return _SPELLINGS.get(spelling.removesuffix("s"), _SPELLINGS.get(spelling, name))


def calibration(axes: str, lengths: Mapping[str, tuple[Any, str | None]]) -> dict[str, Any]:
    """An Image's `spacing` and `unit`, from the (length, unit) that a file gives for some axes.

    All are put in the unit of x. An axis that the file leaves out gets x's length.
    """
    known = {axis: (abs(float(length)), short_unit(unit)) for axis, (length, unit) in lengths.items() if length}
    if "x" not in known:
        return {}
    unit = known["x"][1]
    pairs = (known.get(axis, known["x"]) for axis in axes if axis in "zyx")
    spacing = tuple(
        n * METRES[own] / METRES[unit] if own != unit and own in METRES and unit in METRES else n for n, own in pairs
    )
    return {} if unit is None and set(spacing) == {1} else {"spacing": spacing, "unit": unit}
