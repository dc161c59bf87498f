"""Which mask, seeds, regions or further channel belongs to which image."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from ..core.names import differing_parts
from ..io.formats import SUFFIXES, is_zarr, stem_of, visible_entries

# What may follow an image's name in that of its companion, or stand alone as the name of a file or folder.
_WORDS = {
    "mask": ("mask", "masks", "seg", "segmentation", "tissue"),
    "seeds": ("seeds", "scribbles", "seg", "annotations"),
    "regions": ("regions", "roi", "rois", "roiset", "annotations"),
}
_OTHER_SUFFIXES = {
    "seeds": (".csv", ".tsv", ".txt", ".geojson"),
    "regions": (".geojson", ".json", ".roi", ".zip"),
}
_NEUTRAL_FOLDERS = {"labels", "derivatives", "images"}
_FOLDER_OR_FILE = re.compile("[^/]+")

Tokens = tuple[str, ...]
Rank = tuple[int, ...]  # the highest wins


def is_pattern(given: Path) -> bool:
    return not given.exists() and glob.has_magic(str(given))


def matching(pattern: Path) -> list[Path]:
    return list(map(Path, sorted(glob.glob(str(pattern), recursive=True))))  # noqa: PTH207 - it may be absolute


class Companions:
    """The files of one `role`, given as one file for all images, as a folder, or as a pattern.

    In a folder, and its subfolders, a file is found by the image's name. In a pattern, what the wildcards match is the
    subject, and must also be a part of the image's path. `images` are all those of the batch.
    """

    def __init__(self, given: Path, role: str = "mask", images: Sequence[Path] = ()) -> None:
        self._given, self._role = given, role
        self._by_name: dict[tuple[str, str], list[tuple[int, Tokens, Path]]] = defaultdict(list)
        self._by_word: dict[str, list[tuple[list[Tokens], Path]]] = defaultdict(list)
        self._by_tokens: dict[Tokens, list[Path]] = defaultdict(list)
        self._is_pattern = is_pattern(given)
        self.is_single = not self._is_pattern and (given.is_file() or is_zarr(given))
        if self._is_pattern:
            self._index_pattern()
            self._varying = dict(
                zip(images, differing_parts([_tokens(str(path.absolute())) for path in images]), strict=True)
            )
        elif not given.exists():
            raise FileNotFoundError(f"There is no file {given}")
        elif not self.is_single:
            self._index_folder()

    def of(self, image: Path, names: Sequence[str] = ()) -> Path | None:
        """`names` are the image's, the most specific first. By default it has that of its file."""
        if self.is_single:
            return self._given
        ranked = self._by_subject(image) if self._is_pattern else self._by_names(image, names or [stem_of(image)])
        found = [(rank, path) for rank, path in ranked if path.resolve() != image.resolve()]
        best = list(dict.fromkeys(path for rank, path in found if rank == max(rank for rank, _ in found)))
        if len(best) > 1:
            raise ValueError(f"{self._given} has several files for {image.name}: {', '.join(map(str, best))}.")
        return best[0] if best else None

    def _index_folder(self) -> None:
        words = _WORDS.get(self._role, ())
        for path in _files_under(self._given, (*SUFFIXES, *_OTHER_SUFFIXES.get(self._role, ()))):
            name = (path.stem if stem_of(path) == path.name else stem_of(path)).casefold()
            names = [(1, name), (1, stem_of(Path(name or "_")))]  # the second for a.tif.csv
            for rank, ending in ((2, "|".join(words)), (0, "labels")) if words else ():
                if found := re.fullmatch(rf"(?:(.*)[._\- ])?(?:{ending})", name):
                    names.append((rank, found[1] or ""))
            folders = (part.casefold() for part in path.relative_to(self._given).parent.parts)
            subject = tuple(folder for folder in folders if folder not in (*words, *_NEUTRAL_FOLDERS))
            for rank, own in names:
                self._by_name[own, subject[0] if subject else ""].append((rank, subject, path))

    def _by_names(self, image: Path, names: Sequence[str]) -> Iterator[tuple[Rank, Path]]:
        """A file in a subfolder belongs to an image in a folder of that name."""
        folders = {"", *(part.casefold() for part in image.absolute().parent.parts)}
        names = [f"{image.absolute().parent.name}_{names[0]}", *names, ""]
        for (place, name), folder in product(enumerate(names), sorted(folders)):
            for rank, subject, path in self._by_name.get((name.casefold(), folder), ()):
                if folders.issuperset(subject):
                    yield (len(subject), -place, rank), path

    def _index_pattern(self) -> None:
        literals = re.split(r"(?:\*\*/|[*?]|\[[^\]]+\])+", self._given.as_posix())
        expression = re.compile("(.*?)".join(map(re.escape, literals)), re.IGNORECASE)
        if not (paths := matching(self._given)):
            raise FileNotFoundError(f"No file matches {self._given}")
        for path in paths:
            if found := expression.fullmatch(text := path.as_posix()):
                wild = (found.span(group + 1) for group in range(len(found.groups())))
                spans = [part.span() for span in wild for part in _FOLDER_OR_FILE.finditer(text, *span)]
                words = list(re.finditer(r"[^\W_]+", text.casefold()))
                subject = [tuple(w[0] for w in words if w.start() < stop and w.end() > start) for start, stop in spans]
                subject = [part for part in subject if part]
                self._by_word[subject[0][-1] if subject else ""].append((subject, path))
                self._by_tokens[_tokens(" ".join(found.groups()))].append(path)

    def _by_subject(self, image: Path) -> Iterator[tuple[Rank, Path]]:
        """By whole words, as s01 in s01/T1; or else by all in which the images differ, as 01 in img01 and mask01."""
        words = re.findall(r"[^\W_]+", str(image.absolute()).casefold())
        text = f" {' '.join(words)} "
        for word in dict.fromkeys(["", *words]):
            for subject, path in self._by_word.get(word, ()):
                if all(f" {' '.join(part)} " in text for part in subject):
                    yield (1, sum(map(len, subject))), path
        if varying := self._varying.get(image):
            yield from (((2,), path) for path in self._by_tokens.get(varying, ()))


def _files_under(folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    for entry in visible_entries(folder):
        if entry.name.lower().endswith(suffixes):
            yield entry
        elif entry.is_dir():
            yield from _files_under(entry, suffixes)


def _tokens(text: str) -> Tokens:
    return tuple(re.findall(r"\d+|[^\W\d_]+", text.casefold()))
