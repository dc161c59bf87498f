"""The Python and the command line that repeat a run."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.seeds import Seeds
from ..io.formats import format_of, is_zarr, visible_entries
from ..methods.base import Method


def option_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


@dataclass(frozen=True)
class Recipe:
    """Paths are those of the user's files, or else names for the user to save them under."""

    plan: Method | str  # or the path of a model
    image: str
    axes: str
    spacing: tuple[float, ...] | None = None
    mask: str | None = None
    seeds: Seeds | str | None = None
    series: int | str | None = None
    channels: tuple[str, ...] = ()  # the files of further channels

    def python(self) -> str:
        plan = f"cs.load_model({self.plan!r})" if isinstance(self.plan, str) else f"cs.{self.plan!r}"
        arguments = [
            "image",
            plan,
            f"axes={self.axes!r}",
        ]
        if self.spacing:
            arguments.append(f"spacing={self.spacing!r}")
        if self.mask:
            arguments.append(f"mask=cs.read({self.mask!r})")
        if isinstance(self.seeds, Seeds):
            classes = [self.seeds.names.get(number, number) for number in self.seeds.numbers.tolist()]
            order = f"axes={self.seeds.axes!r}" if self.seeds.axes else "as_shown=True"
            arguments.append(f"seeds=cs.Seeds({self.seeds.coordinates.round(2).tolist()}, {classes!r}, {order})")
        elif self.seeds:
            arguments.append(f"seeds=cs.read_seeds({self.seeds!r})")
        call = f"result = cs.segment({', '.join(arguments)})"
        image = (
            f"cs.read({self.image!r})" if self.series is None else f"cs.read({self.image!r}, series={self.series!r})"
        )
        if self.channels:
            image = f"cs.read_channels([{image}, {', '.join(map(repr, self.channels))}])"
        return f"import napari_clusterseg as cs\n\nimage = {image}\n{call}\n"

    def command(self) -> str:
        words = ["apply", self.plan] if isinstance(self.plan, str) else ["segment", self.plan.slug]
        image = f"./{self.image}" if self.image.startswith("-") else self.image
        seeds = "seeds.csv" if isinstance(self.seeds, Seeds) else self.seeds
        options: dict[str, Any] = {"axes": self.axes, "spacing": self.spacing, "mask": self.mask, "seeds": seeds}
        options = {name: value for name, value in options.items() if value}
        options |= {} if isinstance(self.plan, str) else self.plan.model_dump(exclude_defaults=True)
        options |= {} if self.series is None else {"series": self.series}
        spelt = [word for name, value in options.items() for word in _spelt(name, value)]
        spelt += [word for path in self.channels for word in ("--channel", path)]
        spelt += ["--slices"] if _is_folder_of_slices(Path(self.image)) else []
        return shlex.join(["clusterseg", *words, image, "-o", "results", *spelt])


def _is_folder_of_slices(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path) and "dicom" not in map(format_of, visible_entries(path))


def _spelt(name: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [option_name(name if value else f"no_{name}")]
    return [
        option_name(name),
        ",".join(map(str, value)) if isinstance(value, tuple) else "auto" if value is None else str(value),
    ]
