"""Move `Lanes` from and to arrays.

Arrays are C-contiguous and are indexed along their last axis, by `i` or `(row, i)`. Lanes past either end
load as zero and are not stored, so loops need no tail.
"""

from collections.abc import Callable, Sequence
from functools import partial

from llvmlite import ir
from llvmlite.ir import IRBuilder
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from .lanes import HALF, INDEX, SHORT, WIDTH, Intrinsic, Lanes, Values, as_lanes, shuffled


def _access(
    context: BaseContext,
    builder: IRBuilder,
    signature: Signature,
    arguments: Values,
    vector: ir.VectorType,
    storing: bool,
    move: Callable,
) -> None:
    """Call `move` with a pointer to the lanes: in the array or, where they pass its ends, in a buffer."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index, kinds = arguments[1], signature.args[1]
    parts = (
        [(index, kinds)]
        if isinstance(kinds, types.Integer)
        else zip(cgutils.unpack_tuple(builder, index), kinds, strict=True)
    )
    *rows, start = (context.cast(builder, part, kind, types.intp) for part, kind in parts)
    *heights, length = cgutils.unpack_tuple(builder, array.shape)
    row_data, count = array.data, start.type(vector.count)
    for row, height in zip(rows, heights, strict=True):
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, row, height)
        row_data = builder.gep(row_data, [builder.mul(row, length)])
    starts = _at_least(builder, builder.sub(length, start.type(vector.count - 1)), start.type(0))
    with builder.goto_entry_block():
        buffer = builder.alloca(vector)  # unlike numba's own, it is not cleared at each use
    with builder.if_else(builder.icmp_unsigned("<", start, starts), likely=True) as (whole, part):
        with whole:
            move(builder.bitcast(builder.gep(row_data, [start]), vector.as_pointer()))
        with part:
            if storing:
                move(buffer)
            pointers = (builder.bitcast(pointer, cgutils.voidptr_t) for pointer in (buffer, row_data))
            size = start.type(context.get_abi_sizeof(vector.element))
            builder.call(_edge_copier(builder.module, storing), [*pointers, start, length, count, size])
            if not storing:
                move(buffer)


def _at_least(builder: IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


def _edge_copier(module: ir.Module, storing: bool) -> ir.Function:
    """Copies the lanes that lie in a row from a buffer, or to a cleared one. Inline, it would slow the whole loop."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * 2 + [cgutils.intp_t] * 4)
    function = cgutils.get_or_insert_function(module, kind, f"lanes.{'store' if storing else 'load'}_edge")
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        for attribute in ("noinline", "cold", "nounwind"):
            function.attributes.add(attribute)
        builder, (buffer, row, start, length, count, size) = IRBuilder(function.append_basic_block()), function.args
        zero = start.type(0)
        first = _at_least(builder, builder.neg(start), zero)
        past = _at_least(builder, builder.sub(builder.add(start, count), length), zero)
        inside = _at_least(builder, builder.sub(builder.sub(count, first), past), zero)
        ends = [
            builder.gep(at, [builder.mul(lane, size)])
            for at, lane in ((buffer, first), (row, builder.add(start, first)))
        ]
        if not storing:
            cgutils.memset(builder, buffer, builder.mul(count, size), 0)
        cgutils.raw_memcpy(builder, *(ends[::-1] if storing else ends), builder.mul(inside, size), 1)
        builder.ret_void()
    return function


def _load(
    context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values, every: int = 1
) -> ir.Value:
    lanes = signature.return_type
    # LLVM shuffles well only where the length is a power of two.
    vector = context.get_value_type(Lanes(lanes.dtype, lanes.count << (every - 1).bit_length()))
    loaded = cgutils.alloca_once(builder, vector)
    _access(
        context,
        builder,
        signature,
        arguments,
        vector,
        False,
        lambda at: builder.store(builder.load(at, align=1), loaded),
    )
    return shuffled(builder, builder.load(loaded), list(range(0, lanes.count * every, every)))


def _store(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> None:
    array, _, value = signature.args
    lanes = as_lanes(context, builder, arguments[2], value, Lanes(array.dtype, value.count))
    _access(context, builder, signature, arguments, lanes.type, True, lambda at: builder.store(lanes, at, align=1))


def _loader(count: int, every: int = 1) -> Callable:
    @intrinsic
    def load(_: object, array: types.Array, index: types.Type) -> Intrinsic | None:
        return (Lanes(array.dtype, count)(array, index), partial(_load, every=every)) if array.layout == "C" else None

    return load


load = _loader(WIDTH)
load_half = _loader(HALF)
load_short = _loader(SHORT)
load_thirds = _loader(WIDTH, every=3)


@intrinsic
def load_as(_: object, width: types.UniTuple, array: types.Array, index: types.Type) -> Intrinsic | None:
    """As many lanes as the tuple `width` is long, so that one kernel can be compiled for several."""
    lanes = Lanes(array.dtype, len(width))

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        return _load(context, builder, lanes(array, index), arguments[1:])

    return (lanes(width, array, index), generate) if array.layout == "C" else None


@intrinsic
def store(_: object, array: types.Array, index: types.Type, value: Lanes) -> Intrinsic | None:
    """Write lanes, converted to the array's type."""
    return (types.void(array, index, value), _store) if array.layout == "C" else None


@intrinsic
def load_within(_: object, array: types.Array, index: types.Type) -> Intrinsic | None:
    """SHORT lanes that lie wholly within a flat array. With no ends to mind, a loop keeps its sums in registers."""
    lanes = Lanes(array.dtype, SHORT)

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        values = context.make_array(array)(context, builder, arguments[0])
        start = context.cast(builder, arguments[1], index, types.intp)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, builder.add(start, start.type(SHORT - 1)), values.nitems)
        pointer = builder.bitcast(builder.gep(values.data, [start]), context.get_value_type(lanes).as_pointer())
        return builder.load(pointer, align=1)

    return (lanes(array, index), generate) if array.layout == "C" else None


@intrinsic
def load_fours(_: object, values: types.Array, start: types.Type, stride: types.Type) -> Intrinsic:
    """SHORT runs of four `values`, `stride` apart, as four lanes: of their first values, their second, and so on.

    Processors shuffle quickly only within each four lanes, so runs are loaded straight into their places for that.
    """
    run, rows = Lanes(values.dtype, 4), types.UniTuple(Lanes(values.dtype, SHORT), 4)

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        source, first, step = arguments
        array, found = context.make_array(values)(context, builder, source), context.get_value_type(rows)
        starts = [builder.add(first, builder.mul(step, step.type(number))) for number in range(SHORT)]

        def mixed(a: ir.Value, b: ir.Value, order: Sequence[int]) -> ir.Value:
            return builder.shuffle_vector(a, b, ir.VectorType(INDEX, len(order))(list(order)))

        def within_fours(a: ir.Value, b: ir.Value, order: Sequence[int]) -> ir.Value:
            return mixed(a, b, [four + lane % 4 + lane // 4 * SHORT for four in range(0, SHORT, 4) for lane in order])

        def transposed(runs: Values) -> ir.Value:
            a, b, c, d = (
                mixed(mixed(runs[j], runs[j + 4], range(8)), mixed(runs[j + 8], runs[j + 12], range(8)), range(SHORT))
                for j in range(4)
            )
            pairs = [(within_fours(a, b, order), within_fours(c, d, order)) for order in ((0, 4, 1, 5), (2, 6, 3, 7))]
            return context.make_tuple(
                builder, rows, [within_fours(*pair, order) for pair in pairs for order in ((0, 1, 4, 5), (2, 3, 6, 7))]
            )

        found, pointer = cgutils.alloca_once(builder, found), context.get_value_type(run).as_pointer()
        fit = builder.icmp_signed("<", builder.add(starts[-1], step.type(3)), array.nitems)
        with builder.if_else(fit, likely=True) as (whole, part):
            with whole:
                runs = [builder.load(builder.bitcast(builder.gep(array.data, [at]), pointer), align=1) for at in starts]
                builder.store(transposed(runs), found)
            with part:
                runs = [_load(context, builder, run(values, types.intp), (source, at)) for at in starts]
                builder.store(transposed(runs), found)
        return builder.load(found)

    return rows(values, types.uintp, types.uintp), generate


@intrinsic
def prefetch(_: object, array: types.Array, index: types.Type) -> Intrinsic:
    """Ask for the cache line at `index` of a flat array, ahead of its use. Any index is safe."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), INDEX(0), INDEX(3), INDEX(1)])

    return types.void(array, index), generate
