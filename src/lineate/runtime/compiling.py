"""Compilation of Numba kernels.

Importing this module imports Numba, which takes about half a second. Kernels therefore live in
modules of their own, which callers import only once the input is large enough to repay that.
"""

from collections.abc import Callable
from typing import Any

import numba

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
