"""Look at images, and choose the feature space in which their classes stand apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.cached import cached_property
from ..core.job import Job
from ..tiling.grid import add
from ..tiling.masked_image import halo_of
from . import patterns, scales, stains, tone
from .lighting import EVEN, BiasField, estimate_field
from .options import FeatureOptions
from .sample import PixelSample, lattice
from .space import FeatureExtractor
from .survey import PatchSample
from .windows import PatchBatch

_POINTS = 8192
_CLEAR_SHADING, _SOME_SHADING = 0.1, 0.03  # nats of sharpening


class Study:
    """Surveys of images, with the space and the lighting in which they are seen."""

    space: FeatureExtractor
    weights: tuple[float, ...] | None = None  # the user's own, of each channel
    is_ramp = False  # whether shading was left in, as the only thing to cut into classes

    def __init__(self, surveys: Sequence[PatchSample], job: Job, effort: int = 1) -> None:
        self.surveys, self.job, self.effort = surveys, job, effort
        self.lightings = [EVEN] * len(surveys)
        self.choices: list[str] = []  # what was chosen, in a user's words
        self._stacks: dict[Any, PatchBatch] = {}
        self._last: tuple[FeatureExtractor, list[BiasField], PixelSample] | None = None

    @property
    def is_3d(self) -> bool:
        return self.surveys[0].is_3d

    @property
    def sample(self) -> PixelSample:
        return self.look(self.space)

    @property
    def is_tailed(self) -> bool:
        """Whether the features show objects on a dark background."""
        compressed = self.space.knees is not None and self.space.stains is None
        return compressed or bool(tone.is_mostly_dark(self.sample.smooth).all())

    @property
    def was_only_shading(self) -> bool:
        """Whether evening out the light left nothing but noise, and the field's own misfit."""
        return self.space.shading and self.space.pattern == "none" and self._is_blank_once_lit

    @cached_property
    def _is_blank_once_lit(self) -> bool:
        """Kept, since it takes a sample of its own, and the fit, the count and each recut all ask."""
        sample = self._sampled(self.space.plain(self._smoothing(1.0)))
        values, rises = sample.smooth.sum(axis=0), sample.smooth_rise.sum(axis=0)
        level, noise = values.mean(), np.median(rises)
        has_edges = rises.max() > 80 * noise + (0.01 * level) ** 2
        return not (has_edges or values.std() > 0.05 * level + 1.6 * np.sqrt(noise) or patterns.has_valley(values))

    def stacks(self, space: FeatureExtractor) -> list[PatchBatch]:
        """Windows of each image, with the halo that `space` needs."""
        pixels: float = (2**18 if self.is_3d else 2**17) * (1 if space.pattern == "none" else 3)
        pixels *= self._share(space) / len(self.surveys)
        keys = [(survey, space.sample_reach(survey.relative_spacing), pixels) for survey in self.surveys]
        self._stacks = {key: self._stacks.get(key) or key[0].windows(*key[1:]) for key in keys} | self._stacks
        return [self._stacks[key] for key in keys]

    def look(self, space: FeatureExtractor) -> PixelSample:
        if not self._last or self._last[0] is not space or self._last[1] is not self.lightings:
            self._last = space, self.lightings, self._sampled(space)
        return self._last[2]

    def _sampled(self, space: FeatureExtractor) -> PixelSample:
        self.job.check()
        tiles = list(map(space.tile, self.stacks(space), self.lightings))
        return PixelSample.of(tiles, self._share(space) * _POINTS, space.pattern == "texture")

    def _share(self, space: FeatureExtractor) -> float:
        """How many times the usual sample to take: less of an image with many channels."""
        return self.effort * max(0.25, min(1, 3 / space.channels))

    def narrow(self, space: FeatureExtractor, metric: np.ndarray) -> None:
        """Settle on `space` under a metric, reusing the look that was taken at it."""
        sample, self.space = self.look(space), space.replace(metric=metric)
        self._last = self.space, self.lightings, sample.mixed(metric)

    def choose(self, options: FeatureOptions, colour_space: str) -> bool:
        """Settle the space. `colour_space` serves where colours are not stains. False if nothing is finite."""
        channels = self.surveys[0].channels
        self.weights = weights = options.channel_weights
        if weights and (len(weights) != channels or not any(weights)):
            raise ValueError(f"channel_weights={weights} needs a weight for each of {channels} channels, not all 0.")
        is_colour = self._is_colour(options)
        ones = np.ones(channels)
        smoothing = self._smoothing(options.smoothing)
        ranges = tone.value_ranges(
            self.stacks(FeatureExtractor(low=ones, high=ones, zero=ones, gain=ones, smoothing=smoothing))
        )
        if ranges is None:
            return False
        self.space = _plain_space(*ranges, together=is_colour or not options.balance, smoothing=smoothing)
        if not len(first := self.sample):
            return False
        self._even_out(options)
        differ_by = options.differ_by
        if differ_by in ("auto", "texture") and self._use_texture(is_colour, asked=differ_by != "auto"):
            return True
        if differ_by in ("auto", "thin") and self._use_lines(is_colour, first, asked=differ_by != "auto"):
            return True
        stained = is_colour and differ_by == options.colour == "auto" and colour_space == "cone"
        if differ_by == "stain" or (stained and stains.looks_stained(first)):
            self.choices.append("Classes differ by stain: pixels are compared by optical density.")
            self.space = stains.stain_space(self.space, self.sample)
        elif is_colour:
            self.space = self.space.replace(colour=colour_space if options.colour == "auto" else options.colour)
        elif options.balance:
            self._balance(options)
        if weights:
            self.space = self.space.replace(mix=np.diag(weights))
        return True

    def _is_colour(self, options: FeatureOptions) -> bool:
        survey = self.surveys[0]
        if options.colour == "auto":
            return survey.colour
        return options.colour != "channels" and survey.channels == 3

    def relight(self, space: FeatureExtractor) -> None:
        """Take a fitted `space`, and find each image's own lighting as it says."""
        self.space = space
        gains = [survey.gains if space.bleaching else None for survey in self.surveys]
        self.lightings = [EVEN if gain is None else BiasField(gains=gain) for gain in gains]
        if space.shading:
            self._light(self._fields())

    def _even_out(self, options: FeatureOptions) -> None:
        if options.bleaching:
            self.relight(self.space.replace(bleaching=True))
        if options.shading == "off" or (options.shading == "auto" and self.sample.blank):
            return
        if self.space.zero.any():
            if options.shading == "on":
                self.choices.append("The light was left as it is: these values do not start from black.")
            return
        fields = self._fields()
        if options.shading == "on" or np.mean([field.sharpening for field in fields]) > _CLEAR_SHADING:
            self.choices.append("The light is uneven, and was evened out.")
            self.space = self.space.replace(shading=True)
            self._light(fields)

    def _fields(self) -> list[BiasField]:
        # Always seen the same way, so that a loaded model finds the field that its fit found.
        plain = self.space.plain(self._smoothing(1.0))
        if plain.zero.any():  # with values far below zero, light is not what multiplies them
            return [EVEN] * len(self.surveys)
        study, space = (self, self.space) if self.effort == 1 and plain == self.space else (self._afresh(), plain)
        tiles = [tile for tile, _ in study.look(space).sources]
        places = [
            lattice(tile.windows, tile.valid, study._share(plain) * _POINTS / len(tiles), coarse=True) for tile in tiles
        ]
        return [
            estimate_field(tile.smooth.take(index, axis=1).mean(axis=0), tile.windows, index)
            for tile, index in zip(tiles, places, strict=True)
        ]

    def _afresh(self) -> "Study":
        study = Study(self.surveys, self.job)
        study.lightings = self.lightings
        return study

    def _smoothing(self, sigma: float) -> float:
        return sigma / 2 if self.is_3d else sigma

    def _light(self, fields: list[BiasField]) -> None:
        self.lightings = [
            BiasField(field.terms, field.constant, before.gains) if field.sharpening > _SOME_SHADING else before
            for field, before in zip(fields, self.lightings, strict=True)
        ]

    def _use_texture(self, is_colour: bool, asked: bool) -> bool:
        channel = int(np.argmax(self.weights)) if self.weights and not is_colour else 0
        if not asked and (self.surveys[0].size < 64 * 64 or not patterns.is_fine_grained(self.sample, channel)):
            return False
        kept = self._last
        space, textures = patterns.for_texture(patterns.grey(self.space, is_colour, self.weights), self.look)
        if not asked and not patterns.has_two_grains(textures):
            self._last = kept
            return False
        self.choices.append("Classes differ by texture.")
        self.space = space
        return True

    def _use_lines(self, is_colour: bool, first: PixelSample, asked: bool) -> bool:
        if not asked and (not patterns.is_mostly_smooth(first) or patterns.has_valley(self.sample.smooth.sum(axis=0))):
            return False
        space = patterns.grey(self.space, is_colour, self.weights).replace(
            knees=np.tile([0, patterns.LINE_KNEE], (self.space.channels, 1))
        )
        survey = self.surveys[0]
        halo = add(
            scales.blur_reach(patterns.LINE_SCALE, survey.relative_spacing),
            halo_of(patterns.LINE_SCALE, survey.relative_spacing),
        )
        kind, clear = patterns.find_lines(space.tile(survey.windows(halo, 2**19, 32), self.lightings[0]))
        if not asked and not clear:
            return False
        self.choices.append(f"Classes differ by thin structures: {kind}.")
        self.space = space.replace(pattern=kind, metric=[[0, 1]])
        return True

    def _balance(self, options: FeatureOptions) -> None:
        if (knees := tone.knees(self.sample)) is not None:
            self.choices.append("Bright values were compressed, so that dim objects count.")
            self.space = self.space.replace(knees=knees)
        if self.space.channels > 1 and not options.channel_weights:
            self.space = self.space.replace(mix=tone.balanced(self.sample))


def _plain_space(low: np.ndarray, high: np.ndarray, together: bool, smoothing: float) -> FeatureExtractor:
    """Channels from about 0 to 1. Stored zero stays zero, as shading and stain need, where it can be black."""
    span = high - low
    can_be_black = (low > -0.25 * span) & (high < 1000 * span)
    zero = np.zeros_like(low) if (can_be_black | (high == 0) | ((span == 0) & (low > 0))).all() else low
    if together:
        zero, high_of_each = np.full_like(low, zero.min()), np.full_like(high, high.max())
    else:
        high_of_each = high
    gain = 1 / np.where(high_of_each > zero, high_of_each - zero, 1)
    if not together and span.any():
        gain *= span > 0  # or evening out the light would print its field on a constant channel
    low, high = tone.widened(low, high)
    return FeatureExtractor(low=low, high=high, zero=zero, gain=gain, smoothing=smoothing)
