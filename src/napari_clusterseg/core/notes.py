"""What a run has to tell its user."""

from typing import Literal, Self

NoteKind = Literal["count", "choice", "caution"]


class Note(str):
    """A sentence for the user, with a `kind` for programs.

    "count" says how many classes or regions were found, "choice" what was chosen unasked, and "caution" what the user
    should check.
    """

    kind: NoteKind

    def __new__(cls, sentence: str, kind: NoteKind = "caution") -> Self:
        note = super().__new__(cls, sentence)
        note.kind = kind
        return note
