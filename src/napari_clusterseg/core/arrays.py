"""Types for the arrays that users bring and get."""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import dask.array as da

Computed: TypeAlias = "np.ndarray | da.Array"  # numpy's functions work on it, without loading a lazy one


class Array(Protocol):
    """What numpy, dask, Zarr and our own lazy arrays have in common."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def ndim(self) -> int: ...

    def __getitem__(self, index: Any, /) -> Any: ...

    def __array__(self) -> np.ndarray: ...
