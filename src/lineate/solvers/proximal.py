"""Proximal Newton steps, for an L1 penalty or a sign constraint.

Each step minimises  gᵀd + ½ dᵀHd + Σ l1 |w + d|  over a working set: the coefficients in use and
those that most violate the optimality conditions. Where H on that set would be too large or too
slow to build, orthant-wise steps take over.
"""

import numpy as np

from lineate.runtime.memory import fits_in_memory
from lineate.solvers.costs import factor_cost, gram_row_cost
from lineate.solvers.objective import Objective, Point
from lineate.solvers.preconditioners import Full
from lineate.solvers.steps import OrthantSteps, Steps

_ALWAYS_ALL = 400  # parameters: below this a working set saves nothing
_LARGEST_MATRIX = 3000
_PASSES_BEFORE_A_MATRIX = 150


class ProximalSteps(Steps):
    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        source, self._outputs = objective.source, objective.loss.outputs
        small = source.n_columns * self._outputs <= _ALWAYS_ALL
        self._working = np.arange(source.n_columns if small else 0)
        self._planner = Full(objective)
        self._plan_sample(self._planner, self._planner.usual_sample())
        self._matrix: np.ndarray | None = None
        self._orthant = OrthantSteps(objective)
        # A Gram matrix costs the square of a sparse row's length.
        self._avoids_matrix = not small and source.sparse_entries > 10

    @property
    def cost(self) -> float:
        if self._matrix is None:
            return self._orthant.cost
        source = self.objective.source.select(self._working)
        rows = min(self.sample, self._planner.population)
        return self.pass_cost / 2 + rows * gram_row_cost(source) + factor_cost(len(self._matrix))

    def improve(self, spent: float) -> bool:
        if self._matrix is None:
            switch = self._avoids_matrix and spent > _PASSES_BEFORE_A_MATRIX * self.pass_cost
            self._avoids_matrix &= not switch
            return switch
        sampled = self.sample < np.inf
        self._plan_sample(self._planner, 4 * self.sample)
        return sampled

    def refresh(self, point: Point, pilot: Objective | None = None) -> None:
        columns, self._matrix, self._refreshed_at = self.objective.source.n_columns, None, point
        if len(self._working) < columns and not self._avoids_matrix:
            self._working = self._choose_working_set(point)
        size = (len(self._working) + 1) * self._outputs
        too_large = size > _LARGEST_MATRIX or not fits_in_memory(40 * size * size)
        self.coupled = not (self._avoids_matrix or too_large)
        if self.coupled:
            some = None if len(self._working) == columns else self._working
            self._matrix = self._hessian(point, pilot).full(some).reshape(size, size)
        else:
            self._orthant.refresh(point)

    def _choose_working_set(self, point: Point) -> np.ndarray:
        scores = self.objective.violations(point)[:-1].max(axis=1)
        scores /= np.sqrt(self.objective.survey.variance + 1e-300)
        used = np.count_nonzero(point.coefficients[:-1].any(axis=1))
        wanted = min(np.count_nonzero(scores > 0), 2 * used + 200) + 20 + used // 4
        return np.sort(np.argsort(-scores)[:wanted])

    def learn(self, before: Point, after: Point) -> None:
        if self._matrix is None:
            self._orthant.learn(before, after)

    def step(self, point: Point) -> np.ndarray:
        if self._matrix is not None and len(self._working) < self.objective.source.n_columns:
            outside = (self.objective.violations(point)[:-1] > 0).any(axis=1)
            outside[self._working] = False
            if outside.any() and point is not self._refreshed_at:
                self.refresh(point)
        if self._matrix is None:
            return self._orthant.step(point)
        return self._step_on_matrix(point, self._matrix)

    def _step_on_matrix(self, point: Point, matrix: np.ndarray) -> np.ndarray:
        from lineate.solvers.quadratic import trace_path

        objective, terms = self.objective, np.append(self._working, -1)

        def flat(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values[terms], (len(terms), self._outputs)).T.flatten()

        l1 = objective.l1.copy()
        l1[-1] = 0.0 if objective.problem.intercept else np.inf
        bounded = np.full(l1.shape, objective.problem.penalty.positive)
        bounded[-1] = False
        start, slopes = flat(point.coefficients), point.gradient - objective.l2 * point.coefficients
        penalties = flat(l1)[None], flat(objective.l2)[None]
        path, _ = trace_path(matrix, flat(slopes), start, *penalties, flat(bounded))
        step = np.zeros_like(point.coefficients)
        step[terms] = (path[0] - start).reshape(self._outputs, -1).T
        if self._outputs > 1:
            step[-1] -= step[-1].mean()
        return step
