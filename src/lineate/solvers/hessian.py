"""Second derivatives of the loss, as weighted Gram matrices of all the rows or of a sample.

A sample keeps each row with a chance proportional to its curvature, times how unusual the row is,
and divides its weight by that chance. Gradients stay exact, so it affects only the speed.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lineate.blocks import Block, ColumnSummary
from lineate.losses import Loss, Softmax, Squared
from lineate.runtime.arrays import Array, beside, namespace, row_sums, take_rows, true_positions
from lineate.runtime.classes import frozen
from lineate.solvers.objective import Objective
from lineate.sources import Rows

Curvatures = Callable[[Array], Array]  # raw predictions to terms × rows


@frozen
class Rarity:
    """How far a row lies from the middle, where an ordinary row scores about 1."""

    centre: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, objective: Objective) -> "Rarity | None":
        survey = objective.survey
        if not survey.spiky.any():
            return None
        # A penalty lends a column curvature, so that its rare rows matter less.
        spread = survey.variance + objective.l2[:-1, 0] / (0.1 * survey.probe.total_weight())
        scales = np.divide(1.0, spread, out=np.zeros_like(spread), where=survey.variance > 0)
        return cls(survey.mean, scales / max(scales @ survey.variance, 1.0))

    def __call__(self, block: Block) -> Array:
        return 0.5 + 0.5 * block.distances(self.centre, self.scales)


@frozen
class RowCurvatures:
    """For one block: the rows that count, and their weight in each Gram matrix."""

    curvatures: Curvatures
    coefficients: np.ndarray | None  # None where every row has a curvature of 1
    shift: np.ndarray | None
    rates: np.ndarray | None = None  # terms × 1: the chance for each unit of curvature
    largest: float = 1.0  # no curvature exceeds this
    rarity: Rarity | None = None

    def __call__(self, rows: Rows) -> tuple[Block, Array]:
        if self.rates is None:
            return rows.features, self._exact(rows)
        bars = rows.lots()
        xp, rates = namespace(bars), beside(self.rates, bars)
        rarity = xp.ones_like(bars) if self.rarity is None else self.rarity(rows.features)
        bars /= rarity
        possible = bars < rows.weigh(beside(self.largest * self.rates.max(axis=0), bars))
        if xp.count_nonzero(possible) < len(rows) // 3:
            candidates = true_positions(possible)
            rows, there = rows.take(candidates), beside(candidates, bars)
            bars, rarity = bars[there], rarity[there]
        weights = self._exact(rows)
        kept = weights * rates > bars
        return rows.features, xp.where(kept, xp.maximum(weights, 1.0 / (rates * rarity)), 0.0)

    def _exact(self, rows: Rows) -> Array:
        if self.coefficients is None:
            return rows.weigh(np.ones((1, len(rows))))
        raw = rows.features.shifted(self.shift).raw(self.coefficients)
        return rows.weigh(self.curvatures(raw))


class Hessian:
    """The loss's Hessian at one point, for the columns X − mean and then the intercept."""

    def __init__(
        self,
        objective: Objective,
        coefficients: np.ndarray,
        sample: float = np.inf,
        precision: type = np.float64,
    ) -> None:
        """`sample` is the number of rows, or (row, class pair)s, to spend on each matrix."""
        self.objective, self.sample, self.precision = objective, sample, precision
        self.coefficients = objective.for_blocks(coefficients)

    @property
    def sampled(self) -> bool:
        objective = self.objective
        return self.sample < np.inf or objective.source.n_rows < objective.survey.source.n_rows

    def by_class(self, classes: np.ndarray) -> np.ndarray:
        """The blocks on the diagonal that belong to these classes."""
        curvatures = partial(_of_classes, self.objective.loss, classes)
        return self._grams(self._weighting(curvatures, pooled=False), len(classes))

    def full(self, columns: np.ndarray | None = None) -> np.ndarray:
        """Outputs × terms × outputs × terms, for all the columns or for some."""
        loss = self.objective.loss
        if not isinstance(loss, Softmax):
            weighting = self._weighting(loss.curvatures, pooled=True)
            return self._grams(weighting, 1, columns)[:, :, None]
        first, second = loss.pairs
        weighting = self._weighting(loss.pair_curvatures, pooled=True)
        pairs = self._grams(weighting, len(first), columns)
        blocks = np.zeros((loss.outputs, pairs.shape[1]) * 2, pairs.dtype)
        blocks[first, :, second] = blocks[second, :, first] = -pairs
        classes = np.arange(loss.outputs)
        blocks[classes, :, classes] = -blocks.sum(axis=2)
        return blocks

    def diagonal(self) -> ColumnSummary:
        """Sums of the columns and of their squares, weighted by each output's curvature."""
        objective, outputs = self.objective, self.objective.loss.outputs
        weighting = RowCurvatures(objective.loss.curvatures, self.coefficients, objective.shift)
        summarise = partial(_summarise, weighting, objective.survey.mean)
        summary = objective.source.reduce(summarise, outputs, 6 * self.coefficients.nbytes)
        objective.survey.confirm(summary.squares, summary.weight)
        return summary

    def _weighting(self, curvatures: Curvatures, pooled: bool) -> RowCurvatures:
        objective = self.objective
        if self.sample == np.inf:
            fixed = isinstance(objective.loss, Squared)
            return RowCurvatures(curvatures, None if fixed else self.coefficients, objective.shift)
        probe = objective.survey.probe
        raw = probe.features.shifted(objective.shift).raw(self.coefficients)
        masses = row_sums(probe.weigh(curvatures(raw)))[:, None]
        masses = masses.sum(keepdims=True) if pooled else masses
        # The probe may miss every uncertain row, so allow for one that it did not see.
        rates = self.sample / (masses + 0.1 * probe.total_weight() / len(probe))
        rarity = Rarity.of(objective)
        largest = min(objective.loss.largest_curvature, 0.25 if objective.loss.outputs > 1 else 1)
        return RowCurvatures(curvatures, self.coefficients, objective.shift, rates, largest, rarity)

    def _grams(
        self, weighting: RowCurvatures, count: int, columns: np.ndarray | None = None
    ) -> np.ndarray:
        centre = self.objective.survey.mean[slice(None) if columns is None else columns]
        size = count * (len(centre) + 1) ** 2 * np.dtype(self.precision).itemsize
        summarise = partial(_grams, weighting, centre, columns, self.precision)
        grams = self.objective.source.reduce(summarise, count, size)
        if not (survey := self.objective.survey).exact:
            survey.confirm(grams.diagonal(0, 1, 2).T[:-1], grams[:, -1, -1], columns)
        return grams


def _of_classes(loss: Loss, classes: np.ndarray, raw: Array) -> Array:
    return take_rows(loss.curvatures(raw), classes)


def _grams(
    weighting: RowCurvatures,
    centre: np.ndarray,
    columns: np.ndarray | None,
    precision: type,
    rows: Rows,
) -> np.ndarray:
    block, weights = weighting(rows)
    block = block if columns is None else block.select(columns)
    return block.grams(weights, centre, precision=precision)


def _summarise(weighting: RowCurvatures, centre: np.ndarray, rows: Rows) -> ColumnSummary:
    block, weights = weighting(rows)
    return block.summarise(weights, centre)
