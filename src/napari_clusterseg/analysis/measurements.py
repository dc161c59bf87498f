"""How much there is of each class."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.job import Job
from ..engine.label_source import LabelSource
from ..model.model import Model
from ..tiling.blocks import over_blocks
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage
from ..tiling.threads import parallel_map
from .objects import objects_of
from .tables import mean_columns, share, size_columns, sums_of


def measure(
    labels: Any,
    image: Any = None,
    *,
    background: int | str | None = None,
    objects: int | str | None = None,
    min_size: int = 1,
    split: bool = True,
    model: Model | None = None,
    job: Job | None = None,
) -> pd.DataFrame:
    """A table with a row for each frame and class or, given `objects`, for each object of that class.

    `labels` is a Result, or a label array such as one edited by hand, whose `model` names its classes.
    `image` gives the channel means, spacing and unit; by default it is the one segmented. Fractions leave
    out the `background` class. `min_size` and `split` are as for `find_objects`.
    """
    labelled, job = LabelSource.of(labels, image, model), job or Job()
    left_out = None if background is None else labelled.number_of(background)
    number = None if objects is None else labelled.number_of(objects)
    table = class_table(labelled, class_sums(labelled, job), left_out)
    if number is None:
        return table
    return with_fractions(objects_of(labelled, number, min_size, split, job).table, table)


def class_sums(labelled: LabelSource, job: Job) -> dict[Box, np.ndarray]:
    found: dict[Box, np.ndarray] = {}
    work = partial(_read_and_sum, labelled, job)
    over_blocks(work, labelled.masked.grid, found.__setitem__, job, "Measuring", labelled.lazy)
    return found


def _read_and_sum(labelled: LabelSource, job: Job, block: Box) -> np.ndarray:
    return block_sums(block, *labelled.read(block, job), job)


def block_sums(block: Box, labels: np.ndarray, source: MaskedImage, job: Job) -> np.ndarray:
    """A row for each label present in the block: the label, and then its sums."""
    if labels.itemsize > 4 and labels.max() > 2**53:
        raise ValueError(f"Labels above 2^53 cannot be measured, and one is {labels.max()}. Renumber them.")
    patch = source.read(block)

    def tile_sums(tile: Box) -> np.ndarray:
        part, numbers = labels[tile.within(block)], None
        if part.itemsize > 2 and part.max() > 2**16 and part.min() >= 0:  # identifiers, too sparse to index a table
            numbers, part = np.unique(part, return_inverse=True)
        sums = sums_of(part, patch.cut(tile).pixels)
        rows = np.column_stack([np.arange(len(sums)) if numbers is None else numbers, sums])
        return rows[(rows[:, 0] > 0) & (rows[:, -1] > 0)]

    return _by_label(np.concatenate(parallel_map(tile_sums, source.grid.tiles(block, (0, 0, 0), 2**20), job)))


def _by_label(rows: np.ndarray, also: Any = ()) -> np.ndarray:
    labels = np.union1d(rows[:, 0], also)
    which = np.searchsorted(labels, rows[:, 0])
    return np.column_stack([labels, *(np.bincount(which, column, len(labels)) for column in rows.T[1:])])


def class_table(labelled: LabelSource, sums: dict[Box, np.ndarray], background: int | None) -> pd.DataFrame:
    """The table from each block's sums. The model's classes have a row in every frame, even where absent."""
    by_frame: list[list[np.ndarray]] = [[] for _ in range(labelled.masked.frames)]
    for block in sorted(sums):
        by_frame[block.frame].append(sums[block])
    tables = [_by_label(np.concatenate(parts), list(labelled.names)) for parts in by_frame]
    frames = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    rows = np.concatenate(tables)
    numbers, pixels = rows[:, 0].astype(np.int64), rows[:, -1]
    counted = numbers != background
    word = "region" if labelled.model and labelled.model.method.gives_regions else "class"
    return pd.DataFrame(
        {
            "frame": frames,
            "class": numbers,
            "name": [labelled.names.get(number, f"{word} {number}") for number in numbers.tolist()],
            **size_columns(pixels, labelled.masked.image),
            "fraction": np.where(counted, share(pixels, np.bincount(frames, pixels * counted)[frames]), np.nan),
            **mean_columns(rows[:, 1:], labelled.masked.image),
        }
    )


def with_fractions(objects: pd.DataFrame, classes: pd.DataFrame) -> pd.DataFrame:
    """The table of objects, with each one's share of what the table of classes counts in its frame."""
    counted = classes[classes["fraction"].notna()].groupby("frame")["pixels"].sum()
    return objects.assign(fraction=objects["pixels"] / objects["frame"].map(counted))
