"""Labels as OME-TIFF, with their pixel size, a palette and the names of their classes."""

from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from ...core.axes import among
from ...core.geometry import in_unit
from ...core.image import Image
from ...core.units import conversion
from .. import legend

_STRIP_PIXELS = 2**18
_OME_UNITS = {"um": "µm", "angstrom": "Å", "inch": "in"} | {unit: unit for unit in ("pm", "nm", "mm", "cm", "m", "km")}


def write_tiff(path: Path, labels: Image) -> None:
    labels = labels.transposed(among("tczyx", labels.axes))
    data, rows = labels.data, max(1, _STRIP_PIXELS // labels.shape[-1])
    planes = (data[index] for index in np.ndindex(data.shape[:-2]))
    tifffile.imwrite(
        path,
        (deflated(plane[top : top + rows]) for plane in planes for top in range(0, len(plane), rows)),
        shape=data.shape,
        dtype=data.dtype,
        rowsperstrip=rows,
        compression="zlib",
        ome=True,
        bigtiff=data.nbytes > 2**31,
        metadata=ome_metadata(labels),
        **appearance(labels),
    )


def deflated(values: np.ndarray) -> bytes:
    """A strip or a tile. On labels, zlib-ng is three times as fast as what tifffile would choose."""
    return bytes(imagecodecs.zlibng_encode(values.tobytes(), level=1))


def appearance(labels: Image, factor: int = 1) -> dict[str, object]:
    """The palette and the resolution, for programs that do not read OME-XML. `factor` is a level's downsampling."""
    options: dict[str, object] = {"photometric": "minisblack"}
    if labels.dtype == np.uint8:
        options = {"photometric": "palette", "colormap": legend.palette_of(labels).T.astype(np.uint16) * 257}
    lengths = labels.along("yx", labels.spacing, 1.0) if labels.spacing else labels.plane_spacing
    if lengths and (to_micrometres := conversion(labels.unit, "um")):
        dots = [1e4 / (length * to_micrometres * factor) for length in reversed(lengths)]
        if max(dots) < 2**31:  # the tag is a fraction of 32-bit numbers
            options |= {"resolution": dots, "resolutionunit": "centimeter"}
    return options


def ome_metadata(labels: Image) -> dict[str, object]:
    if labels.unit not in _OME_UNITS and conversion(labels.unit, "um"):
        labels = in_unit(labels, "um")
    metadata: dict[str, object] = {
        "axes": labels.axes.upper(),
        "MapAnnotation": {"Namespace": legend.KEY, "legend": legend.legend_of(labels)},
    }
    if labels.channel_names:
        metadata["Channel"] = {"Name": list(labels.channel_names)}
    lengths = dict(zip("yx", labels.plane_spacing or (), strict=False))
    for axis, length in (lengths | dict(zip(labels.spatial_axes, labels.spacing or (), strict=False))).items():
        # OME has no unit for "unknown" but this one, and would otherwise assume micrometres.
        unit = _OME_UNITS.get(labels.unit or "", "pixel")
        metadata |= {f"PhysicalSize{axis.upper()}": length, f"PhysicalSize{axis.upper()}Unit": unit}
    return metadata
