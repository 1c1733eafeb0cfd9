"""The minimum of  Σ weight × loss + ½ Σ l2 w²  on small data, for squared and logistic losses.

Here the safeguards of `least_squares` and `newton` cost more than the arithmetic. Most such
problems need none, so these solvers try without them and give up at the first doubt.
"""

import numpy as np
import scipy

from lineate.blocks import DenseBlock
from lineate.losses import Softmax, Squared
from lineate.solvers.least_squares import digits_in_doubt, solve_least_squares
from lineate.solvers.moments import rows_if_small, small_moments
from lineate.solvers.objective import move_intercept
from lineate.solvers.problem import Problem, Solution
from lineate.sources import Rows

_MOST_ITERATIONS = 14
_SMALLEST_PIVOT = 1e-7  # squared and scaled
_ERROR = 1e-10  # in any row's log odds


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
    loss = problem.loss
    block = DenseBlock(rows.features.to_dense())
    centre = np.full(len(rows), problem.intercept / len(rows)) @ block.values
    columns = block.augmented(centre, np.empty((0, len(rows))))
    columns[-1] = problem.intercept  # An absent one is a column of zeros, held still by a ridge.
    l2 = np.empty(len(columns))
    l2[:-1], l2[-1] = problem.penalty.by_column(len(centre))[1], not problem.intercept
    ridge = np.diag(l2)
    coefficients = np.zeros(len(l2)) if start is None else move_intercept(start, centre)[:, 0]
    raw = coefficients @ columns
    # If a step moves no row's log odds by more than d, the next moves them by about d² / 2.
    last_move = min(_ERROR, problem.tolerance or _ERROR) ** 0.5
    limit = _MOST_ITERATIONS if problem.max_iterations is None else problem.max_iterations
    for iteration in range(1, 1 + min(limit, _MOST_ITERATIONS)):
        slopes, curvatures = loss.rowwise(raw, rows.targets)[1], loss.curvatures(raw)
        hessian = (columns * rows.weigh(curvatures)) @ columns.T + ridge
        factor, step, failed = scipy.linalg.lapack.dposv(
            hessian, columns @ rows.weigh(slopes) + l2 * coefficients
        )
        moves = step @ columns
        largest = np.abs(moves).max()
        if failed or not largest < 1e3:
            return None
        coefficients -= step
        raw -= moves
        if largest < last_move:
            if (factor.diagonal() ** 2 / hessian.diagonal()).min() < _SMALLEST_PIVOT:
                return None
            return Solution(move_intercept(coefficients[:, None], -centre), True, iteration)
    return None
