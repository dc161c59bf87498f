"""Label and measure many files into one folder."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from pathlib import Path

from .. import __version__
from ..core.job import Job
from ..io.stamps import fingerprint
from ..methods.base import Method
from ..model.model import Model
from .fitting import fit_kinds, saved
from .inputs import Input, output_names, slice_notes
from .ledger import Ledger, digest_of
from .outputs import Outputs, Task, make_outputs
from .records import Record, attempted, each_input, sum_up
from .report import Report
from .sources import Sources, files_behind
from .tables import TABLES, ObjectOptions


@dataclass(frozen=True)
class Batch:
    """The fields are the command line's options. `format` is a file name's ending."""

    sources: Sources
    folder: Path
    background: str | None
    objects: ObjectOptions
    _: KW_ONLY
    format: str | None = None
    object_labels: bool = False
    outlines: bool = False
    probabilities: bool = False
    weighted: bool = False

    def run(self, plan: Method | Model, job: Job, separately: bool = False) -> Report:
        """Apply a model; or fit a method, on all like inputs together unless `separately`, and apply that."""
        outputs, ledger, inputs = self._outputs(), Ledger(self.folder.absolute()), self.sources.find()
        report = Report(notes=slice_notes(inputs, self.sources.slices))
        plans = self._plans(inputs, plan, separately, report, job)
        distinct = {id(plan): plan for plan in plans.values()}
        descriptions = {
            key: plan.to_json() if isinstance(plan, Model) else repr(plan) for key, plan in distinct.items()
        }
        for model in (plan for plan in distinct.values() if isinstance(plan, Model) and plan.classes):
            for which in filter(None, (self.background, self.objects.positive, *self.objects.classes)):
                model.number_of(which)
        owners = ledger.owners()
        names = output_names(list(plans), owners)
        protected = frozenset(
            file.resolve() for item in inputs for file in (item.location, *item.files, *item.companions.values())
        )
        tasks = {
            item.identity: Task(names[item], plan, descriptions[id(plan)], protected) for item, plan in plans.items()
        }
        work = partial(attempted, partial(_record_of, self.sources, outputs, ledger, tasks), job)
        records = each_input(work, list(plans), job)
        sum_up(records, {name: ledger.folder / f"{name}.csv" for name in TABLES}, ledger, report, job)
        earlier = set(owners.values())
        for item in report.failed:
            if item.identity in earlier:
                report.failed[item] += f" (any outputs for it in {self.folder} are from an earlier run)"
        return report

    def _outputs(self) -> Outputs:
        objects = self.objects
        if not objects.classes and (self.object_labels or objects.keep or objects.positive or objects.diameter):
            raise ValueError("Options for objects need --objects, with the class that they are made of.")
        suffix = self.format and "." + self.format.lower().removeprefix(".")
        wanted = self.object_labels, self.outlines, self.probabilities, self.weighted
        return Outputs(self.background, objects, suffix, *wanted)

    def _plans(
        self, inputs: list[Input], plan: Method | Model, separately: bool, report: Report, job: Job
    ) -> dict[Input, Method | Model]:
        if isinstance(plan, Model) or separately:
            return dict.fromkeys(inputs, plan)
        kinds, plans = fit_kinds(self.sources, inputs, plan, report, job), dict[Input, Model]()
        if len(kinds) > 1:
            report.notes.append(
                f"The inputs are of {len(kinds)} kinds, and each has its own model: {', '.join(kinds)}."
            )
        for kind, (model, members) in kinds.items():
            path = self.folder / (f"model-{kind}.json" if len(kinds) > 1 else "model.json")
            plans |= dict.fromkeys(members, saved(model, path, report))
        return {item: plans[item] for item in inputs if item in plans}


def _record_of(
    sources: Sources, outputs: Outputs, ledger: Ledger, tasks: Mapping[str, Task], item: Input, job: Job
) -> Record:
    """The record of one input: from an earlier run with the same settings, or made now."""
    if item.problem:
        raise ValueError(item.problem)
    task = tasks[item.identity]
    stamp = fingerprint(__version__, task.description, replace(sources, given=()), outputs, files_behind(item))
    earlier = ledger.record(task.name)
    if earlier.get("stamp") == stamp and all(
        digest_of(ledger.folder / name) == digest for name, digest in earlier["outputs"].items()
    ):
        return earlier | {"reused": True}
    record = make_outputs(sources, outputs, ledger, task, item, job) | {"stamp": stamp}
    ledger.keep(task.name, record)
    return record
