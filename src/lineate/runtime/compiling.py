"""Compilation of Numba kernels.

Importing this module imports Numba, which takes about half a second. Kernels therefore live in
modules of their own, which callers import only once the input is large enough to repay that.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

Vector: TypeAlias = np.ndarray
Matrix: TypeAlias = np.ndarray

# Sums may be reordered so that they vectorise, while NaN and infinity still propagate.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, to run without the GIL in lineate's own thread pool."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    try:  # noqa: SIM105
        compiled.enable_caching()
    except RuntimeError:
        pass  # No cache folder is writable, so each process compiles for itself.
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """A function that only kernels call, which spares compiling a way in from Python."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A subroutine that LLVM always copies into its caller, whose loop can then be vectorised."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@kernel
def start_compiler() -> None:
    """Half of Numba is loaded only by the first call of a kernel."""


def emit_prefetch(builder: Any, address: Any) -> None:
    """The instruction to start loading an address into the cache. Any address is safe.

    It aims at the second cache, which can await far more lines at once than the first.
    """
    pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    builder.call(function, [builder.inttoptr(address, pointer), number(0), number(2), number(1)])


def _prefetch(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_prefetch(builder, arguments[0])

    return types.void(types.intp), generate


def _add_eight(_context: Any, totals: Any, to: Any, terms: Any, start: Any, factor: Any) -> Any:
    """totals.flat[to : to + 8] += factor × terms.flat[start : start + 8], in float64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 8)

        def address(at: int) -> Any:
            data = context.make_array(signature.args[at])(context, builder, arguments[at]).data
            return builder.bitcast(builder.gep(data, [arguments[at + 1]]), vector.as_pointer())

        single = builder.insert_element(vector(None), arguments[4], ir.IntType(32)(0))
        repeated = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), 8)(None))
        term = builder.fmul(repeated, builder.load(address(2), align=8), flags=["contract"])
        total = builder.fadd(builder.load(address(0), align=8), term, flags=["contract"])
        builder.store(total, address(0), align=8)

    return types.void(totals, types.intp, terms, types.intp, types.float64), generate


prefetch: Any = intrinsic(_prefetch)
add_eight: Any = intrinsic(_add_eight)
