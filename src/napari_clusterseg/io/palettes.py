"""Pictures whose pixels are numbers of colours."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..core.image import Image
from ..core.lazy import converted


def in_colours(indexed: Image, palette: np.ndarray) -> Image:
    """The picture that `palette`, with a row of RGB or RGBA for each number, makes. A grey one gives one channel.

    The numbers stay in the header, for when the picture is read as a mask or as labels.
    """
    header = {**indexed.header, "stored": indexed.data}
    is_grey, alpha = (palette == palette[:, :1]).all(), palette.shape[1] == 4
    look_up = partial(np.take, palette[:, 0] if is_grey and not alpha else palette, axis=0, mode="clip")
    data, *levels = (converted(level, look_up) for level in (indexed.data, *indexed.levels))
    image = replace(indexed, data=data, levels=tuple(levels), header=header)
    return image if is_grey and not alpha else replace(image, axes=indexed.axes + "c", colour=True, alpha=alpha)
