"""A short vector type for numba, so that a kernel handles many pixels in each step.

LLVM vectorises only innermost loops, and ours run over a few classes or channels. With `Lanes` a kernel
is written as if for one pixel, and each value stands for a run of them:

    for i in range(0, n, WIDTH):
        store(out, i, maximum(load(plane, i) * 2, 0))

`moves.py` has the loads and stores. LLVM fits the vectors to the processor at hand.
"""

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from llvmlite.ir import IRBuilder
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .jit import inlined

WIDTH = 64
HALF, SHORT = 32, 16  # for loops that would not fit the registers at full width

INDEX = ir.IntType(32)
Values = Sequence[ir.Value]
Intrinsic = tuple[Signature, Callable]  # the types of a call, and what generates its code


class Lanes(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    if TYPE_CHECKING:  # or a product with a float would be taken for a float

        def __mul__(self, other: "Lanes | float") -> "Lanes": ...


@register_model(Lanes)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def shuffled(builder: IRBuilder, vector: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(INDEX, len(order)), order))


def as_lanes(context: BaseContext, builder: IRBuilder, value: ir.Value, given: types.Type, lanes: Lanes) -> ir.Value:
    """`value` as `lanes`. A scalar fills every lane."""
    if not isinstance(given, Lanes):
        scalar = context.cast(builder, value, given, lanes.dtype)
        first = builder.insert_element(context.get_value_type(lanes)(None), scalar, INDEX(0))
        return shuffled(builder, first, [0] * lanes.count)
    wanted = context.get_value_type(lanes)
    if given.dtype == lanes.dtype:
        return value
    if isinstance(lanes.dtype, types.Integer):
        whole = builder.fptosi(value, ir.VectorType(INDEX, lanes.count))
        if lanes.dtype == types.uint8:  # processors narrow faster with saturation than without
            for symbol, end in ((">", whole.type([0] * lanes.count)), ("<", whole.type([255] * lanes.count))):
                whole = builder.select(builder.icmp_signed(symbol, whole, end), whole, end)
        return builder.trunc(whole, wanted)
    if isinstance(given.dtype, types.Float):
        return (builder.fptrunc if given.dtype.bitwidth > lanes.dtype.bitwidth else builder.fpext)(value, wanted)
    return (builder.sitofp if given.dtype.signed else builder.uitofp)(value, wanted)


def _filler(count: int) -> Callable:
    @intrinsic
    def fill(_: object, value: types.Type) -> Intrinsic:
        lanes = Lanes(value, count)
        return lanes(value), lambda context, builder, _, given: as_lanes(context, builder, given[0], value, lanes)

    return fill


fill = _filler(WIDTH)
fill_half = _filler(HALF)
fill_short = _filler(SHORT)


@intrinsic
def floats(_: object, value: Lanes) -> Intrinsic:
    """Integer lanes as float32. Floating ones keep their precision."""
    lanes = value if isinstance(value.dtype, types.Float) else Lanes(types.float32, value.count)
    return lanes(value), lambda context, builder, _, given: as_lanes(context, builder, given[0], value, lanes)


@intrinsic
def where(_: object, condition: Lanes, yes: types.Type, no: types.Type) -> Intrinsic:
    lanes = yes if isinstance(yes, Lanes) else no

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        options = (as_lanes(context, builder, arguments[i], signature.args[i], lanes) for i in (1, 2))
        return builder.select(arguments[0], *options)

    return lanes(condition, yes, no), generate


@intrinsic
def total(_: object, value: Lanes) -> Intrinsic:
    """The sum of float lanes, always added in the same order."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        vector = arguments[0]
        while (count := vector.type.count) > 1:
            halves = (list(range(count // 2)), list(range(count // 2, count)))
            vector = builder.fadd(*(shuffled(builder, vector, half) for half in halves))
        return builder.extract_element(vector, INDEX(0))

    return value.dtype(value), generate


@intrinsic
def root(_: object, value: Lanes) -> Intrinsic:
    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        name = f"llvm.sqrt.v{value.count}f{value.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return value(value), generate


@intrinsic
def _split(_: object, value: Lanes) -> Intrinsic:
    """Positive float32 lanes as a fraction, from 1/√2 to √2, and a power of two."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        floating, whole = arguments[0].type, ir.VectorType(INDEX, value.count)
        bits, places = builder.bitcast(arguments[0], whole), whole([23] * value.count)
        power = builder.ashr(builder.sub(bits, whole([0x3F3504F3] * value.count)), places)
        fraction = builder.bitcast(builder.sub(bits, builder.shl(power, places)), floating)
        return context.make_tuple(builder, signature.return_type, (fraction, builder.sitofp(power, floating)))

    return types.UniTuple(value, 2)(value), generate


def minimum(a: Any, b: Any) -> Any:
    """The lesser in each lane; `b` where `a` is NaN. For kernels only."""


def maximum(a: Any, b: Any) -> Any:
    """The greater in each lane; `b` where `a` is NaN. For kernels only."""


def _define(operation: Callable, emit: Callable, compares: bool = False) -> None:
    """Teach numba an operation between lanes, or between lanes and a scalar of any type."""

    @type_callable(operation)
    def _(context: object) -> Callable:
        def typer(a: types.Type, b: types.Type) -> Lanes | None:
            lanes = a if isinstance(a, Lanes) else b
            if not isinstance(lanes, Lanes):
                return None
            return Lanes(types.boolean, lanes.count) if compares else lanes

        return typer

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        lanes = next(kind for kind in signature.args if isinstance(kind, Lanes))
        a, b = (as_lanes(context, builder, *pair, lanes) for pair in zip(arguments, signature.args, strict=True))
        return emit(builder, isinstance(lanes.dtype, types.Float), a, b)

    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *kinds)(generate)


def _arithmetic(name: str) -> Callable:
    return lambda builder, real, a, b: (
        getattr(builder, f"f{name}")(a, b, flags=("contract",)) if real else getattr(builder, name)(a, b)
    )


def _comparison(symbol: str) -> Callable:
    return lambda builder, real, a, b: (builder.fcmp_ordered if real else builder.icmp_unsigned)(symbol, a, b)


def _choice(symbol: str) -> Callable:
    return lambda builder, real, a, b: builder.select(_comparison(symbol)(builder, real, a, b), a, b)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), _arithmetic(_name))
    _define(getattr(operator, f"i{_name}"), _arithmetic(_name))
_define(operator.truediv, _arithmetic("div"))
for _operation, _symbol in ((operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.eq, "==")):
    _define(_operation, _comparison(_symbol), compares=True)
_define(minimum, _choice("<"))
_define(maximum, _choice(">"))


@inlined
def expm1(x: Lanes) -> Lanes:
    """e to the `x`, less 1: within 0.1% from -4 to 4, and precise near 0."""
    small = maximum(x, -30) * (1 / 32)
    rise = ((small * (1 / 6) + 0.5) * small + 1) * small
    for _ in range(5):
        rise *= rise + 2
    return rise


@inlined
def exp(x: Lanes) -> Lanes:
    return maximum(expm1(x) + 1, 0)


@inlined
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive float32 lanes."""
    fraction, power = _split(x)
    ratio = (fraction - 1) / (fraction + 1)
    square = ratio * ratio
    return power * 0.69314718 + ratio * (((square * (2 / 7) + 2 / 5) * square + 2 / 3) * square + 2)
