"""Proximal Newton steps, for an L1 penalty or a sign constraint.

Each step minimises  gᵀd + ½ dᵀHd + Σ l1 |w + d|  over a working set: the coefficients in use and
those that most violate the optimality conditions. A small set has H as a matrix; a large one walks
down the columns of X instead.
"""

import numpy as np

from lineate.errors import InputError
from lineate.runtime.memory import fits_in_memory
from lineate.solvers.costs import factor_cost, gram_row_cost
from lineate.solvers.objective import Objective, Point
from lineate.solvers.preconditioners import Full
from lineate.solvers.steps import Steps

_ALWAYS_ALL = 400  # parameters: below this a working set saves nothing
_LARGEST_MATRIX = 2500


class ProximalSteps(Steps):
    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        source, self._outputs = objective.source, objective.loss.outputs
        self._positive = objective.problem.penalty.positive
        small = source.n_columns * self._outputs <= _ALWAYS_ALL
        self._working = np.arange(source.n_columns if small else 0)
        self._long_rows = not small and source.sparse_entries > 10 and source.in_memory
        self._planner = Full(objective)
        self._plan_sample(self._planner, self._planner.usual_sample())
        self._matrix: np.ndarray | None = None
        self._columns = None

    @property
    def cost(self) -> float:
        if self._matrix is None:
            return self.pass_cost
        source = self.objective.source.select(self._working)
        rows = min(self.sample, self._planner.population)
        return self.pass_cost / 2 + rows * gram_row_cost(source) + factor_cost(len(self._matrix))

    def improve(self, spent: float) -> bool:
        if self._matrix is None:
            # Walking down correlated columns is slow, and a matrix may be cheaper after all.
            switch = self._long_rows and spent > 40 * self.pass_cost
            self._long_rows &= not switch
            return switch
        sampled = self.sample < np.inf
        self._plan_sample(self._planner, 4 * self.sample)
        return sampled

    def _violations(self, point: Point) -> np.ndarray:
        """By how much each slope exceeds its L1 factor; infinite for a coefficient in use."""
        slopes = -point.gradient if self._positive else np.abs(point.gradient)
        return np.where(point.coefficients != 0, np.inf, slopes - self.objective.l1)[:-1]

    def refresh(self, point: Point, pilot: Objective | None = None) -> None:
        source, self._matrix = self.objective.source, None
        if self._long_rows:
            return
        if len(self._working) < source.n_columns:
            scores = self._violations(point).max(axis=1)
            scores /= np.sqrt(self.objective.survey.variance + 1e-300)
            used = np.count_nonzero(point.coefficients[:-1].any(axis=1))
            wanted = min(np.count_nonzero(scores > 0), 2 * used + 100) + 20 + used // 10
            self._working = np.sort(np.argsort(-scores)[:wanted])
        size = (len(self._working) + 1) * self._outputs
        if size > _LARGEST_MATRIX and source.in_memory:
            return
        if not fits_in_memory(40 * size * size):
            raise InputError(
                f"An L1 penalty that keeps about {size:,} coefficients needs the table in memory. "
                "Raise the penalty or the memory, or use ridge."
            )
        some = None if len(self._working) == source.n_columns else self._working
        self._matrix = self._hessian(point, pilot).full(some).reshape(size, size)

    def step(self, point: Point) -> np.ndarray:
        wanted = self._violations(point) > 0
        if self._matrix is not None:
            outside = wanted.any(axis=1)
            outside[self._working] = False
            if outside.any():
                self.refresh(point)
        if self._matrix is not None:
            return self._step_on_matrix(point, self._matrix)
        from lineate.solvers.columns import ColumnWalk

        self._columns = self._columns or ColumnWalk(self.objective)
        return self._columns.step(point, wanted)

    def _step_on_matrix(self, point: Point, matrix: np.ndarray) -> np.ndarray:
        from lineate.solvers.quadratic import trace_path

        objective, terms = self.objective, np.append(self._working, -1)

        def flat(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values[terms], (len(terms), self._outputs)).T.flatten()

        l1 = objective.l1.copy()
        l1[-1] = 0.0 if objective.problem.intercept else np.inf
        bounded = np.full(l1.shape, self._positive)
        bounded[-1] = False
        start, slopes = flat(point.coefficients), point.gradient - objective.l2 * point.coefficients
        penalties = flat(l1)[None], flat(objective.l2)[None]
        path, _ = trace_path(matrix, flat(slopes), start, *penalties, flat(bounded))
        step = np.zeros_like(point.coefficients)
        step[terms] = (path[0] - start).reshape(self._outputs, -1).T
        if self._outputs > 1:
            step[-1] -= step[-1].mean()
        return step
