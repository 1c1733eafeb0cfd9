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
from numba.extending import intrinsic

Vector: TypeAlias = np.ndarray
Matrix: TypeAlias = np.ndarray

# Sums may be reordered so that they vectorise, while NaN and infinity still propagate.
_REORDER_SUMS = {"reassoc", "contract", "nsz"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, to run without the GIL in lineate's own thread pool."""
    compiled = numba.njit(nogil=True, fastmath=_REORDER_SUMS, error_model="numpy")(function)
    try:  # noqa: SIM105
        compiled.enable_caching()
    except RuntimeError:
        pass  # No cache folder is writable, so each process compiles for itself.
    return compiled


def emit_prefetch(builder: Any, address: Any) -> None:
    """The instruction to start loading an address into the cache. Any address is safe."""
    pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    builder.call(function, [builder.inttoptr(address, pointer), number(0), number(3), number(1)])


def _prefetch(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_prefetch(builder, arguments[0])

    return types.void(types.intp), generate


prefetch: Any = intrinsic(_prefetch)
