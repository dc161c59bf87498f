"""What a batch reads: its inputs, what overrides their metadata, and what accompanies them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.geometry import in_unit
from ..core.image import Image, as_image
from ..core.regions import Regions
from ..core.seeds import Seeds
from ..core.units import short_unit
from ..io.formats import can_read, is_output
from ..io.read import list_series, read, read_labels
from ..io.seeds import read_seeds
from ..tiling.masked_image import MaskedImage
from .inputs import Input, find_inputs, paired
from .pairing import is_pattern, matching


@dataclass(frozen=True)
class Sources:
    """`mask`, `seeds`, `regions` and each of `channels` are a file, a folder or a pattern, as `Companions` pairs them.

    `series` keeps only that one of each file, `slices` reads numbered files as a volume, and `tissue` finds a mask.
    """

    given: tuple[str | Path, ...]
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    mask: Path | None = None
    seeds: Path | None = None
    regions: Path | None = None
    channels: tuple[Path, ...] = ()
    series: str | None = None
    slices: bool = False
    tissue: bool = False

    def __post_init__(self) -> None:
        if self.mask and self.tissue:
            raise ValueError("Give --mask, or --tissue to find one, but not both.")

    def find(
        self, is_wanted: Callable[[Path], bool] = lambda path: not is_output(path), **more: Path | None
    ) -> list[Input]:
        """`more` are companions in further roles. Inputs that can have an `image` are labels."""
        roles = {"mask": self.mask, "seeds": self.seeds, "regions": self.regions, **more}
        roles |= {f"channel {number}": path for number, path in enumerate(self.channels, 2)}
        given = {role: path.expanduser() for role, path in roles.items() if path}
        passed_over = [file for path in given.values() for file in (matching(path) if is_pattern(path) else [path])]
        inputs = find_inputs(self.given, passed_over, self.slices, is_wanted)
        return paired(inputs if self.series is None else self._chosen(inputs), given, "image" in roles)

    def _chosen(self, inputs: list[Input]) -> list[Input]:
        """Of each file, the series with that name or else that number."""
        chosen, by_path = [], defaultdict(list)
        for item in inputs:
            by_path[item.path].append(item)
        for own in by_path.values():
            named = [item for item in own if item.series_name == self.series]
            numbered = [item for item in own if str(item.index or 0) == self.series]
            chosen += (
                named or numbered or [replace(own[0], problem=own[0].problem or f"It has no series {self.series}.")]
            )
        return chosen

    def image(self, item: Input) -> Image:
        image = item.read()
        if others := [_companion(item, role) for role in item.companions if role.startswith("channel")]:
            from ..io.channels import read_channels

            image = read_channels([image, *others])
        return self.overridden(image)

    def overridden(self, image: Image) -> Image:
        """A unit converts the file's own lengths. A spacing is in that unit, or else in the file's."""
        if unit := short_unit(self.unit):
            image = in_unit(image, unit)
        return as_image(image, self.axes, self.spacing)

    def open(self, item: Input) -> tuple[MaskedImage, Seeds | Image | None]:
        """The masked image of one input, and its seeds."""
        image, mask, seeds = self.image(item), None, item.companions.get("seeds")
        if "mask" in item.companions:
            mask = _companion(item, "mask", read_labels)
        elif self.tissue:
            from ..analysis.tissue import find_tissue

            mask = find_tissue(image)
        return MaskedImage.of(image, mask=mask), read_seeds(seeds) if seeds else None

    def regions_of(self, item: Input) -> Regions | None:
        if "regions" not in item.companions:
            return None
        from ..io.regions import read_regions

        return read_regions(item.companions["regions"])


def _companion(item: Input, role: str, reader: Callable[[Path, int | None], Image] = read) -> Image:
    """Of a companion with several series, the one at the same place as the input's."""
    path = item.companions[role]
    return reader(path, item.index if item.index is not None and len(list_series(path)) > 1 else None)


def files_behind(item: Input, *left_out: str) -> list[Path]:
    """Every file that an input's result depends on, but for companions in the roles `left_out`."""
    files = list(item.files)
    for role, path in item.companions.items():
        if role not in left_out:
            parts = [file for series in list_series(path) for file in series.files] if can_read(path) else []
            files += parts or [path]
    return files
