"""What one pass shows of the training rows: means, and the weight of each level in each class."""

from functools import partial

import numpy as np

from lineate.losses import class_totals
from lineate.model.cases import Cases, count_strata
from lineate.model.dataset import Dataset
from lineate.runtime.classes import frozen
from lineate.runtime.labels import code_type
from lineate.tables import ColumnType, is_absent


@frozen
class Census:
    strata: list[np.ndarray]  # rows by class, for each partition
    mean_target: np.ndarray  # the mean, or the share of each class
    fills: list[float | int]  # for each feature: its mean, or its most frequent level
    levels: list[np.ndarray | None]  # for each category: weights as levels × classes

    @property
    def rows(self) -> int:
        return int(np.sum(self.strata))


def take_census(dataset: Dataset, fold: int | None) -> Census:
    """Of the rows outside `fold`. Missing values count for the level that will fill them."""
    features, classes = dataset.roles.features, len(dataset.outcome.classes)
    strata, totals, weight, tables = dataset.cases.reduce(partial(_count, features, classes, fold))
    fills: list[float | int] = []
    levels: list[np.ndarray | None] = []
    for column, table in zip(features, tables, strict=True):
        if column.kind == "category":
            fills.append(mode := int(table[1:].sum(axis=1).argmax()))
            table = table.copy()
            table[1 + mode] += table[0]
            levels.append(table[1:])
        else:
            fills.append(float(table[0] / (table[1] or 1.0)))
            levels.append(None)
    return Census(strata, totals / weight, fills, levels)


def _count(
    features: list[ColumnType], classes: int, fold: int | None, cases: Cases
) -> tuple[list[np.ndarray], np.ndarray, float, tuple[np.ndarray, ...]]:
    cases = cases.outside(fold)
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    weight, tables, width = weights.sum(), [], max(classes, 1)
    for column, values in zip(features, cases.columns, strict=True):
        if column.kind == "category":
            size = (len(column.levels) + 1) * width
            cells = np.add(values, 1, dtype=np.promote_types(code_type(size + 1), values.dtype))
            if classes:
                cells *= width
                cells += cases.targets
            tables.append(np.bincount(cells, cases.weights, size).reshape(-1, width))
        elif np.isfinite(total := values @ weights):
            tables.append(np.array([total, weight]))
        else:
            present = ~is_absent(values)
            tables.append(np.array([values[present] @ weights[present], weights[present].sum()]))
    totals = strata = count_strata(cases, classes)
    if not classes:
        totals = cases.targets[None] @ weights
    elif cases.weights is not None:
        totals = class_totals(cases.targets, weights, classes)
    return [strata], totals, weight, tuple(tables)
