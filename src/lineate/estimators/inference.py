"""Standard errors and tests for a fitted estimator."""

import math
import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lineate.errors import InputError
from lineate.estimators.base import LinearModel
from lineate.inference.estimates import Estimates, estimate, without_errors
from lineate.losses import Softmax
from lineate.report.text import printable
from lineate.runtime.arrays import to_host
from lineate.runtime.labels import encode_labels
from lineate.runtime.threads import single_threaded_blas
from lineate.solvers import Problem
from lineate.solvers.objective import loss_and_gradient
from lineate.sources import Rows


@dataclass(repr=False)
class Inference(Estimates):
    """The intercept comes first. Softmax has one row for each class after the first.

    `fit` holds the log-likelihood, AIC, BIC, R² and the test against no features.
    """

    names: list[str] = field(default_factory=list)
    classes: list[Any] = field(default_factory=list)  # softmax: those of the rows

    def __repr__(self) -> str:
        letter = "z" if self.degrees_of_freedom == np.inf else "t"
        headings = ["estimate", "std error", letter, "p", "2.5%", "97.5%"]
        figures = [self.estimates, self.std_errors, self.statistics, self.p_values]
        table = np.concatenate([np.stack(figures, axis=-1), self.intervals()], axis=-1)
        prefixes = [f"{label}: " for label in self.classes] or [""]
        names = [printable(prefix + name) for prefix in prefixes for name in self.names]
        width = max(map(len, names))
        lines = [" " * width + "".join(f"{heading:>13}" for heading in headings)]
        for name, row in zip(names, table.reshape(len(names), -1), strict=True):
            cells = ("" if np.isnan(value) else f"{value:.6g}" for value in row)
            lines.append(name.ljust(width) + "".join(f"{cell:>13}" for cell in cells))
        return "\n".join(lines + ([self.note] if self.note else []))


def infer(
    estimator: LinearModel,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    errors: Literal["classical", "hc1", "hc3"] = "classical",
    cluster: Any = None,
) -> Inference:
    """Standard errors, tests and intervals, given the rows that `estimator` was fitted on.

    `errors` is "classical", "hc1" or "hc3". `cluster` gives each row's group, for clustered errors.
    Weights are frequencies. Where there can be no errors they are NaN, with a warning and a `note`.
    """
    if not isinstance(estimator, LinearModel):
        raise InputError(
            f"infer takes one of lineate's estimators. Got {type(estimator).__name__}."
        )
    if errors not in ("classical", "hc1", "hc3") or (cluster is not None and errors == "hc3"):
        raise InputError(
            f"errors must be 'classical', 'hc1' or, without cluster, 'hc3': {errors!r}"
        )
    if not estimator.__sklearn_is_fitted__():
        check_is_fitted(estimator)
    with single_threaded_blas:
        classes = getattr(estimator, "classes_", None)
        training = estimator._read(X, y, sample_weight, reset=False, classes=classes)
        problem = estimator._problem(training, estimator._penalty())
        coefficients, softmax = estimator._coefficients(), isinstance(problem.loss, Softmax)
        if classes is None and training.outputs > 1:
            raise InputError("infer takes one target at a time.")
        problem, groups = (problem, 0) if cluster is None else _with_clusters(problem, cluster)
        if objection := _objection(estimator):
            result = without_errors(problem, coefficients, objection)
        else:
            result = estimate(problem, coefficients, "cluster" if groups else errors, groups)
            if _is_off_optimum(problem, coefficients, result):
                result.note = (
                    "The coefficients are not the optimum for these rows and weights, so the "
                    "errors are only rough. Pass what the estimator was fitted on."
                )
    if result.note:
        warnings.warn(result.note, stacklevel=2)
    if not softmax:
        result.estimates, result.std_errors = result.estimates[0], result.std_errors[0]
    names = ["intercept"] * problem.intercept + estimator.term_names_.tolist()
    labels = estimator.classes_[-len(result.estimates) :].tolist() if softmax else []
    return Inference(**vars(result), names=names, classes=labels)


def _objection(estimator: LinearModel) -> str | None:
    if not estimator.converged_:
        return "The fit did not converge, so it has no standard errors."
    if getattr(estimator, "class_weight", None) and estimator._penalty().absent:
        return "Class weights are not frequencies, so standard errors would mislead."
    return None


def _with_clusters(problem: Problem, cluster: Any) -> tuple[Problem, int]:
    labels = to_host(cluster)
    if labels.shape != (problem.source.n_rows,):
        raise InputError(f"cluster must have one label for each row. Got shape {labels.shape}.")
    groups, codes = encode_labels(labels, "cluster")
    source = problem.source.view(partial(_attach_clusters, codes))
    # A cluster whose rows have no weight does not count.
    used = source.reduce(partial(_cluster_weights, len(groups)), summary_bytes=np.inf) > 0
    renumbered = np.maximum(used.cumsum() - 1, 0)[codes]
    source = problem.source.view(partial(_attach_clusters, renumbered))
    return replace(problem, source=source), int(used.sum())


def _attach_clusters(codes: np.ndarray, rows: Rows) -> Rows:
    return replace(rows, clusters=codes[rows.start : rows.start + len(rows)])


def _cluster_weights(count: int, rows: Rows) -> np.ndarray:
    return np.bincount(np.asarray(rows.clusters), rows.weights, count)


def _is_off_optimum(problem: Problem, coefficients: np.ndarray, result: Estimates) -> bool:
    """Whether a Newton step would move the coefficients by over half a standard error."""
    if result.inverse is None or result.fit is None:
        return False
    gradient = result.gradient
    if gradient is None:
        gradient = loss_and_gradient(problem.source, problem.loss, coefficients)[1]
    root = result.inverse.uncentred(result.inverse.root)
    step = np.einsum("kjr,jk->r", root, gradient[:, -len(root) :])
    noise = 1.0 if result.fit.residual_sd is None else result.fit.residual_sd
    return math.hypot(*step.tolist()) > 0.5 * noise and (result.fit.r2 or 0) < 1 - 1e-12
