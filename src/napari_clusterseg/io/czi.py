"""Zeiss CZI: an image for each scene."""

from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import imagecodecs
import numpy as np

from ..core.image import Image
from .axis_codes import Position, positions
from .limits import check_claim
from .microscopes import library, microscope_image
from .series import Series

_CODES = str.maketrans("0HIR", "SPLA")  # colour sample, phase, illumination, rotation
_LZW, _ZSTD, _ZSTD_WITH_HEADER = 2, 5, 6


def series_in(path: Path) -> list[Series]:
    with library("czifile").CziFile(path) as czi:
        described = ElementTree.fromstring(czi.metadata() or "<none/>").iterfind(".//Dimensions/S/Scenes/Scene")
        names = {int(scene.get("Index", -1)): scene.get("Name") for scene in described}
        return [
            Series(partial(_read, path, key, position), f"{names.get(key) or f'scene {key}'} {view}")
            for key, scene in _scenes(czi).items()
            for view, position in positions(scene.axes.translate(_CODES), scene.shape)
        ]


def _read(path: Path, key: int, position: Position) -> Image:
    with library("czifile").CziFile(path) as czi:
        metadata, scene = ElementTree.fromstring(czi.metadata() or "<none/>"), _scenes(czi)[key]
        distances = metadata.iterfind(".//Scaling/Items/Distance")
        sizes = {found.get("Id", ""): 1e6 * float(found.findtext("Value") or 0) for found in distances}
        names = [found.get("Name", "") for found in metadata.iterfind(".//Image/Dimensions/Channels/Channel")]
        check_claim([path], scene.shape, scene.dtype)
        return microscope_image(scene.asarray(), scene.axes.translate(_CODES), sizes, names, position)


def _scenes(czi: Any) -> dict[int, Any]:
    """czifile has known scenes and Zstandard only since it needs Python 3.12."""
    if hasattr(czi, "scenes"):
        return dict(czi.scenes)
    subblocks: dict[int, list[Any]] = {}
    for entry in czi.filtered_subblock_directory:
        if not entry.pyramid_type:
            subblocks.setdefault(int(entry.start[entry.axes.index("S")]) if "S" in entry.axes else 0, []).append(entry)
    return {key: _Scene(entries) for key, entries in sorted(subblocks.items())}


class _Scene:
    """The subblocks of one scene, as czifile 2019 lists them, laid side by side."""

    def __init__(self, entries: list[Any]) -> None:
        self._entries = [entry for entry in entries if entry.stored_shape == entry.shape] or entries
        self._start = np.min([entry.start for entry in self._entries], axis=0)
        self.shape = tuple(np.max([np.add(e.start, e.shape) for e in self._entries], axis=0) - self._start)
        self.axes = entries[0].axes.replace("S", "M")  # of length one here
        self.dtype = np.result_type(*{np.dtype(entry.dtype).base for entry in self._entries})

    def asarray(self) -> np.ndarray:
        out = np.zeros(self.shape, self.dtype)
        for entry in self._entries:
            start = entry.start - self._start
            out[tuple(map(slice, start, start + entry.shape))] = _decoded(entry)
        return out


def _decoded(entry: Any) -> np.ndarray:
    if entry.compression not in (_LZW, _ZSTD, _ZSTD_WITH_HEADER):
        return entry.data_segment().data()
    encoded = entry.data_segment().data(raw=True)
    header = encoded[: encoded[0]] if entry.compression == _ZSTD_WITH_HEADER else b""
    decode = imagecodecs.lzw_decode if entry.compression == _LZW else imagecodecs.zstd_decode
    stored = np.frombuffer(decode(encoded[len(header) :]), np.uint8)
    if header[1:] == b"\1\1":  # all the low bytes come first, and then all the high ones
        stored = stored.reshape(2, -1).T.ravel()
    samples = stored.view(np.dtype(entry.dtype).base).reshape(entry.stored_shape)
    return samples[..., [2, 1, 0, 3][: samples.shape[-1]]] if samples.shape[-1] >= 3 else samples
