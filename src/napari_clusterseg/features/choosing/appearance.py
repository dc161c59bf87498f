"""Choose how a pretrained network is shown some images, and which components of its tokens are kept."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...core.job import Job
from ...core.memo import Memo
from ..options import FeatureOptions
from ..pretrained.tokens import Backbone, answering_to
from ..pretrained.views import automatic_scale
from ..pretrained.weights import hash_for_a_fit
from ..pretrained.windows import Scene, Window
from ..sampling.patch_sample import PatchSample
from ..steps.appearance import Appearance
from .class_count import is_piecewise_flat
from .training_data import TrainingData

_CLIPPED = 0.002  # the share of values that show as black, and as white
_DEVIATIONS = 2.5  # from mid-grey to black or white, where channels are mixed
_WINDOWS, _POINTS = 16, 4096  # that the components are found from
_FOR_SEEDS, _FOR_CLUSTERS = 16, 6  # components
_CANDIDATES = 96  # principal components, among whose mixtures those are sought
_TOLERANCE = 0.04  # a direction counts half where windows disagree along it by this share of all the variance
_WEIGHT = 2.0  # without seeds, the spread of the components over that of the channels
_WEIGHT_IF_FLAT = 0.5  # among plain levels, what a network tells most clearly is how near an edge is

_AXES = Memo[tuple[np.ndarray, np.ndarray]](8, lambda _: 1)  # so that a click need not find them again


def with_appearance(
    data: TrainingData, options: FeatureOptions, is_colour: bool, job: Job, for_seeds: bool
) -> TrainingData:
    """The features of `data`, which keep borders sharp, and then a network's."""
    images, sha256 = data.sampler.images, hash_for_a_fit(options.network, job)
    scale = options.network_scale or automatic_scale(images[0])
    low, high, colours = _colouring(np.concatenate([image.values for image in images]), options, is_colour)
    backbone = Backbone(name=options.network, sha256=sha256, scale=scale, low=low, high=high, colours=colours)
    windows = _some_windows(images, scale)
    axes, mean = _AXES.get(tuple(map(backbone.key, windows)), lambda: _principal_axes(backbone, windows, job))
    axes = axes[: _FOR_SEEDS if for_seeds else _FOR_CLUSTERS]
    weight = _WEIGHT_IF_FLAT if not for_seeds and is_piecewise_flat(data.sample) else _WEIGHT
    axes = axes * np.float32(weight * math.sqrt(data.sample.smooth.var(axis=1).sum()) or 1)
    step = Appearance(backbone=backbone, components=axes, offsets=axes @ mean)
    data = data.then(step, note=f"Classes differ by appearance, which the network judges in squares of {scale:g} px.")
    if not for_seeds:
        with answering_to(job):
            _ = data.sample  # taken here, where it can be followed and cancelled
    return data


def _colouring(values: np.ndarray, options: FeatureOptions, is_colour: bool) -> tuple[np.ndarray, ...]:
    """The `low`, `high` and `colours` of a backbone, from pixels as (point, channel)."""
    count = values.shape[1]
    values = values.astype(float) if len(values) else np.zeros((1, count))
    low, high = np.quantile(values, (_CLIPPED, 1 - _CLIPPED), axis=0)
    high = np.where(high > low, high, values.max(axis=0))
    if is_colour:
        low, high = np.full(count, low.min()), np.full(count, high.max())
    if options.value_range:
        low, high = (np.full(count, end) for end in options.value_range)
    # The weights of a colour image belong to the axes of its colour space.
    weights = np.array(options.channel_weights if options.channel_weights and not is_colour else [1.0] * count)
    shown = np.flatnonzero(weights)
    if len(shown) <= 3:
        first, last = np.eye(count + 1)[shown[[0, -1]]]
        return low, high, np.eye(count + 1)[shown] if len(shown) == 3 else np.array([first, last, (first + last) / 2])
    channels = (values.clip(low, high) - low) / np.where(high > low, high - low, 1)
    variances, axes = np.linalg.eigh(np.cov((channels * weights).T, bias=True))
    mixtures = _signed(axes.T[:-4:-1]) * weights / (2 * _DEVIATIONS * np.sqrt(variances[:-4:-1, None].clip(1e-6)))
    return low, high, np.column_stack([mixtures, 0.5 - mixtures @ channels.mean(axis=0)])


def _some_windows(images: Sequence[PatchSample], scale: float) -> list[Window]:
    """Spread over the valid pixels, in pairs that overlap. Of an image sampled whole, labelling reuses them."""
    scenes = [Scene.of(patch, image.relative_spacing, scale) for image in images for patch in image.patches]
    windows = [window for scene in scenes for window in scene.windows()]
    windows = [window for window in windows if (mask := window.read()[0].mask) is None or mask.any()]
    count = min(_WINDOWS, len(windows))
    chosen = [int((turn + 0.5) * len(windows) / count) for turn in range(count)]
    for turn in range(1, count if count < len(windows) else 0, 2):
        before = chosen[turn - 1]
        beside = (n for n in (before + 1, before - 1) if 0 <= n < len(windows) and windows[n].meets(windows[before]))
        chosen[turn] = next(beside, chosen[turn])
    return [windows[n] for n in sorted(set(chosen))]


def _principal_axes(backbone: Backbone, windows: Sequence[Window], job: Job) -> tuple[np.ndarray, np.ndarray]:
    """Those of the tokens without position, of which the first few give a variance of 1 in all; and the mean."""
    from scipy.linalg import eigh

    found = []
    with answering_to(job):
        for done, window in enumerate(windows):
            job.report("Running the network", done / len(windows))
            found.append(backbone.tokens(window).features)
    tokens = np.concatenate([part[_on_mask(window)] for window, part in zip(windows, found, strict=True)])
    tokens = tokens[np.random.default_rng(0).permutation(len(tokens))[:_POINTS]].astype(np.float32)
    mean, count = tokens.mean(axis=0), tokens.shape[1]
    tokens -= mean
    tokens -= tokens @ (position := backbone.position_axes()).T @ position
    variances, axes = eigh(tokens.T @ tokens / len(tokens), subset_by_index=(max(0, count - _CANDIDATES), count - 1))
    # What a token says depends on the rest of its window. Such directions would show the windows, so they count less.
    gaps = _disagreements(windows, [part @ axes for part in found])
    doubt = gaps.T @ gaps / (max(1, len(gaps)) * _TOLERANCE * variances.sum() + 1e-12)
    variances, turn = eigh(np.diag(variances), np.eye(len(variances)) + doubt)
    axes = (axes @ turn).T[::-1][:_FOR_SEEDS]
    return (_signed(axes) / np.sqrt(variances[-_FOR_CLUSTERS:].sum() + 1e-6)).astype(np.float32), mean


def _disagreements(windows: Sequence[Window], tokens: Sequence[np.ndarray]) -> np.ndarray:
    """The difference at each token that two windows share, as (token, feature)."""
    gaps = [np.empty((0, tokens[0].shape[-1]))]
    for (one, ones), (other, others) in combinations(zip(windows, tokens, strict=True), 2):
        if one.meets(other):
            gaps.append(ones[one.shared_with(other)] - others[other.shared_with(one)])
    return np.concatenate(gaps)


def _on_mask(window: Window) -> np.ndarray:
    """Which of a window's tokens lie on any valid pixel."""
    mask, shape = window.read()[0].mask, (len(window.rows), len(window.columns))
    if mask is None:
        return np.ones(shape, bool)
    for axis, count in enumerate(shape, 1):
        mask = np.logical_or.reduceat(mask, np.arange(count) * mask.shape[axis] // count, axis)
    return mask[0]


def _signed(axes: np.ndarray) -> np.ndarray:
    """Rows whose greatest entry is positive, so that their sign does not hang on rounding."""
    return axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], 1))
