"""Counts, densities and scores of the objects in each frame and region."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.units import conversion
from .field import Field
from .tables import length_unit, pixel_lengths, share

DAB_THRESHOLDS = (0.2, 0.4, 0.6)  # optical densities from which a stain is weak, moderate and strong, as in QuPath


def summary_of(
    table: pd.DataFrame,
    field: Field,
    counted: np.ndarray,
    classes: Sequence[str],
    positive: str | None,
    thresholds: Sequence[float],
) -> pd.DataFrame:
    if len(thresholds) != 3 or not thresholds[0] <= thresholds[1] <= thresholds[2]:
        raise ValueError(f"Give three rising thresholds, for weak, moderate and strong stain, not {thresholds!r}.")
    rows = table["frame"].to_numpy() * field.parts
    columns: dict[str, object] = {"frame": np.arange(counted.size) // field.parts}
    if field.regions:
        rows = rows + pd.Index(field.regions.names).get_indexer(table["region"])
        columns["region"] = list(field.regions.names) * len(counted)

    def total(amounts: pd.Series | np.ndarray) -> np.ndarray:
        return np.bincount(rows, amounts, counted.size).astype(np.int64)

    count, lengths, unit = total(np.ones(len(rows))), pixel_lengths(field.image), length_unit(field.original)
    size, power = counted.ravel() * math.prod(lengths), "²³"[len(lengths) - 2]
    per, in_per = ("mm", conversion(unit, "mm") or 1.0) if unit in ("µm", "nm") else (unit, 1.0)
    columns |= {"count": count, "size": size, "unit": unit + power}
    columns |= {"density": share(count, size * in_per ** len(lengths)), "density_unit": f"per {per}{power}"}
    if len(classes) > 1:
        counts = {name: total(table["name"] == name) for name in classes}
        columns |= {f"count_{name}": counts[name] for name in classes}
        columns |= {f"percent_{name}": 100 * share(counts[name], count) for name in classes}
    if "od_dab" in table:
        grades = np.digitize(table["od_dab"], thresholds)
        columns.setdefault("percent_positive", 100 * share(total(grades > 0), count))
        columns["h_score"] = 100 * share(total(grades), count)
    named = [name for name in classes if "positive" in name.lower()] if len(classes) > 1 else []
    if chosen := [positive] if positive else named:
        columns["percent_positive"] = 100 * share(total(table["name"].isin(chosen)), count)
    return pd.DataFrame(columns)
