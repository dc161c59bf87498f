"""Units of length, as files and users spell them."""

from functools import cache

LONG_NAMES = {
    **{"pm": "picometer", "nm": "nanometer", "um": "micrometer", "mm": "millimeter", "cm": "centimeter", "m": "meter"},
    **{"angstrom": "angstrom", "inch": "inch"},
}
# pint takes half a second to start, so the spellings of nearly every file are known without it.
_SPELLINGS = {
    **{spelling: short for short, long in LONG_NAMES.items() for spelling in (short, long, long[:-2] + "re")},
    **dict.fromkeys(("µm", "μm", "\\u00b5m", "\ufffdm", "micron"), "um"),
    **dict.fromkeys(("å", "\\u00c5", "ångström"), "angstrom"),
    **dict.fromkeys(("in", "inche"), "inch"),
    **dict.fromkeys(("", "pixel", "px", "unknown", "dimensionless", "reference frame")),
}


def short_unit(name: str | None) -> str | None:
    """One spelling for each common unit, None for pixels, and any other name as it is."""
    return _SPELLINGS.get((name or "").strip().lower().removesuffix("s"), name)


@cache
def conversion(unit: str | None, to: str | None) -> float | None:
    """How many of `to` make one `unit`. None unless the two are the same, or both lengths."""
    unit, to = short_unit(unit), short_unit(to)
    if unit == to:
        return 1.0
    if unit is None or to is None:
        return None
    import pint

    try:
        return float(f"{pint.get_application_registry().Quantity(1.0, unit).to(to).magnitude:.14g}")
    except Exception:  # pint's parser raises many kinds for text that is no unit
        return None
