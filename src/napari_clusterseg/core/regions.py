"""Named parts of an image, which may overlap: drawn shapes, or the values of a label image."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from .geometry import as_labels
from .image import Image, unloaded
from .seeds import Seeds

_SEEDS_A_CLASS = 20_000  # larger annotations are sampled more sparsely


class Shape(NamedTuple):
    """A shapely geometry in (x, y), in pixels from the image's outer corner, as QuPath and ImageJ have it."""

    geometry: shapely.Geometry
    name: str = ""
    class_name: str = ""
    plane: int | None = None  # None is every plane, and every frame
    frame: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Named regions, from `read_regions`, `of_polygons` or `of_labels`. Shapes of one name form one region.

    Examples
    --------
    >>> cs.Regions.of_polygons([[(0, 0), (0, 40), (30, 20)]], ["core A"]).names
    ('core A',)
    """

    names: tuple[str, ...]
    shapes: tuple[Shape, ...] = ()
    labels: Image | None = None
    values: Mapping[int, str] = field(default_factory=dict)  # the region of each value in `labels`

    @classmethod
    def of_shapes(cls, shapes: Iterable[Shape]) -> Self:
        """An area without a name is called after its class, with a number. Points and lines serve only as seeds."""
        shapes = [
            shape._replace(geometry=_valid(shape.geometry), name=_tidy(shape.name), class_name=_tidy(shape.class_name))
            for shape in shapes
        ]
        taken, counts = {shape.name for shape in shapes}, Counter[str]()
        for index, shape in enumerate(shapes):
            if shape.geometry.area and not shape.name:
                word = shape.class_name or "region"
                counts[word] += 1
                while f"{word} {counts[word]}" in taken:
                    counts[word] += 1
                shapes[index] = shape._replace(name=f"{word} {counts[word]}")
        return cls(tuple(dict.fromkeys(shape.name for shape in shapes if shape.geometry.area)), tuple(shapes))

    @classmethod
    def of_polygons(cls, polygons: Sequence[ArrayLike], names: Sequence[str] | None = None) -> Self:
        """Each polygon has a row for each vertex, in pixels: (y, x) for every plane, (z, y, x), or (t, z, y, x)."""
        if names is not None and len(names) != len(polygons):
            raise ValueError(f"There are {len(polygons)} polygons but {len(names)} names.")
        shapes = []
        for index, vertices in enumerate(np.asarray(polygon, float) for polygon in polygons):
            if vertices.ndim != 2 or len(vertices) < 3 or not 2 <= vertices.shape[1] <= 4:
                raise ValueError(f"Polygon {index + 1} needs three or more vertices, each of two to four coordinates.")
            leading = np.floor(vertices[:, :-2] + 0.5)
            if not np.isfinite(vertices).all() or (leading != leading[0]).any():
                raise ValueError(f"Polygon {index + 1} does not lie in one plane of y and x.")
            frame, plane = [None, None, *map(int, leading[0])][-2:]
            outline = shapely.Polygon(vertices[:, :-3:-1] + 0.5)
            shapes.append(Shape(outline, "" if names is None else names[index], "", plane, frame))
        return cls.of_shapes(shapes)

    @classmethod
    def of_labels(cls, labels: Image | ArrayLike, names: Mapping[int, str] | None = None) -> Self:
        """Each value but 0 is a region, called "region 1" and so on unless `names` or the file names it."""
        image = as_labels(labels if isinstance(labels, Image) else Image(labels), "image of regions")
        found = np.asarray(np.unique(unloaded(image.data)))
        if (found < 0).any() or (found.astype(float) % 1 != 0).any():
            raise ValueError("An image of regions must hold whole numbers from 0.")
        known = {**image.header.get("classes", {}), **(names or {})}
        values = {value: _tidy(known.get(value, "")) or f"region {value}" for value in map(int, found) if value}
        return cls(tuple(dict.fromkeys(values.values())), labels=image, values=values)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Regions({', '.join(map(repr, self.names[:8]))}{', ...' if len(self) > 8 else ''})"

    def polygons(self) -> list[tuple[str, np.ndarray]]:
        """The outer outline of each part of each shape, as its region's name and (y, x) vertices in pixels."""
        return [
            (shape.name, shapely.get_coordinates(part.exterior)[:-1, ::-1] - 0.5)
            for shape in self.shapes
            if shape.geometry.area
            for part in shapely.get_parts(shape.geometry)
        ]

    def seeds(self, image: Image | None = None) -> Seeds:
        """The pixels under the shapes that have a class. Without `image`, z and t count only if a shape gives them.

        Where shapes of two classes overlap, the smaller holds.
        """
        shapes = [shape for shape in self.shapes if shape.class_name and not shape.geometry.is_empty]
        if not shapes:
            raise ValueError("None of the annotations has a class. Classify them, as with Set class in QuPath.")
        stacked = "t" * any(shape.frame for shape in shapes) + "z" * any(shape.plane for shape in shapes)
        axes, areas = image.label_axes if image else stacked + "yx", Counter[str]()
        for shape in shapes:
            areas[shape.class_name] += shape.geometry.area
        tree, coordinates, classes = shapely.STRtree([shape.geometry for shape in shapes]), [], []
        for shape in shapes:
            x, y = _pixels_under(shape.geometry, areas[shape.class_name] / _SEEDS_A_CLASS).T
            for other in (shapes[index] for index in tree.query(shape.geometry)):
                is_rival = other.class_name != shape.class_name and other[3:] == shape[3:]
                if is_rival and 0 < other.geometry.area < shape.geometry.area:
                    free = ~shapely.contains_xy(other.geometry, x + 0.5, y + 0.5)
                    x, y = x[free], y[free]
            columns = {"t": np.full(len(x), shape.frame or 0), "z": np.full(len(x), shape.plane or 0), "y": y, "x": x}
            coordinates.append(np.column_stack([columns[axis] for axis in axes]))
            classes += [shape.class_name] * len(x)
        return Seeds(np.concatenate(coordinates), classes)


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(str(name).split()))


def _valid(geometry: shapely.Geometry) -> shapely.Geometry:
    """An outline drawn by hand often crosses itself."""
    if not np.isfinite(shapely.get_coordinates(geometry)).all():
        raise ValueError("A shape has a coordinate that is not a finite number.")
    geometry = shapely.make_valid(shapely.force_2d(geometry), method="structure", keep_collapsed=False)
    if geometry.geom_type == "GeometryCollection" and geometry.area:
        return shapely.union_all([part for part in geometry.geoms if part.area])
    return geometry


def _pixels_under(geometry: shapely.Geometry, area_each: float) -> np.ndarray:
    """Rows of (x, y): the pixels of points, those along lines, or a grid within an area."""
    if not geometry.area:
        along = shapely.segmentize(geometry, max(1, geometry.length / _SEEDS_A_CLASS))
        return np.unique(np.floor(shapely.get_coordinates(along)), axis=0)
    left, top, right, bottom = np.floor(geometry.bounds)
    step = np.ceil(np.sqrt(max(area_each, (right - left) * (bottom - top) / (100 * _SEEDS_A_CLASS), 1)))
    grid = np.mgrid[left + step // 2 : right + 1 : step, top + step // 2 : bottom + 1 : step].reshape(2, -1).T
    shapely.prepare(geometry)
    inside = grid[shapely.contains_xy(geometry, grid + 0.5)]
    return inside if len(inside) else np.floor(shapely.get_coordinates(geometry.representative_point()))
