"""Fingerprints that tell whether saved work still belongs to its input."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np


def fingerprint(*things: Any) -> str:
    digest = hashlib.sha256()
    for thing in things:
        if isinstance(thing, np.ndarray):
            digest.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
            thing = thing.shape, thing.dtype.str
        digest.update(repr(_identity(thing)).encode())
    return digest.hexdigest()


def _identity(thing: Any) -> Any:
    """Files by their sizes and times, lazy arrays by their files or their graph, and the rest as they are."""
    if isinstance(thing, Path):
        files = sorted(file for file in thing.rglob("*") if file.is_file()) if thing.is_dir() else [thing]
        return [(str(file.resolve()), (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    if hasattr(thing, "dask"):
        return thing.name
    if hasattr(thing, "chunks"):
        root = getattr(getattr(thing, "store", None), "root", None)
        path = root / thing.path if isinstance(root, Path) else getattr(thing, "path", None)
        return (thing.shape, _identity(path)) if isinstance(path, Path) else (repr(thing), id(thing))
    return thing
