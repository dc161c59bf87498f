"""The images that a file or folder holds, listed before any is read."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.files import printable
from ..core.frozen import explain
from ..core.image import Image


@dataclass(frozen=True)
class Series:
    """One image: a series, scene, position or well. `files` are all that it is read from, if more than the one named.

    `load` can be pickled, so that a worker need not list the file again.
    """

    load: Callable[[], Image]
    name: str = ""
    files: tuple[Path, ...] = ()


def with_distinct_names(found: Sequence[Series]) -> list[Series]:
    if len(found) == 1:
        return [replace(found[0], name="")]
    names = [" ".join(printable(series.name).split()) for series in found]
    uses = Counter(names)
    names = [name if name and uses[name] == 1 else f"{name or 'series'} {n}" for n, name in enumerate(names)]
    return [replace(series, name=name) for series, name in zip(found, names, strict=True)]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Any failure as a ValueError that names the file. Each library has its own kinds of error for a damaged one."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"Cannot read {printable(str(path))}: {explain(error)}") from error
