"""What a pretrained network sees."""

from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np

from ...core.frozen import Floats, Matrix
from ...kernels.memory import aligned
from ...tiling.grid import Box
from ...tiling.masked_image import MaskedImage, Patch
from ..pretrained.tokens import Backbone, Tokens, current_job
from ..pretrained.windows import Scene, Window, taper
from ..tile import FeatureTile
from .base import Step, check_inputs

_Plane = tuple[Scene, int, int]  # with its frame and z
_FAINT_EDGE = 0.03  # of the range from black to white; a fainter one is not followed


class Appearance(Step):
    """Adds some `components` of a network's tokens, less their `offsets`, enlarged so as to follow edges.

    The network sees the image itself, plane by plane, through windows of its own. So this step needs no halo.
    """

    kind = "appearance"
    is_pointwise = False
    is_costly = True
    backbone: Backbone
    components: Matrix  # (component, feature of a token)
    offsets: Floats

    def outputs(self, inputs: int) -> int:
        check_inputs(self, len(self.offsets) == len(self.components))
        return inputs + len(self.components)

    def apply(self, tile: FeatureTile) -> FeatureTile:
        batch, inputs, job = tile.batch, len(tile.features), current_job()
        out = aligned((self.outputs(inputs), batch.size))
        out[:inputs] = tile.features
        added, planes = out[inputs:].reshape(-1, *batch.dims), self._planes(tile)
        grey = self.backbone.picture(batch.pixels, batch.mask).mean(axis=0)
        _, y, x = (along.reshape(len(batch.corners), -1) for along in batch.coordinates())
        for done, ((scene, frame, z), places) in enumerate(planes.items()):
            job.report("" if isinstance(tile.image, MaskedImage) else "Running the network", done / len(planes))
            index = [window for window, _ in places]
            (rows, down), (columns, across) = scene.rows.neighbours(y[index]), scene.columns.neighbours(x[index])
            tokens = self._blended(scene, frame, z, rows, columns)
            rows, columns = rows - rows.min(), columns - columns.min()
            for n, (window, depth) in enumerate(places):
                found = _interpolated(tokens, rows[:, n], down[n], columns[:, n], across[n])
                np.add(found[: len(added)], found[len(added) :] * grey[window, depth], out=added[:, window, depth])
        return tile.with_features(out)

    def _planes(self, tile: FeatureTile) -> dict[_Plane, list[tuple[int, int]]]:
        """For each plane of the image, which planes of which of the batch's windows lie in it."""
        batch, image, planes = tile.batch, tile.image, defaultdict(list)
        assert image
        sources: list[MaskedImage | Patch] = [image] if isinstance(image, MaskedImage) else [*image.patches]
        scenes = [Scene.of(source, batch.relative_spacing, self.backbone.scale) for source in sources]
        for window, (frame, *start) in enumerate(batch.corners.tolist()):
            middle = tuple(at + side // 2 for at, side in zip(start, batch.dims[1:], strict=True))
            pixel = Box(frame, middle, tuple(at + 1 for at in middle))
            scene = next((s for s in scenes if s.bounds.frame == frame and s.bounds.meets(pixel)), scenes[0])
            for depth in range(batch.dims[1]):
                z = min(max(start[0] + depth, scene.bounds.start[0]), scene.bounds.stop[0] - 1)
                planes[scene, frame, z].append((window, depth))
        return planes

    def _blended(self, scene: Scene, frame: int, z: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(intercept or slope, row, column) over the range of these tokens, with windows blended where they overlap."""
        down, across = scene.rows.spans_over(rows), scene.columns.spans_over(columns)
        top, left = down[0].start, across[0].start
        sums = np.zeros((down[-1].stop - top, across[-1].stop - left, 2 * len(self.components)), np.float32)
        weights = np.zeros((*sums.shape[:2], 1), np.float32)
        for ys, xs in product(down, across):
            where = slice(ys.start - top, ys.stop - top), slice(xs.start - left, xs.stop - left)
            weight = np.outer(taper(ys), taper(xs))[..., None]
            sums[where] += weight * self._reduced(self.backbone.tokens(Window(scene, frame, z, ys, xs)))
            weights[where] += weight
        kept = slice(rows.min() - top, rows.max() + 1 - top), slice(columns.min() - left, columns.max() + 1 - left)
        return np.ascontiguousarray((sums[kept] / weights[kept]).transpose(2, 0, 1))

    def _reduced(self, tokens: Tokens) -> np.ndarray:
        if tokens.features.shape[-1] != self.components.shape[1]:
            raise ValueError(f"The model does not fit its network, {self.backbone.name}. Fit it anew.")
        return _lines_in_grey(tokens.features.astype(np.float32) @ self.components.T - self.offsets, tokens)


def _lines_in_grey(values: np.ndarray, tokens: Tokens) -> np.ndarray:
    """Intercepts, and then slopes, that give the values from the grey. The slopes are those of a guided filter.

    In a texture the grey varies within each token rather than between them, so the slope is next to none.
    """
    from scipy.ndimage import uniform_filter

    nearby, grey = partial(uniform_filter, size=(3, 3, 1)), tokens.means[..., None]
    mean, level = nearby(grey), nearby(values)
    variance = nearby(grey * grey + tokens.variances[..., None]) - mean * mean
    slopes = (nearby(grey * values) - mean * level) / (variance + np.float32(_FAINT_EDGE**2))
    return np.concatenate([values - slopes * grey, slopes], axis=-1)


def _interpolated(
    tokens: np.ndarray, rows: np.ndarray, down: np.ndarray, columns: np.ndarray, across: np.ndarray
) -> np.ndarray:
    """Bilinear, of (plane, row, column), by what `TokenAxis.neighbours` gives for each axis."""
    tokens, rows = tokens[:, rows.min() : rows.max() + 1], rows - rows.min()
    lines = tokens.take(columns[0], axis=2) * (1 - across) + tokens.take(columns[1], axis=2) * across
    out = lines.take(rows[0], axis=1)
    out += (lines.take(rows[1], axis=1) - out) * down[:, None]
    return out
