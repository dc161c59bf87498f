"""Sample images that need no download."""

import numpy as np
from scipy import ndimage
from skimage import data


def stained_tissue() -> list[tuple]:
    return [(data.immunohistochemistry(), {"name": "tissue", "rgb": True}, "image")]


def retina() -> list[tuple]:
    return [(data.retina()[250:1150, 250:1150], {"name": "retina", "rgb": True}, "image")]


def photograph() -> list[tuple]:
    return [(data.coffee(), {"name": "coffee", "rgb": True}, "image")]


def porous_volume() -> list[tuple]:
    """Pores, grains and a bright mineral, with noise, in voxels that are twice as deep as wide."""
    rng, shape = np.random.default_rng(0), (48, 160, 160)
    pores, mineral = (ndimage.gaussian_filter(rng.normal(size=shape), (2.5, 5, 5)) for _ in range(2))
    clean = np.select([pores > np.quantile(pores, 0.75), mineral > np.quantile(mineral, 0.9)], [600.0, 3000.0], 1700.0)
    volume = (ndimage.gaussian_filter(clean, (0.4, 0.8, 0.8)) + rng.normal(0, 220, shape)).clip(0).astype(np.uint16)
    return [(volume, {"name": "porous volume", "scale": (2, 1, 1), "units": ("um",) * 3}, "image")]
