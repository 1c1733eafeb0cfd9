"""Minimise  ½ Σ weight × (y − xᵀw − b)² + ½ Σ l2 w²  without forming the Gram matrix."""

from dataclasses import replace

import numpy as np

from lineate.solvers.objective import Objective, mean_target, move_intercept
from lineate.solvers.problem import Problem, Solution
from lineate.solvers.survey import take_survey
from lineate.sources import Rows


def solve_by_conjugate_gradients(problem: Problem, limit: int, least_norm: bool) -> Solution:
    """At most `limit` passes. Scaling the columns saves passes, but gives up the `least_norm`."""
    survey = take_survey(problem.source, problem.intercept, exact=True)
    objective = Objective(replace(problem, source=survey.source), survey)
    # With the targets at zero, the gradient at v is the Hessian times v.
    curvature = Objective(replace(problem, source=survey.source.view(_without_targets)), survey)
    diagonal = survey.source.total_weight() * survey.variance[:, None] + objective.l2[:-1]
    scaling = np.zeros_like(objective.l2)
    np.divide(1.0, diagonal, out=scaling[:-1], where=diagonal > 0)
    wide = problem.penalty.l2 and survey.source.n_columns > survey.source.n_rows
    floor = _floor(diagonal - objective.l2[:-1], survey.source.n_rows) if wide else 0.0
    preconditioner = 1.0 * (scaling > 0) if least_norm else scaling / (1 + floor * scaling)

    coefficients = np.zeros((len(scaling), problem.loss.outputs))
    coefficients[-1] = mean_target(survey.source, problem.loss) * problem.intercept
    residual = -objective.evaluate(coefficients).gradient
    goal = (problem.tolerance or 1e-14) ** 2 * _dots(residual, scaling * residual)
    direction, product, iteration = np.zeros_like(residual), np.ones(residual.shape[1]), 0
    while (moving := _dots(residual, scaling * residual) > goal).any() and iteration < limit:
        scaled = preconditioner * residual * moving
        previous, product = product, _dots(residual, scaled)
        direction = scaled + product / (previous + 1e-300) * direction
        change = curvature.evaluate(direction).gradient
        length = product / (_dots(direction, change) + 1e-300)
        coefficients += length * direction
        residual -= length * change
        iteration += 1
    return Solution(move_intercept(coefficients, -survey.mean), not moving.any(), max(iteration, 1))


def _floor(diagonal: np.ndarray, rows: int) -> float:
    """Columns that outnumber the rows act together, with the curvature of a row's squared length.

    Scaling each by its own small size would only scatter the eigenvalues.
    """
    return float(np.sort(diagonal[:, 0])[: -rows // 10].sum()) / rows


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("jk,jk->k", first, second)


def _without_targets(rows: Rows) -> Rows:
    return replace(rows, targets=np.zeros_like(rows.targets))
