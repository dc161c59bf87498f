"""Every method in this package, found by looking: a new module needs no entry here."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from .base import Method


@cache
def methods() -> dict[str, type[Method]]:
    """Method classes by their command-line name."""
    modules = (
        import_module(f"{__package__}.{found.name}") for found in pkgutil.iter_modules([str(Path(__file__).parent)])
    )
    kinds = (kind for module in modules for kind in vars(module).values() if isinstance(kind, type))
    return {kind.slug: kind for kind in kinds if issubclass(kind, Method) and hasattr(kind, "slug")}


def method_named(slug: str) -> type[Method]:
    if slug not in methods():
        raise ValueError(f"There is no method called {slug!r}. Choose from {', '.join(methods())}.")
    return methods()[slug]
