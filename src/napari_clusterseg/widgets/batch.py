"""A folder of images, for users who never open a terminal."""

from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, FileEdit, LineEdit, PushButton, SpinBox

from ..batch.report import Report
from ..batch.sources import Sources
from ..core.job import Job
from ..core.settings import settings_of
from ..methods.base import Method
from ..methods.registry import methods
from ..model.model import Model
from ..project.file import SUFFIX, load_any_model
from .controller.worker import Worker
from .panels.form import control_for
from .panels.frame import Panel
from .panels.parts import fields, folded

_MOST_NOTES = 12


def _chosen(edit: FileEdit) -> Path | None:
    return Path(edit.value) if edit.line_edit.value.strip() else None


class BatchWidget(Panel):
    def __init__(self) -> None:
        super().__init__(Worker())
        self.inputs = FileEdit(mode="d", label="Images", tooltip="A folder, searched with its subfolders.")
        self.output = FileEdit(
            mode="d", label="Results", tooltip="The folder for labels, overlays and measurements.csv."
        )
        self.model = FileEdit(
            filter=f"*.json *{SUFFIX}",
            label="Model",
            tooltip="A saved model or project. Without one, the method is fitted on all the images.",
        )
        kinds = [
            (kind.title, kind) for kind in sorted(methods().values(), key=lambda kind: kind.slug != "incomplete-kmeans")
        ]
        self.kind = ComboBox(choices=kinds, label="Or method", tooltip="The method to fit where there is no model.")
        self.count = control_for(settings_of(Method)[0])
        self.background = LineEdit(label="Background", tooltip="A class, by name or number, that fractions leave out.")
        self.objects = LineEdit(
            label="Objects of", tooltip="Classes, by name or number and with commas, whose objects go into objects.csv."
        )
        self.min_size = SpinBox(
            max=10**9, label="Smallest, px", tooltip="Drop objects of fewer pixels. 0 drops specks."
        )
        self.axes = LineEdit(label="Axes", tooltip="A letter of t z y x c for each axis, in place of the files' own.")
        self.masks = FileEdit(mode="d", label="Masks", tooltip="A folder of masks, named like their images.")
        self.regions = FileEdit(mode="d", label="Regions", tooltip="A folder of regions, named like their images.")
        self.tissue = CheckBox(text="Find tissue", tooltip="Mask the tissue on glass, or a specimen in air.")
        self.slices = CheckBox(text="Numbered files are slices", tooltip="Read each folder of them as one volume.")
        self.outlines = CheckBox(text="Save outlines", tooltip="As GeoJSON, which QuPath imports.")
        self.run_button = PushButton(
            text="Run", tooltip="Label and measure every image. A stopped run goes on where it was."
        )
        self._main = fields(self.inputs, self.output, self.model, self.kind, self.count, self.background, self.objects)
        self._more = fields(self.min_size, self.axes, self.masks, self.regions, self.tissue, self.slices, self.outlines)
        for edit in (self.inputs, self.output, self.model, self.masks, self.regions):
            edit.choose_btn.text = "…"
        self.lay_out(self._main, folded("More settings", self._more), self.run_button, self.runner)
        self.model.changed.connect(self._model_chosen)
        self.run_button.changed.connect(lambda: self.attempt(self._start))

    def _model_chosen(self, _: object = None) -> None:
        self.kind.enabled = self.count.enabled = _chosen(self.model) is None

    def _start(self) -> None:
        inputs, folder, model = map(_chosen, (self.inputs, self.output, self.model))
        if inputs is None or folder is None:
            raise ValueError("Choose a folder of images, and a folder for the results.")
        plan = load_any_model(model) if model else self.kind.value(n_classes=self.count.value or None)
        axes, background = (edit.value.strip() or None for edit in (self.axes, self.background))
        sources = Sources(
            (inputs,),
            axes,
            mask=_chosen(self.masks),
            regions=_chosen(self.regions),
            slices=self.slices.value,
            tissue=self.tissue.value,
        )
        typed = self.objects.value.strip()
        is_one_name = isinstance(plan, Model) and typed in plan.names.values()  # which may hold a comma
        objects = [typed] if is_one_name else list(filter(None, map(str.strip, typed.split(","))))
        min_size, outlines = self.min_size.value or None, self.outlines.value

        def work(job: Job) -> Report:
            from ..batch.run import Batch  # with pandas, which is slow to import
            from ..batch.tables import ObjectOptions

            wanted = ObjectOptions(tuple(objects), min_size)
            return Batch(sources, folder, background, wanted, outlines=outlines).run(plan, job)

        self.runner.worker.start(work, lambda report: self._present(report, folder), resumes=True)

    def _present(self, report: Report, folder: Path) -> None:
        failures = report.failures
        more = [f"… and {len(report.notes) - _MOST_NOTES} more notes."] if len(report.notes) > _MOST_NOTES else []
        self.runner.worker.say("\n".join([report.summary(folder), *failures, *report.notes[:_MOST_NOTES], *more]))
