"""Minimise  ½ Σ weight × (y − xᵀw − b)² + ½ Σ l2 w²  in closed form.

One pass gives the moments, and a factor of them the solution. Where that leaves digits in doubt,
iterative refinement recovers them from precise residuals.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from lineate.solvers.factor import Factor, cholesky_factor, factorise
from lineate.solvers.moments import Moments, gather_moments
from lineate.solvers.objective import loss_and_gradient
from lineate.solvers.problem import Penalty, Problem, Solution
from lineate.solvers.residuals import Compensated, PreciseRows
from lineate.sources import Rows

_COLUMNS_FOR_FLOAT32 = 400  # from here, halving the Gram pass pays for two refinement passes
_CHEAP_CELLS = 200_000
_TINY_CELLS = 5000
_MOST_REFINEMENTS = 12


def solve_least_squares(problem: Problem, moments: Moments | None = None) -> Solution:
    source = problem.source
    if moments is None:
        if source.dense_entries >= _COLUMNS_FOR_FLOAT32 and source.n_rows > 4 * source.n_columns:
            solution = _solve_in_float32(problem)
            if solution is not None:
                return solution
        [moments] = gather_moments(source, problem.intercept)
    factor = factorise(problem, moments)
    coefficients, converged = moments.with_intercept(factor.solve(moments.cross)), True
    if digits_in_doubt(problem, moments, factor.condition, coefficients):
        precise = _needs_precise_residuals(problem, moments, factor)
        converged = _refine(problem, moments, factor, coefficients, precise)
    return _solution(moments, factor, coefficients, converged)


def solve_from_moments(moments: Moments, penalty: Penalty) -> Solution:
    """Without the rows, and so without refinement."""
    factor = cholesky_factor(moments.gram, penalty.by_column(moments.columns)[1])
    return _solution(moments, factor, moments.with_intercept(factor.solve(moments.cross)), True)


def _solve_in_float32(problem: Problem) -> Solution | None:
    """A float32 factor serves when the columns are well conditioned and near zero."""
    with np.errstate(all="ignore"):
        [moments] = gather_moments(problem.source, problem.intercept, precision=np.float32)
    squares = moments.products.diagonal()
    if not np.all((squares < 1e35) & (squares > 1e-20 + 1e-4 * moments.weight * moments.means**2)):
        return None
    factor = cholesky_factor(moments.gram, problem.penalty.by_column(moments.columns)[1])
    if factor.null.size or factor.condition > 2e4:
        return None
    coefficients = moments.with_intercept(factor.solve(moments.cross))
    if not _refine(problem, moments, factor, coefficients, precise=False):
        return None
    return replace(_solution(moments, factor, coefficients, True), moments=None)


def _solution(
    moments: Moments, factor: Factor, coefficients: np.ndarray, converged: bool
) -> Solution:
    if factor.null.size:
        coefficients = moments.with_intercept(factor.shorten(coefficients[:-1]))
    return Solution(
        coefficients, converged, rank=len(factor.kept), root=factor.root(), moments=moments
    )


def digits_in_doubt(
    problem: Problem, moments: Moments, condition: float, coefficients: np.ndarray
) -> bool:
    """Large fits are refined to keep 11 digits, and small ones, where it costs little, 13."""
    if problem.source.n_rows * problem.source.n_columns > _CHEAP_CELLS:
        return condition > 5e4
    # The intercept is the difference of these terms, and may be far smaller than they are.
    sizes = np.abs(coefficients)
    return condition > 1e3 or any(np.abs(moments.centre).dot(sizes[:-1]) > 300 * sizes[-1])


def _needs_precise_residuals(problem: Problem, moments: Moments, factor: Factor) -> bool:
    """Plain ones cost a tenth as much, and serve unless columns are far from zero or collinear."""
    if factor.condition > 5e4 or problem.source.n_rows * problem.source.n_columns < _TINY_CELLS:
        return True
    return bool((moments.weight * moments.centre**2 > factor.scales**2).any())


def _refine(
    problem: Problem, moments: Moments, factor: Factor, coefficients: np.ndarray, precise: bool
) -> bool:
    """Correct `coefficients` in place, and say whether the corrections died away."""
    l2 = problem.penalty.by_column(moments.columns)[1][:, None]
    goal, scales, previous = 1e-17 if precise else 1e-12, factor.scales[:, None], 1.0
    for _ in range(_MOST_REFINEMENTS):
        pull = _residual_products(problem, coefficients, precise)
        level = pull[-1] * problem.intercept
        step = factor.solve(pull[:-1] - moments.centre[:, None] * level - l2 * coefficients[:-1])
        coefficients[:-1] += step
        coefficients[-1] += level / moments.weight - moments.centre @ step
        lengths = np.abs(coefficients[:-1] * scales).max(axis=0, initial=1e-300)
        size = (np.abs(step * scales) / lengths).max(initial=0.0)
        # Each correction is to the one before about as the next will be to it.
        if 10 * size * min(size / previous, 1.0) < goal or (size < 1e-9 and size > previous / 2):
            return True
        previous = size
    return size < 1e-9


def _residual_products(problem: Problem, coefficients: np.ndarray, precise: bool) -> np.ndarray:
    source, outputs = problem.source, problem.loss.outputs
    if precise:
        summarise = partial(_precise_products, coefficients)
        products = source.reduce(summarise, 3 * outputs + int(source.row_bytes) // 16).value
    else:
        products = -loss_and_gradient(source, problem.loss, coefficients)[1]
    if not np.isfinite(products).all():
        raise source.refuse_non_finite()
    return products


def _precise_products(coefficients: np.ndarray, rows: Rows) -> Compensated:
    precise = PreciseRows(rows)
    return precise.products(precise.residuals(coefficients))
