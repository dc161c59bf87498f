"""Find a batch's inputs, and give each a name of its own."""

import glob
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

from ..io.formats import format_of, is_zarr, stem_of

_OUTPUTS = (".labels", ".overlay")


def find_inputs(given: Iterable[str | Path], passed_over: Iterable[Path | None] = ()) -> list[Path]:
    """Files, folders and globs, in order and once each. A search leaves out our own outputs, and `passed_over`."""
    skipped = {path.resolve() for path in passed_over if path}
    found: dict[Path, Path] = {}
    for entry in given:
        path = Path(entry).expanduser()
        if path.exists():
            paths = list(_search(path, skipped)) if path.is_dir() else [path]
        else:
            matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207 - may be absolute
            paths = [inner for match in matches if _is_wanted(match, skipped) for inner in _search(match, skipped)]
        # What matches nothing stays, to be reported with the files that fail.
        found |= {path.resolve(): path for path in paths or [path]}
    return list(found.values())


def _is_wanted(path: Path, skipped: set[Path]) -> bool:
    return not (path.name.startswith(".") or stem_of(path).endswith(_OUTPUTS) or path.resolve() in skipped)


def _search(path: Path, skipped: set[Path]) -> Iterator[Path]:
    if not path.is_dir() or is_zarr(path):
        yield from [path] * bool(format_of(path))
        return
    entries = [entry for entry in sorted(path.iterdir()) if _is_wanted(entry, skipped)]
    slices = [entry for entry in entries if format_of(entry) == "dicom"]
    yield from [path] if _is_series(slices) else slices
    for entry in sorted(set(entries) - set(slices)):
        yield from _search(entry, skipped | {path.resolve()})


def _is_series(files: list[Path]) -> bool:
    """Whether DICOM files belong together, and are not each an image of its own."""
    if len(files) < 2:
        return False
    from pydicom import dcmread

    headers = (dcmread(file, force=True, specific_tags=["SeriesInstanceUID"]) for file in files[:8])
    return len({header.get("SeriesInstanceUID") for header in headers}) < len(files[:8])


def output_names(inputs: list[Path], owners: Mapping[str, str]) -> dict[Path, str]:
    """A name for each input's outputs that no other input has, in this run or, by `owners`, an earlier one."""
    stems = {path: stem_of(path.resolve() if path.name in ("", "..") else path) for path in inputs}
    uses = Counter(stem.casefold() for stem in stems.values())
    earlier, taken = {source: name for name, source in owners.items()}, {name.casefold() for name in owners}
    names = {}
    for path, stem in stems.items():
        if not (name := earlier.get(str(path.resolve()))):
            base = stem if uses[stem.casefold()] == 1 else f"{path.resolve().parent.name}_{stem}"
            name = next(name for n in count(1) if (name := base + f"_{n}" * (n > 1)).casefold() not in taken)
            taken.add(name.casefold())
        names[path] = name
    return names


class Companions:
    """The mask or the seeds for each image: the one file given or, of a folder, the one with the image's name."""

    def __init__(self, given: Path | None) -> None:
        self._given = given
        self._by_name: dict[str, list[Path]] | None = None
        if given and given.is_dir() and not is_zarr(given):
            self._by_name = {}
            for path in sorted(given.iterdir()):
                stem = stem_of(path).lower()
                bare = stem.removesuffix(".csv")
                for name in {stem, bare, re.sub(r"[._-](mask|seeds|labels)$", "", bare)}:
                    self._by_name.setdefault(name, []).append(path)

    def of(self, image: Path) -> Path | None:
        if self._by_name is None:
            return self._given
        matches = [path for path in self._by_name.get(stem_of(image).lower(), ()) if path.resolve() != image.resolve()]
        if len(matches) > 1:
            names = ", ".join(path.name for path in matches)
            raise ValueError(f"{self._given} has several files for {image.name}: {names}.")
        return matches[0] if matches else None
