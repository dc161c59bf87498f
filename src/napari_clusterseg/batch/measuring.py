"""Measure label images, whoever made them."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ..analysis.measurements import measure
from ..core.geometry import as_labels, extent
from ..core.image import Image
from ..core.job import Job
from ..engine.label_source import LabelSource
from ..io.formats import is_output, stem_of
from ..io.read import read
from ..model.model import Model
from ..tiling.masked_image import MaskedImage
from ..tiling.resolution import coarsened
from .inputs import Input
from .ledger import Ledger
from .records import Record, attempted, each_input, sum_up
from .report import Report
from .sources import Sources
from .tables import TABLES, ObjectOptions, as_columns


@dataclass(frozen=True)
class Measuring:
    """`sources` are the labels, and `images` give their intensities. `output` is a folder, or one table's name."""

    sources: Sources
    output: Path
    images: Path | None = None
    model: Model | None = None
    background: str | None = None
    objects: ObjectOptions = field(default_factory=ObjectOptions)

    def run(self, job: Job) -> Report:
        """In a folder of a batch's results, only the labels are measured."""
        found = self.sources.find(_may_be_labels, image=self.images)
        ours = {item for item in found if is_output(item.path)}
        folders = {item.path.parent for item in ours}
        named = set(map(Path, self.sources.given))
        inputs = [item for item in found if item in ours or item.path in named or item.path.parent not in folders]
        report, records = Report(), each_input(partial(attempted, self._measure, job), inputs, job)
        if self.output.suffix.lower() != ".csv":
            paths = {name: self.output / f"{name}.csv" for name in TABLES}
        elif any("objects" in record.get("tables", ()) for record in records.values()):
            paths = {"objects": self.output}
        else:
            paths = {"measurements": self.output}
        sum_up(records, paths, Ledger(next(iter(paths.values())).parent), report, job)
        return report

    def _measure(self, item: Input, job: Job) -> Record:
        labels = as_labels(item.read(), "label image")
        if "image" in item.companions:
            image = read(item.companions["image"])
            if not (image.spacing or image.plane_spacing) and image.label_axes == labels.axes:
                image = replace(image, spacing=labels.spacing, unit=labels.unit)
            image = self.sources.overridden(image)
        else:
            image = labels = self.sources.overridden(labels)
        labelled, regions = _as_found(labels, image, self.model), self.sources.regions_of(item)
        tables = {"measurements": measure(labelled, background=self.background, regions=regions, job=job)}
        notes = list(image.notes)
        # Values without names may be classes or objects, so both tables are made.
        if self.objects.classes or not labelled.names:
            found = self.objects.find(labelled, self.background, regions, job)
            tables |= self.objects.tables(found)
            notes += found.notes
        return {"tables": as_columns(tables), "notes": notes}


def _as_found(labels: Image, image: Image, model: Model | None) -> LabelSource:
    """Labels that were saved at a working resolution are measured at it, as they were when they were made."""
    if labels.header.get("full shape") != extent(image).tolist():
        return LabelSource.of(labels, image, model)
    steps = extent(image) / extent(labels)
    lengths = steps * image.along("zyx", image.spacing, 1.0)
    working = coarsened(MaskedImage.of(image), float(lengths[steps.argmax()]))
    return replace(LabelSource.of(labels, working.image, model), original=image)


def _may_be_labels(path: Path) -> bool:
    return not is_output(path) or stem_of(path).endswith(".labels")
