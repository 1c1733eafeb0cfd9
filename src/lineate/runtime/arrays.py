"""Arrays of any library that follows the array API standard, on any device."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np

from lineate.errors import InputError, MissingExtraError, import_extra

Array: TypeAlias = Any

_MARKS = ("__array_namespace__", "__torch_function__", "__cuda_array_interface__")


def is_foreign(array: object) -> bool:
    """Whether `array` belongs to PyTorch, CuPy or the like, and so should stay on its device."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return False
    return any(hasattr(array, mark) for mark in _MARKS)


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


def off_device(value: Any) -> Any:
    """For scikit-learn, which takes frames and sparse matrices but not a device's arrays."""
    return to_host(value) if is_foreign(value) else value


def as_small_integers(array: Array) -> Array | None:
    """A device's vector in int8, if that loses nothing. Wide ones are slow to bring to the host."""
    if not is_foreign(array) or array.ndim != 1:
        return None
    xp = namespace(array)
    if not xp.isdtype(array.dtype, ("signed integer", "real floating")):
        return None
    narrow = xp.astype(array, xp.int8)
    return narrow if xp.all(xp.astype(narrow, array.dtype) == array) else None


def row_sums(array: Array) -> np.ndarray:
    """On the host. NumPy's method is several times quicker than its function on a small array."""
    if isinstance(array, np.ndarray):
        return array.sum(axis=-1)
    return to_host(namespace(array).sum(array, axis=-1))


def true_positions(mask: Array) -> np.ndarray:
    """On the host, where rows are chosen."""
    return to_host(namespace(mask).nonzero(mask)[0])


def take_rows(array: Array, positions: Array) -> Array:
    if isinstance(array, np.ndarray):
        return array.take(positions, axis=0)
    xp = namespace(array)
    return xp.take(array, xp.astype(beside(positions, array), xp.int64, copy=False), axis=0)


def beside(array: Array, other: Array) -> Array:
    """A host `array` in the library and on the device of `other`. Any other is already there."""
    if isinstance(other, np.ndarray) or not isinstance(array, np.ndarray):
        return array
    return namespace(other).asarray(np.require(array, None, ("C", "W")), device=other.device)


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
