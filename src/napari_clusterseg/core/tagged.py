"""Families of saved objects, in which each member is written with the name of its kind."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import ClassVar, Self, TypeVar

from pydantic import PlainSerializer

from .frozen import Frozen

Base = TypeVar("Base")


def subclasses_in(base: type[Base], package: str) -> Iterator[type[Base]]:
    """Every subclass of `base`, once each module of `package` has been imported."""
    for module in pkgutil.iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")
    waiting = base.__subclasses__()
    while waiting:
        yield (found := waiting.pop())
        waiting += found.__subclasses__()


class Tagged(Frozen):
    """A member of a family. Those in the package of the family's base are found without being listed."""

    kind: ClassVar[str]

    @classmethod
    def parsed(cls, saved: object) -> Self:
        if isinstance(saved, cls):
            return saved
        if not isinstance(saved, dict):
            raise ValueError(f"expected a {cls.__name__.lower()}")
        fields = dict(saved)
        kind = fields.pop("kind", None)
        for member in subclasses_in(cls, cls.__module__.rpartition(".")[0]):
            if getattr(member, "kind", "") == kind:
                return member(**fields)
        raise ValueError(f"this release has no {cls.__name__.lower()} of the kind {kind!r}")

    def saved(self) -> dict[str, object]:
        return {"kind": self.kind, **self.model_dump(mode="json")}


WITH_KIND = PlainSerializer(Tagged.saved)
