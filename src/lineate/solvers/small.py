"""Bare Newton steps to the minimum of  Σ weight × log loss + ½ Σ l2 w²,  for two classes.

On small data the safeguards of `newton` cost more than the arithmetic. Most such
problems need none, so this tries without them and gives up at the first doubt.
"""

import numpy as np
import scipy

from lineate.blocks import DenseBlock, DeviceBlock
from lineate.losses import Logistic
from lineate.solvers.objective import move_intercept
from lineate.solvers.problem import Problem, Solution

_MOST_CELLS = 100_000
_MOST_ITERATIONS = 14
_SMALLEST_PIVOT = 1e-7  # squared and scaled
_ERROR = 1e-10  # in any row's log odds


def is_small(problem: Problem) -> bool:
    source = problem.source
    plain = isinstance(problem.loss, Logistic) and problem.penalty.smooth and source.in_memory
    return plain and source.n_columns * max(source.n_rows, 1000) <= _MOST_CELLS


@np.errstate(all="ignore")
def try_bare_newton(problem: Problem, start: np.ndarray | None) -> Solution | None:
    rows, loss = problem.source.collect(), problem.loss
    if isinstance(rows.features, DeviceBlock):
        return None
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
