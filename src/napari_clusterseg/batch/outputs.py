"""Everything that a batch writes for one input."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import __version__
from ..analysis.field import Field
from ..analysis.measurements import block_sums, class_table, measure
from ..analysis.objects import Objects
from ..core.job import Job
from ..engine.label_source import LabelSource
from ..engine.result import Result
from ..engine.run import prepare
from ..io.overlay import overlay, overview, write_picture
from ..io.read import read_labels
from ..io.stamps import fingerprint
from ..io.write import WRITTEN_SUFFIXES, is_streamed, label_suffix, write, write_labels
from ..methods.base import Method
from ..model.model import Model
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage
from .inputs import Input
from .ledger import Ledger, digest_of
from .records import Record
from .sources import Sources, files_behind
from .tables import ObjectOptions, as_columns

_MOST_PROBABILITIES = 2**26  # pixels of a lazy image; those of a larger one go to a store


class Task(NamedTuple):
    name: str
    plan: Method | Model
    description: str  # of the plan
    protected: frozenset[Path]  # every file that the batch reads


@dataclass(frozen=True)
class Outputs:
    """What is wanted besides the labels, their overlay and the table of classes."""

    background: str | None
    objects: ObjectOptions
    suffix: str | None
    object_labels: bool
    outlines: bool
    probabilities: bool
    weighted: bool

    def __post_init__(self) -> None:
        if self.suffix and self.suffix not in WRITTEN_SUFFIXES:
            formats = ", ".join(suffix[1:] for suffix in WRITTEN_SUFFIXES)
            raise ValueError(f"Labels cannot be written as {self.suffix[1:]}. The formats are {formats}.")

    def endings(self, masked: MaskedImage) -> dict[str, str]:
        """What follows the input's name in that of each output."""
        suffix, is_large = label_suffix(masked.image), masked.lazy and masked.size > _MOST_PROBABILITIES
        many_values = suffix if self.suffix in (None, ".png", ".seg.nrrd") else self.suffix
        endings = {"labels": f".labels{self.suffix or suffix}", "overlay": ".overlay.png"}
        if self.object_labels:
            endings["objects"] = f".objects{'.png' if self.suffix == '.png' else many_values}"
        if self.probabilities:
            endings["probabilities"] = f".probabilities{'.ome.zarr' if is_large else many_values}"
        if self.outlines:
            endings["outlines"] = ".outlines.geojson"
        if self.outlines and self.objects.classes:
            endings["object outlines"] = ".objects.geojson"
        return endings


def make_outputs(sources: Sources, outputs: Outputs, ledger: Ledger, task: Task, item: Input, job: Job) -> Record:
    masked, seeds = sources.open(item)
    endings = outputs.endings(masked)
    paths = {kind: ledger.folder / f"{task.name}{ending}" for kind, ending in endings.items()}
    if clash := task.protected & {path.resolve() for path in paths.values()}:
        raise ValueError(f"Its result would overwrite {min(clash)}, which the run reads. Choose another output folder.")
    result, regions = prepare(masked, task.plan, seeds, job), sources.regions_of(item)
    ledger.assign(task.name, item.identity)
    labelled, sums, is_corrected = _labels(paths["labels"], result, sources, ledger, task, item, job)
    notes = list[str](result.notes)
    if is_corrected:
        unweighted = ", without weights" if outputs.weighted else ""
        notes.append(
            f"{paths['labels'].name} was changed by hand, and was measured as it is{unweighted}. "
            "Delete it to label the image again."
        )
    tables: dict[str, pd.DataFrame] = {}
    if outputs.weighted and not is_corrected:
        tables["measurements"] = measure(result, background=outputs.background, regions=regions, weighted=True, job=job)
    elif sums and not regions:
        background = labelled.number_of(outputs.background) if outputs.background else None
        tables["measurements"] = class_table(labelled, sums, background)
    else:
        tables["measurements"] = measure(labelled, background=outputs.background, regions=regions, job=job)
    contents: dict[str, LabelSource | Objects] = {"outlines": labelled}
    if outputs.objects.classes:
        found = outputs.objects.find(labelled, outputs.background, regions, job)
        contents |= {"objects": found, "object outlines": found}
        tables |= outputs.objects.tables(found)
        notes += found.notes
    for kind in contents.keys() & paths.keys():
        with ledger.replacing(paths[kind], job):
            write(paths[kind], contents[kind], job=job)
    if outputs.probabilities:
        with ledger.replacing(paths["probabilities"], job):
            shown = result.working if masked.image.header.get("slide") else result
            write(paths["probabilities"], shown.probabilities, shown, job=job)
    if masked.image.levels and is_streamed(paths["labels"], labelled):
        labelled = overview(read_labels(paths["labels"]), masked.image, result.model)
    with ledger.replacing(paths["overlay"], job):
        write_picture(paths["overlay"], overlay(labelled))
    return {
        "outputs": {path.name: digest_of(path) for path in paths.values()},
        "tables": as_columns(tables),
        "notes": notes,
    }


def _labels(
    path: Path, result: Result, sources: Sources, ledger: Ledger, task: Task, item: Input, job: Job
) -> tuple[LabelSource, dict[Box, np.ndarray], bool]:
    """The labels to measure, any sums of their blocks made while writing them, and whether the user corrected them.

    Labels corrected by hand stay in force while their image, its mask, the method and the classes are the same.
    """
    model, reading = result.model, replace(sources, given=(), seeds=None, regions=None)
    meaning = fingerprint(repr(model.method), list(model.names), sources.axes, files_behind(item, "seeds", "regions"))
    origin = fingerprint(__version__, task.description, reading, files_behind(item, "regions"))
    entry, is_unchanged = ledger.entry(path), ledger.is_unchanged(path)
    labelled = LabelSource.of(result)
    found = Field.of(result).labelled
    if path.exists() and not is_unchanged and entry.get("meaning") == meaning:
        corrected = read_labels(path)
        grid = found if corrected.label_shape == found.masked.image.label_shape else labelled
        return replace(LabelSource.of(corrected, grid.masked.image, model), original=grid.original), {}, True
    if is_unchanged and entry.get("origin") == origin:
        return _stored(path, found), {}, False
    with ledger.replacing(path, job, meaning=meaning, origin=origin):
        if is_streamed(path, labelled):
            # A store is on the image's own grid, and sums over that would need every pixel of the image.
            can_sum = not (found.original and path.suffix == ".zarr")
            sums = write_labels(path, labelled, job, block_sums if can_sum else None)
            return _stored(path, found), sums if can_sum else {}, False
        gathered = labelled.gathered(job)
        write_labels(path, gathered, job)
    return found.gathered(job) if found.original else gathered, {}, False


def _stored(path: Path, found: LabelSource) -> LabelSource:
    """On the grid and under the mask that the labels were found with, so that no more of the image is read."""
    labels = read_labels(path)
    if found.original and labels.label_shape == found.original.label_shape:
        labels = replace(labels, to_world=found.original.affine, unit=found.original.unit)
    stored = LabelSource.of(labels, found.masked.image, found.model)
    return replace(stored, masked=found.masked, original=found.original)
