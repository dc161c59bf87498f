"""Pixel sizes, as files give them."""

import math
from collections.abc import Mapping
from typing import Any

from ..core.axes import among
from ..core.units import conversion, short_unit

Lengths = Mapping[str, tuple[float | None, str | None]]  # a length and its unit, by axis


def calibration(axes: str, lengths: Lengths, planes: int = 2) -> dict[str, Any]:
    """An Image's `spacing` and `unit`, in the unit of x. No z step is made up, unless there is only one plane."""
    given = {axis: (abs(float(n)), unit) for axis, (n, unit) in lengths.items() if n and math.isfinite(n)}
    if "x" not in given:
        return {}
    unit = short_unit(given["x"][1])
    known = {axis: n * factor for axis, (n, own) in given.items() if (factor := conversion(own or unit, unit))}
    if unit is None and set(known.values()) == {1}:
        return {}
    if "z" in axes and "z" not in known and planes > 1:
        return {"plane_spacing": (known.get("y", known["x"]), known["x"]), "unit": unit}
    return {"spacing": tuple(known.get(axis, known["x"]) for axis in among(axes, "zyx")), "unit": unit}
