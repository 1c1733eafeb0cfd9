"""The terms of a model, and the blocks of rows that hold them."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np

from lineate.blocks import Block, DenseBlock, DeviceBlock, Layout, SparseBlock
from lineate.model.cases import Cases, Strata, filled, with_folds
from lineate.model.census import Census
from lineate.model.dataset import Dataset
from lineate.runtime.arrays import to_device
from lineate.runtime.classes import frozen
from lineate.solvers.validation import Split
from lineate.sources import Rows, Source
from lineate.tables import ColumnType

Term = tuple[str, str | None]  # a column, and a level if it is a category

# Loading Numba takes as long as NumPy needs for tables of these sizes.
_ONE_HOT_CELLS_WORTH_COMPILING = 3e6
CELLS_WORTH_COMPILING = 1.5e7
_FITS_IN_A_SEARCH = 50


@frozen
class Design:
    features: list[ColumnType]
    chosen: list[np.ndarray]  # for each feature, which levels have a term; a number has one "level"
    fills: list[Any] | None  # None where rows with missing values were dropped
    sparse_columns: np.ndarray
    first_index: int | None

    @classmethod
    def of(cls, dataset: Dataset, census: Census, references: bool, intercept: bool) -> "Design":
        """With `references` each category's first level has no term, but as in R, the first
        category keeps all its levels when there is no intercept."""
        chosen: list[np.ndarray] = []
        for table in census.levels:
            chosen.append(np.ones(1, bool) if table is None else table.sum(axis=1) > 0)
            if table is not None and references:
                chosen[-1][chosen[-1].argmax()], intercept = not intercept, True
        roles = dataset.roles
        fills = census.fills if roles.impute else None
        return cls(
            roles.features, chosen, fills, np.arange(roles.sparse_width), dataset.first_index
        )

    @cached_property
    def width(self) -> int:
        return sum(int(mask.sum()) for mask in self.chosen) + len(self.sparse_columns)

    @cached_property
    def terms(self) -> list[Term]:
        named: list[Term] = [
            (column.name, column.levels[at] if column.levels else None)
            for column, mask in zip(self.features, self.chosen, strict=True)
            for at in np.flatnonzero(mask)
        ]
        return named + [(str(at), None) for at in self.sparse_columns + (self.first_index or 0)]

    @property
    def numeric(self) -> np.ndarray:
        """Which terms are numbers rather than levels."""
        pairs = zip(self.features, self.chosen, strict=True)
        parts = [np.full(mask.sum(), not column.levels) for column, mask in pairs]
        return np.concatenate([*parts, np.ones(len(self.sparse_columns), bool)])

    def split(self, by_term: np.ndarray) -> list[np.ndarray]:
        """Into one part for each feature, and a last one for the sparse columns."""
        return np.split(by_term, np.cumsum([mask.sum() for mask in self.chosen], dtype=int))

    def keeping(self, kept: np.ndarray) -> "Design":
        """With only the terms at these positions."""
        *parts, sparse = self.split(np.isin(np.arange(self.width), kept))
        chosen = [mask.copy() for mask in self.chosen]
        for mask, part in zip(chosen, parts, strict=True):
            mask[mask.copy()] = part
        return replace(self, chosen=chosen, sparse_columns=self.sparse_columns[sparse])

    def block(self, cases: Cases, table_rows: int) -> Block:
        cells = table_rows * self.width
        if cases.sparse is not None and len(self.sparse_columns):
            matrix = cases.sparse[:, self.sparse_columns]
            if cells > _ONE_HOT_CELLS_WORTH_COMPILING:
                return SparseBlock.from_scipy(matrix)
            return DenseBlock(matrix.toarray().astype(np.float64), compiled=False)
        used = [at for at, mask in enumerate(self.chosen) if mask.any()]
        layout = Layout(self.chosen[at] if self.features[at].levels else None for at in used)
        columns = [cases.columns[at] for at in used]
        if self.fills is not None:
            columns = [
                filled(column, self.fills[at]) for at, column in zip(used, columns, strict=True)
            ]
        mostly_levels = self.width > 2 * len(used)
        limit = _ONE_HOT_CELLS_WORTH_COMPILING if mostly_levels else CELLS_WORTH_COMPILING
        return layout.block(columns, len(cases), compiled=cells > limit)


@frozen
class TrainingRows:
    """The rows outside one fold, or all of them."""

    dataset: Dataset
    fold: int | None
    census: Census
    device: str | None
    whole: tuple[Design, Source] | None = None  # all the rows, already encoded without inner folds

    def source(self, design: Design, inner_folds: int = 0, seed: int = 0) -> Source:
        if self.whole and self.fold is not None and not inner_folds:
            encoded, source = self.whole
            if design.fills is None and design.terms == encoded.terms:
                return Split.of_fold(self.fold).training(source)
        strata, outcome = self.census.strata, self.dataset.outcome
        starts = list(accumulate((int(counts.sum()) for counts in strata[:-1]), initial=0))
        # Classes need a fit for each alpha, so a far smaller table repays compiled kernels.
        repeats = _FITS_IN_A_SEARCH * outcome.loss.outputs if inner_folds and outcome.classes else 1
        work = repeats * self.census.rows
        settings = design, self.fold, outcome.positive == 0, work, inner_folds, seed
        encode = partial(_encode, *settings)
        source = Source.over(self.dataset.cases.map(encode, starts, Strata.of(strata)))
        if self.device in (None, "cpu"):
            return source
        moved = source.view(partial(_on_device, self.device))
        return moved.stored() if source.in_memory else replace(moved, sparse_entries=0)


def _encode(
    design: Design,
    fold: int | None,
    flip: bool,
    table_rows: int,
    inner_folds: int,
    seed: int,
    cases: Cases,
    start: int,
    strata: Strata,
) -> Rows:
    cases = cases.outside(fold)
    folds = with_folds(cases, strata, inner_folds, seed + 1).folds if inner_folds else cases.folds
    if inner_folds and folds is not None and len(strata.totals) > 1:
        # No alpha can predict a class that the fit has not seen, so its only row is never held out.
        folds[(strata.totals == 1)[cases.targets]] = -1
    targets = cases.targets[None] if cases.targets.dtype.kind == "f" else cases.targets
    block = design.block(cases, table_rows)
    return Rows(
        block, 1 - targets if flip else targets, cases.weights, start, folds, cases.clusters
    )


def _on_device(device: str, rows: Rows) -> Rows:
    return replace(rows, features=DeviceBlock(to_device(rows.features.to_dense(), device)))
