"""`clusterseg demo`."""

import os
import sys
from pathlib import Path

import numpy as np
import typer
from PIL import Image, ImageDraw
from skimage.data import immunohistochemistry

from ..engine.drawing import as_rgb, tinted
from ..engine.result import Result
from ..engine.run import segment
from ..methods.incomplete_kmeans import IncompleteKMeans

_CAPTION = 28


def has_screen() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return False
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def picture_of_stages(result: Result) -> Image.Image:
    """A 2-D image and each of its stages, side by side under their names."""
    rgb = as_rgb(np.atleast_3d(result.image.data), bool(result.image.colour))
    panels = {"image": rgb} | {name: tinted(rgb, labels) for name, labels in result.stages.items()}
    picture = Image.fromarray(np.pad(np.hstack(list(panels.values())), ((_CAPTION, 0), (0, 0), (0, 0))))
    for number, name in enumerate(panels):
        ImageDraw.Draw(picture).text((number * rgb.shape[1] + 6, 4), name, font_size=17)
    return picture


def run_demo() -> None:
    if has_screen():
        from ..widgets.demo import open_demo

        open_demo()
        return
    result, path = (segment(immunohistochemistry(), IncompleteKMeans(), axes="yxc"), Path("clusterseg-demo.png"))
    picture_of_stages(result).save(path)
    typer.echo("\n".join([*result.notes, f"There is no screen, so the stages were drawn in {path.resolve()}"]))
