"""Costly features, kept from a fit for the labelling, and from one click for the next."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from ..core.cached import cached_property
from ..core.memo import Memo
from ..tiling.grid import Box, Extent
from ..tiling.masked_image import MaskedImage
from ..tiling.prepared_image import PreparedImage
from .bias_field import BiasField
from .extractor import FeatureExtractor
from .sampling.patch_batch import PatchBatch
from .tile import FeatureTile

MOST_BYTES = 3 * 2**28


class TileCache(Memo[FeatureTile]):
    """The latest tiles of one image, up to `most` bytes of features. Sent to another process, it keeps nothing."""

    def __init__(self, most: int = MOST_BYTES) -> None:
        super().__init__(most, lambda tile: tile.features.nbytes)

    def close(self) -> None:
        """Let go of every tile, and keep no more."""
        self.most = 0
        self.clear()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return TileCache, (0,)


@dataclass(frozen=True, eq=False)
class FeatureTiles:
    """The features of any box of one image, with this halo."""

    masked: PreparedImage
    extractor: FeatureExtractor
    bias_field: BiasField
    halo: Extent
    cache: TileCache | None = None

    @cached_property
    def _identity(self) -> Hashable:
        masked = self.masked
        seen_as = masked.shape, masked.relative_spacing, masked.preparation, repr(self.bias_field)
        return *seen_as, self.extractor.model_dump_json(), self.halo

    def keep_longest(self, boxes: Iterable[Box]) -> None:
        """So that labelling a large image does not push out what the next fit will sample again."""
        if self.cache:
            self.cache.favoured = frozenset((self._identity, box) for box in boxes)

    def at(self, box: Box, source: MaskedImage | None = None, keep: bool = True) -> FeatureTile:
        """`source` is the image with that part of it already read."""

        def compute() -> FeatureTile:
            batch = PatchBatch.around(box, self.halo, source or self.masked)
            return self.extractor.tile(batch, self.bias_field, self.masked)

        if not self.cache or not self.extractor.is_costly:
            return compute()
        key = self._identity, box
        return self.cache.get(key, compute) if keep else self.cache.find(key) or compute()
