"""Seeds from napari's Points CSV, also after a trip through a spreadsheet."""

import csv
import re
from pathlib import Path

from ..core.image import Image
from ..core.seeds import Seeds
from .read import read_labels

_HEADER = re.compile(r"axis-\d\W*?([,;\t|])", re.IGNORECASE)
_MAX_BYTES = 64 * 2**20


def read_seeds(path: str | Path) -> Seeds | Image:
    """Read seeds, to pass to `segment`.

    Parameters
    ----------
    path
        A table with the columns axis-0, axis-1, ... and class, GeoJSON with classified annotations, or a label image.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"axis-0": [100, 300], "axis-1": [100, 250], "class": ["gland", "stroma"]})
    >>> table.to_csv("seeds.csv", index=False)
    >>> cs.read_seeds("seeds.csv")
    Seeds(2 points in 2 classes)
    """
    path = Path(path).expanduser()
    if path.suffix.lower() in (".geojson", ".json"):
        from .regions import read_regions

        return read_regions(path).seeds()
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return read_labels(path)
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is larger than {_MAX_BYTES >> 20} MB. Give so many seeds as a label image.")
    try:
        return _parsed(path.read_text(encoding="utf-8-sig").splitlines(keepends=True))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from error
    except (ValueError, csv.Error) as error:
        raise ValueError(f"Cannot read seeds from {path}: {error}") from error


def _parsed(lines: list[str]) -> Seeds:
    first, found = next(((n, found) for n, line in enumerate(lines) if (found := _HEADER.search(line))), (0, None))
    if not found:
        raise ValueError("it has no columns axis-0 and axis-1. Save a Points layer from napari to get them.")
    reader = csv.reader(lines[first:], delimiter=found[1], skipinitialspace=True)
    header = [name.strip().lower() for name in next(reader)]
    axes = sorted(name for name in header if re.fullmatch(r"axis-\d", name))
    if axes != [f"axis-{number}" for number in range(len(axes))] or header.count("class") > 1:
        raise ValueError(f"its columns must be axis-0, axis-1, ... and class, once each, but are {header}.")
    coordinates, classes, orders, written = [], [], set(), []
    for cells in reader:
        row, line = dict(zip(header, map(str.strip, cells), strict=False)), first + reader.line_num
        if not any(row.values()) or row.get(axes[0], "").lower() == axes[0]:
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(f"line {line} has more cells than there are columns.")
        coordinates.append([_number(row.get(axis, ""), line, found[1]) for axis in axes])
        written += [row[axis] for axis in axes]
        if not (name := row.get("class", "" if "class" in header else "1")):
            raise ValueError(f"line {line} has no class.")
        classes.append(re.sub(r"^(\d+)[.,]0+$", r"\1", name))
        orders.add(row.get("axes", "").lower())
    doubtful = (cell for cell in written if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell))
    if any("," in cell for cell in written) and (cell := next(doubtful, None)):
        raise ValueError(f"it has decimal commas, so the point in {cell!r} may mark thousands. Use none there.")
    if len(orders - {""}) > 1:
        raise ValueError(f"its column axes must be the same in every row, but has {sorted(orders)}.")
    if not coordinates:
        raise ValueError("it holds no seeds.")
    spellings: dict[str, str] = {}
    for name in classes:
        if (first_seen := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            raise ValueError(f"it has both {first_seen!r} and {name!r}. Spell one class alike, or two differently.")
    return Seeds(coordinates, classes, as_shown=True, axes=max(orders))


def _number(cell: str, line: int, delimiter: str) -> float:
    if "," in cell and delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"line {line} has {cell!r}, whose comma may mark thousands or decimals. Use a point or none.")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"line {line} has {cell!r} where a coordinate should be.") from None
