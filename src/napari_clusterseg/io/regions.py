"""Regions from GeoJSON, ImageJ's ROI files and label images."""

import struct
import zipfile
from functools import reduce
from pathlib import Path

import numpy as np
import shapely
from roifile import ROI_TYPE, ImagejRoi, roiread

from ..core.regions import Regions, Shape
from . import geojson
from .read import read_labels

_IMAGEJ = (".roi", ".zip")
SUFFIXES = (*geojson.SUFFIXES, *_IMAGEJ)  # of the files that hold shapes
MAX_BYTES = 2**30
_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)


def read_regions(path: str | Path) -> Regions:
    """Read named regions, to pass to `measure` or `find_objects`.

    Parameters
    ----------
    path
        GeoJSON as QuPath exports it, an ImageJ .roi or .zip file, or a label image.

    Examples
    --------
    >>> with open("cores.geojson", "w") as file:
    ...     print('{"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]]]}', file=file)
    >>> cs.read_regions("cores.geojson")
    Regions('region 1')
    """
    path = Path(path).expanduser()
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        return Regions.of_labels(read_labels(path))
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES >> 30} GB. Give so many regions as a label image.")
    shapes = _read_imagej(path) if suffix in _IMAGEJ else geojson.read_shapes(path)
    if not shapes:
        raise ValueError(f"{path} holds no shapes.")
    return Regions.of_shapes(shapes)


def _read_imagej(path: Path) -> list[Shape]:
    try:
        rois = roiread(path)
        return [_shape(roi) for roi in (rois if isinstance(rois, list) else [rois])]
    except (ValueError, RuntimeError, struct.error, zipfile.BadZipFile) as error:
        raise ValueError(f"Cannot read ImageJ regions from {path}: {error}") from error


def _shape(roi: ImagejRoi) -> Shape:
    """ImageJ counts planes and frames from 1, and has 0 for all of them."""
    plane, frame = roi.z_position or (0 if roi.t_position or roi.c_position else roi.position), roi.t_position
    return Shape(_geometry(roi), roi.name, "", plane - 1 if plane else None, frame - 1 if frame else None)


def _geometry(roi: ImagejRoi) -> shapely.Geometry:
    if roi.composite or roi.roitype in _AREAS:
        rings = [ring for ring in roi.coordinates(multi=True) if len(ring) > 2]
        areas = (shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False) for ring in rings)
        return reduce(shapely.symmetric_difference, areas, shapely.Polygon())
    if roi.roitype not in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        return shapely.MultiPoint(np.asarray(roi.coordinates(), float))
    left, top, width, height = roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
    box = (roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.subpixelrect else (left, top, width, height)
    arcs = box[2:] if roi.roitype == ROI_TYPE.OVAL else np.minimum(box[2:], roi.rounded_rect_arc_size)
    # A rectangle, an oval and a rounded rectangle are each the hull of four ellipses in the corners.
    angles, radii = np.linspace(0, 2 * np.pi, 256, endpoint=False), np.divide(arcs, 2)
    corners = np.add(box[:2], radii) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (box[2:] - 2 * radii)
    points = corners[:, None] + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    return shapely.convex_hull(shapely.multipoints(points.reshape(-1, 2)))
