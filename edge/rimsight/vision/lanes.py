"""Eight float32 values as one number, for numba kernels.

Left to itself, numba vectorises only long loops with few sums. These are LLVM's portable vectors, so they
compile on any CPU. Nothing checks bounds: WIDTH values must lie from the given place to the array's end.
numba's cache does not notice a change here: after one, delete the kernels' `__pycache__`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

WIDTH = 8

_numba: Any = extending  # its decorators have no types
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
_FAST = ("reassoc", "contract", "nsz")


class _Lanes(types.Type):
    pass


_LANES = _Lanes("Lanes")
_numba.register_model(_Lanes)(lambda manager, kind: _numba.models.PrimitiveModel(manager, kind, _FLOATS))


def _compiled(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function that kernels can call, of one that takes an LLVM builder and writes its code."""

    def wrap(write: Callable[..., Any]) -> Any:
        def typed(_: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                values = cgutils.unpack_tuple(builder, packed[0])  # type: ignore[no-untyped-call]
                unwrapped = [
                    context.make_array(kind)(context, builder, value).data
                    if isinstance(kind, types.Array)
                    else value
                    for kind, value in zip(kinds, values, strict=True)
                ]
                return write(builder, *unwrapped)

            return result(types.StarArgTuple.from_types(kinds)), generate  # type: ignore[no-untyped-call]

        return _numba.intrinsic(typed)

    return wrap


def _pointer(builder: Any, array: Any, place: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(array, [place]), vector.as_pointer())


@_compiled(_LANES)
def load(builder: Any, array: Any, place: Any) -> Any:
    """From a contiguous float32 array, counted as if it were flat."""
    return builder.load(_pointer(builder, array, place, _FLOATS), align=4)


@_compiled(types.void)
def store(builder: Any, array: Any, place: Any, lanes: Any) -> None:
    builder.store(lanes, _pointer(builder, array, place, _FLOATS), align=4)


@_compiled(_LANES)
def repeat(builder: Any, value: Any) -> Any:
    """One float32 in every lane."""
    first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


@_compiled(_LANES)
def add(builder: Any, first: Any, second: Any) -> Any:
    return builder.fadd(first, second)


@_compiled(_LANES)
def add_product(builder: Any, start: Any, first: Any, second: Any) -> Any:
    return builder.fadd(start, builder.fmul(first, second, flags=_FAST), flags=_FAST)


@_compiled(types.float32)
def total(builder: Any, lanes: Any) -> Any:
    for step in (4, 2, 1):
        partners = _INTEGERS([lane ^ step for lane in range(WIDTH)])
        lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, partners))
    return builder.extract_element(lanes, ir.IntType(32)(0))


@_compiled(types.int64)
def run_length(builder: Any, array: Any, place: Any) -> Any:
    """How many values of an int32 array, from 1 to WIDTH, equal the first without a break."""
    values = builder.load(_pointer(builder, array, place, _INTEGERS), align=4)
    differs = builder.icmp_signed("!=", values, builder.shuffle_vector(values, values, _INTEGERS(None)))
    bits = builder.bitcast(differs, ir.IntType(WIDTH))
    return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))


@_compiled(types.void)
def prefetch(builder: Any, array: Any, place: Any) -> None:
    """A hint that the place will soon be read. It may lie outside the array."""
    to_read, every_cache, as_data = map(ir.IntType(32), (0, 3, 1))
    address = _pointer(builder, array, place, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[ir.IntType(32)] * 3])
    hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(hint, [address, to_read, every_cache, as_data])
