"""Loading the slow libraries while something else is being waited for."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from lineate.runtime.threads import blas_libraries


@contextmanager
def loading_meanwhile(kernels: bool) -> Iterator[None]:
    """Load SciPy, and Numba if there will be `kernels`, during work that releases the GIL.

    Modules say `import scipy` and spell out `scipy.linalg`, so that it loads on first use.
    """
    with ThreadPoolExecutor(1) as loader:
        loader.submit(_load, kernels)  # Any error will recur where the library is needed.
        yield


def _load(kernels: bool) -> None:
    blas_libraries()  # which imports scipy.linalg
    import_module("scipy.special")
    if kernels:
        import_module("lineate.runtime.compiling").start_compiler()
