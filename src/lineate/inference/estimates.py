"""Coefficients with their standard errors, tests and intervals."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from lineate.errors import InputError
from lineate.inference.covariance import (
    MOST_PARAMETERS,
    InverseHessian,
    invert_likelihood,
    invert_moments,
)
from lineate.inference.likelihood import ErrorKind, Statistics, describe_fit
from lineate.inference.sandwich import cluster_products, score_products
from lineate.losses import Softmax, Squared
from lineate.runtime.memory import fits_in_memory
from lineate.solvers import Problem
from lineate.solvers.moments import Moments, gather_moments

PENALISED = (
    "A penalty pulls the estimates toward zero, so standard errors and p-values would mislead "
    "and are left out."
)


@dataclass
class Estimates:
    """Arrays are outputs × terms with the intercept first; NaN stands where there is no figure."""

    estimates: np.ndarray
    std_errors: np.ndarray
    degrees_of_freedom: float = np.inf  # of the t distribution; infinite for the normal
    fit: Statistics | None = None
    inverse: InverseHessian | None = field(default=None, repr=False)
    gradient: np.ndarray | None = field(default=None, repr=False)  # of the loss, if it came free
    note: str | None = None  # why figures are missing

    @property
    def statistics(self) -> np.ndarray:
        """t for a linear model, and otherwise z."""
        with np.errstate(all="ignore"):
            return self.estimates / self.std_errors

    @property
    def p_values(self) -> np.ndarray:
        tail, freedom = -np.abs(self.statistics), self.degrees_of_freedom
        return 2 * (
            scipy.special.ndtr(tail) if freedom == np.inf else scipy.special.stdtr(freedom, tail)
        )

    def intervals(self, level: float = 0.95) -> np.ndarray:
        """Confidence intervals, with the lower and upper ends along a new last axis."""
        half = quantile(level, self.degrees_of_freedom) * self.std_errors
        return np.stack([self.estimates - half, self.estimates + half], axis=-1)

    @property
    def odds_ratios(self) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(self.estimates)


def quantile(level: float, freedom: float) -> float:
    """How many standard errors a two-sided interval reaches on each side."""
    if not 0 < level < 1:
        raise InputError(f"An interval's level lies between 0 and 1, such as 0.95. Got {level}.")
    return (
        scipy.special.ndtri((1 + level) / 2)
        if freedom == np.inf
        else scipy.special.stdtrit(freedom, (1 + level) / 2)
    )


def as_reported(problem: Problem, array: np.ndarray) -> np.ndarray:
    """From outputs × terms with the intercept last, to the intercept first or not at all."""
    return array[:, np.arange(-int(problem.intercept), array.shape[1] - 1)]


def without_errors(problem: Problem, coefficients: np.ndarray, note: str | None) -> Estimates:
    """Unpenalised softmax is given relative to its first class."""
    if isinstance(problem.loss, Softmax) and problem.penalty.absent:
        coefficients = coefficients[:, 1:] - coefficients[:, :1]
    estimates = as_reported(problem, coefficients.T)
    return Estimates(estimates, np.full(estimates.shape, np.nan), note=note)


def has_room_for_covariance(parameters: int) -> bool:
    return parameters <= MOST_PARAMETERS and fits_in_memory(64 * parameters**2)


def estimate(
    problem: Problem,
    coefficients: np.ndarray,
    errors: ErrorKind = "classical",
    clusters: int = 0,
    moments: Moments | None = None,
    known_loss: float | None = None,
) -> Estimates:
    """For clustered errors the rows carry codes below `clusters`, every one of them in use."""
    if not problem.penalty.absent:
        return without_errors(problem, coefficients, PENALISED)
    result = without_errors(problem, coefficients, None)
    if not has_room_for_covariance(result.estimates.size):
        result.note = (
            f"Standard errors are left out: {result.estimates.size:,} coefficients are too many "
            "for a covariance matrix."
        )
        return result
    if errors == "cluster" and clusters < 2:
        raise InputError("Clustered errors need at least two clusters.")
    if isinstance(problem.loss, Squared):
        moments = moments or gather_moments(problem.source, problem.intercept)[0]
        known_loss, result.gradient = moments.loss_and_gradient(coefficients) or (None, None)
        inverse = invert_moments(problem, moments)
    else:
        inverse = invert_likelihood(problem, coefficients)
    result.inverse, rank = inverse, inverse.root.shape[2]
    result.fit = fit = describe_fit(problem, coefficients, rank, errors, moments, known_loss)
    if fit.df_residual <= 0:
        result.note = "Standard errors are left out: there are no more rows than coefficients."
        return result
    root = inverse.uncentred(inverse.root)
    if errors == "classical":
        dispersion = 1.0 if fit.residual_sd is None else fit.residual_sd**2
        variances = dispersion * np.einsum("kjr,kjr->kj", root, root)
    else:
        middle = _robust_middle(problem, coefficients, inverse, fit, clusters)
        variances = np.maximum(np.einsum("kjr,kjr->kj", root @ middle, root), 0.0)
    result.std_errors = np.sqrt(as_reported(problem, variances))
    if inverse.null.size and (unidentified := as_reported(problem, inverse.unidentified)).any():
        result.std_errors[unidentified] = np.nan
        result.note = "Some columns are collinear, and their coefficients have no standard errors."
    if isinstance(problem.loss, Squared):
        result.degrees_of_freedom = clusters - 1 if errors == "cluster" else fit.df_residual
    return result


def _robust_middle(
    problem: Problem,
    coefficients: np.ndarray,
    inverse: InverseHessian,
    fit: Statistics,
    clusters: int,
) -> np.ndarray:
    count = fit.df_residual + inverse.root.shape[2]
    if fit.errors == "cluster":
        middle = cluster_products(problem, coefficients, inverse, clusters)
        correction = clusters / (clusters - 1) * (count - 1) / fit.df_residual
    else:
        middle = score_products(problem, coefficients, inverse, leverage=fit.errors == "hc3")
        correction = count / fit.df_residual if fit.errors == "hc1" else 1.0
    return correction * middle
