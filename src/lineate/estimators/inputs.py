"""Check X, y and the weights, each in whatever container it came."""

from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

from lineate.blocks import Block, DenseBlock, DeviceBlock, SparseBlock
from lineate.errors import InputError
from lineate.estimators.frames import Coded, Columns, code_series, is_frame, refuse_non_finite
from lineate.runtime.arrays import as_small_integers, is_foreign, to_host
from lineate.runtime.labels import encode_labels

Task = Literal["values", "one value", "labels", "labels or probabilities"]


def is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


def is_vector(y: Any) -> bool:
    return (y if hasattr(y, "ndim") else np.asarray(y)).ndim == 1


def read_features(X: Any) -> Block | Columns:
    """Nothing is copied or scanned: NaN and infinity show in the first pass's sums."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub":
        return DenseBlock(X)
    if is_frame(X):
        return Columns.of(X)
    if is_foreign(X):
        if X.ndim != 2:
            raise InputError(f"Expected 2D array for X, got {X.ndim}D array instead.")
        return DeviceBlock(X.detach() if hasattr(X, "detach") else X)
    if sparse.issparse(X) and X.ndim == 2 and X.dtype.kind != "c":
        return SparseBlock.from_scipy(X)
    X = check_array(_unmasked(X), accept_sparse=True, ensure_all_finite=False, input_name="X")
    return DenseBlock(X if X.dtype.kind in "fiub" else X.astype(np.float64))


def check_shape(shape: tuple[int, int]) -> None:
    if 0 in shape:
        what = "feature(s)" if shape[0] else "sample(s)"
        raise InputError(f"X has 0 {what} (shape={shape}) while a minimum of 1 is required.")


def _unmasked(array: Any) -> Any:
    if isinstance(array, np.ma.MaskedArray):
        return np.where(array.mask, np.nan, array.data) if array.mask.any() else array.data
    return array


def _as_array(values: Any, name: str, rows: int) -> np.ndarray:
    if sparse.issparse(values):
        values = values.toarray()
    array = values if type(values) is np.ndarray else to_host(_unmasked(values))
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in {name}.")
    if array.ndim not in (1, 2):
        raise InputError(f"{name} should be a 1d array, but has shape {array.shape}.")
    _check_length(len(array), name, rows)
    if array.shape[1:] == (0,):
        raise InputError(f"{name} has no columns.")
    return array


def _check_length(length: int, name: str, rows: int) -> None:
    if length != rows:
        raise InputError(
            f"X and {name} have inconsistent numbers of samples: {rows} rows and {length} rows."
        )


def _finite(array: np.ndarray, name: str, container: Any) -> np.ndarray:
    if array.dtype.kind == "O" and hasattr(container, "isna"):
        array = np.where(container.isna(), np.nan, array)  # pandas' NA is no float
    try:
        array = array.astype(np.float64, copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from error
    refuse_non_finite(array, f"Input {name}", container)
    return array


def read_weights(weights: Any, rows: int) -> np.ndarray | None:
    if weights is None:
        return None
    weights = np.full(rows, weights) if np.isscalar(weights) else weights
    if not is_vector(weights):
        raise InputError("Sample weights must be 1D array or scalar.")
    array = _finite(_as_array(weights, "sample_weight", rows), "sample_weight", weights)
    if array.min(initial=0.0) < 0:
        raise InputError(f"Negative values in sample_weight, as at row {array.argmin()}.")
    return array


def read_targets(y: Any, rows: int, task: Task) -> tuple[np.ndarray, np.ndarray | None]:
    """The targets as solvers take them, and the classes if there are any."""
    if task.startswith("labels") and (coded := code_series(y, "y")) and _is_all_text(coded):
        _check_length(len(coded.codes), "y", rows)
        classes, order = encode_labels(np.array(coded.values, dtype=object))
        return order.take(coded.codes), classes
    if task.startswith("labels") and (narrow := as_small_integers(y)) is not None:
        codes, classes = _read_labels(_as_array(narrow, "y", rows), y)
        return codes, classes.astype(to_host(y[:1]).dtype)
    array = _as_array(y, "y", rows)
    if array.ndim == 2 and array.shape[1] > 1 and task == "labels or probabilities":
        return _read_probabilities(_finite(array, "y", y)), np.arange(array.shape[1])
    if array.ndim == 2 and task != "values":
        array = column_or_1d(array, warn=True)
    if not task.startswith("labels"):
        return np.array(_finite(array, "y", y).T, copy=None, order="C", ndmin=2), None
    return _read_labels(array, y)


def _is_all_text(coded: Coded) -> bool:
    return all(isinstance(value, str) for value in coded.values)


def _read_labels(array: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
    if array.dtype.kind == "f":
        _finite(array, "y", y)
    classes, codes = encode_labels(array)
    if classes.dtype.kind in "fO" and any(isinstance(c, float) and c % 1 for c in classes.tolist()):
        raise InputError(
            "Unknown label type: continuous. y holds fractions, and a classifier needs classes."
        )
    return codes, classes


def _read_probabilities(array: np.ndarray) -> np.ndarray:
    totals = array.sum(axis=1)
    wrong = (np.abs(totals - 1) > 1e-4) | (array < 0).any(axis=1)
    if wrong.any():
        raise InputError(
            f"Each row of a matrix y must hold probabilities that sum to 1. "
            f"Row {wrong.argmax()} does not."
        )
    return np.ascontiguousarray(array.T / totals)
