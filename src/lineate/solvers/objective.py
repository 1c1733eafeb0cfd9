"""The objective and its gradient, from one pass.

Iterative solvers work with the intercept at the column means, where it is nearly independent of the
other coefficients. This module converts, so that X itself need not be centred.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineate.losses import Loss
from lineate.runtime.arrays import namespace, to_host
from lineate.solvers.problem import Problem
from lineate.solvers.survey import Survey
from lineate.sources import Rows, Source


@dataclass(slots=True)
class Point:
    coefficients: np.ndarray
    value: float
    gradient: np.ndarray  # of the loss and the L2 term; the L1 term has none


def move_intercept(coefficients: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """The same model, for the columns X − offset."""
    moved = coefficients.copy()
    moved[-1] += offset @ coefficients[:-1]
    return moved


def loss_and_gradient(
    loss: Loss, coefficients: np.ndarray, shift: np.ndarray | None, rows: Rows
) -> tuple[float, np.ndarray]:
    block = rows.features.shifted(shift)
    weights = None if rows.weights is None else block.place(rows.weights)
    value, slopes = loss.evaluate(block.raw(coefficients), block.place(rows.targets), weights)
    gradient = np.empty(coefficients.shape)
    gradient[:-1] = block.transposed_product(slopes)
    gradient[-1] = to_host(namespace(slopes).sum(slopes, axis=1))
    return value, gradient


def mean_target(source: Source, loss: Loss) -> np.ndarray:
    """The weighted mean of each target, or the share of each class."""
    totals, weight = source.reduce(partial(_target_totals, loss), summary_bytes=np.inf)
    return totals / weight


def _target_totals(loss: Loss, rows: Rows) -> tuple[np.ndarray, float]:
    return loss.target_totals(rows.targets, rows.weights), rows.total_weight()


class Objective:
    def __init__(self, problem: Problem, survey: Survey) -> None:
        self.problem, self.survey = problem, survey
        self.source, self.loss = problem.source, problem.loss
        self.shift = survey.shift
        self.centre = survey.mean if self.shift is None else survey.mean - self.shift
        # One entry for each row of the coefficients, the intercept's included.
        self.l1, self.l2 = np.zeros((2, len(survey.mean) + 1, 1))
        self.l1[:-1, 0], self.l2[:-1, 0] = problem.penalty.by_column(len(survey.mean))

    def steadied(self) -> "Objective":
        """Add a slight ridge, so that a sample has a finite optimum even if it is separable."""
        penalty = self.problem.penalty
        problem = replace(self.problem, penalty=replace(penalty, l2=penalty.l2 or 1.0))
        steadied = Objective(problem, self.survey)
        steadied.l2[:-1, 0] = self.l2[:-1, 0] + 0.1 * self.survey.units**2
        return steadied

    def for_blocks(self, coefficients: np.ndarray) -> np.ndarray:
        """The coefficients that apply to `block.shifted(self.shift)`."""
        return move_intercept(coefficients, -self.centre)

    def evaluate(self, coefficients: np.ndarray) -> Point:
        summarise = partial(loss_and_gradient, self.loss, self.for_blocks(coefficients), self.shift)
        value, gradient = self.source.reduce(summarise, self.loss.outputs, 2 * coefficients.nbytes)
        if self.problem.intercept:
            gradient[:-1] -= self.centre[:, None] * gradient[-1]
        else:
            gradient[-1] = 0.0
        if self.problem.penalty.l2:
            pull = self.l2 * coefficients
            gradient += pull
            value += 0.5 * np.vdot(pull, coefficients)
        if self.problem.penalty.l1:
            value += (self.l1 * np.abs(coefficients)).sum()
        return Point(coefficients, value, gradient)

    def decrement(self, point: Point, step: np.ndarray) -> float:
        """The fall that the slope promises for `step`: twice the real fall, if it is Newton's."""
        change = np.vdot(point.gradient, step)
        if self.problem.penalty.l1:
            before = point.coefficients
            change += (self.l1 * (np.abs(before + step) - np.abs(before))).sum()
        return max(-float(change), 0.0)
