"""What a batch did, for the user."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.files import printable
from .inputs import Input

_MOST_NOTED, _MOST_FAILED = 3, 30  # inputs that are named in front of a note, or of a cause, that many share


def _listed(names: Sequence[object], most: int) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


@dataclass
class Report:
    done: list[Input] = field(default_factory=list)
    reused: int = 0
    failed: dict[Input, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        """Each cause once, after all the inputs that it stopped."""
        by_cause: dict[str, list[Input]] = defaultdict(list)
        for item, cause in self.failed.items():
            by_cause[printable(cause)].append(item)
        return [
            cause if len(items) == 1 and str(items[0]) in cause else f"{_listed(items, _MOST_FAILED)}: {cause}"
            for cause, items in by_cause.items()
        ]

    def add_notes(self, notes: dict[Input, list[str]]) -> None:
        """Each note once, after the inputs that it is about."""
        by_note: dict[str, list[str]] = defaultdict(list)
        for item, own in notes.items():
            for note in own:
                by_note[printable(note)].append(f"{item.name} ({item.series_name})" if item.series_name else item.name)
        for note, names in by_note.items():
            self.notes.append(f"{_listed(names, _MOST_NOTED)}: {note}")

    def summary(self, folder: Path) -> str:
        reused = f" ({self.reused} from an earlier run)" if self.reused else ""
        failed = f", {len(self.failed)} failed" if self.failed else ""
        where = f" Results are in {printable(str(folder))}." if self.done else ""
        return f"{len(self.done)} done{reused}{failed}.{where}"
