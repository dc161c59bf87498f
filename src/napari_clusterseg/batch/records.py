"""Work on each input, so that one that fails stops no other, and gather the records of all."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..core.frozen import explain
from ..core.job import CancelledError, Job
from ..tiling.blocks import over_files
from .inputs import Input
from .ledger import Ledger
from .report import Report
from .tables import gathered, write_gathered

Record = dict[str, Any]  # as JSON holds it: the "notes", and either the "tables" or an "error"

_SMALL_INPUT = 2**25  # bytes; several of these are worked on at once, and a larger one has every core


def attempted(work: Callable[[Input, Job], Record], job: Job, quietly: bool, item: Input) -> Record:
    own = job.child(quietly)
    try:
        record = work(item, own)
    except CancelledError:
        raise
    except Exception as error:
        record = {"error": explain(error)}
    return record | {"notes": list(dict.fromkeys([*record.get("notes", ()), *own.notes]))}


def each_input(work: Callable[[bool, Input], Record], inputs: Sequence[Input], job: Job) -> dict[Input, Record]:
    """`work` is told whether it runs beside others, and so should report no progress of its own."""
    records: dict[Input, Record] = {}
    small = [item for item in inputs if len(inputs) > 1 and _is_small(item)]
    over_files(partial(work, True), small, records.__setitem__, job, "Files")
    return {item: records[item] if item in records else work(False, item) for item in inputs}


def _is_small(item: Input) -> bool:
    return all(map(Path.is_file, item.files)) and sum(file.stat().st_size for file in item.files) < _SMALL_INPUT


def sum_up(
    records: Mapping[Input, Record], paths: Mapping[str, Path], ledger: Ledger, report: Report, job: Job
) -> None:
    """Write each table to its path, and fill in the report."""
    rows = {item: record["tables"] for item, record in records.items() if "error" not in record}
    report.failed |= {item: record["error"] for item, record in records.items() if "error" in record}
    report.done += rows
    report.reused += sum("reused" in record for record in records.values())
    report.add_notes({item: record["notes"] for item, record in records.items()})
    for name, path in paths.items() if rows else ():
        write_gathered(path, gathered(rows, name), report.done, ledger, job)
    report.notes += job.take_notes()
