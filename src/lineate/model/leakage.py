"""Finding the columns that give the target away."""

from functools import partial

import numpy as np

from lineate.model.cases import Cases
from lineate.model.dataset import Dataset
from lineate.tables import is_absent

_SAMPLE_CELLS = 1_000_000
_SAMPLE_ROWS = 20_000
_VARIANCE_EXPLAINED = 0.9999
_MISTAKES_REMOVED = 0.99  # of those made by always naming the most frequent class


def leaking_columns(dataset: Dataset) -> list[str]:
    """Judged on evenly spaced rows, and for each column on those where it has a value."""
    features, rows = dataset.roles.features, dataset.rows.used
    stride = 1 + max(rows * len(features) // _SAMPLE_CELLS, rows // _SAMPLE_ROWS)
    parts = dataset.cases.reduce(partial(_every, stride))
    targets, leaks = np.concatenate([part.targets for part in parts]), []
    for at, column in enumerate(features):
        values = np.concatenate([part.columns[at] for part in parts])
        present = ~is_absent(values)
        if _gives_away(values[present], targets[present]):
            leaks.append(column.name)
    return leaks


def _every(stride: int, cases: Cases) -> list[Cases]:
    rows = np.arange(-cases.start % stride, len(cases), stride)
    return [Cases(cases.columns, None, cases.targets).take(rows)]


def _gives_away(values: np.ndarray, targets: np.ndarray) -> bool:
    if len(values) <= 5 or np.ptp(values) == 0 or np.ptp(targets) == 0:
        return False
    numeric_values, numeric_targets = values.dtype.kind == "f", targets.dtype.kind == "f"
    if numeric_values and numeric_targets:
        correlation = np.corrcoef(_standard(values), _standard(targets))[0, 1]
        return bool(correlation**2 > _VARIANCE_EXPLAINED)
    groups, others = (targets, values) if numeric_values else (values, targets)
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(groups) <= 4 * len(sizes):  # groups of a row or two would explain anything
        return False
    if not (numeric_values or numeric_targets):
        return _names_the_class(groups, others, sizes)
    amounts = _standard(others)
    means = np.bincount(groups, amounts) / sizes
    # A number tells the classes apart only if no two of them share it.
    apart = numeric_targets or len(np.unique(means.round(9))) == len(means)
    return apart and bool(sizes @ np.square(means) > _VARIANCE_EXPLAINED * (amounts @ amounts))


def _standard(values: np.ndarray) -> np.ndarray:
    """Centred, and scaled so that squares neither overflow nor vanish."""
    return (values - values.mean()) / np.ptp(values)


def _names_the_class(levels: np.ndarray, classes: np.ndarray, sizes: np.ndarray) -> bool:
    width = int(classes.max()) + 1
    cells, counts = np.unique(levels * width + classes, return_counts=True)
    right = np.zeros(len(sizes), np.int64)
    np.maximum.at(right, cells // width, counts)
    # A level's only row is always right, which shows nothing.
    mistakes = len(levels) - right[sizes > 1].sum()
    return bool(mistakes < (1 - _MISTAKES_REMOVED) * (len(levels) - np.bincount(classes).max()))
