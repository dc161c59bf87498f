"""A folder of numbered pictures as a volume, as micro-CT scanners write it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..core.cached import cached_property
from ..core.image import Image
from ..core.lazy import LazyArray, loaded
from .formats import format_of, is_output, reader_of, stem_of, suffix_of
from .series import Series, naming, with_distinct_names

_KEPT_BYTES = 2**29  # of decoded slices, since each block of the volume needs a part of many
_DIGITS = re.compile(r"\d+")

Numbered = list[tuple[int, Path]]


def volumes_among(entries: Sequence[Path]) -> list[Series]:
    """A volume for each run of files whose names differ only in a number."""
    pictures = [path for path in entries if format_of(path) in ("tiff", "pictures") and not is_output(path)]
    runs = numbered_runs(pictures)
    in_runs = {path for run in runs.values() for _, path in run}
    others = [path.name for path in pictures if path not in in_runs]
    found = []
    for name, run in runs.items():
        files = tuple(path for _, path in run)
        with naming(files[0]):
            in_first = with_distinct_names(reader_of(files[0]).series_in(files[0].absolute()))
        described = [series for series in in_first if len(series.files) > 1]  # a set of OME-TIFF files
        found += described or [Series(partial(_read, run, others), name, files)]
    return list({(series.name, series.files): series for series in found}.values())


def numbered_runs(pictures: Sequence[Path]) -> dict[str, Numbered]:
    """Of several numbers in a name, the slice's takes the most values. The others tell volumes apart."""
    alike: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path in pictures:
        alike[_DIGITS.sub("0", stem_of(path)), suffix_of(path)].append(path)
    runs: dict[str, Numbered] = defaultdict(list)
    for (pattern, suffix), paths in alike.items():
        if "0" not in pattern:
            continue
        numbers = [list(map(int, _DIGITS.findall(stem_of(path)))) for path in paths]
        columns = list(zip(*numbers, strict=True))
        counts = [len(set(column)) for column in columns]
        depth = max(range(len(columns)), key=lambda i: (counts[i], min(columns[i]) - max(columns[i]), i))
        for path, row in zip(paths, numbers, strict=True):
            # A number that is new in every name, such as the time of day, tells nothing apart.
            shown = ("N" if i == depth or counts[i] == len(paths) else n for i, n in enumerate(row))
            name = pattern.replace("{", "{{").replace("}", "}}").replace("0", "{}").format(*shown)
            runs[name + suffix].append((row[depth], path))
    return {name: sorted(run) for name, run in runs.items() if len(run) > 1}


def _read(run: Numbered, others: list[str]) -> Image:
    files = tuple(path for _, path in run)
    _check_numbers(run)
    _check_alike(files)
    first = _slice(files[0])
    if first.label_axes != "yx":
        raise ValueError(f"{files[0].name} is a stack, and not one slice")
    header, remarks = dict(first.header), first.remarks
    if (stored := header.get("stored")) is not None:
        header["stored"] = Slices(files, (len(files), *stored.shape), stored.dtype, stored=True)
    if others:
        remarks += (f"Not numbered like the slices, and so left out of the volume: {', '.join(others)}.",)
    data = Slices(files, (len(files), *first.shape), first.dtype)
    flat = replace(first, spacing=None, plane_spacing=first.spacing, origin=None, to_world=None, levels=())
    return replace(flat, data=data, axes="z" + first.axes, header=header, remarks=remarks)


def _check_numbers(run: Numbered) -> None:
    step = min(later[0] - earlier[0] for earlier, later in pairwise(run))
    for (number, before), (following, after) in pairwise(run):
        if following == number:
            raise ValueError(f"{before.name} and {after.name} have the same number")
        if step and following - number != step:
            raise ValueError(f"slices are missing between {before.name} and {after.name}")


def _check_alike(files: Sequence[Path]) -> None:
    outline_of, outlines = reader_of(files[0]).outline_of, {}
    for path in files:
        with naming(path):
            outlines[path] = outline_of(path)
    usual = Counter(outlines.values()).most_common(1)[0][0]
    for path, (shape, kind) in outlines.items():
        if (shape, kind) != usual:
            raise ValueError(f"{path.name} is {shape} of {kind}, but the other slices are {usual[0]} of {usual[1]}")


def _slice(path: Path) -> Image:
    with naming(path):
        return reader_of(path).series_in(path)[0].load()


@dataclass(eq=False)
class Slices(LazyArray):
    """Files as the planes of one array. `stored` gives a palette's numbers in place of its colours."""

    files: tuple[Path, ...]
    shape: tuple[int, ...]
    dtype: np.dtype
    stored: bool = False

    def __post_init__(self) -> None:
        self.chunks = (1, *self.shape[1:])

    @cached_property
    def _plane(self) -> Callable[[int], np.ndarray]:
        kept = _KEPT_BYTES * len(self.files) // (self.size * self.dtype.itemsize)
        return lru_cache(kept)(partial(_plane_of, self.files, self.stored))

    def read(self, box: tuple[slice, ...]) -> np.ndarray:
        out = np.empty([part.stop - part.start for part in box], self.dtype)
        for plane, index in zip(out, range(box[0].start, box[0].stop), strict=True):
            np.copyto(plane, loaded(self._plane(index), box[1:]), casting="safe")
        return out

    def __reduce__(self) -> tuple[type, tuple]:
        return Slices, (self.files, self.shape, self.dtype, self.stored)


def _plane_of(files: tuple[Path, ...], stored: bool, index: int) -> np.ndarray:
    image = _slice(files[index])
    return image.header["stored"] if stored else image.data
