"""The usable rows of a table, column by column, and their division into folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lineate.errors import InputError
from lineate.losses import class_totals
from lineate.runtime.classes import frozen
from lineate.tables import Chunk, ColumnType, is_absent

_SHUFFLES = 64


@frozen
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

        return Cases(
            [column[rows] for column in self.columns],
            taken(self.sparse),
            self.targets[rows],
            taken(self.weights),
            taken(self.clusters),
            taken(self.folds),
            self.start,
        )

    def where(self, kept: np.ndarray) -> "Cases":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def outside(self, fold: int | None) -> "Cases":
        return self if fold is None else self.where(np.asarray(self.folds) != fold)

    def inside(self, fold: int) -> "Cases":
        return self.where(np.asarray(self.folds) == fold)


def filled(values: np.ndarray, fill: float | int) -> np.ndarray:
    absent = is_absent(values)
    return np.where(absent, fill, values) if absent.any() else values


def sparse_features(chunk: Chunk, width: int) -> Any:
    """A chunk's LIBSVM features at the table's width. Features past that were never fitted."""
    matrix = chunk.sparse
    if matrix is None or matrix.shape[1] > width:
        return None if matrix is None else matrix[:, :width]
    return type(matrix)((matrix.data, matrix.indices, matrix.indptr), (chunk.rows, width))


@frozen
class Roles:
    """Which column does what."""

    target: ColumnType
    features: list[ColumnType]
    sparse_width: int
    impute: bool
    weights: ColumnType | None = None
    cluster: ColumnType | None = None

    def __post_init__(self) -> None:
        if self.weights and self.weights.kind != "number":
            raise InputError(f"The weights in {self.weights.name!r} must be numbers.")

    @property
    def required(self) -> list[ColumnType]:
        """The columns without which a row cannot be used."""
        columns = [self.target, *([] if self.impute else self.features), self.weights, self.cluster]
        return list({column.name: column for column in columns if column}.values())

    def gather(self, chunk: Chunk) -> Cases:
        """Every row of a chunk, usable or not."""
        weights, clusters = (chunk.column(c) if c else None for c in (self.weights, self.cluster))
        columns = [chunk.column(column) for column in self.features]
        sparse = sparse_features(chunk, self.sparse_width)
        return Cases(columns, sparse, chunk.column(self.target), weights, clusters)

    def usable(self, chunk: Chunk) -> Cases:
        return self.gather(chunk).where(self.screen(chunk)[0])

    def screen(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are usable, and how many lack each required column."""
        usable, lacking = np.ones(chunk.rows, bool), []
        for column in self.required:
            absent = chunk.absent(column)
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
    counts = class_totals(cases.targets, None, classes) if classes else [len(cases)]
    return np.array(counts, np.intp)


@frozen
class Strata:
    """Where a partition's rows stand among those of their class."""

    before: np.ndarray  # rows of each class in earlier partitions
    totals: np.ndarray  # and in the whole table

    @classmethod
    def of(cls, counts: Sequence[np.ndarray]) -> list["Strata"]:
        """From each partition's rows by class."""
        totals = np.sum(counts, axis=0)
        return [cls(before, totals) for before in np.cumsum(counts, axis=0) - counts]


def with_folds(cases: Cases, strata: Strata, folds: int, seed: int) -> Cases:
    """Deal each class's rows in hands of one for each fold, each hand in a random order.

    The rows that a class has left over carry on round the folds from where the class before
    stopped. Folds are then even to within one row, in each class and in all, and do not depend on
    how the table was cut into pieces.
    """
    totals, ranks = strata.totals, np.arange(len(cases))
    classes = cases.targets if len(totals) > 1 else np.zeros(1, np.intp)
    if len(totals) > 1:
        counts = count_strata(cases, len(totals))
        ranks[classes.argsort(kind="stable")] = ranks - np.repeat(counts.cumsum() - counts, counts)
    hands, seats = np.divmod(ranks + strata.before[classes], folds)
    starts = (totals.cumsum() - totals)[classes]
    random = np.random.default_rng(seed)
    shuffles = random.permuted(np.tile(np.arange(folds, dtype=np.int16), (_SHUFFLES, 1)), axis=1)
    choices = random.integers(_SHUFFLES, size=4093)
    whole = hands < (totals // folds)[classes]
    chosen = choices[(hands + starts) % len(choices)] * whole
    return replace(cases, folds=shuffles[chosen, (seats + starts) % folds])
