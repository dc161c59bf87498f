"""A transformer's tokens say where they lie in its window, more loudly than what is there. This finds how."""

from functools import lru_cache

import numpy as np

from .network import Network

_SIDE = 16  # tokens across the picture of noise
_GRAINS, _CONTRAST = (0.7, 1.5, 3.0), 0.2  # its scales in pixels, and its deviation
_ONE_IN = 32  # of the directions of each level, one in so many is taken for position


@lru_cache(maxsize=1)
def position_axes(network: Network) -> np.ndarray:
    """Orthonormal rows: the directions in which tokens drift across a picture that is the same noise everywhere."""
    from scipy import linalg, ndimage

    rng, side = np.random.default_rng(0), _SIDE * network.stride
    noise = np.sum([grain * ndimage.gaussian_filter(rng.normal(size=(side, side)), grain) for grain in _GRAINS], axis=0)
    picture = np.stack([(0.5 + _CONTRAST * noise / noise.std()).clip(0, 1)] * 3, dtype=np.float32)
    drift = ndimage.gaussian_filter(network.tokens(picture).astype(np.float32), (1, 1, 0)).reshape(_SIDE**2, -1)
    levels = np.split(drift - drift.mean(axis=0), np.cumsum(network.widths)[:-1], axis=1)
    return linalg.block_diag(*(linalg.svd(level, False)[2][: level.shape[1] // _ONE_IN] for level in levels))
