"""A vector of eight floats for Numba kernels.

Numba's own vectoriser gives up on loops that scatter or call `exp`, and adds overlap checks
that cost as much as our short rows. These operations lower to portable LLVM vectors instead.
Arrays are two-dimensional with contiguous rows, and nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
I32 = ir.IntType(32)
Emit = Callable[..., Any]


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def broadcast(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(I32, lanes), None))


def _filled(vector_type: Any, value: float) -> Any:
    return ir.Constant(vector_type, [value] * vector_type.count)


def _is_single(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.FloatType)


def call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    """Call one of LLVM's element-wise intrinsics."""
    kind = vectors[0].type
    full_name = f"llvm.{name}.v{kind.count}f{32 if _is_single(vectors[0]) else 64}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * len(vectors)), full_name)
    return builder.call(function, vectors)


def _define(name: Any, arity: int, emit: Emit) -> Any:
    """Make `name` callable in kernels on vectors, with numbers standing for constant vectors."""

    def result(*operands: Any) -> Any:
        vectors = [operand for operand in operands if isinstance(operand, Vector)]
        return vectors[0] if vectors else None

    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b), 3: lambda a, b, c: result(a, b, c)}  # noqa: PLW0108
    type_callable(name)(lambda _: typers[arity])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = signature.return_type.dtype
        operands = [
            value if isinstance(kind, Vector) else broadcast(builder, context.cast(builder, value, kind, dtype))
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *operands)

    for first in range(arity):
        lower_builtin(name, *[types.Number] * first, Vector, *[types.Any] * (arity - first - 1))(lower)
    return name


def _vector_function(arity: int) -> Callable[[Emit], Emit]:
    """Turn a function that emits LLVM into one that kernels call without its `builder`."""
    return lambda emit: _define(emit, arity, emit)


def _arithmetic(instruction: str) -> Emit:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


for _operator, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _operator), 2, _arithmetic(_instruction))
    _define(getattr(operator, f"i{_operator}"), 2, _arithmetic(_instruction))


@_vector_function(2)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger value; NaN if `a` is."""
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


@_vector_function(2)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The smaller value; NaN if `a` is."""
    return builder.select(builder.fcmp_ordered(">", a, b), b, a)


@_vector_function(3)
def if_greater(builder: Any, a: Any, b: Any, value: Any) -> Any:
    """`value` where a > b, else 0."""
    return builder.select(builder.fcmp_ordered(">", a, b), value, _filled(a.type, 0))


@_vector_function(3)
def if_equal(builder: Any, a: Any, b: Any, value: Any) -> Any:
    """`value` where a == b, else 0."""
    return builder.select(builder.fcmp_ordered("==", a, b), value, _filled(a.type, 0))


@_vector_function(1)
def sqrt(builder: Any, x: Any) -> Any:
    return call_llvm(builder, "sqrt", x)


@_vector_function(1)
def exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2^n exp(r) with |r| <= ln(2)/2, to about two units in the last place. Saturates."""
    bits, mantissa, limit, terms = (32, 23, 80.0, 7) if _is_single(x) else (64, 52, 700.0, 14)
    integers = ir.VectorType(ir.IntType(bits), LANES)

    def fma(a: Any, b: Any, c: Any) -> Any:
        operands = [_filled(x.type, value) if isinstance(value, float) else value for value in (a, b, c)]
        return call_llvm(builder, "fmuladd", *operands)

    x = minimum(builder, maximum(builder, x, _filled(x.type, -limit)), _filled(x.type, limit))
    rounder = 1.5 * 2.0**mantissa  # Adding it leaves the nearest integer in the low bits.
    shifted = fma(x, 1 / math.log(2), rounder)
    n = builder.fsub(shifted, _filled(x.type, rounder))
    r = fma(n, 2.1219444005469057e-4, fma(n, -0.693359375, x))  # ln 2 in two parts, the first exact.
    series = _filled(x.type, 1 / math.factorial(terms - 1))
    for power in reversed(range(terms - 1)):
        series = fma(series, r, 1 / math.factorial(power))
    exponent = builder.shl(builder.bitcast(shifted, integers), _filled(integers, mantissa))
    power_of_two = builder.add(exponent, builder.bitcast(_filled(x.type, 1.0), integers))
    return builder.fmul(series, builder.bitcast(power_of_two, x.type))


@_vector_function(1)
def sigmoid(builder: Any, x: Any) -> Any:
    one = _filled(x.type, 1.0)
    return builder.fdiv(one, builder.fadd(one, exp(builder, builder.fneg(x))))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    index = [context.cast(builder, values[axis], signature.args[axis], types.intp) for axis in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, context.get_value_type(Vector(kind.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return Vector(array.dtype)(array, row, column), emit


def _writer(accumulate: bool) -> Emit:
    def write(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address, value = _address(context, builder, signature, values), values[3]
            if accumulate:
                value = builder.fadd(builder.load(address, align=4), value, flags=["contract"])
            builder.store(value, address, align=4)

        return types.void(array, row, column, vector), emit

    return intrinsic(write)  # type: ignore[no-any-return]


store = _writer(accumulate=False)
add_to = _writer(accumulate=True)


@intrinsic
def full(_: Any, array: Any, value: Any) -> Any:
    """A vector of `array`'s type with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return broadcast(builder, context.cast(builder, values[1], signature.args[1], array.dtype))

    return Vector(array.dtype)(array, value), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        result = builder.extract_element(values[0], I32(0))
        for lane in range(1, LANES):
            result = builder.fadd(result, builder.extract_element(values[0], I32(lane)))
        return result

    return vector.dtype(vector), emit


@intrinsic
def uniform(_: Any, array: Any, seed: Any, position: Any) -> Any:
    """Random numbers in [0, 1) that depend only on the 64-bit seed and on `position + lane`.

    So a backward pass draws its dropout mask again instead of storing it.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, floats = ir.VectorType(I32, LANES), context.get_value_type(signature.return_type)
        seed = builder.mul(values[1], values[1].type(0x9E3779B97F4A7C15))  # Consecutive seeds end up far apart.
        low, high, start = (
            broadcast(builder, builder.trunc(value, I32))
            for value in (seed, builder.lshr(seed, seed.type(32)), values[2])
        )
        state = builder.add(start, ir.Constant(words, list(range(LANES))))
        for key, multiplier in ((low, 0x7FEB352D), (high, 0x846CA68B), (low, 0x2C1B3C6D)):
            state = builder.mul(builder.xor(state, key), _filled(words, multiplier))
            state = builder.xor(state, builder.lshr(state, _filled(words, 15)))
        return builder.fmul(builder.sitofp(builder.lshr(state, _filled(words, 8)), floats), _filled(floats, 2.0**-24))

    return Vector(array.dtype)(array, types.int64, types.int64), emit


@intrinsic
def pointer(_: Any, array: Any, address: Any) -> Any:
    """`address` as a pointer to `array`'s type, for `numba.carray`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[1], context.get_value_type(signature.return_type))

    return types.CPointer(array.dtype)(array, types.int64), emit
