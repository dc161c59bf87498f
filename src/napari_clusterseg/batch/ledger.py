"""What was written into an output folder, so that only our own unchanged files are ever replaced."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from ..core.job import Job
from ..io.formats import suffix_of
from ..io.stamps import files_in

RECORDS = ".clusterseg"  # a folder among the outputs


def digest_of(path: Path) -> str | None:
    """Of a file's bytes or, since a store may be very large, of the sizes and times of its files."""
    if path.is_dir():
        files = [(str(f.relative_to(path)), f.stat().st_size, f.stat().st_mtime_ns) for f in files_in(path)]
        return hashlib.sha256(ascii(files).encode()).hexdigest()
    if not path.exists():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def set_aside(path: Path) -> Path:
    """Move a file to a name that is free."""
    start = len(path.name) - len(suffix_of(path) or path.suffix)
    names = (path.with_name(f"{path.name[:start]}.previous-{number}{path.name[start:]}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


@dataclass(frozen=True)
class Ledger:
    folder: Path

    def record(self, name: str) -> dict[str, Any]:
        """Nothing where none was kept, or it is damaged."""
        try:
            return dict(json.loads((self.folder / RECORDS / f"{name}.json").read_bytes()))
        except (OSError, ValueError):
            return {}

    def keep(self, name: str, record: dict[str, Any]) -> None:
        path = self.folder / RECORDS / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record), "ascii")

    def entry(self, path: Path) -> dict[str, Any]:
        """What was noted when `path` was written."""
        return self.record(f"written/{path.name}")

    def is_unchanged(self, path: Path) -> bool:
        return path.exists() and self.entry(path).get("digest") == digest_of(path)

    @contextmanager
    def replacing(self, path: Path, job: Job, **facts: object) -> Iterator[None]:
        """For a block that writes `path`. Whatever else has that name is kept under another, with a note."""
        if path.exists() and not self.is_unchanged(path):
            why = "has been changed" if self.entry(path) else "is not known to be an unchanged result"
            job.note(f"The {path.name} in {self.folder} {why}, and is kept as {set_aside(path).name}.")
        yield
        self.keep(f"written/{path.name}", {"digest": digest_of(path), **facts})

    def owners(self) -> dict[str, str]:
        """The input that each name was given to."""
        files = (self.folder / RECORDS).glob("*.source")
        return {path.stem: path.read_text("utf-8", "surrogateescape") for path in files}

    def assign(self, name: str, owner: str) -> None:
        (self.folder / RECORDS).mkdir(parents=True, exist_ok=True)
        (self.folder / RECORDS / f"{name}.source").write_text(owner, "utf-8", "surrogateescape")
