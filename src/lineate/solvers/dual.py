"""Ridge on wide sparse rows, as one equation for each row.

With  (X L⁻¹ Xᵀ + W⁻¹) a = y − b  and  Σ a = 0,  for the diagonal matrices L of penalties and W of
weights, the coefficients are L⁻¹ Xᵀ a. Rows overlap mostly in a few heavy columns, such as common
words. Those columns and the diagonal of the rest make a likeness of the matrix, which Woodbury's
identity inverts.
"""

import numpy as np

from lineate.solvers.cholesky import cholesky, solve_factored
from lineate.solvers.objective import Objective

_FEWEST_COLUMNS_A_ROW = 3
_MOST_ENTRIES_A_COLUMN = 10  # with more, the threaded passes of the usual form do better


class DualSystem:
    """Its vectors are rows × outputs, for the rows that have weight."""

    @classmethod
    def if_quicker(cls, objective: Objective) -> "DualSystem | None":
        source = objective.source
        entries = source.n_rows * (source.sparse_entries + source.dense_entries)
        wide = source.n_columns > _FEWEST_COLUMNS_A_ROW * source.n_rows
        thin = 0 < entries < _MOST_ENTRIES_A_COLUMN * source.n_columns
        if not (wide and thin and source.in_memory and objective.problem.penalty.l2):
            return None
        # Factorising so many heavy columns costs about as much as a few passes.
        system = cls(objective, most_heavy=round(entries**0.5))
        return None if system._factor is None else system

    def __init__(self, objective: Objective, most_heavy: int) -> None:
        rows = objective.source.collect()
        if rows.weights is not None:
            rows = rows.take(np.flatnonzero(rows.weights))
        self._block, self._l2 = rows.features.shifted(objective.shift), objective.l2[:-1]
        self._intercept = objective.problem.intercept
        self._noise = 1 / rows.weigh(np.ones(len(rows)))[:, None]
        self.targets = self._centred(rows.targets.T)

        zeros, shares = np.zeros(len(self._l2)), 1 / self._l2[:, 0]
        sizes = len(rows) * objective.survey.variance * shares
        rest, largest = np.split(np.argpartition(sizes, -most_heavy), [-most_heavy])
        typical = sizes[rest].sum() / len(rows) + np.median(self._noise)
        heavy = np.sort(largest[sizes[largest] > typical])
        shares[heavy] = 0.0
        self._heavy = self._block.select(heavy)
        self._diagonal = self._block.distances(zeros, shares)[:, None] + self._noise
        [gram] = self._heavy.grams(1 / self._diagonal.T, zeros[heavy])
        gram[np.diag_indices(len(heavy))] += self._l2[heavy, 0]
        if not self._intercept:
            gram[-1, :-1] = gram[:-1, -1] = 0.0
        self._factor = cholesky(gram, overwrite=True)

    def slopes(self, duals: np.ndarray) -> np.ndarray:
        slopes = self._block.transposed_product(duals.T)
        slopes /= self._l2
        return slopes

    def multiply(self, duals: np.ndarray) -> np.ndarray:
        return self._centred(self._block.product(self.slopes(duals)).T + self._noise * duals)

    def precondition(self, residuals: np.ndarray) -> np.ndarray:
        """What a ridge on the heavy columns leaves of `residuals`, over the diagonal."""
        scaled = residuals / self._diagonal
        level = scaled.sum(axis=0) * self._intercept
        pull = np.vstack([self._heavy.transposed_product(scaled.T), level])
        assert self._factor is not None
        fit = np.column_stack([solve_factored(self._factor, each) for each in pull.T])
        return scaled - self._heavy.raw(fit).T / self._diagonal

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - values.mean(axis=0) * self._intercept
