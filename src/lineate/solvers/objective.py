"""The objective and its gradient, from one pass.

Iterative solvers work with the intercept at the column means, where it is nearly independent of the
other coefficients. This module converts, so that X itself need not be centred.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from lineate.blocks import SparseBlock
from lineate.blocks.dense import DenseBlock, read_only
from lineate.losses import Loss, Softmax, Squared
from lineate.runtime.arrays import row_sums
from lineate.solvers.problem import Problem
from lineate.solvers.survey import Survey
from lineate.sources import Rows, Source

_MOST_FUSED = 100_000  # softmax coefficients; beyond this BLAS does as well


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
    source: Source, loss: Loss, coefficients: np.ndarray, shift: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """Of the summed loss, for the columns X − shift."""
    summarise = partial(_loss_and_gradient, loss, coefficients, shift)
    return source.reduce(summarise, loss.outputs, _summary_bytes(source, loss, coefficients))


def total_loss(source: Source, loss: Loss, coefficients: np.ndarray) -> float:
    summarise = partial(_loss, loss, coefficients)
    return source.reduce(summarise, loss.outputs, _summary_bytes(source, loss, coefficients))


def _summary_bytes(source: Source, loss: Loss, coefficients: np.ndarray) -> float:
    # The fused loops have no use for the cache, so fewer and larger blocks suit them.
    fused = loss.outputs == 1 or (isinstance(loss, Softmax) and not source.sparse_entries)
    return max(2 * coefficients.nbytes, 4e6 * fused)


def _loss(loss: Loss, coefficients: np.ndarray, rows: Rows) -> float:
    if fused := _fused(loss, coefficients, None, rows):  # quicker, though the gradient is wasted
        return fused[0]
    block = rows.features
    return loss.total(block.raw(coefficients), block.place(rows.targets), block.place(rows.weights))


def _loss_and_gradient(
    loss: Loss, coefficients: np.ndarray, shift: np.ndarray | None, rows: Rows
) -> tuple[float, np.ndarray]:
    if fused := _fused(loss, coefficients, shift, rows):
        return fused
    block = rows.features.shifted(shift)
    targets, weights = block.place(rows.targets), block.place(rows.weights)
    value, slopes = loss.evaluate(block.raw(coefficients), targets, weights)
    gradient = np.empty(coefficients.shape)
    gradient[:-1] = block.transposed_product(slopes)
    gradient[-1] = row_sums(slopes)
    return value, gradient


def _fused(
    loss: Loss, coefficients: np.ndarray, shift: np.ndarray | None, rows: Rows
) -> tuple[float, np.ndarray] | None:
    """The pass as one compiled loop, for the layouts that have one."""
    block = rows.features
    dense = block.dense if isinstance(block, SparseBlock) else block
    if not (isinstance(dense, DenseBlock) and block.compiled):
        return None
    shift = np.zeros(block.shape[1]) if shift is None else shift
    weights = np.empty(0) if rows.weights is None else np.ascontiguousarray(rows.weights)
    if loss.outputs > 1:
        if dense is not block or rows.targets.ndim > 1 or coefficients.size > _MOST_FUSED:
            return None
        from lineate.solvers.softmax_kernel import softmax_gradient

        return softmax_gradient(dense, shift, coefficients, rows.targets, weights)
    columns = dense.flat_columns()
    if columns is None and (dense is not block or dense.by_columns):
        return None
    from lineate.solvers.fused_kernels import add_gradient, add_gradient_by_columns

    gradient = np.zeros(coefficients.shape)
    outcomes = read_only(rows.targets.ravel()), read_only(weights), isinstance(loss, Squared)
    if columns is None:
        flat = coefficients.flatten()
        return add_gradient(dense.for_kernels(), shift, flat, *outcomes, gradient.ravel()), gradient
    terms: tuple[Any, ...] = *columns, np.arange(dense.shape[1]), None, None, None
    if isinstance(block, SparseBlock):
        terms = *columns, block.positions, *block.entries
    coefficients = read_only(np.ascontiguousarray(coefficients))
    return add_gradient_by_columns(*terms, shift, coefficients, *outcomes, gradient), gradient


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

    @cached_property
    def units(self) -> np.ndarray:
        return np.append(self.survey.units, 1.0)[:, None]

    @cached_property
    def free(self) -> np.ndarray:
        """An absent intercept stays at zero, and so does an unpenalised constant column."""
        free = np.full(len(self.l2), self.problem.intercept)
        free[:-1] = (self.survey.variance > 0) | (self.l2[:-1, 0] > 0)
        return free

    def raw_size(self, step: np.ndarray) -> float:
        """The most that one coefficient's step adds to a typical raw prediction."""
        return float(np.abs(step * self.units).max())

    def on_sample(self, sample: Source) -> "Objective":
        """For a rough fit, on rows that are weighted to stand for all the rows."""
        pilot = Objective(replace(self.problem, source=sample, max_iterations=25), self.survey)
        pilot.l2 = self.l2
        return pilot

    def steadied(self) -> "Objective":
        """Add a slight ridge, so that a sample has a finite optimum even if it is separable."""
        penalty, survey = self.problem.penalty, self.survey
        problem = replace(self.problem, penalty=replace(penalty, l2=penalty.l2 or 1.0))
        steadied = Objective(problem, survey)
        average_weight = survey.probe.total_weight() / survey.source.n_rows
        steadied.l2[:-1, 0] = self.l2[:-1, 0] + 0.1 * average_weight * survey.units**2
        return steadied

    def for_blocks(self, coefficients: np.ndarray) -> np.ndarray:
        """The coefficients that apply to `block.shifted(self.shift)`."""
        return move_intercept(coefficients, -self.centre)

    def evaluate(self, coefficients: np.ndarray) -> Point:
        value, gradient = loss_and_gradient(
            self.source, self.loss, self.for_blocks(coefficients), self.shift
        )
        if self.problem.intercept:
            gradient[:-1] -= np.dot(self.centre[:, None], gradient[-1:])
        else:
            gradient[-1] = 0.0
        if self.problem.penalty.l2:
            pull = self.l2 * coefficients
            gradient += pull
            value += 0.5 * np.vdot(pull, coefficients)
        if self.problem.penalty.l1:
            value += (self.l1 * np.abs(coefficients)).sum()
        return Point(coefficients, value, gradient)

    def violations(self, point: Point) -> np.ndarray:
        """By how much each slope exceeds its L1 factor; infinite for a coefficient in use."""
        slopes = -point.gradient if self.problem.penalty.positive else np.abs(point.gradient)
        return np.where(point.coefficients != 0, np.inf, slopes - self.l1)

    def slope(self, point: Point, step: np.ndarray) -> float:
        """Along `step`, on arriving at `point`."""
        slope = np.vdot(point.gradient, step)
        if self.problem.penalty.l1:
            signs = np.where(point.coefficients, np.sign(point.coefficients), -np.sign(step))
            slope += np.vdot(self.l1 * signs, step)
        return float(slope)

    def decrement(self, point: Point, step: np.ndarray) -> float:
        """The fall that the slope promises for `step`: twice the real fall, if it is Newton's."""
        change = np.vdot(point.gradient, step)
        if self.problem.penalty.l1:
            before = point.coefficients
            change += (self.l1 * (np.abs(before + step) - np.abs(before))).sum()
        return max(-float(change), 0.0)
