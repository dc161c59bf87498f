"""What a batch measures, and the tables that gather it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ..core.files import printable
from ..core.job import Job
from ..core.regions import Regions
from ..engine.label_source import LabelSource
from ..io.tables import write_table
from .inputs import Input
from .ledger import Ledger, set_aside

if TYPE_CHECKING:
    from ..analysis.objects import Objects

TABLES = ("measurements", "objects", "summary")
Columns = dict[str, list]


@dataclass(frozen=True)
class ObjectOptions:
    """As for `find_objects`, `Objects.filtered` and `Objects.summary`."""

    classes: tuple[str, ...] = ()
    min_size: int | None = None
    split: bool = True
    diameter: float | None = None
    keep: str | None = None
    positive: str | None = None
    thresholds: tuple[float, ...] | None = None

    def find(self, labelled: LabelSource, background: str | None, regions: Regions | None, job: Job) -> "Objects":
        """Those of the classes or, without any, each value of the labels as one object."""
        from ..analysis.finding import find_objects, measure_objects

        if self.classes:
            found = find_objects(
                labelled,
                list(self.classes),
                diameter=self.diameter,
                min_size=self.min_size,
                split=self.split,
                background=background,
                regions=regions,
                job=job,
            )
        else:
            found = measure_objects(labelled, regions=regions, job=job)
        return found.filtered(self.keep) if self.keep else found

    def tables(self, found: "Objects") -> dict[str, pd.DataFrame]:
        summary = found.summary(self.positive, self.thresholds) if self.thresholds else found.summary(self.positive)
        return {"objects": found.table, "summary": summary}


def as_columns(tables: Mapping[str, pd.DataFrame]) -> dict[str, Columns]:
    """As JSON can hold them."""
    return {
        name: {column: [None if value is pd.NA else value for value in table[column].tolist()] for column in table}
        for name, table in tables.items()
    }


def gathered(rows: Mapping[Input, Mapping[str, Columns]], name: str) -> pd.DataFrame | None:
    """One table of all inputs, with the file, and any series, in front."""
    has_series = any(item.series_name for item in rows)
    is_ambiguous = len({item.name for item in rows}) < len({item.location for item in rows})
    parts = []
    for item, tables in rows.items():
        if name in tables:
            front = {"file": printable(str(item.path)) if is_ambiguous else item.name}
            front |= {"series": item.series_name} if has_series else {}
            length = len(next(iter(tables[name].values()), ()))
            parts.append({column: [value] * length for column, value in front.items()} | tables[name])
    if not parts:
        return None
    names = dict.fromkeys(column for part in parts for column in part)
    return pd.DataFrame(
        {name: [value for part in parts for value in part.get(name, [None] * len(part["file"]))] for name in names}
    )


def write_gathered(path: Path, table: pd.DataFrame | None, inputs: list[Input], ledger: Ledger, job: Job) -> None:
    """An earlier table is replaced only by one of the same inputs or more. One that is not renewed is set aside."""
    identities = [item.identity for item in inputs]
    if ledger.is_unchanged(path) and (table is None or not set(ledger.entry(path)["inputs"]) <= set(identities)):
        job.note(f"The earlier {path.name} has other rows, and is kept as {set_aside(path).name}.")
    if table is not None:
        with ledger.replacing(path, job, inputs=identities):
            write_table(path, table)
