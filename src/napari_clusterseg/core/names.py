"""What tells like names apart."""

from collections.abc import Sequence
from itertools import takewhile


def differing_parts(rows: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """Each row of words without the start and the end that all rows share."""
    parts = list(map(tuple, rows))
    for _ in range(2):
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, zip(*parts, strict=False))))
        parts = [part[shared:][::-1] for part in parts]
    return parts
