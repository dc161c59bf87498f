"""Fingerprints that tell whether saved work still belongs to its input."""

import hashlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.lazy import LazyArray


def fingerprint(*things: Any) -> str:
    digest = hashlib.sha256()
    for thing in things:
        if isinstance(thing, np.ndarray):
            unrepeated = thing[(*(slice(None if stride else 1) for stride in thing.strides), ...)]
            digest.update(np.ascontiguousarray(unrepeated).reshape(-1).view(np.uint8).data)
            thing = thing.shape, unrepeated.shape, thing.dtype.str
        digest.update(repr(_identity(thing)).encode())
    return digest.hexdigest()


def _identity(thing: Any) -> Any:
    """Files by their sizes and times, lazy arrays by their files and their graph, and the rest as they are."""
    if isinstance(thing, Path):
        files = sorted(file for file in thing.rglob("*") if file.is_file()) if thing.is_dir() else [thing]
        return [(str(file.resolve()), (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    if isinstance(thing, LazyArray) and is_dataclass(thing):
        return type(thing).__name__, fingerprint(*(getattr(thing, field.name) for field in fields(thing)))
    if hasattr(thing, "dask"):
        # from_array and from_zarr keep their source in a layer of its own.
        layers = (layer for layer in thing.dask.layers.values() if layer.is_materialized() and len(layer) == 1)
        paths = filter(None, (_path_of(getattr(node, "value", node)) for layer in layers for node in layer.values()))
        return thing.name, list(map(_identity, sorted(paths)))
    if hasattr(thing, "chunks"):
        return (thing.shape, _identity(path)) if (path := _path_of(thing)) else (repr(thing), id(thing))
    return thing


def _path_of(array: Any) -> Path | None:
    """The local file or folder of a TIFF level or a Zarr array."""
    store, path = getattr(array, "store", None), getattr(array, "path", None)
    if root := getattr(store, "root", None) or getattr(store, "path", None):  # a LocalStore, or one through fsspec
        path = Path(root, array.path)
    return path if isinstance(path, Path) and path.exists() else None
