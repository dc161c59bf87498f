"""Find a batch's inputs, and give each a name of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from ..core.files import printable
from ..core.frozen import explain
from ..core.image import Image
from ..io.formats import format_of, is_output, is_unreadable_image, stem_of, visible_entries
from ..io.read import list_series, load, name_of
from ..io.series import Series, with_distinct_names
from .pairing import Companions, matching

_FEWEST_SLICES = 8  # numbered files, for a folder to look like a volume


@dataclass(frozen=True, eq=False)
class Input:
    """One image of a batch: a file, or one series of a file or folder. With a `problem`, it fails when it is read."""

    path: Path  # as the user gave it
    location: Path  # the same from anywhere, since a cluster's workers may have been started in another folder
    series: Series | None = None
    index: int | None = None
    problem: str = ""
    companions: Mapping[str, Path] = field(default_factory=dict)  # by role

    @classmethod
    def each_of(cls, path: Path, found: Sequence[Series]) -> list["Input"]:
        return [cls(path, path.absolute(), series, n if len(found) > 1 else None) for n, series in enumerate(found)]

    @property
    def name(self) -> str:
        return printable(self.location.resolve().name if self.path.name in ("", "..") else self.path.name)

    @property
    def series_name(self) -> str:
        return self.series.name if self.series else ""

    @property
    def stem(self) -> str:
        return name_of(self.path, self.series) if self.series else stem_of(self.path)

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.series.files if self.series else ()) or (self.location,)

    @property
    def identity(self) -> str:
        """The same in every run."""
        return str(self.location.resolve()) + (f"\n{self.series_name}" if self.series_name else "")

    def read(self) -> Image:
        if self.problem or not self.series:
            raise ValueError(self.problem)
        return load(self.location, self.series, self.index)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return printable(str(self.path)) + (f" ({self.series_name})" if self.series_name else "")


def find_inputs(
    given: Iterable[str | Path],
    passed_over: Iterable[Path] = (),
    slices: bool = False,
    is_wanted: Callable[[Path], bool] = lambda path: not is_output(path),
) -> list[Input]:
    """The images in files, folders and patterns, in order and once each. With `slices`, numbered files are volumes.

    A search leaves out hidden files, `passed_over`, and what is not wanted: by default, our own outputs.
    """
    skipped, paths = {path.resolve() for path in passed_over}, dict[Path, Path]()
    for entry in given:
        path = Path(entry).expanduser()
        starts = [path] if path.exists() else [match for match in matching(path) if _is_open(match, skipped)]
        found = [file for start in starts for file in _search(start, skipped) if file == path or is_wanted(file)]
        # What gives nothing stays, to be reported with the files that fail.
        paths |= {file.resolve(): file for file in found or [path]}
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in paths.values():
        by_folder[path.parent].append(path)
    inputs = [item for folder, files in by_folder.items() for item in _inputs_among(folder, files, slices)]
    behind = {file.resolve() for item in inputs if item.series for file in item.files}  # such as a header's raw data
    return [item for item in inputs if item.series or item.location.resolve() not in behind]


def _is_open(path: Path, skipped: set[Path]) -> bool:
    return not path.name.startswith(".") and path.resolve() not in skipped


def _search(path: Path, skipped: set[Path], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if format_of(path) or is_unreadable_image(path):
        yield path
    elif path.is_dir() and path.resolve() not in above:  # a link may lead back up
        inside = (*above, path.resolve())
        for entry in visible_entries(path):
            if _is_open(entry, skipped):
                yield from _search(entry, skipped, inside)


def _inputs_among(folder: Path, files: list[Path], slices: bool) -> Iterator[Input]:
    """DICOM files make series, numbered files may make volumes, and a set of files counts once."""
    joined: list[Series] = []
    scans = [file for file in files if format_of(file) == "dicom"]
    if len(scans) > 1:
        from ..io.dicom import series_among

        joined += series_among([file.absolute() for file in scans])
    if slices:
        from ..io.slices import volumes_among

        joined += volumes_among([file.absolute() for file in files])
    uses = Counter(file for series in joined for file in series.files)
    for item in Input.each_of(folder, with_distinct_names(joined)):
        if item.series and len(item.files) == uses[item.files[0]] == 1:
            yield from Input.each_of(folder / item.files[0].name, with_distinct_names([item.series]))
        else:
            yield item
    covered, seen = {*uses, *(file.absolute() for file in scans if joined)}, set()
    for file in files:
        if file.absolute() in covered:
            continue
        try:
            found = Input.each_of(file, list_series(file))
        except (ValueError, OSError) as error:
            yield Input(file, file.absolute(), problem=explain(error))
            continue
        yield from (item for item in found if (item.files, item.series_name) not in seen)
        seen |= {(item.files, item.series_name) for item in found}
        if len({item.files for item in found}) == 1:
            covered.update(found[0].files)


def slice_notes(inputs: Sequence[Input], slices: bool) -> list[str]:
    """Which reading was taken of files that could be the slices of a volume."""
    from ..io.slices import numbered_runs

    if slices:
        volumes = [item for item in inputs if len(item.files) > 1 and format_of(item.files[-1]) in ("tiff", "pictures")]
        notes = [f"{item}: {len(item.files)} files were read as the slices of one volume." for item in volumes]
        return notes or ["No files are numbered like slices, so each was read as an image of its own."]
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for item in inputs:
        if item.series and item.index is None and format_of(item.location) in ("tiff", "pictures"):
            by_folder[item.path.parent].append(item.path)
    runs = [run for files in by_folder.values() for run in numbered_runs(files).values() if len(run) >= _FEWEST_SLICES]
    if not runs:
        return []
    return [
        f"Numbered files such as {printable(str(runs[0][0][1]))} were each read as an image of its own. "
        "If they are the slices of a volume, give --slices."
    ]


def paired(inputs: Sequence[Input], given: Mapping[str, Path], are_labels: bool = False) -> list[Input]:
    """The inputs with a companion for each role in `given`, and without those that are another's companion.

    A role is "mask", "seeds", "regions", "image" or "channel N". Only seeds may be missing for some. Labels also find
    what is named after their image.
    """
    pairings = {role: Companions(path, role, [item.path for item in inputs]) for role, path in given.items()}
    inputs = [_with_companions(item, pairings, given, len(inputs) == 1, are_labels) for item in inputs]
    owners = {path.resolve(): item for item in inputs for path in item.companions.values()}
    kept = []
    for item in inputs:
        owner = owners.get(item.location.resolve())
        if owner is None or owner is item:
            kept.append(item)
        elif owners.get(owner.location.resolve()) is item:
            kept.append(replace(item, problem=f"It and {owner} have one name, so it is unclear which is the image."))
    for role, pairing in pairings.items():
        if pairing.is_single and role not in ("mask", "regions") and len({item.location for item in kept}) > 1:
            raise ValueError(
                f"{given[role].name} belongs to one image, but there are {len(kept)} inputs. Give a folder of files "
                "named like their images, or a pattern in quotes, such as 'scans/*/T2.nii.gz'."
            )
    return kept


def _with_companions(
    item: Input, pairings: Mapping[str, Companions], given: Mapping[str, Path], alone: bool, are_labels: bool
) -> Input:
    found: dict[str, Path] = {}
    problem, names = item.problem, [item.stem, stem_of(item.path)]
    if are_labels:
        names += [_without_ending(name) for name in names]
    for role, pairing in pairings.items():
        try:
            path = pairing.of(item.path, names)
        except ValueError as error:
            path, problem = None, problem or str(error)
        if not path and alone and item.location.is_dir() and _is_stack(given[role]):
            path = given[role]
        if path:
            found[role] = path.absolute()
        elif role != "seeds":
            problem = problem or f"{given[role]} has no {role.split()[0]} for {item.name}."
    return replace(item, companions=found, problem=problem)


def _is_stack(folder: Path) -> bool:
    """Whether a folder is itself one image, as the slices of a mask or a DICOM series are."""
    try:
        return folder.is_dir() and len(list_series(folder)) == 1
    except ValueError:
        return False


def _without_ending(name: str) -> str:
    """The name of the image that labels of this name were made from."""
    return re.sub(r"[._\- ](labels?|objects|cp_masks|masks?|seg|segmentation)$", "", name, flags=re.IGNORECASE)


def output_names(inputs: Sequence[Input], owners: Mapping[str, str]) -> dict[Input, str]:
    """A name for each input's outputs that no other input has, in this run or, by `owners`, an earlier one."""
    uses = Counter(item.stem.casefold() for item in inputs)
    earlier, taken = {source: name for name, source in owners.items()}, {name.casefold() for name in owners}
    names = {}
    for item in inputs:
        if not (name := earlier.get(item.identity)):
            base = (
                item.stem if uses[item.stem.casefold()] == 1 else f"{item.location.resolve().parent.name}_{item.stem}"
            )
            name = next(name for n in count(1) if (name := base if n == 1 else f"{base}_{n}").casefold() not in taken)
            taken.add(name.casefold())
        names[item] = name
    return names
