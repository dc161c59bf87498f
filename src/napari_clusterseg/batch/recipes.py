"""The Python and the command line that repeat a run."""

import shlex
from dataclasses import dataclass
from typing import Any

from ..core.seeds import Seeds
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

    def python(self) -> str:
        plan = f"cs.load_model({self.plan!r})" if isinstance(self.plan, str) else f"cs.{self.plan!r}"
        arguments = ["image", plan, f"axes={self.axes!r}", *[f"spacing={self.spacing!r}"] * bool(self.spacing)]
        if self.mask:
            arguments.append(f"mask=cs.read({self.mask!r})")
        if isinstance(self.seeds, Seeds):
            classes = [self.seeds.names.get(number, number) for number in self.seeds.numbers.tolist()]
            arguments.append(f"seeds=cs.Seeds({self.seeds.coordinates.round(2).tolist()}, {classes!r}, as_shown=True)")
        elif self.seeds:
            arguments.append(f"seeds=cs.read_seeds({self.seeds!r})")
        call = f"result = cs.segment({', '.join(arguments)})"
        return f"import napari_clusterseg as cs\n\nimage = cs.read({self.image!r})\n{call}\n"

    def command(self) -> str:
        words = ["apply", self.plan] if isinstance(self.plan, str) else ["segment", self.plan.slug]
        image = f"./{self.image}" if self.image.startswith("-") else self.image
        seeds = "seeds.csv" if isinstance(self.seeds, Seeds) else self.seeds
        options: dict[str, Any] = {"axes": self.axes, "spacing": self.spacing, "mask": self.mask, "seeds": seeds}
        options = {name: value for name, value in options.items() if value}
        options |= {} if isinstance(self.plan, str) else self.plan.model_dump(exclude_defaults=True)
        spelt = [word for name, value in options.items() for word in _spelt(name, value)]
        return shlex.join(["clusterseg", *words, image, "-o", "results", *spelt])


def _spelt(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [option_name(name if value else f"no_{name}")]
    return [
        option_name(name),
        ",".join(map(str, value)) if isinstance(value, tuple) else "auto" if value is None else str(value),
    ]
