"""Letters at the edges of the canvas that say which side of a patient is where."""

from napari.components import ViewerModel
from napari.components.overlays import TextOverlay

from .geometry import matrix_of, origin_of

_POSITIONS = ("top_center", "bottom_center", "bottom_left", "bottom_right")
_ARROWS = ("{}", "{}", "◄ {}", "{} ►")


def mark_sides(viewer: ViewerModel) -> None:
    """From now on, whenever a scan is showing."""
    overlays, camera = viewer.canvas.overlays, viewer.scene.camera
    names = [f"clusterseg_{position}" for position in _POSITIONS]
    if names[0] in overlays:
        return
    for name, position in zip(names, _POSITIONS, strict=True):
        overlays[name] = TextOverlay(position=position, font_size=14, visible=False)

    def update() -> None:
        for name, arrow, letter in zip(names, _ARROWS, sides_in_view(viewer) or "    ", strict=True):
            overlays[name].text, overlays[name].visible = arrow.format(letter), letter != " "

    layers, dims = viewer.layers.events, viewer.dims.events
    for event in (layers.inserted, layers.removed, layers.moved, dims.order, dims.ndisplay, camera.events.orientation):
        event.connect(update)
    viewer.layers.events.connect(
        lambda event: update() if event.type in ("scale", "affine", "rotate", "visible") else None
    )
    update()


def sides_in_view(viewer: ViewerModel) -> str:
    """The sides at the top, the bottom, the left and the right, of the topmost scan that is showing."""
    dims = viewer.dims
    for layer in reversed(viewer.layers):
        origin = origin_of(layer) if hasattr(layer, "rgb") and layer.visible else None
        if origin is None or not origin.sides or dims.ndisplay != 2:
            continue
        linear, letters = matrix_of(layer)[:-1, :-1], ""
        for shown, direction in zip(dims.displayed, viewer.scene.camera.orientation2d, strict=True):
            if (row := shown - dims.ndim + layer.ndim) < 0:
                return ""
            axis = int(abs(linear[row] / abs(linear).sum(axis=0)).argmax())
            is_forwards = (linear[row, axis] > 0) == (str(direction) in ("down", "right"))
            letters += origin.sides[axis][:: 1 if is_forwards else -1]
        return letters
    return ""
