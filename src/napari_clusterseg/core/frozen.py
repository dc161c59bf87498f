"""The base of settings and models: immutable, validated, and exact through JSON."""

from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: object) -> Self:
        """A copy with some fields changed, validated like a new one."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)

    def __setstate__(self, state: dict[Any, Any]) -> None:
        type(self).model_rebuild()  # a worker validates nothing, so would not have built what serialises this
        super().__setstate__(state)

    def __eq__(self, other: object) -> bool:
        return other is self or (type(other) is type(self) and self.model_dump() == other.model_dump())

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


def setting(default: object, title: str, help: str, *, unit: str = "", basic: bool = False, **limits: Any) -> Any:
    """Describe a setting once, for the form, the CLI and the reference. `basic` ones are not folded away."""
    extra: dict[str, Any] = {"unit": unit, "basic": basic}
    return Field(default, title=title, description=help, json_schema_extra=extra, **limits)


def explain(error: BaseException) -> str:
    """An error as one plain message."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        name, reason = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        return f"{name} = {first['input']!r:.60}: {reason}" if name else reason
    if isinstance(error, ValueError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def _array(values: ArrayLike, dtype: type, ndim: int) -> np.ndarray:
    try:
        array: np.ndarray = np.array(values, dtype, order="C")
    except (TypeError, OverflowError) as error:
        raise ValueError(str(error)) from error
    if array.ndim != ndim or not array.size or not np.isfinite(array).all():
        raise ValueError(f"expected a {ndim}-D array of finite numbers")
    return array


_AS_LISTS = PlainSerializer(np.ndarray.tolist)
Vector = Annotated[np.ndarray, PlainValidator(partial(_array, dtype=np.float64, ndim=1)), _AS_LISTS]
Floats = Annotated[np.ndarray, PlainValidator(partial(_array, dtype=np.float32, ndim=1)), _AS_LISTS]
Matrix = Annotated[np.ndarray, PlainValidator(partial(_array, dtype=np.float32, ndim=2)), _AS_LISTS]
Numbers = Annotated[np.ndarray, PlainValidator(partial(_array, dtype=np.uint8, ndim=1)), _AS_LISTS]
