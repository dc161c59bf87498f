"""A result as a notebook shows it: a small picture, its classes and its notes."""

import math
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from io import BytesIO

import numpy as np

from ..core.job import Job
from ..methods.base import FINAL
from ..model.model import Model
from ..tiling.chunk_cache import read_box
from ..tiling.masked_image import MaskedImage
from .assembler import TileAssembler
from .drawing import as_rgb, middle_plane, tinted

_SIDE = 512  # of the picture, at most
_LABELLED_SIDE = 1024  # of the part of a plane that is labelled only to be shown
_LABELLED_SIDE_IN_VOLUME = 256  # there, a plane's tiles reach through many others
_MOST_VALUES = 2**24  # read for that, over all channels


def as_html(title: str, assembler: TileAssembler, labels: object, notes: Sequence[str]) -> str:
    """Unless `labels` are in memory already, only the middle of one plane is labelled."""
    model = assembler.predictor.model
    if isinstance(labels, np.ndarray):
        masked = assembler.masked
        box = middle_plane(masked, 2 * max(masked.shape))
        plane = read_box(labels, masked.image.label_axes, box)[0, ..., 0]
    else:
        masked = assembler.working.masked
        side = _LABELLED_SIDE if masked.shape[0] == 1 else _LABELLED_SIDE_IN_VOLUME
        box = middle_plane(masked, min(side, math.isqrt(_MOST_VALUES // masked.channels)))
        plane = assembler.working.part([FINAL], box, Job())[0][FINAL][0]
    step = math.ceil(max(box.shape) / _SIDE)
    plane, pixels = plane[::step, ::step], MaskedImage(masked.image).read(box).pixels[0, ::step, ::step]
    picture = tinted(as_rgb(pixels, bool(masked.image.colour)), plane, model)
    shown = ("the middle", box.shape[1:] != masked.shape[1:]), ("the middle plane", masked.shape[0] > 1)
    parts = [name for name, applies in (*shown, ("the first frame", masked.frames > 1)) if applies]
    remarks = [f"The picture shows {' of '.join(parts)}.", *notes] if parts else notes
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'  # or Jupyter reads a name with dollar signs as a formula
        f"<p><code>{escape(title)}</code></p>"
        '<div style="display: flex; flex-wrap: wrap; gap: 1em; align-items: start">'
        f"{_image_tag(picture)}{_table(model, plane) if not model.method.gives_regions else ''}</div>"
        f"{''.join(f'<p>{escape(remark)}</p>' for remark in remarks)}</div>"
    )


def _image_tag(rgb: np.ndarray) -> str:
    from PIL import Image

    Image.fromarray(rgb).save(png := BytesIO(), "png")
    return f'<img alt="The labels over the image" src="data:image/png;base64,{b64encode(png.getvalue()).decode()}">'


def _table(model: Model, labels: np.ndarray) -> str:
    labelled = np.count_nonzero(labels) or 1
    rows = (
        f'<tr><td><span style="color: {entry.colour}">■</span> {entry.number}</td><td>{escape(entry.name)}</td>'
        f"<td>{np.count_nonzero(labels == entry.number) / labelled:.1%}</td></tr>"
        for entry in model.classes
    )
    return f"<table><tr><th>Class</th><th>Name</th><th>Share of the picture</th></tr>{''.join(rows)}</table>"
