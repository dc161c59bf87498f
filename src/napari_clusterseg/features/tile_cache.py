"""Costly features, kept from a fit for the labelling, and from one click for the next."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ..core.cached import cached_property
from ..tiling.grid import Box, Extent
from ..tiling.masked_image import MaskedImage
from ..tiling.prepared_image import PreparedImage
from .bias_field import BiasField
from .extractor import FeatureExtractor
from .sampling.patch_batch import PatchBatch
from .tile import FeatureTile

MOST_BYTES = 3 * 2**28


class TileCache:
    """The latest tiles of one image, up to `most` bytes of features. Sent to another process, it keeps nothing."""

    def __init__(self, most: int = MOST_BYTES) -> None:
        self._most, self._lock = most, threading.Lock()
        self._tiles: OrderedDict[Hashable, FeatureTile] = OrderedDict()
        self._bytes = 0

    def get(self, key: Hashable, compute: Callable[[], FeatureTile]) -> FeatureTile:
        with self._lock:
            if key in self._tiles:
                self._tiles.move_to_end(key)
                return self._tiles[key]
        tile = compute()
        with self._lock:
            if self._tiles.setdefault(key, tile) is tile:
                self._bytes += tile.features.nbytes
            while self._bytes > self._most:
                self._bytes -= self._tiles.popitem(last=False)[1].features.nbytes
        return tile

    def close(self) -> None:
        """Let go of every tile, and keep no more."""
        with self._lock:
            self._tiles.clear()
            self._bytes = self._most = 0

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

    def at(self, box: Box, source: MaskedImage | None = None) -> FeatureTile:
        """`source` is the image with that part of it already read."""

        def compute() -> FeatureTile:
            return self.extractor.tile(PatchBatch.around(box, self.halo, source or self.masked), self.bias_field)

        return self.cache.get((self._identity, box), compute) if self.cache and self.extractor.is_costly else compute()
