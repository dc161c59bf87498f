"""Find the objects of one or several classes, or take them from any label image."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.axes import arranged
from ..core.image import Image, Pixels, unloaded
from ..core.job import Job
from ..core.notes import Note
from ..core.regions import Regions
from ..engine.assembler import TileAssembler
from ..engine.label_source import LabelSource
from ..engine.result import Result
from ..methods.base import FINAL
from ..model.model import Model
from .field import Field, Labels
from .objects import Objects, table_of
from .splitting import Splitter
from .surveying import Finder, survey_labels
from .tables import enlargement, length_unit

Which = int | str | Sequence[int | str]


def find_objects(
    labels: Labels,
    which: Which,
    image: Pixels | None = None,
    *,
    diameter: float | None = None,
    min_size: int | None = None,
    split: bool = True,
    background: int | str | None = None,
    regions: Regions | None = None,
    model: Model | None = None,
    job: Job | None = None,
) -> Objects:
    """Make objects of one class or several: fill their holes, part those that touch, and measure them.

    Parameters
    ----------
    labels
        A `Result`, or an array of classes such as one edited by hand, whose `model` names them.
    which
        A class, by name or number, or a list of them. Each object takes the class that fills most of it.
    image
        Gives the intensities, spacing and unit. By default it is the one segmented.
    diameter
        That of a typical object, in the image's unit. By default it is found.
    min_size
        Objects of fewer pixels are dropped. By default, specks are told by their size, shape and brightness.
    split
        If False, the objects are the class's connected components, as they are.
    background
        A class that fractions and densities leave out.
    regions
        Keep only the objects in these, and list them by region. What lies far from all of them is not read.

    Examples
    --------
    >>> y, x = np.mgrid[:40, :60]
    >>> pair = (np.hypot(y - 20, x - 20) < 11) | (np.hypot(y - 20, x - 39) < 11)
    >>> cs.find_objects(pair, 1).table["x"].round().tolist()
    [20.0, 39.0]
    """
    field, job = Field.of(labels, image, model, regions, background), job or Job()
    given = [which] if isinstance(which, int | str | np.integer) else list(which)
    if not given:
        raise ValueError("Name at least one class to make objects of.")
    classes = tuple(dict.fromkeys(map(field.labelled.number_of, given)))
    lengths = zip(field.image.along("zyx", field.image.spacing, 1.0), field.masked.shape, strict=True)
    finest = min((length for length, count in lengths if count > 1), default=1.0)
    if diameter is not None and not finest <= diameter < math.inf:
        unit = length_unit(field.original)
        raise ValueError(f"The diameter is in {unit}, and must be at least a pixel's {finest:g}, not {diameter}.")
    finder = Finder(field, classes, Splitter(field.masked.relative_spacing))
    has_pixels = field.image.data is not field.labelled.source
    if split:
        finder = finder.fitted(diameter and diameter / finest, has_pixels, job)
    survey, label_map, runs = finder.survey(job)

    totals, kept = survey.totals, survey.totals.sizes > 0  # a tile also numbers what only its rim reaches
    moments = np.where(kept[:, None], totals.moments, 1)
    if field.regions:
        places = np.floor(np.column_stack([survey.frames, moments[:, 1:4] / moments[:, :1]]) + 0.5).astype(np.int64)
        kept &= np.isin(np.arange(len(kept)), field.regions.holding(places * kept[:, None])[:, 0])
    is_speck = finder.splitter.are_specks(totals.sizes, totals.sums / moments[:, :1])
    if min_size is not None:
        is_speck = totals.sizes * enlargement(field.image, field.original).prod() < min_size
    is_speck &= kept
    kept &= ~is_speck
    numbers = np.cumsum(kept) * kept
    stack = finder.labels(label_map.renumbered(np.append(0, numbers)), runs, job)
    used, specks = finder.splitter.diameter and finder.splitter.diameter * finest, int(is_speck.sum())
    notes = _notes(finder.splitter, None if diameter else used, specks, field.original)
    if split and not has_pixels and field.labelled.names:
        notes += (Note("Objects were told apart by shape alone. Give their image too, to get its counts."),)
    measured = table_of(survey, numbers, kept, field, classes)
    return Objects(field, stack, measured, survey.counted, survey.white, classes, used, specks, notes)


def _notes(splitter: Splitter, diameter: float | None, specks: int, image: Image) -> tuple[Note, ...]:
    notes = []
    if diameter:
        notes.append(Note(f"A typical object is {diameter:.3g} {length_unit(image)} across.", "choice"))
    if splitter.fibrous:
        notes.append(
            Note("The objects are long and thin, so they were left whole. Give a diameter to split.", "choice")
        )
    if specks:
        notes.append(Note(f"Dropped {specks:,} {'specks' if specks > 1 else 'speck'}.", "count"))
    return tuple(notes)


def measure_objects(
    labels: Labels,
    image: Pixels | None = None,
    *,
    classes: Labels | None = None,
    background: int | str | None = None,
    regions: Regions | None = None,
    model: Model | None = None,
    job: Job | None = None,
) -> Objects:
    """Measure any label image, in which each value but 0 is one object of each frame.

    Parameters
    ----------
    labels
        The objects' numbers, from any program.
    classes
        A `Result`, or an array of classes that `model` names. Each object takes the class that fills most of it.
    image
        Gives the intensities, spacing and unit.
    background
        A class that fractions and densities leave out.
    regions
        List the objects by these.

    Examples
    --------
    >>> cs.measure_objects(np.array([[7, 7, 0], [0, 0, 3]])).table[["object", "pixels"]].to_numpy().tolist()
    [[3, 1], [7, 2]]
    """
    if image is None and isinstance(classes, Result):
        image = classes.image
    objects, job = LabelSource.of(labels, image), job or Job()
    if isinstance(assembler := objects.source, TileAssembler):  # the connected regions of a lazy result
        objects = replace(objects, source=assembler.arrays([FINAL], job)[FINAL], axes=objects.masked.image.label_axes)
    under = objects if classes is None else LabelSource.of(classes, objects.masked.image, model)
    left_out = None if background is None or classes is None else under.number_of(background)
    field = Field(under, objects.original or objects.masked.image, None, left_out, classes is not None).within(regions)
    survey, numbers = survey_labels(field, objects, job)
    stack = arranged(unloaded(objects.source), objects.axes, "tzyx")
    stack = np.broadcast_to(stack, (field.masked.frames, *field.masked.shape))
    if isinstance(stack, np.ndarray):
        stack = stack.copy()  # the caller may go on painting
    measured = table_of(survey, numbers, survey.totals.sizes > 0, field, ())
    return Objects(field, stack, measured, survey.counted, survey.white)
