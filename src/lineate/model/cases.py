"""The usable rows of a table, column by column, and their division into folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lineate.errors import InputError
from lineate.tables import Chunk, ColumnType

_SHUFFLES = 64


@dataclass(frozen=True)
class Cases:
    columns: list[np.ndarray]  # numbers with NaN for missing, or codes that are negative for it
    sparse: Any  # the features of a LIBSVM file, or None
    targets: np.ndarray  # numbers, or codes
    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None
    folds: np.ndarray | None = None
    start: int = 0

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> "Cases":
        def taken(values: Any) -> Any:
            return None if values is None else values[rows]

        others = (self.sparse, self.targets, self.weights, self.clusters, self.folds)
        return Cases([column[rows] for column in self.columns], *map(taken, others), self.start)

    def where(self, kept: np.ndarray) -> "Cases":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def outside(self, fold: int | None) -> "Cases":
        return self if fold is None else self.where(self.folds != fold)


def is_absent(values: np.ndarray) -> np.ndarray:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def filled(values: np.ndarray, fill: float | int) -> np.ndarray:
    absent = is_absent(values)
    return np.where(absent, fill, values) if absent.any() else values


def sparse_features(chunk: Chunk, width: int) -> Any:
    """A chunk's LIBSVM features at the table's width. Features past that were never fitted."""
    matrix = chunk.sparse
    if matrix is None or matrix.shape[1] > width:
        return None if matrix is None else matrix[:, :width]
    return type(matrix)((matrix.data, matrix.indices, matrix.indptr), (chunk.rows, width))


@dataclass(frozen=True)
class Roles:
    """Which column does what."""

    target: ColumnType
    features: list[ColumnType]
    sparse_width: int
    impute: bool
    weights: ColumnType | None = None
    cluster: ColumnType | None = None

    @property
    def required(self) -> list[ColumnType]:
        """The columns without which a row cannot be used."""
        others = [column for column in (self.weights, self.cluster) if column]
        return list(
            {c.name: c for c in [self.target, *self.features * (not self.impute), *others]}.values()
        )

    def gather(self, chunk: Chunk) -> Cases:
        """Every row of a chunk, usable or not."""
        weights, clusters = (c and chunk.column(c) for c in (self.weights, self.cluster))
        columns = [chunk.column(column) for column in self.features]
        sparse = sparse_features(chunk, self.sparse_width)
        return Cases(columns, sparse, chunk.column(self.target), weights, clusters)

    def screen(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are usable, and how many lack each required column."""
        usable, lacking = np.ones(chunk.rows, bool), []
        for column in self.required:
            absent = is_absent(chunk.column(column))
            usable &= ~absent
            lacking.append(np.count_nonzero(absent))
        if self.weights:
            weights = chunk.column(self.weights)
            if (weights < 0).any():
                raise InputError(
                    f"The weights in {self.weights.name!r} must not be negative, but "
                    f"{chunk.origin} has {np.nanmin(weights):g}."
                )
            usable &= weights > 0
        return usable, np.array(lacking)


def count_strata(cases: Cases, classes: int) -> np.ndarray:
    """Rows by class. A numeric target has one stratum."""
    return np.bincount(cases.targets, minlength=classes) if classes else np.array([len(cases)])


def strata_offsets(counts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Where each partition's rows of each class would stand if the table were sorted by class."""
    totals = np.sum(counts, axis=0)
    return list(totals.cumsum() - totals + np.cumsum(counts, axis=0) - counts)


def with_folds(cases: Cases, offsets: np.ndarray, folds: int, seed: int) -> Cases:
    """Deal the rows, class by class, in hands of one for each fold, each hand in a random order.

    Folds are then stratified and even, and do not depend on how the table was cut into pieces.
    """
    if len(offsets) == 1:
        places = offsets[0] + np.arange(len(cases))
    else:
        counts, places = count_strata(cases, len(offsets)), np.empty(len(cases), np.int64)
        shifts = np.repeat(offsets - (counts.cumsum() - counts), counts)
        places[cases.targets.argsort(kind="stable")] = shifts + np.arange(len(cases))
    random = np.random.default_rng(seed)
    shuffles = random.permuted(np.tile(np.arange(folds, dtype=np.int16), (_SHUFFLES, 1)), axis=1)
    choices = random.integers(_SHUFFLES, size=4093)
    hands, seats = np.divmod(places, folds)
    return replace(cases, folds=shuffles[choices[hands % len(choices)], seats])
