"""The pictures of a ClassSample, on a matplotlib figure."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from ...engine.inspection import FeatureSample
from ...model.model import Class
from ..controller.clusters import ClassSample

_MOST_WRITTEN = 120  # cells of the heat map; more have no room for their numbers
_BINS = 100


def style(ink: str, paper: str) -> dict:
    """matplotlib's settings for a theme. Names are the user's text, so a $ in one starts no formula."""
    inked = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
    papered = ("figure.facecolor", "axes.facecolor")
    return dict.fromkeys(inked, ink) | dict.fromkeys(papered, paper) | {"font.size": 9, "text.parse_math": False}


def draw(figure: Figure, sample: ClassSample, classes: dict[int, Class], ink: str) -> None:
    """A heat map of several channels or a histogram of one, beside the feature space if that has two dimensions."""
    figure.clear()
    first, *others = figure.subplots(1, 1 + (sample.features is not None), squeeze=False)[0]
    (_heat_map if len(sample.channel_names) > 1 else _histogram)(first, sample, classes)
    if sample.features:
        _feature_space(others[0], sample.features, classes, ink)


def _heat_map(axes: Axes, sample: ClassSample, classes: dict[int, Class]) -> None:
    numbers, means, deviations = sample.means()
    reach = float(np.clip(np.abs(deviations).max(), 1, 3))
    cells = axes.imshow(deviations, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest")
    stride, is_crowded = -(-means.shape[1] // 40), means.shape[1] > 6
    names = sample.channel_names[::stride]
    axes.set_xticks(range(0, means.shape[1], stride), names, rotation=90 if is_crowded else 0)
    axes.set_yticks(range(len(numbers)), [classes[number].name[:24] for number in numbers])
    axes.tick_params(axis="y", length=0, pad=16)
    colours = [classes[number].colour for number in numbers]
    beside = axes.get_yaxis_transform() + ScaledTranslation(-8 / 72, 0, axes.figure.dpi_scale_trans)
    axes.scatter([0] * len(numbers), range(len(numbers)), s=60, c=colours, marker="s", transform=beside, clip_on=False)
    for (line, place), mean in np.ndenumerate(means) if means.size <= _MOST_WRITTEN else ():
        colour = "white" if abs(deviations[line, place]) > 0.6 * reach else "black"
        axes.text(
            place,
            line,
            f"{mean:.0f}" if abs(mean) >= 100 else f"{mean:.3g}",
            ha="center",
            va="center",
            color=colour,
            size=8,
        )
    axes.set_title("Mean of each class")
    axes.figure.colorbar(cells, label="SD from the image's mean", aspect=15, pad=0.02)


def _histogram(axes: Axes, sample: ClassSample, classes: dict[int, Class]) -> None:
    values, numbers = sample.values[:, 0], np.unique(sample.classes)
    low, high = np.percentile(values, (0.05, 99.95))
    is_whole = (values == values.round()).all()  # bins that hold unequal counts of whole numbers would make a comb
    width = max(1.0, np.ceil((high - low) / _BINS)) if is_whole else (high - low) / _BINS or 1.0
    edges = np.arange(low - width / 2, high + width, width)
    for number in numbers:
        counts, entry = np.histogram(values[sample.classes == number], edges)[0], classes[number]
        axes.stairs(counts, edges, fill=True, color=entry.colour, alpha=0.7)
    axes.legend(list(axes.patches)[:12], [classes[number].name[:24] for number in numbers[:12]], frameon=False)
    axes.set(title="Values of each class", xlabel="value", yticks=[])


def _feature_space(axes: Axes, sample: FeatureSample, classes: dict[int, Class], ink: str) -> None:
    def colours(numbers: Iterable[int]) -> list[str]:
        return [classes[number].colour for number in numbers]

    axes.scatter(sample.points[:, 0], sample.points[:, 1], s=3, c=colours(sample.classes), alpha=0.5, linewidths=0)
    marked = (
        ("seeds", sample.seeds, sample.seed_classes, "o", 28),
        ("centres", np.array(list(sample.centres.values())), sample.centres, "X", 110),
    )
    for label, places, numbers, marker, size in marked:
        if len(places):
            axes.scatter(
                places[:, 0],
                places[:, 1],
                s=size,
                c=colours(numbers),
                marker=marker,
                edgecolors=ink,
                linewidths=0.8,
                label=label,
            )
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(title="Pixels in the feature space", xlabel="first principal axis", ylabel="second", xticks=[], yticks=[])
