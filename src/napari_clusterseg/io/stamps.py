"""Fingerprints that tell whether saved work still belongs to its input."""

import hashlib
import uuid
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.lazy import LazyArray
from ..tiling.masked_image import MaskedImage


def fingerprint(*things: object) -> str:
    """The same for the same things. If what an array holds cannot be known, it is new each time."""
    digest = hashlib.sha256()
    for thing in things:
        if isinstance(thing, np.ndarray):
            unrepeated = thing[(*(slice(None if stride else 1) for stride in thing.strides), ...)]
            digest.update(np.ascontiguousarray(unrepeated).reshape(-1).view(np.uint8).data)
            thing = thing.shape, unrepeated.shape, thing.dtype.str
        digest.update(ascii(_identity(thing)).encode())
    return digest.hexdigest()


def files_in(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def _identity(thing: Any) -> object:
    """Files by their sizes and times, lazy arrays by what they are made from, and the rest as they are."""
    if isinstance(thing, Path):
        return [(str(file), (status := file.stat()).st_size, status.st_mtime_ns) for file in files_in(thing.resolve())]
    if isinstance(thing, tuple | list) and any(isinstance(part, Path) for part in thing):
        return list(map(_identity, thing))
    if isinstance(thing, LazyArray) and is_dataclass(thing):
        return type(thing).__name__, fingerprint(*(getattr(thing, field.name) for field in fields(thing)))
    if isinstance(thing, MaskedImage):
        return fingerprint(thing.image.data, thing.image.axes, thing.image.alpha, thing.image.padding, thing.mask)
    if hasattr(thing, "dask"):
        graph = thing.dask
        return thing.name, [
            _of_source(graph.layers[name]) for name in sorted(graph.layers) if not graph.dependencies[name]
        ]
    if hasattr(thing, "chunks"):
        return (thing.shape, _identity(path)) if (path := _path_of(thing)) else uuid.uuid4()
    return thing


def _of_source(layer: Any) -> object:
    """Of a dask layer that needs no other: the arrays that it holds. A task there may open any file."""
    arrays = [getattr(node, "value", node) for node in layer.values()] if layer.is_materialized() else [None]
    known = all(isinstance(array, np.ndarray) or hasattr(array, "chunks") for array in arrays)
    return fingerprint(*arrays) if known else uuid.uuid4()


def _path_of(array: Any) -> Path | None:
    """The local folder of a Zarr array."""
    store = getattr(array, "store", None)
    root = getattr(store, "root", None) or getattr(store, "path", None)  # a LocalStore, or one through fsspec
    return path if root and (path := Path(root, array.path)).exists() else None
