"""Arrays of any library that follows the array API standard, on any device."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np

from lineate.errors import InputError, MissingExtraError, import_extra

Array: TypeAlias = Any


def is_foreign(array: object) -> bool:
    """Whether `array` belongs to PyTorch, CuPy or the like, and so should stay on its device."""
    return hasattr(array, "__dlpack_device__") and not isinstance(array, np.ndarray)


def namespace(array: Array) -> Any:
    if isinstance(array, np.ndarray):
        return np
    return import_extra("array_api_compat", "gpu").array_namespace(array)


def to_host(array: Array) -> np.ndarray:
    if type(array) is np.ndarray or not is_foreign(array):
        return np.asarray(array)
    compat = import_extra("array_api_compat", "gpu")
    if compat.is_torch_array(array):
        return array.detach().cpu().numpy()
    return array.get() if compat.is_cupy_array(array) else np.from_dlpack(array)


def row_sums(array: Array) -> np.ndarray:
    """On the host. NumPy's method is several times quicker than its function on a small array."""
    if isinstance(array, np.ndarray):
        return array.sum(axis=-1)
    return to_host(namespace(array).sum(array, axis=-1))


def beside(array: np.ndarray, other: Array) -> Array:
    """`array` in the library and on the device of `other`."""
    if isinstance(other, np.ndarray):
        return array
    return namespace(other).asarray(np.array(array, order="C"), device=other.device)


def to_device(array: np.ndarray, device: str) -> Array:
    """Through PyTorch, or through CuPy where only that is installed."""
    import_extra("array_api_compat", "gpu")
    try:
        if find_spec("torch"):
            return import_module("torch").tensor(array, device=device)
        if find_spec("cupy") and device == "cuda":
            return import_module("cupy").asarray(array)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use --device {device}: {error}") from error
    raise MissingExtraError(f"--device {device} needs PyTorch or CuPy. Run: pip install torch")
