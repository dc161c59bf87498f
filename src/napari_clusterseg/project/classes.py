"""The one list of classes that seeds, strokes and results share. A class is known by its number."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, count

from ..core.seeds import MAX_CLASSES
from ..model.model import Class, Model

Classes = tuple[Class, ...]


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def is_styled(entry: Class) -> bool:
    """Whether the user has named, coloured or hidden it."""
    return entry != Class.numbered(entry.number)


def free_numbers(taken: Collection[int], how_many: int) -> list[int]:
    free = [number for number in range(1, MAX_CLASSES + 1) if number not in taken]
    if len(free) < how_many:
        raise ValueError(f"There can be at most {MAX_CLASSES} classes.")
    return free[:how_many]


def with_classes(classes: Classes, others: Iterable[Class]) -> Classes:
    """The list with those of `others` whose numbers it lacks, under names that it lacks too."""
    listed = {entry.number: entry for entry in classes}
    for entry in others:
        if entry.number not in listed:
            taken = {other.name for other in listed.values()}
            names = chain([entry.name], (f"{entry.name} {number}" for number in count(2)))
            listed[entry.number] = entry.replace(name=next(name for name in names if name not in taken))
    return tuple(listed[number] for number in sorted(listed))


def with_names(classes: Classes, names: Iterable[str]) -> tuple[Classes, dict[str, int]]:
    """The list with a class for each name, and the number of each. A name of digits is a number."""
    numbers = {}
    for name in sorted(dict.fromkeys(names), key=lambda name: not name.strip().isdecimal()):
        known, text = {tidy_name(entry.name): entry.number for entry in classes}, tidy_name(name)
        if not text:
            raise ValueError("A seed has no class. Give it one, or delete it.")
        if text in known:
            numbers[name] = known[text]
            continue
        if text.isdecimal() and not 1 <= int(text) <= MAX_CLASSES:
            raise ValueError(f"A seed's class is {text}. Use names, or numbers from 1 to {MAX_CLASSES}.")
        numbers[name] = int(text) if text.isdecimal() else free_numbers(set(known.values()), 1)[0]
        classes = with_classes(classes, [Class.numbered(numbers[name], None if text.isdecimal() else text)])
    return classes, numbers


def styled(model: Model, classes: Classes) -> Model:
    """`model` with the names and colours of the list."""
    shared = tuple(entry for entry in with_classes(classes, model.classes) if entry.number in model.names)
    if shared == model.classes:
        return model
    named = model.with_names({entry.number: entry.name for entry in shared})
    coloured = named.with_colours({entry.number: entry.colour for entry in shared})
    return coloured.with_hidden(entry.number for entry in shared if entry.hidden)


def renumbered(model: Model, changes: Mapping[int, int]) -> Model:
    """`model` with other numbers for some classes, all at once. Names and colours come from the list, by number."""
    moved = model.renumbered({old: new for old, new in changes.items() if old in model.names})
    return moved.replace(classes=tuple(map(Class.numbered, moved.names)))
