"""The inverse of the exact Hessian at the optimum, as a square root.

With SSᵀ for the inverse, a variance is a sum of squares. It then cannot cancel, even for the
intercept of columns that are nearly collinear.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from lineate.losses import Logistic, Softmax
from lineate.runtime.classes import frozen
from lineate.solvers import Problem
from lineate.solvers.factor import Factor, cholesky_factor, factorise
from lineate.solvers.hessian import Hessian
from lineate.solvers.moments import Moments, gather_moments
from lineate.solvers.objective import Objective, move_intercept
from lineate.solvers.survey import draw_probe, take_survey
from lineate.sources import Rows

MOST_PARAMETERS = 4000


@frozen
class InverseHessian:
    """Terms are the columns X − centre and then the intercept, for each class after the first."""

    centre: np.ndarray
    root: np.ndarray  # outputs × terms × rank
    null: np.ndarray  # outputs × terms × any: directions that change no prediction
    condition: float  # of the Hessian, scaled to a unit diagonal

    def uncentred(self, array: np.ndarray) -> np.ndarray:
        """`root` or `null`, for the intercept at X = 0."""
        return np.array([move_intercept(part, -self.centre) for part in array])

    @property
    def unidentified(self) -> np.ndarray:
        """Outputs × terms: the coefficients that the data does not determine."""
        sizes = np.abs(self.uncentred(self.null))
        sizes[:, -1] *= sizes[:, -1] > 1e-9 * (np.abs(self.centre) @ sizes[:, :-1])
        return sizes.any(axis=2)


def invert_likelihood(problem: Problem, coefficients: np.ndarray) -> InverseHessian:
    if isinstance(problem.loss, Softmax):
        return _invert_softmax(problem, coefficients)
    # The logistic Hessian is that of least squares with the curvatures for weights.
    weigh = partial(_weigh_by_curvature, coefficients)
    probe = weigh(draw_probe(problem.source))  # in this order, only its own rows are weighed
    problem = replace(problem, source=problem.source.view(weigh))
    [moments] = gather_moments(problem.source, problem.intercept, probe=probe)
    return invert_moments(problem, moments)


def invert_moments(problem: Problem, moments: Moments) -> InverseHessian:
    # Where QR costs little, errors get as many digits as the coefficients have.
    cheap = problem.source.n_rows * problem.source.n_columns**2 < 2e7
    limit = 1e5 if isinstance(problem.loss, Logistic) else 1e3
    factor = factorise(problem, moments, limit if cheap else 1e8)
    terms, rank = moments.columns + 1, len(factor.kept)
    root, null = np.zeros((terms, rank + problem.intercept)), np.zeros((terms, terms - 1 - rank))
    root[:-1, :rank], root[-1, rank:] = factor.inverse_root(), moments.weight**-0.5
    null[:-1] = _null(factor)
    return InverseHessian(moments.centre, root[None], null[None], factor.condition)


def _null(factor: Factor) -> np.ndarray:
    return factor.null / factor.scales[:, None]


def _weigh_by_curvature(coefficients: np.ndarray, rows: Rows) -> Rows:
    curvatures = Logistic().curvatures(rows.features.host_raw(coefficients))
    return replace(rows, weights=rows.weigh(curvatures[0]))


def _invert_softmax(problem: Problem, coefficients: np.ndarray) -> InverseHessian:
    survey = take_survey(problem.source, problem.intercept, exact=True)
    objective = Objective(replace(problem, source=survey.source), survey)
    blocks = Hessian(objective, move_intercept(coefficients, survey.mean)).full()[1:, :, 1:]
    outputs, terms = blocks.shape[:2]
    present = np.tile(np.append(survey.variance > 0, problem.intercept), outputs)
    factor = cholesky_factor(blocks.reshape(outputs * terms, -1) * present * present[:, None])
    root, null = (a.reshape(outputs, terms, -1) for a in (factor.inverse_root(), _null(factor)))
    return InverseHessian(survey.mean, root, null, factor.condition)
