"""The minimum of  Σ weight × loss + ½ Σ l2 w²  on small data, for squared and logistic losses.

Here the safeguards of `least_squares` and `newton` cost more than the arithmetic. Most such
problems need none, so these solvers try without them and give up at the first doubt.
"""

import numpy as np
import scipy

from lineate.blocks import DenseBlock
from lineate.losses import Softmax, Squared
from lineate.solvers.least_squares import digits_in_doubt, solve_least_squares
from lineate.solvers.moments import inner_products, rows_if_small, small_moments
from lineate.solvers.objective import move_intercept
from lineate.solvers.problem import Problem, Solution
from lineate.sources import Rows

_MOST_ITERATIONS = 16
_SMALLEST_PIVOT = 1e-7  # squared and scaled
_ERROR = 1e-10  # in any row's log odds
_STALE = 0.03  # the change in log odds after which a new Hessian repays its cost


def solve_if_small(problem: Problem, start: np.ndarray | None) -> Solution | None:
    plain = problem.penalty.smooth and not isinstance(problem.loss, Softmax)
    if not plain or (rows := rows_if_small(problem.source)) is None:
        return None
    if isinstance(problem.loss, Squared):
        return _normal_equations(problem, rows)
    return _newton(problem, rows, start)


def _normal_equations(problem: Problem, rows: Rows) -> Solution | None:
    if (moments := small_moments(rows, problem.intercept)) is None:
        return None
    gram, width, lapack = moments.gram, moments.columns, scipy.linalg.lapack
    if problem.penalty.l2:
        gram = gram + np.diag(problem.penalty.by_column(width)[1])
    scales = np.sqrt(gram.diagonal())
    scaled = gram / scales / scales[:, None]
    upper, failed = lapack.dpotrf(scaled)
    if failed:
        return solve_least_squares(problem, moments)
    condition = 1 / max(lapack.dpocon(upper, lapack.dlange("1", scaled))[0], 1e-300)
    upper *= scales
    coefficients = moments.with_intercept(lapack.dpotrs(upper, moments.cross)[0])
    if digits_in_doubt(problem, moments, condition, coefficients):
        return solve_least_squares(problem, moments)
    return Solution(coefficients, True, rank=width, root=upper, moments=moments)


@np.errstate(all="ignore")
def _newton(problem: Problem, rows: Rows, start: np.ndarray | None) -> Solution | None:
    block = DenseBlock(rows.features.to_dense())
    centre = np.full(len(rows), problem.intercept / len(rows)) @ block.values
    columns = block.augmented(centre, np.empty((0, len(rows))))
    columns[-1] = problem.intercept  # An absent one is a column of zeros, held still by a ridge.
    columns *= 1.0 - 2.0 * rows.targets  # so that `raw` is the log odds of each row's other class
    l2 = np.empty(len(columns))
    l2[:-1], l2[-1] = problem.penalty.by_column(len(centre))[1], not problem.intercept
    ridge, rooted = np.diag(l2), np.empty_like(columns)
    coefficients = np.zeros(len(l2)) if start is None else move_intercept(start, centre)[:, 0]
    raw = coefficients @ columns
    error, drift = min(_ERROR, problem.tolerance or _ERROR), np.inf
    limit = _MOST_ITERATIONS if problem.max_iterations is None else problem.max_iterations
    for iteration in range(1, 1 + min(limit, _MOST_ITERATIONS)):
        wrong = scipy.special.expit(raw)
        slopes = rows.weigh(wrong)
        gradient = columns @ slopes + l2 * coefficients
        if drift > _STALE:
            np.multiply(columns, np.sqrt(slopes * (1 - wrong)), out=rooted)
            hessian = inner_products(rooted) + ridge
            (factor, failed), drift = scipy.linalg.lapack.dpotrf(hessian), 0.0
        step = scipy.linalg.lapack.dpotrs(factor, gradient)[0]
        if iteration == 1 and start is None:
            # From zero the step is least squares, which falls the shorter the higher its R² is.
            step /= 1 - 0.65 * (step @ gradient) / rows.total_weight()
        moves = step @ columns
        largest = np.abs(moves).max()
        if failed or not largest < 1e3:
            return None
        coefficients -= step
        raw -= moves
        # Curvatures are off by at most the share `drift`, which bounds the next step.
        drift += largest
        if largest * drift < error:
            if (factor.diagonal() ** 2 / hessian.diagonal()).min() < _SMALLEST_PIVOT:
                return None
            return Solution(move_intercept(coefficients[:, None], -centre), True, iteration)
    return None
