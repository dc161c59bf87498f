"""Label and measure many files into one folder."""

import json
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .. import __version__
from ..analysis.measurements import block_sums, class_sums, class_table
from ..analysis.objects import find_objects
from ..core.files import written_whole
from ..core.frozen import explain
from ..core.job import CancelledError, Job
from ..engine.label_source import LabelSource, class_number
from ..engine.run import prepare
from ..io.overlay import overlay, write_picture
from ..io.read import read
from ..io.stamps import fingerprint
from ..io.tables import write_table
from ..io.write import label_suffix, write
from ..methods.base import Method
from ..model.model import Model, load_model
from ..tiling.blocks import over_files
from .inputs import output_names
from .sources import Report, Sources, fit_kinds

_RECORDS = ".clusterseg"  # in the output folder: what each result was made from, and its rows
_SMALL_FILE = 2**25  # bytes; several of these are worked on at once, and a larger one has every core


class _Task(NamedTuple):
    path: Path
    name: str
    plan: Method | Model


@dataclass(frozen=True)
class Batch:
    sources: Sources
    folder: Path
    background: str | None = None
    objects: str | None = None
    min_size: int = 1
    split: bool = True

    def run(self, plan: Method | Model, job: Job, separately: bool = False) -> Report:
        """Apply a model; or fit a method, on all like inputs together unless `separately`, and apply that."""
        inputs, report = self.sources.find(), Report()
        plans = self._plans(inputs, plan, separately, report, job)
        for model in (plan for plan in plans.values() if isinstance(plan, Model) and plan.classes):
            for which in filter(None, (self.background, self.objects)):
                model.number_of(which)
        owners = {path.stem: path.read_text("utf-8") for path in (self.folder / _RECORDS).glob("*.source")}
        names = output_names(list(plans), owners)
        tasks = [_Task(path.absolute(), names[path], plan) for path, plan in plans.items()]
        records: dict[Path, dict[str, Any]] = {}

        def take(task: Any, record: dict[str, Any]) -> None:
            records[task.path] = record

        # A cluster's workers may have been started in another folder.
        anywhere = replace(self, sources=self.sources.absolute(), folder=self.folder.absolute())
        work = partial(anywhere._attempt, {path.resolve() for path in inputs}, job)
        small = [
            task for task in tasks if len(tasks) > 1 and task.path.is_file() and task.path.stat().st_size < _SMALL_FILE
        ]
        over_files(partial(work, True), small, take, job, "Files")
        for task in tasks:
            if task.path not in records:
                take(task, work(False, task))
        self._sum_up({path: records[path.absolute()] for path in plans}, set(owners.values()), report)
        for path in report.failed:
            if str(path.resolve()) in owners.values():
                report.failed[path] += f" (any outputs for it in {self.folder} are from an earlier run)"
        return report

    def _plans(
        self, inputs: list[Path], plan: Method | Model, separately: bool, report: Report, job: Job
    ) -> dict[Path, Method | Model]:
        if isinstance(plan, Model) or separately:
            return dict.fromkeys(inputs, plan)
        kinds, plans = fit_kinds(self.sources, inputs, plan, report, job), dict[Path, Model]()
        if len(kinds) > 1:
            report.notes.append(
                f"The inputs are of {len(kinds)} kinds, and each has its own model: {', '.join(kinds)}."
            )
        for kind, (model, members) in kinds.items():
            plans |= dict.fromkeys(members, _saved(model, self.folder / f"model{f'-{kind}' * (len(kinds) > 1)}.json"))
        return {path: plans[path] for path in inputs if path in plans}

    def _attempt(self, inputs: set[Path], job: Job, quietly: bool, task: _Task) -> dict[str, Any]:
        """The record of one input: from an earlier run with the same settings, or made now, or its error."""
        record_path = self.folder / _RECORDS / f"{task.name}.json"
        try:
            plan = task.plan.to_json() if isinstance(task.plan, Model) else repr(task.plan)
            companions = self.sources.companions(task.path)
            options = replace(self, sources=replace(self.sources, given=()), folder=Path())
            stamp = fingerprint(__version__, plan, options, task.path, *companions) if task.path.exists() else None
            if record_path.exists():
                record = json.loads(record_path.read_bytes())
                if record["stamp"] == stamp and all((self.folder / name).exists() for name in record["outputs"]):
                    return record | {"reused": True}
                record_path.unlink()
            record = self._process(task, inputs, job.child(quietly)) | {"stamp": stamp}
            with written_whole(record_path) as draft:
                draft.write_text(json.dumps(record))
            return record
        except CancelledError:
            raise
        except Exception as error:
            return {"error": explain(error)}

    def _process(self, task: _Task, inputs: set[Path], job: Job) -> dict[str, Any]:
        masked, seeds = self.sources.open(task.path)
        outputs = [
            self.folder / f"{task.name}{end}" for end in (f".labels{label_suffix(masked.image)}", ".overlay.png")
        ]
        if clash := inputs & {path.resolve() for path in outputs}:
            raise ValueError(f"Its result would overwrite the input {clash.pop()}. Choose another output folder.")
        result = prepare(masked, task.plan, seeds, job)
        background, objects = (which and class_number(which, result.model) for which in (self.background, self.objects))
        (self.folder / _RECORDS).mkdir(parents=True, exist_ok=True)
        (self.folder / _RECORDS / f"{task.name}.source").write_text(str(task.path.resolve()), "utf-8")
        if outputs[0].suffix == ".zarr":
            from ..io.store import write_store

            sums = write_store(outputs[0], LabelSource.of(result), job, block_sums)
            labelled = LabelSource.of(read(outputs[0]), masked.image, result.model)
        else:
            labelled = LabelSource.of(result).gathered(job)
            write(outputs[0], labelled.source, masked.image)
            sums = class_sums(labelled, job)
        tables = {"measurements": class_table(labelled, sums, background or None)}
        if objects:
            tables["objects"] = find_objects(
                labelled, objects, min_size=self.min_size, split=self.split, background=background or None, job=job
            ).table
        write_picture(outputs[1], overlay(labelled))
        columns = {name: table.to_dict("list") for name, table in tables.items()}
        return {"outputs": [path.name for path in outputs], "tables": columns, "notes": result.notes + job.notes}

    def _sum_up(self, records: dict[Path, dict[str, Any]], earlier: set[str], report: Report) -> None:
        tables: dict[str, list[pd.DataFrame]] = {}
        names = [path.name for path in records]
        ambiguous = len(set(names)) < len(names)
        for path, record in records.items():
            if "error" in record:
                report.failed[path] = record["error"]
                continue
            report.done.append(path)
            report.reused += "reused" in record
            report.notes += [f"{path.name}: {note}" for note in record["notes"]]
            for name, columns in record["tables"].items():
                files = [str(path) if ambiguous else path.name] * len(columns["frame"])
                tables.setdefault(name, []).append(pd.DataFrame({"file": files, **columns}))
        covers_earlier = earlier <= {str(path.resolve()) for path in report.done}
        for name in ("measurements", "objects") if tables else ():
            if (path := self.folder / f"{name}.csv").exists() and not (covers_earlier and name in tables):
                report.notes.append(f"The earlier {path.name} has other rows, and is kept as {_set_aside(path).name}.")
            if parts := tables.get(name):
                write_table(path, pd.concat([part for part in parts if len(part)] or parts))


def _set_aside(path: Path) -> Path:
    names = (path.with_suffix(f".previous-{number}{path.suffix}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def _saved(model: Model, path: Path) -> Model:
    """Save `model`, unless the same fit is there already, perhaps with names. Another is kept beside it."""
    if path.exists():
        try:
            there = load_model(path)
            if there.method == model.method and there.has_fit_of(model):
                return there
        except ValueError:
            pass  # not ours to judge: it is kept like any other
        _set_aside(path)
    model.save(path)
    return model
