"""How the scoring loops are compiled."""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

# For loops that allocate nothing: without reference counts, handing a tuple of arrays to a helper is free.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
# For those whose every value is finite, and which vectorise only if their sums and maxima may be reordered.
vector_kernel = njit(
    cache=True, nogil=True, error_model="numpy", _nrt=False, fastmath={"reassoc", "contract", "nnan", "nsz"}
)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> tuple[Any, Any]:
    """Inside a kernel, start loading `array.flat[index]` into the cache. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(instruction, [address, for_reading, keep_close, is_data])

    return types.void(array, types.int64), emit
