"""A time series as one frame, whose channels say what shape each pixel's signal has."""

import math
from dataclasses import replace

import numpy as np

from ..core.axes import arranged
from ..core.job import Job
from ..tiling.masked_image import MaskedImage

MOST_PIXELS, MOST_VALUES = 2**25, 2**15  # of one frame; frames times channels
_SAMPLE_VALUES, _FEWEST_TRACES, _MOST_TRACES = 2**25, 1024, 16384
_MOST_COMPONENTS = 16
_ABOVE_NOISE = 1.1  # times the largest singular value that white noise gives
_POWER_ROUNDS = 3
_VALUES_AT_ONCE = 2**23


def temporal_components(masked: MaskedImage, job: Job) -> np.ndarray:
    """The main shapes among the traces of a sample of pixels, as orthonormal rows."""
    length = _checked_length(masked)
    mask = masked.read(masked.whole()).mask
    places = np.arange(math.prod(masked.shape)) if mask is None else np.flatnonzero(mask)
    count = int(np.clip(_SAMPLE_VALUES // length, _FEWEST_TRACES, _MOST_TRACES))
    places = np.sort(np.random.default_rng(0).choice(places, min(count, len(places)), replace=False))
    where, traces = (
        np.unravel_index(places, masked.shape),
        np.empty((masked.frames, masked.channels, len(places)), "f4"),
    )
    for frame in range(masked.frames):
        job.report("Sampling time courses", frame / masked.frames)
        traces[frame] = masked.read(masked.whole(frame)).pixels[where].T
    traces = np.nan_to_num(traces - traces.mean(axis=0), posinf=0, neginf=0).reshape(length, -1)
    traces /= np.linalg.norm(traces, axis=0) + 1e-30
    # A randomised singular value decomposition, since only the first few of thousands are wanted.
    basis = np.random.default_rng(0).normal(size=(length, 2 * _MOST_COMPONENTS)).astype(np.float32)
    for _ in range(_POWER_ROUNDS):
        basis = np.linalg.qr(traces @ (traces.T @ basis))[0]
    rotation, values, _ = np.linalg.svd(basis.T @ traces, full_matrices=False)
    noise = 1 + math.sqrt(len(places) / length)
    shapes = (basis @ rotation).T[: np.clip(np.count_nonzero(values > _ABOVE_NOISE * noise), 1, _MOST_COMPONENTS)]
    return shapes * np.where(shapes.max(axis=1) < -shapes.min(axis=1), -1, 1)[:, None]


def component_names(count: int) -> tuple[str, ...]:
    return tuple(f"time course {number + 1}" for number in range(count))


def as_one_frame(masked: MaskedImage, components: np.ndarray, job: Job) -> MaskedImage:
    """Each channel's mean over time, and then each pixel's correlation with each of the `components`."""
    if _checked_length(masked) != components.shape[1]:
        raise ValueError(
            f"The model's time courses have {components.shape[1]} values (frames times channels), but this image has "
            f"{masked.frames} frames of {masked.channels} channel(s)."
        )
    pixels, channels, image = math.prod(masked.shape), masked.channels, masked.image
    first = masked.read(masked.whole()).pixels.reshape(pixels, channels).T.astype(float)
    products, sums = np.zeros((len(components), pixels)), np.zeros((channels, pixels))
    squares, valid, step = np.zeros(pixels), np.ones(pixels, bool), max(1, _VALUES_AT_ONCE // first.size)
    for start in range(0, masked.frames, step):
        job.report("Reading time courses", start / masked.frames)
        patches = [masked.read(masked.whole(frame)) for frame in range(start, min(start + step, masked.frames))]
        for mask in (patch.mask for patch in patches if patch.mask is not None):
            valid &= mask.ravel()
        with np.errstate(invalid="ignore"):  # less the first frame, or a high offset would drown the signal
            changes = np.stack([patch.pixels.reshape(pixels, channels).T - first for patch in patches], dtype="f4")
            sums += changes.sum(axis=0)
            squares += np.einsum("tcp,tcp->p", changes, changes)
            products += components[:, start * channels : (start + step) * channels] @ changes.reshape(-1, pixels)
    with np.errstate(invalid="ignore"):
        lengths = np.sqrt(np.maximum(squares - (sums**2).sum(axis=0) / masked.frames, 0))
        planes = np.vstack([first + sums / masked.frames, products / (lengths + 1e-30)]).astype(np.float32)
    axes = image.axes.replace("t", "").replace("c", "") + "c"
    numbered = [f"channel {channel + 1}" for channel in range(channels)]
    one = replace(
        image.with_labels(arranged(planes.reshape(-1, *masked.shape), "czyx", axes)),
        axes=axes,
        channel_names=(*(image.channel_names[:channels] or numbered), *component_names(len(components))),
    )
    return (
        MaskedImage(one)
        if valid.all()
        else MaskedImage(one, arranged(valid.reshape(masked.shape), "zyx", axes[:-1]), axes[:-1])
    )


def _checked_length(masked: MaskedImage) -> int:
    if masked.frames < 2:
        raise ValueError(
            f'differ_by="time course" needs frames, but the image, read as {masked.image.axes!r}, has none. '
            "Name its time axis t."
        )
    if math.prod(masked.shape) > MOST_PIXELS or masked.frames * masked.channels > MOST_VALUES:
        raise ValueError(
            f"Time courses take at most {MOST_PIXELS:,} pixels a frame, and {MOST_VALUES:,} frames times channels."
        )
    return masked.frames * masked.channels
