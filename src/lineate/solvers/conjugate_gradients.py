"""Minimise  ½ Σ weight × (y − xᵀw − b)² + ½ Σ l2 w²  without forming the Gram matrix."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lineate.solvers.dual import DualSystem
from lineate.solvers.objective import Objective, mean_target, move_intercept
from lineate.solvers.problem import Problem, Solution
from lineate.solvers.survey import take_survey
from lineate.sources import Rows

Operator = Callable[[np.ndarray], np.ndarray]

_TOLERANCE = 1e-14  # of the residual, relative
_SLIGHT = 1e-6  # a penalty, beside a row's squared length
_MOST_DUAL_PASSES = 400  # it stalls if equal rows disagree and the penalty is slight


def solve_by_conjugate_gradients(problem: Problem, limit: int, least_norm: bool) -> Solution:
    """At most `limit` passes. Scaling the columns saves passes, but can lose the `least_norm`."""
    survey = take_survey(problem.source, problem.intercept, exact=True)
    objective = Objective(replace(problem, source=survey.source), survey)
    # With the targets at zero, the gradient at v is the Hessian times v.
    curvature = Objective(replace(problem, source=survey.source.view(_without_targets)), survey)
    diagonal = survey.source.total_weight() * survey.variance[:, None] + objective.l2[:-1]
    scaling = np.zeros_like(objective.l2)
    np.divide(1.0, diagonal, out=scaling[:-1], where=diagonal > 0)
    wide = problem.penalty.l2 and survey.source.n_columns > survey.source.n_rows
    floor = _floor(diagonal - objective.l2[:-1], survey.source.n_rows) if wide else 0.0
    # Scaled steps stray into directions that fit nothing, and a slight penalty cannot undo that.
    unscaled = least_norm and objective.l2.max() <= _SLIGHT * floor
    preconditioner = 1.0 * (scaling > 0) if unscaled else scaling / (1 + floor * scaling)

    coefficients = np.zeros((len(scaling), problem.loss.outputs))
    coefficients[-1] = mean_target(survey.source, problem.loss) * problem.intercept
    residual = -objective.evaluate(coefficients).gradient
    tolerance, earlier = problem.tolerance or _TOLERANCE, 0
    first_size = _dots(residual, scaling * residual)
    if dual := DualSystem.if_quicker(objective):
        # Its answer is only a start, so that both forms end by the same test.
        goal = tolerance**2 * _dots(dual.targets, dual.targets)
        most = min(limit // 2, _MOST_DUAL_PASSES)
        duals, earlier, _ = _iterate(
            dual.multiply, dual.precondition, dual.targets.copy(), 1.0, goal, most
        )
        start = np.vstack([dual.slopes(duals), coefficients[-1]])
        left = -objective.evaluate(start).gradient
        if (_dots(left, scaling * left) <= first_size).all():
            coefficients, residual = start, left
    change, passes, converged = _iterate(
        lambda direction: curvature.evaluate(direction).gradient,
        partial(np.multiply, preconditioner),
        residual,
        scaling,
        tolerance**2 * first_size,
        limit - earlier,
    )
    coefficients = move_intercept(coefficients + change, -survey.mean)
    return Solution(coefficients, converged, max(earlier + passes, 1))


def _iterate(
    multiply: Operator,
    precondition: Operator,
    residual: np.ndarray,
    scaling: np.ndarray | float,
    goal: np.ndarray,
    limit: int,
) -> tuple[np.ndarray, int, bool]:
    """Use up each column of `residual`, until Σ scaling × residual² is within its `goal`."""
    solution, direction = np.zeros((2, *residual.shape))
    product, iteration = np.ones(residual.shape[1]), 0
    while (moving := _dots(residual, scaling * residual) > goal).any() and iteration < limit:
        scaled = precondition(residual)
        previous, product = product, _dots(residual, scaled) * moving
        direction *= product / (previous + 1e-300)
        direction += scaled
        change = multiply(direction)
        length = product / (_dots(direction, change) + 1e-300)
        solution += np.multiply(length, direction, out=scaled)
        residual -= np.multiply(length, change, out=change)
        iteration += 1
    return solution, iteration, not moving.any()


def _floor(diagonal: np.ndarray, rows: int) -> float:
    """Columns that outnumber the rows act together, with the curvature of a row's squared length.

    Scaling each by its own small size would only scatter the eigenvalues.
    """
    return float(np.sort(diagonal[:, 0])[: -rows // 10].sum()) / rows


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.vecdot(first.T, second.T)


def _without_targets(rows: Rows) -> Rows:
    return replace(rows, targets=np.zeros_like(rows.targets))
