"""Polygons drawn on an image, in whichever plane was on screen, as regions and as a mask."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...analysis.regions import region_mask
from ...core.axes import among
from ...core.image import Image
from ...core.regions import Regions


def _plane_of(polygon: np.ndarray, image: Image) -> str:
    """The two axes along which it was drawn. A polygon's columns are the last axes of the labels."""
    axes, spans = image.label_axes[-polygon.shape[1] :], np.ptp(polygon, axis=0)
    plane = "".join(axes[column] for column in np.argsort(spans, kind="stable")[-2:])
    if "t" in plane:
        raise ValueError("A shape must lie within one frame, and this one was drawn across time.")
    return among("zyx", plane)


def _in_order(polygon: np.ndarray, axes: str) -> np.ndarray:
    own = axes[-polygon.shape[1] :]
    return polygon[:, [own.index(axis) for axis in among("tzyx", own)]]


def polygon_mask(polygons: Sequence[np.ndarray], image: Image) -> np.ndarray:
    """Where any of them lies, lazily for a lazy image. Each marks its plane, and all along axes that it lacks."""
    planes, masks = [_plane_of(polygon, image) for polygon in polygons], []
    for plane in dict.fromkeys(planes):
        # Regions lie in planes of y and x, so the image's axes are renamed to suit.
        across = next(axis for axis in "zyx" if axis not in plane)
        turned = Image(image.data, image.axes.translate(str.maketrans(across + plane, "zyx")))
        drawn = [_in_order(one, turned.label_axes) for one, own in zip(polygons, planes, strict=True) if own == plane]
        masks.append(region_mask(Regions.of_polygons(drawn), turned).data)
    if len(masks) > 1 and image.lazy:
        raise ValueError("The shapes that mask a large image must be drawn in parallel planes.")
    return masks[0] if len(masks) == 1 else np.any(masks, axis=0)


def polygon_regions(polygons: Sequence[np.ndarray], names: Sequence[str], image: Image) -> Regions:
    if all(_plane_of(polygon, image) == "yx" for polygon in polygons):
        return Regions.of_polygons([_in_order(polygon, image.label_axes) for polygon in polygons], names)
    if image.lazy:
        raise ValueError("The regions of a large image must be drawn in its planes of y and x.")
    numbers, labels = (
        {name: n for n, name in enumerate(dict.fromkeys(names), 1)},
        np.zeros(image.label_shape, np.uint16),
    )
    for polygon, name in zip(polygons, names, strict=True):
        inside = polygon_mask([polygon], image)
        if not np.isin(labels[inside], (0, numbers[name])).all():
            raise ValueError("Regions may overlap only where they are drawn in the planes that the file stores.")
        labels[inside] = numbers[name]
    return Regions.of_labels(
        replace(image.with_labels(labels), to_world=image.affine), {n: name for name, n in numbers.items()}
    )
