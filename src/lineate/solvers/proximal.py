"""Proximal Newton steps, for an L1 penalty or a sign constraint.

Each step minimises  gᵀd + ½ dᵀHd + Σ l1 |w + d|  over a working set: the coefficients in use and
those that most violate the optimality conditions. Where H on that set would be too large or too
slow to build, orthant-wise steps take over.
"""

from functools import cached_property

import numpy as np

from lineate.losses import Squared
from lineate.runtime.memory import fits_in_memory
from lineate.solvers.costs import NEGLIGIBLE, factor_cost, gram_row_cost
from lineate.solvers.objective import Objective, Point
from lineate.solvers.preconditioners import Full
from lineate.solvers.steps import OrthantSteps, Steps

_ALWAYS_ALL = 400  # parameters: below this a working set saves nothing
_LARGEST_MATRIX = 6000


class ProximalSteps(Steps):
    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        columns, self._outputs = objective.source.n_columns, objective.loss.outputs
        small = columns * self._outputs <= _ALWAYS_ALL
        self._working = np.arange(columns if small else 0)
        self._planner = Full(objective)
        self._plan_sample(self._planner, self._planner.usual_sample())
        self._matrix: np.ndarray | None = None
        # What a matrix may cost. It grows with the time that orthant-wise steps have taken.
        passes = 10
        if isinstance(objective.loss, Squared):  # whose dense passes are quick beside a matrix
            passes = 20 if objective.source.sparse_entries else 7
        self._allowance = np.inf if small else passes * (self.pass_cost + NEGLIGIBLE)

    @cached_property
    def _orthant(self) -> OrthantSteps:
        return OrthantSteps(self.objective)

    @property
    def _size(self) -> int:
        return (len(self._working) + 1) * self._outputs

    def _matrix_cost(self) -> float:
        source = self.objective.source.select(self._working)
        rows = min(self.sample, self._planner.population)
        return self.pass_cost / 2 + rows * gram_row_cost(source) + factor_cost(self._size)

    def _matrix_is_affordable(self) -> bool:
        fits = self._size <= _LARGEST_MATRIX and fits_in_memory(40 * self._size**2)
        return fits and self._price < self._allowance

    def second_opinion(self) -> float:
        return 0.0 if self.coupled else self._orthant.second_opinion()

    def improve(self, spent: float) -> bool:
        if self._matrix is None:
            return self._matrix_is_affordable()
        sampled = self.sample < np.inf
        self._plan_sample(self._planner, 4 * self.sample)
        return sampled

    def couple(self, ahead: float) -> bool:
        # The price leaves out the solves on the matrix, and that it may have to be built twice.
        if not self._allowance or ahead < 4 * self._price:
            return False
        self._allowance = max(self._allowance, 2 * self._price)
        return self._matrix_is_affordable()

    def refresh(self, point: Point, pilot: Objective | None = None) -> None:
        columns, self._matrix, self._refreshed_at = self.objective.source.n_columns, None, point
        if len(self._working) < columns:
            self._working = self._choose_working_set(point)
        self._price = self._matrix_cost()
        self.coupled = self._matrix_is_affordable()
        if self.coupled:
            some = None if len(self._working) == columns else self._working
            self._matrix = self._hessian(point, pilot).full(some).reshape(self._size, -1)
            # Each step factorises the matrix anyway, so that part of a refresh is free.
            self.cost = self._price - factor_cost(self._size)
        else:
            self._orthant.refresh(point)
            self.cost = self._orthant.cost

    def _choose_working_set(self, point: Point) -> np.ndarray:
        scores = self.objective.violations(point)[:-1].max(axis=1)
        scores /= np.sqrt(self.objective.survey.variance + 1e-300)
        used = int(point.coefficients[:-1].any(axis=1).sum())
        wanted = min(int((scores > 0).sum()), 3 * used // 2 + 150) + 20 + used // 4
        return np.sort(np.argpartition(-scores, min(wanted, len(scores) - 1))[:wanted])

    def learn(self, before: Point, after: Point) -> None:
        if self._matrix is None:
            self._allowance += self.pass_cost / 5
            self._orthant.learn(before, after)
        elif self.sample < np.inf:
            # BFGS's update corrects the sample's error along the last step.
            moved = after.coefficients - before.coefficients
            move = self._flat(moved)
            change = self._flat(after.gradient - before.gradient - self.objective.l2 * moved)
            expected = self._matrix @ move
            if min(move @ change, move @ expected) > 1e-14 * after.value:
                self._matrix += np.outer(change, change / (move @ change))
                self._matrix -= np.outer(expected, expected / (move @ expected))

    def step(self, point: Point) -> np.ndarray:
        if self._matrix is not None and len(self._working) < self.objective.source.n_columns:
            violated = self.objective.violations(point)[:-1].max(axis=1) > 0
            if np.delete(violated, self._working).any() and point is not self._refreshed_at:
                self.refresh(point)
        if self._matrix is not None:
            step = self._step_on_matrix(point, self._matrix)
            if step is not None:
                return step
            self._allowance = 0.0
            self.refresh(point)
        return self._orthant.step(point)

    def _flat(self, values: np.ndarray) -> np.ndarray:
        """The working set's rows and the intercept's, in the matrix's order."""
        rows = values[np.append(self._working, -1)]
        return (
            rows.T.flatten()
            if rows.shape[1] == self._outputs
            else np.tile(rows.T[0], self._outputs)
        )

    def _step_on_matrix(self, point: Point, matrix: np.ndarray) -> np.ndarray | None:
        """None if the matrix is too nearly singular to minimise on."""
        from lineate.solvers.quadratic import trace_path

        objective, problem, flat = self.objective, self.objective.problem, self._flat
        l1, bounded = objective.l1.copy(), np.full(objective.l1.shape, problem.penalty.positive)
        l1[-1], bounded[-1] = 0.0 if problem.intercept else np.inf, False
        start, slopes = flat(point.coefficients), point.gradient - objective.l2 * point.coefficients
        penalties = flat(l1)[None], flat(objective.l2)[None]
        path, rounds = trace_path(matrix, flat(slopes), start, *penalties, flat(bounded))
        if rounds[0] < 0:
            return None
        step = np.zeros_like(point.coefficients)
        step[np.append(self._working, -1)] = (path[0] - start).reshape(self._outputs, -1).T
        if self._outputs > 1:
            step[-1] -= step[-1].mean()
        return step
