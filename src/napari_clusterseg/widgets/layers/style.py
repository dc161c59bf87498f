"""How classes are drawn."""

from typing import Literal, NamedTuple, get_args

from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap

from ...core.colours import class_colour
from ...project.classes import Classes

Drawing = Literal["clear background", "outlines", "filled"]
DRAWINGS: tuple[Drawing, ...] = get_args(Drawing)

_OPACITY = {"clear background": 0.45, "outlines": 1.0, "filled": 0.55}
_BACKGROUND_NAMES = ("background", "glass")
_SPARE_COLOURS = 8  # beyond the classes, to paint with


def class_colours(classes: Classes, clear: int | None = None) -> DirectLabelColormap:
    highest = max((entry.number for entry in classes), default=0)
    colours: dict[int | None, str] = {number: class_colour(number) for number in range(1, highest + _SPARE_COLOURS + 1)}
    colours |= {c.number: "transparent" if c.hidden or c.number == clear else c.colour for c in classes}
    return DirectLabelColormap(color_dict={None: "white", 0: "transparent", **colours})


def region_colours() -> CyclicLabelColormap:
    return CyclicLabelColormap(colors=["transparent", *map(class_colour, range(1, 97))])


def background_among(classes: Classes, shares: dict[int, float], likely: int | None) -> int | None:
    """The class to leave clear: one named as a background, else the `likely` one, else the largest."""
    named = [entry.number for entry in classes if entry.name.casefold() in _BACKGROUND_NAMES]
    present = [entry.number for entry in classes if shares.get(entry.number)]
    if named or len(present) < 2:
        return named[0] if named else None
    return likely if likely in (0, *present) else max(present, key=shares.__getitem__)


class Look(NamedTuple):
    """Of a Labels layer. Without classes, its labels are regions or objects."""

    classes: Classes = ()
    drawing: Drawing = "filled"
    clear: int | None = None

    def apply(self, layer: Labels, before: "Look | None") -> None:
        """Set only what differs from `before`, so that the user's own opacity and contour stay."""
        if before is None or self._colours != before._colours:
            layer.colormap = class_colours(self.classes, self._clear) if self.classes else region_colours()
        if before is None or self._drawing != before._drawing:
            layer.contour, layer.opacity = int(self._drawing == "outlines"), _OPACITY[self._drawing]

    @property
    def _drawing(self) -> Drawing:
        return "outlines" if self.drawing == "clear background" and not self.classes else self.drawing

    @property
    def _clear(self) -> int | None:
        return None if self.drawing == "filled" else self.clear

    @property
    def _colours(self) -> tuple[object, ...]:
        return (self._clear, *((entry.number, entry.colour, entry.hidden) for entry in self.classes))
