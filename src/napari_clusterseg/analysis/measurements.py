"""How much there is of each class."""

from functools import partial

import numpy as np
import pandas as pd

from ..core.image import Pixels
from ..core.job import Job
from ..core.regions import Regions
from ..engine.assembler import TileAssembler
from ..engine.label_source import LabelSource
from ..engine.result import Result
from ..model.model import Model
from ..tiling.blocks import over_blocks
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage
from ..tiling.runs import divided, sizes_of, summed, values_of
from ..tiling.threads import parallel_map
from .field import Field, Labels
from .finding import Which, find_objects
from .regions import PlacedRegions
from .tables import channel_columns, share, size_columns, sums_of

_TILE = 2**20  # pixels


def measure(
    labels: Labels,
    image: Pixels | None = None,
    *,
    background: int | str | None = None,
    regions: Regions | None = None,
    weighted: bool = False,
    objects: Which | None = None,
    diameter: float | None = None,
    min_size: int | None = None,
    split: bool = True,
    model: Model | None = None,
    job: Job | None = None,
) -> pd.DataFrame:
    """A table with a row for each frame and class.

    Parameters
    ----------
    labels
        A `Result`, or an array of classes such as one edited by hand, whose `model` names them.
    image
        Gives the intensities, spacing and unit. By default it is the one segmented.
    background
        A class that fractions leave out.
    regions
        Give rows for each of these, which may overlap. What lies outside them all is not read.
    weighted
        Add `weighted_size`, in which each pixel counts towards every class by its probability. Needs a `Result`.
    objects
        Give the table of `find_objects` for this class, or these, instead. `diameter`, `min_size` and `split` go to it.

    Examples
    --------
    >>> cs.measure(np.array([[1, 1, 2], [1, 2, 0]]))["fraction"].tolist()
    [0.6, 0.4]
    """
    job = job or Job()
    if objects is not None:
        if weighted:
            raise ValueError("Sizes are weighted by the probabilities of classes, not of objects. Drop one of the two.")
        find = partial(find_objects, diameter=diameter, min_size=min_size, split=split, model=model, job=job)
        return find(labels, objects, image, background=background, regions=regions).table
    field = Field.of(labels, image, model, regions, background)
    assembler = _assembler_of(labels, field) if weighted else None
    table = class_table(field.labelled, _sums(field, job), field.background, field.regions)
    if assembler:
        columns = size_columns(_expected_pixels(assembler, field, job).ravel(), field.image, field.original)
        for name in (name for name in ("size", "volume_ml") if name in columns):
            table.insert(table.columns.get_loc(name) + 1, f"weighted_{name}", columns[name])
    return table


def _assembler_of(labels: Labels, field: Field) -> TileAssembler:
    assembler = labels.assembler if isinstance(labels, Result) else field.labelled.source
    if not isinstance(assembler, TileAssembler):
        raise ValueError("Labels alone have no probabilities to weight by. Measure the result of cs.segment.")
    assembler.prepare(["probabilities"], Job())
    return assembler.working if field.labelled.original else assembler


def _expected_pixels(assembler: TileAssembler, field: Field, job: Job) -> np.ndarray:
    """The summed probabilities of each frame, region and class."""
    found: dict[Box, np.ndarray] = {}
    work = partial(_probability_sums, assembler, field, job)
    over_blocks(work, field.masked.grid, found.__setitem__, job, "Weighing", field.labelled.lazy)
    sums = np.zeros((field.masked.frames, field.parts, assembler.predictor.model.n_classes))
    for block in sorted(found):
        sums[block.frame] += found[block]
    return sums


def _probability_sums(assembler: TileAssembler, field: Field, job: Job, block: Box) -> np.ndarray:
    sums = np.zeros((field.parts, assembler.predictor.model.n_classes))
    for box in filter(None, map(field.needed, field.masked.grid.tiles(block, (0, 0, 0), 4 * _TILE))):
        probabilities = assembler.part(["probabilities"], box, job)[0]["probabilities"]
        if field.regions:
            sums += values_of(field.regions.runs_in(box), field.parts, np.moveaxis(probabilities, 0, -1))[0][1:]
        else:
            sums += probabilities.sum(axis=(1, 2, 3), dtype=float)
    return sums


def _sums(field: Field, job: Job) -> dict[Box, np.ndarray]:
    found: dict[Box, np.ndarray] = {}
    over_blocks(
        partial(_read_and_sum, field, job), field.masked.grid, found.__setitem__, job, "Measuring", field.labelled.lazy
    )
    return found


def _read_and_sum(field: Field, job: Job, block: Box) -> np.ndarray:
    if (box := field.needed(block)) is None:
        return np.empty((0, field.masked.channels + 2 + bool(field.regions)))
    return block_sums(box, *field.labelled.read(box, job), job, field.regions)


def block_sums(
    block: Box, labels: np.ndarray, source: MaskedImage, job: Job, regions: PlacedRegions | None = None
) -> np.ndarray:
    """A row for each label present in the block: any region, the label, each channel's sum, and the pixels."""
    keys = 2 if regions else 1
    if not labels.any():
        return np.empty((0, keys + source.channels + 1))
    if labels.itemsize > 4 and labels.max() > 2**53:
        raise ValueError(f"Labels above 2^53 cannot be measured, and one is {labels.max()}. Renumber them.")
    if labels.dtype.kind == "i" and labels.min() < 0:
        raise ValueError(f"Labels must not be negative, but one is {labels.min()}.")
    patch = source.read(block)

    def tile_sums(tile: Box) -> np.ndarray:
        part, numbers, pixels = labels[tile.within(block)], None, patch.cut(tile).pixels
        if part.itemsize > 2 and part.max() > 2**16:  # identifiers, too sparse to index a table
            numbers, part = np.unique(part, return_inverse=True)
        if regions:
            rows = _region_sums(regions.runs_in(tile), part, pixels)
        else:
            sums = sums_of(part, pixels)
            rows = np.column_stack([np.arange(len(sums)), sums])
        if numbers is not None:
            rows[:, keys - 1] = numbers[rows[:, keys - 1].astype(np.int64)]
        return rows[(rows[:, keys - 1] > 0) & (rows[:, -1] > 0)]

    return _by_key(np.concatenate(parallel_map(tile_sums, source.grid.tiles(block, (0, 0, 0), _TILE), job)), keys)


def _region_sums(runs: np.ndarray, labels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    parts, regions = divided(runs, labels)
    keys, parts[:, 4] = np.unique((regions.astype(np.int64) - 1) << 32 | parts[:, 4], return_inverse=True)
    sums, sizes = values_of(parts, len(keys), pixels)[0][:-1], sizes_of(parts, len(keys))[:-1]
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF, sums, sizes])


def _by_key(rows: np.ndarray, keys: int) -> np.ndarray:
    """One row, in order, for each distinct start of `keys` columns, with the sums of the others."""
    rows = rows[np.lexsort(rows[:, :keys].T[::-1])]
    is_first = (np.diff(rows[:, :keys], axis=0, prepend=np.full((1, keys), -1)) != 0).any(axis=1)
    return np.column_stack([rows[is_first, :keys], summed(np.cumsum(is_first) - 1, rows[:, keys:])])


def class_table(
    labelled: LabelSource, sums: dict[Box, np.ndarray], background: int | None, regions: PlacedRegions | None = None
) -> pd.DataFrame:
    """The table from each block's sums. The model's classes have a row in every frame and region, even where absent."""
    masked, parts = labelled.masked, len(regions.names) if regions else 1
    found = [
        np.column_stack([np.full((len(rows), 1 if regions else 2), (block.frame, 0)[: 1 if regions else 2]), rows])
        for block, rows in sorted(sums.items())
    ]
    classes = list(labelled.names)
    every = np.zeros((masked.frames * parts * len(classes), masked.channels + 4))
    every[:, :3] = np.stack(np.meshgrid(range(masked.frames), range(parts), classes, indexing="ij"), -1).reshape(-1, 3)
    rows = _by_key(np.concatenate([every, *found]), 3)
    (frames, places, numbers), pixels = rows[:, :3].astype(np.int64).T, rows[:, -1]
    counted, groups = numbers != background, frames * parts + places
    word = "region" if labelled.model and labelled.model.method.gives_regions else "class"
    return pd.DataFrame(
        {
            "frame": frames,
            **({"region": np.array(regions.names, object)[places]} if regions else {}),
            "class": numbers,
            "name": [labelled.names.get(number, f"{word} {number}") for number in numbers.tolist()],
            **size_columns(pixels, masked.image, labelled.original),
            "fraction": np.where(counted, share(pixels, np.bincount(groups, pixels * counted)[groups]), np.nan),
            **channel_columns("mean", share(rows[:, 3:-1], rows[:, -1:]), masked.image),
        }
    )
