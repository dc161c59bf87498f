"""GeoJSON as QuPath reads and writes it: x and y in pixels of the full image, counted from its outer corner."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
import shapely.geometry

from ..analysis.field import Field
from ..analysis.objects import Objects
from ..analysis.outlines import outlines_of
from ..analysis.tables import length_unit, pixel_lengths
from ..core.colours import class_colour
from ..core.files import written_whole
from ..core.job import Job
from ..core.regions import Shape
from ..engine.label_source import LabelSource

SUFFIXES: tuple[str, ...] = (".geojson", ".json")
_NOT_MEASUREMENTS = ["frame", "object", "class"]


def read_shapes(path: Path) -> list[Shape]:
    """The annotations or, in a file that has none, the detections."""
    try:
        shapes = list(_shapes(json.loads(path.read_bytes())))
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, shapely.errors.ShapelyError) as error:
        raise ValueError(f"{path} is damaged, or is not GeoJSON: {error}") from error
    return [shape for shape, is_detection in shapes if not is_detection] or [shape for shape, _ in shapes]


def _shapes(node: dict | list) -> Iterator[tuple[Shape, bool]]:
    """QuPath writes a collection, a bare list of features, or one feature."""
    if isinstance(node, list) or "features" in node:
        for feature in node if isinstance(node, list) else node["features"]:
            yield from _shapes(feature)
        return
    if not (geometry := node.get("geometry", node)):
        return
    properties = {key.lower(): value for key, value in (node.get("properties") or {}).items() if value is not None}
    if isinstance(named := properties.get("classification", properties.get("class", "")), dict):
        named = named.get("name") or ": ".join(named.get("names", ()))
    plane = geometry.get("plane", {})
    shape = Shape(shapely.geometry.shape(geometry), properties.get("name", ""), named, plane.get("z"), plane.get("t"))
    yield shape, properties.get("objecttype", properties.get("object_type")) in ("detection", "cell", "tile")


def write_geojson(path: Path, labels: Field | Objects, job: Job) -> None:
    """An annotation for each class, or a detection for each object, in each plane and frame."""
    features = _objects(labels, job) if isinstance(labels, Objects) else _classes(labels, job)
    with written_whole(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        file.writelines((",\n" if index else "\n") + feature for index, feature in enumerate(features))
        file.write("\n]}\n")


def _classes(field: Field, job: Job) -> Iterator[str]:
    keys, outlines = outlines_of(field, job)
    area, name = math.prod(pixel_lengths(field.original)[-2:]), f"area {length_unit(field.original)}²"
    properties = (
        {"objectType": "annotation", **_classified(field.labelled, number), "measurements": {name: size * area}}
        for number, size in zip(keys[:, 2].tolist(), shapely.area(outlines).tolist(), strict=True)
    )
    return _features(keys, outlines, properties, field)


def _objects(objects: Objects, job: Job) -> Iterator[str]:
    field = replace(objects.field, labelled=objects.source, regions=None)
    keys, outlines = outlines_of(field, job)
    rows = objects.rows.set_index(["frame", "object"], drop=False).loc[pd.MultiIndex.from_arrays(keys[:, [0, 2]].T)]
    values = rows.select_dtypes(["number", "bool"]).drop(columns=_NOT_MEASUREMENTS, errors="ignore")
    names, classes = list(values), rows["class"] if "class" in rows else np.zeros(len(rows), int)
    properties = (
        {
            "objectType": "detection",
            "name": str(label),
            **(_classified(objects.field.labelled, number) if number else {}),
            "measurements": {name: value for name, value in zip(names, row, strict=True) if math.isfinite(value)},
        }
        for label, number, row in zip(keys[:, 2], classes.tolist(), values.to_numpy(float).tolist(), strict=True)
    )
    return _features(keys, outlines, properties, field)


def _classified(labelled: LabelSource, number: int) -> dict[str, object]:
    name, colour = labelled.names.get(number, f"class {number}"), labelled.colours.get(number) or class_colour(number)
    return {"classification": {"name": name, "color": list(bytes.fromhex(colour[1:]))}}


def _features(
    keys: np.ndarray, outlines: np.ndarray, properties: Iterable[Mapping[str, object]], field: Field
) -> Iterator[str]:
    is_stack = field.masked.frames > 1 or field.masked.shape[0] > 1
    for (frame, z, _), geometry, about in zip(keys.tolist(), shapely.to_geojson(outlines), properties, strict=True):
        plane = f',"plane":{{"c":-1,"z":{z},"t":{frame}}}' * is_stack
        described = json.dumps(about, ensure_ascii=False, separators=(",", ":"))
        yield f'{{"type":"Feature","geometry":{geometry[:-1]}{plane}}},"properties":{described}}}'
