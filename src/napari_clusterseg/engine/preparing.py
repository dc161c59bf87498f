"""Get images ready for a fit or for a model: at the right pixel size, with like channels and like values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.job import Job
from ..core.units import conversion
from ..features.sampling.patch_sample import PatchSample
from ..features.steps.flat_field import FlatField
from ..features.time_course import component_names
from ..methods.base import Method
from ..model.model import Model
from ..model.profile import InputProfile
from ..tiling.grid import Box, add
from ..tiling.masked_image import MaskedImage
from ..tiling.placed_seeds import PlacedSeeds
from ..tiling.prepared_image import Conversion, Preparation, PreparedImage
from ..tiling.resolution import SAME_SIZE, coarse_index, finest_pixel
from .cache import FitCache
from .conversion import channel_order, gain_between, gain_onto, landmarks_of, normalising, own_names, scale_of

_SEEDS_LOOKED_AT = 200
_COARSEST = 2.2  # times the model's pixel size; past this, the detail that its features rest on is not there
_WIDEST_RATIO = 8  # by which smoothing follows the pixel size


@dataclass(frozen=True, eq=False)
class Input:
    """One image as the user gave it, as the model sees it, and the patches that stand for it."""

    original: MaskedImage
    prepared: PreparedImage
    patches: PatchSample

    def has_fill_under(self, seeds: PlacedSeeds) -> bool:
        if self.prepared.preparation.fill is None:
            return False
        for frame, *place in seeds.where[:: len(seeds.where) // _SEEDS_LOOKED_AT + 1].tolist():
            box = Box(frame, tuple(place), add(tuple(place), (1, 1, 1)))
            kept, given = self.prepared.read(box).mask, self.prepared.plain.read(box).mask
            if kept is not None and not kept.any() and (given is None or given.any()):
                return True
        return False

    def on_working_grid(self, seeds: PlacedSeeds | None) -> PlacedSeeds | None:
        if seeds is None:
            return None
        where = seeds.where.copy()
        where[:, 0] = where[:, 0].clip(0, self.prepared.frames - 1)  # time courses have one frame
        where[:, 1:] = coarse_index(where[:, 1:], np.array(self.original.shape), np.array(self.prepared.shape))
        return seeds._replace(where=where)


def first_input(
    masked: MaskedImage, method: Method, cache: FitCache, job: Job, among: int = 1
) -> tuple[Input, InputProfile]:
    """The first image of a fit, which sets what the others and all later ones are brought to."""
    courses = None
    if method.differ_by == "time course":
        masked, courses = cache.as_one_frame(masked, None, job)
    image, working = masked.image, cache.at_pixel_size(masked, method.resolution)
    patches = cache.patches(working, job, method.bleaching, among)
    is_grey = patches.is_grey_as_colour and not method.channel_weights
    order = (0,) if is_grey else tuple(range(patches.channels))
    names = () if is_grey else own_names(image, patches.channels)
    is_normalised = method.normalise == "each" or (method.normalise == "auto" and image.modality == "MR")
    if courses is not None:
        order, names, is_normalised = order[-len(courses) :], component_names(len(courses)), False
    if is_normalised and method.normalise == "auto":
        job.note("This is MR, whose values have no fixed scale. The model puts each scan on its own.", "choice")
    profile = InputProfile(
        channel_names=names,
        time_courses=courses,
        values=scale_of(image.dtype, patches.values[:, order]),
        pixel_size=max(finest_pixel(image), method.resolution or 0) if image.spacing else None,
        unit=image.unit,
        is_3d=patches.is_3d,
        landmarks=landmarks_of(patches.values[:, order]) if is_normalised and len(patches.values) else None,
    )
    return _input(
        masked, working, patches, Preparation(Conversion.of(order), _pixel_ratio(working, profile)), method.ignore_fill
    ), profile


def further_input(
    masked: MaskedImage, method: Method, channels: int, profile: InputProfile, cache: FitCache, job: Job, among: int
) -> Input:
    """Another image of the same fit."""
    masked = _by_time_courses(masked, profile, cache, job)
    working = cache.at_pixel_size(masked, _pixel_size(masked, method, profile))
    is_3d = min(working.shape) > 1
    patches = cache.patches(working, job, method.bleaching, among)
    has_channels = channels == masked.channels or profile.channel_names or (channels == 1 and patches.is_grey_as_colour)
    if is_3d != profile.is_3d or not has_channels:
        kinds = sorted(
            (f"{2 + profile.is_3d}-D with {channels} channels", f"{2 + is_3d}-D with {masked.channels} channels")
        )
        raise ValueError(f"One model cannot serve images of different kinds: {' and '.join(kinds)}.")
    preparation = Preparation(_conversion(masked, patches, profile, channels), _pixel_ratio(working, profile))
    return _input(masked, working, patches, preparation, method.ignore_fill)


def check_same_gain(images: Sequence[PatchSample]) -> None:
    """Refuse to pool what looks like one subject at different gains."""
    first, *others = images
    for other in () if first.colour else others:
        if gain := gain_between(first.values, other.values):
            raise ValueError(
                f"{other.name or 'One image'} looks like {first.name or 'another'} at {gain:.2g} times the gain. If "
                'brightness means nothing here, as in MRI, use normalise="each" (--normalise each). If it is what you '
                'measure, use normalise="none" (--normalise none).'
            )


def applied_input(masked: MaskedImage, model: Model, cache: FitCache, job: Job) -> Input:
    """An image for a fitted model."""
    extractor, classifier, profile, method = model.extractor, model.classifier, model.fitted_on, model.method
    assert extractor and classifier
    if profile is None:
        patches = cache.patches(masked, job, method.bleaching)
        order = channel_order(masked.image, patches, (), extractor.channels)
        return _input(masked, masked, patches, Preparation(Conversion.of(order)), method.ignore_fill)
    masked = _by_time_courses(masked, profile, cache, job)
    keeps_grid = extractor.is_pointwise and classifier.is_pointwise and not method.resolution
    working = cache.at_pixel_size(masked, None if keeps_grid else _pixel_size(masked, method, profile))
    is_3d, ratio = min(working.shape) > 1, _pixel_ratio(working, profile)
    if profile.is_3d and not is_3d and (not extractor.is_pointwise or extractor.find(FlatField) or profile.landmarks):
        raise ValueError(
            "The model was fitted on a volume, and what it finds in a plane depends on the planes around it. "
            "Apply it to the whole volume, or fit a model on planes."
        )
    if ratio > _COARSEST and not extractor.is_pointwise:
        raise ValueError(
            f"The model looks for patterns at a pixel size of {profile.pixel_size:.3g} {profile.unit or 'units'}, and "
            f"this image's pixels are {ratio:.2g} times as large. Fit a model at this size, with resolution=."
        )
    patches = cache.patches(working, job, method.bleaching)
    conversion = _conversion(masked, patches, profile, extractor.channels)
    return _input(
        masked,
        working,
        patches,
        Preparation(conversion, ratio, by_plane=is_3d and not profile.is_3d),
        method.ignore_fill,
    )


def _input(
    original: MaskedImage, working: MaskedImage, patches: PatchSample, preparation: Preparation, without_fill: bool
) -> Input:
    preparation = replace(preparation, fill=patches.fill) if without_fill else preparation
    prepared = PreparedImage.by(preparation, working)
    kept = (patch for patch in map(preparation.patch, patches.patches) if patch.mask is None or patch.mask.any())
    converted = replace(
        patches,
        patches=list(kept),
        overview=(),
        relative_spacing=prepared.relative_spacing,
        channels=prepared.channels,
        colour=patches.colour and prepared.channels == 3,
    )
    return Input(original, prepared, converted)


def _by_time_courses(masked: MaskedImage, profile: InputProfile, cache: FitCache, job: Job) -> MaskedImage:
    return masked if profile.time_courses is None else cache.as_one_frame(masked, profile.time_courses, job)[0]


def _conversion(masked: MaskedImage, patches: PatchSample, profile: InputProfile, channels: int) -> Conversion:
    order = channel_order(masked.image, patches, profile.channel_names, channels)
    if profile.landmarks and len(patches.values):
        return normalising(order, patches.values, profile.landmarks)
    return Conversion.of(order, gain_onto(profile.values, scale_of(masked.image.dtype, patches.values[:, order])))


def _model_pixel(masked: MaskedImage, profile: InputProfile) -> float | None:
    """The model's pixel size in the image's unit, where both are known."""
    factor = conversion(profile.unit, masked.image.unit)
    return profile.pixel_size * factor if profile.pixel_size and masked.image.spacing and factor else None


def _pixel_size(masked: MaskedImage, method: Method, profile: InputProfile) -> float | None:
    size = _model_pixel(masked, profile)
    if size or not method.resolution:
        return size
    if profile.pixel_size:
        raise ValueError(
            f"The model works at {profile.pixel_size:.3g} {profile.unit or 'units'} a pixel, but the size of this "
            "image's pixels is not known in that unit. Give its spacing and unit."
        )
    return method.resolution * finest_pixel(masked.image)  # it was given in pixels


def _pixel_ratio(working: MaskedImage, profile: InputProfile) -> float:
    ratio = finest_pixel(working.image) / size if (size := _model_pixel(working, profile)) else 1.0
    return 1.0 if 1 / SAME_SIZE <= ratio <= SAME_SIZE else float(np.clip(ratio, 1 / _WIDEST_RATIO, _WIDEST_RATIO))
