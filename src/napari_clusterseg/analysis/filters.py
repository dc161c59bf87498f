"""Choose the rows of a table by conditions on its columns."""

import operator
import re
from collections.abc import Collection
from typing import TypeAlias

import numpy as np
import pandas as pd

Wanted: TypeAlias = tuple[float | None, float | None] | Collection[str | float] | str | float | bool

_COMPARISONS = {
    **{"<=": operator.le, "≤": operator.le, ">=": operator.ge, "≥": operator.ge, "!=": operator.ne},
    **{"==": operator.eq, "=": operator.eq, "<": operator.lt, ">": operator.gt},
}
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def passing(table: pd.DataFrame, text: str, wanted: dict[str, Wanted]) -> np.ndarray:
    """Which rows meet every condition in `text`, and have the `wanted` range, value or values in each column."""
    kept = np.ones(len(table), bool)
    for condition in filter(None, map(str.strip, re.split(r"""(?i)\s+and\s+(?=(?:[^'"]|"[^"]*"|'[^']*')*$)""", text))):
        kept &= _meeting(table, condition)
    for name, value in wanted.items():
        column = _column(table, name)
        if isinstance(value, tuple):
            if len(value) != 2 or not pd.api.types.is_numeric_dtype(column):
                raise ValueError(f"{name}={value!r} is no range of numbers. Give (lowest, highest), or a list.")
            low, high = value
            kept &= column.between(-np.inf if low is None else low, np.inf if high is None else high).to_numpy()
        else:
            kept &= column.isin(value if pd.api.types.is_list_like(value) else [value]).to_numpy()
    return kept


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table:
        raise ValueError(f"There is no column {name!r}. The columns are: {', '.join(table.columns)}.")
    return table[name]


def _meeting(table: pd.DataFrame, condition: str) -> np.ndarray:
    name, *rest = map(str.strip, re.split(f"({'|'.join(_COMPARISONS)})", condition, maxsplit=1))
    if not rest:
        negated = name.lower().startswith("not ")
        name, rest = name[4 * negated :].strip(), ["==" if negated else "!=", "0"]
    column, compare, value = _column(table, name), _COMPARISONS[rest[0]], rest[1]
    if not pd.api.types.is_numeric_dtype(column):
        return compare(column, value.strip("'\"")).to_numpy()
    try:
        return compare(column, _TRUTHS[value.lower()] if value.lower() in _TRUTHS else float(value)).to_numpy()
    except ValueError:
        raise ValueError(f"In {condition!r}, {value!r} is not a number. Write it as in 'solidity > 0.9'.") from None
