"""Numba intrinsics for SIMD vectors.

A sparse product is dominated by scattered loads, and loading four adjacent floats costs little
more than loading one. Several vectors are therefore interleaved, one per SIMD lane, and multiplied
together. Numba does not vectorise such loops automatically. `lanes` is a tuple with one item per
lane, because the length of a tuple is a compile-time constant.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

Lanes = tuple[int, ...]

# Numba's compilation target, which is also part of its cache key.
HAS_AVX2 = "+avx2" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")

_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic
_register: Any = register_model


class _VectorType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"SimdVector({dtype}, {count})")


@_register(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        llvm_type = ir.VectorType(element, vector.count)
        super().__init__(manager, vector, llvm_type)  # type: ignore[no-untyped-call]


def _emit_address(
    context: Any,
    builder: Any,
    signature: Any,
    values: Any,
    vector: _VectorType,
    index_scale: int = 1,
) -> Any:
    """Emit the address of element `index / index_scale` of an array of SIMD vectors."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    unit = ir.ArrayType(ir.IntType(8), vector.count * vector.dtype.bitwidth // 8 // index_scale)
    address = builder.gep(builder.bitcast(data, unit.as_pointer()), [index])
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


def _define_load(array: Any, index: Any, lanes: Any, index_scale: int) -> Any:
    """Return the signature and code generator of a vector load."""
    vector = _VectorType(array.dtype, len(lanes))

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _emit_address(context, builder, signature, values, vector, index_scale)
        return builder.load(address, align=4)

    return vector(array, index, lanes), codegen


def _emit_shuffle(builder: Any, vector: Any, order: Iterable[int]) -> Any:
    """Emit a vector that holds the lanes of `vector` in the given `order`."""
    positions = list(order)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(positions)), positions)
    return builder.shuffle_vector(vector, vector, mask)


def _emit_splat(
    context: Any, builder: Any, value: Any, value_type: Any, vector: _VectorType
) -> Any:
    """Emit a vector with the scalar `value` in every lane."""
    number = context.cast(builder, value, value_type, vector.dtype)
    first = builder.insert_element(context.get_constant_null(vector), number, ir.IntType(32)(0))
    return _emit_shuffle(builder, first, [0] * vector.count)


@_intrinsic
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Load all lanes of element `index` of a contiguous array."""
    return _define_load(array, index, lanes, 1)


@_intrinsic
def load_doubled(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Load element `index / 2`. x86 addressing can scale an index by 8, but not by 16."""
    return _define_load(array, index, lanes, 2)


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store `vector` in element `index` of a contiguous array."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            values[2], _emit_address(context, builder, signature, values, vector), align=4
        )

    return types.void(array, index, vector), codegen


@_intrinsic
def zeros(_: Any, array: Any, lanes: Any) -> Any:
    """Return a zero vector with the element type of `array`."""
    vector = _VectorType(array.dtype, len(lanes))
    return vector(array, lanes), lambda context, *_: context.get_constant_null(vector)


@_intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    """Add two vectors lane by lane."""
    name = "fadd" if isinstance(first.dtype, types.Float) else "add"
    return first(first, second), lambda _, builder, __, values: getattr(builder, name)(*values)


@_intrinsic
def scale(_: Any, number: Any, vector: Any) -> Any:
    """Multiply every lane of `vector` by `number`."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        multiply = builder.fmul if isinstance(vector.dtype, types.Float) else builder.mul
        return multiply(_emit_splat(context, builder, values[0], number, vector), values[1])

    return vector(number, vector), codegen


@_intrinsic
def fill(_: Any, number: Any, lanes: Any) -> Any:
    """Return a vector with `number` in every lane."""
    vector = _VectorType(number, len(lanes))

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_splat(context, builder, values[0], number, vector)

    return vector(number, lanes), codegen


@_intrinsic
def broadcast(_: Any, vector: Any, lanes: Any) -> Any:
    """Repeat `vector` until it has `len(lanes)` lanes."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_shuffle(builder, values[0], (i % vector.count for i in range(len(lanes))))

    return _VectorType(vector.dtype, len(lanes))(vector, lanes), codegen


@_intrinsic
def reduce_add(_: Any, vector: Any, lanes: Any) -> Any:
    """Split `vector` into segments of `len(lanes)` lanes, and return their sum."""
    count = len(lanes)

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        segments = (range(start, start + count) for start in range(0, vector.count, count))
        return reduce(
            builder.fadd, [_emit_shuffle(builder, values[0], segment) for segment in segments]
        )

    return _VectorType(vector.dtype, count)(vector, lanes), codegen


@_intrinsic
def extract_bits(_: Any, vector: Any, shift: Any, mask: Any) -> Any:
    """Return `vector >> shift & mask`, for unsigned lanes."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shifted = builder.lshr(values[0], _emit_splat(context, builder, values[1], shift, vector))
        return builder.and_(shifted, _emit_splat(context, builder, values[2], mask, vector))

    return vector(vector, shift, mask), codegen


@_intrinsic
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """Reinterpret the bits of `vector` as lanes of `dtype`."""
    element = dtype.dtype
    result = _VectorType(element, vector.count * vector.dtype.bitwidth // element.bitwidth)

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(vector, dtype), codegen


@_intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Convert integer lanes to `dtype`. They are signed for a float, and otherwise unsigned."""
    result = _VectorType(dtype.dtype, vector.count)
    is_wider = result.dtype.bitwidth > vector.dtype.bitwidth
    name = "sitofp" if isinstance(result.dtype, types.Float) else "zext" if is_wider else "trunc"

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, name)(values[0], context.get_value_type(result))

    return result(vector, dtype), codegen


@_intrinsic
def look_up_bytes(_: Any, table: Any, indices: Any) -> Any:
    """Select one of the 16 bytes of `table` for each of 32 `indices`. It needs AVX2."""

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not HAS_AVX2:  # The code must compile, although nothing calls it.
            return values[1]
        tables = _emit_shuffle(builder, values[0], [*range(16)] * 2)
        function_type = ir.FunctionType(tables.type, [tables.type] * 2)
        name = "llvm.x86.avx2.pshuf.b"
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, [tables, values[1]])

    return indices(table, indices), codegen


@_intrinsic
def allocate_stack_bytes(_: Any, count: Any) -> Any:
    """Return an array of `count` bytes on the caller's stack. `count` must be a constant."""
    result = types.uint8[::1]

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = cgutils.alloca_once(builder, ir.IntType(8), count.literal_value)
        memory.align = 64
        array, one = context.make_array(result)(context, builder), cgutils.intp_t(1)
        shape = [cgutils.intp_t(count.literal_value)]
        context.populate_array(
            array, data=memory, shape=shape, strides=[one], itemsize=one, meminfo=None
        )
        return array._getvalue()

    return (result(count), codegen) if isinstance(count, types.IntegerLiteral) else None


@_intrinsic
def select_by_bit(_: Any, number: Any, bit: Any, lanes: Any) -> Any:
    """Return `number` in the lanes whose index has `bit` set, and zero in the other lanes."""
    vector, indices = _VectorType(number, len(lanes)), _VectorType(types.int32, len(lanes))

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lane_indices = ir.Constant(context.get_value_type(indices), list(range(vector.count)))
        shifted = builder.lshr(lane_indices, _emit_splat(context, builder, values[1], bit, indices))
        is_set = builder.trunc(shifted, ir.VectorType(ir.IntType(1), vector.count))
        numbers = _emit_splat(context, builder, values[0], number, vector)
        return builder.select(is_set, numbers, context.get_constant_null(vector))

    return vector(number, bit, lanes), codegen
