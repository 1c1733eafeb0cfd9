"""Turn the caller's numbers and options into checked arrays, or say what is wrong and where."""

import inspect
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineate.errors import InputError, UndefinedMetricWarning


def as_array(values: Any, name: str) -> np.ndarray:
    """A vector, or a matrix of several columns."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Drop or fill those rows.")
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be read as an array: {error}") from None
    if array.ndim == 0:
        raise InputError(f"{name} must be a list, dense array or series, not {type(values)}.")
    if array.ndim > 2:
        raise InputError(f"{name} must have one or two dimensions, but has shape {array.shape}.")
    if not array.size:
        raise InputError(f"{name} is empty.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def as_numbers(values: ArrayLike, name: str) -> np.ndarray:
    """Real numbers in their own type, so that a large array is not copied."""
    array = as_array(values, name)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind != "O":
        raise InputError(f"{name} must hold real numbers, not values of type {array.dtype}.")
    try:
        return array.astype(float)
    except (TypeError, ValueError):
        refuse_values(array, ~np.vectorize(_is_number)(array), name, "must hold numbers")
        raise


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def as_weights(
    values: ArrayLike | None, count: int, name: str = "sample_weight"
) -> np.ndarray | None:
    if values is None:
        return None
    weights = as_numbers(values, name).astype(float, copy=False)
    if weights.shape != (count,):
        raise InputError(f"{name} must hold {count} weights, but has shape {weights.shape}.")
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        check_finite(weights, name)
        refuse_values(weights, weights < 0, name, "must not be negative")
        raise InputError(f"{name} is all zeros.")
    return weights


def refuse_values(array: np.ndarray, bad: np.ndarray, name: str, rule: str) -> None:
    """Name the first value that breaks a rule, if any does."""
    if bad.any():
        index = np.unravel_index(bad.argmax(), bad.shape)
        place = f"position {index[0]}" if array.ndim == 1 else f"row {index[0]}, column {index[1]}"
        raise InputError(f"{name} {rule}, but has {array.item(index)!r} at {place}.")


def check_finite(array: np.ndarray, name: str) -> None:
    refuse_values(array, ~np.isfinite(array), name, "must have no missing or infinite values")


def check_rows(actual: np.ndarray, other: np.ndarray, name: str) -> None:
    if len(actual) != len(other):
        raise InputError(f"There are {len(actual)} actual values, but {name} has {len(other)}.")


def check_choice(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        supported = ", ".join(map(repr, choices))
        raise InputError(f"{name}={value!r} is not supported here. Choose from {supported}.")


def warn(message: str, category: type[Warning] = UndefinedMetricWarning) -> None:
    """Warn at the line that called into this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
