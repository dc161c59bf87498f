"""The images that a file or folder holds, listed before any is read."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..core.image import Image


@dataclass(frozen=True)
class Series:
    """One image: a series, scene, position or well. `files` are all that it is read from, if more than the one named.

    `load` can be pickled, so that a worker need not list the file again.
    """

    load: Callable[[], Image]
    name: str = ""
    files: tuple[Path, ...] = ()
