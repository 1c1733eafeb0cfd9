"""Ridge that chooses its own alpha."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import get_scorer

from lineate.errors import InputError
from lineate.estimators.base import Regressor
from lineate.estimators.inputs import is_vector
from lineate.estimators.least_squares import for_targets, join_targets
from lineate.estimators.parameters import RULES, Rule, either, number, several
from lineate.estimators.searching import Plan, Search, all_targets
from lineate.estimators.training import Training
from lineate.runtime.threads import single_threaded_blas
from lineate.solvers import Penalty, Problem, solve
from lineate.solvers.least_squares import solve_least_squares
from lineate.solvers.leave_one_out import leave_one_out
from lineate.solvers.moments import Moments, gather_moments
from lineate.solvers.validation import CrossValidator
from lineate.sources import Rows, Source


class RidgeCV(MultiOutputMixin, Regressor, Search):
    """`Ridge` with the best of `alphas`: by leave-one-out squared error, or by R² over `cv`.

    The parameters are scikit-learn's.
    """

    _rules: ClassVar[dict[str, Rule]] = RULES | {"alphas": either(number(0), several(number(0)))}

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose alpha, and then fit to all the rows."""
        with single_threaded_blas:
            training = self._read(X, y, sample_weight)
            problem, alphas = (
                self._problem(training, Penalty()),
                np.array(self.alphas, float, ndmin=1),
            )
            if self.cv is None:
                extras = self._route(sample_weight, params)[1]
                scores, moments = self._leave_one_out(problem, alphas, is_vector(y), extras)
            else:
                plan = self._plan(training, X, y, sample_weight, params)
                scores, moments = self._cross_validate(training, problem, alphas, X, y, plan)
            best = alphas[np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)]
            if len(best) == 1:
                problem = replace(problem, penalty=Penalty(l2=best[0]))
                solutions = [solve_least_squares(problem, moments) if moments else solve(problem)]
            else:
                solutions = [
                    solve(
                        replace(for_targets(problem, slice(at, at + 1)), penalty=Penalty(l2=alpha))
                    )
                    for at, alpha in enumerate(best)
                ]
        self._keep(training, join_targets(solutions), flat=is_vector(y))
        self.coef_ = self.coef_.ravel() if training.outputs == 1 else self.coef_
        self.alpha_ = best if len(best) > 1 else float(best[0])
        self.best_score_ = scores.max(axis=1) if len(best) > 1 else float(scores.max())
        self._report(problem, solutions)
        return self

    def _leave_one_out(
        self, problem: Problem, alphas: np.ndarray, flat: bool, extras: dict[str, Any]
    ) -> tuple[np.ndarray, Moments | None]:
        """Scores as targets × alphas, or as one row for all the targets."""
        if not alphas.all():
            raise InputError("With cv=None, alphas must be > 0.0.")
        source, moments = problem.source, None
        if source.n_rows > source.n_columns + 1:
            [moments] = gather_moments(source, problem.intercept)
        if self.scoring is None and not self.store_cv_results:
            scores = -leave_one_out(problem, moments, alphas, _squares) / source.n_rows
        else:
            summarise = _each_square if self.scoring is None else _each_prediction
            results = np.concatenate(leave_one_out(problem, moments, alphas, summarise), axis=2)
            if self.store_cv_results:
                self.cv_results_ = results[0].T if flat else results.transpose(2, 0, 1)
            if self.scoring is not None:
                return self._score_predictions(all_targets(source), results, flat, extras), moments
            scores = -results.mean(axis=2)
        return scores if self.alpha_per_target else scores.mean(axis=0, keepdims=True), moments

    def _score_predictions(
        self, targets: np.ndarray, predictions: np.ndarray, flat: bool, extras: dict[str, Any]
    ) -> np.ndarray:
        score = partial(get_scorer(self.scoring), _Repeater(), **extras)
        if flat or self.alpha_per_target:
            pairs = zip(targets, predictions, strict=True)
            return np.array([[score(one, actual) for one in fits] for actual, fits in pairs])
        return np.array([[score(one.T, targets.T) for one in predictions.swapaxes(0, 1)]])

    def _cross_validate(
        self, training: Training, problem: Problem, alphas: np.ndarray, X: Any, y: Any, plan: Plan
    ) -> tuple[np.ndarray, Moments | None]:
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise InputError(f"cv!=None and {name}=True are incompatible")
        validator = CrossValidator(problem, plan.splits, plan.partition, per_weight=False)
        penalties = [Penalty(l2=alpha) for alpha in alphas]
        if self.scoring is None and training.outputs == 1:
            spreads = [_variance(split.testing(problem.source)) for split in plan.splits]
            with np.errstate(all="ignore"):
                scores = 1 - validator.table(penalties) / np.array(spreads)[:, None]
        else:
            scores = np.array(
                [
                    self._score(training, validator.path(at, penalties), X, y, test, plan)
                    for at, test in enumerate(plan.tests)
                ]
            )
        return scores.mean(axis=0, keepdims=True), validator.moments


class _Repeater(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that already exist."""

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


def _variance(source: Source) -> float:
    [moments] = gather_moments(source.select(np.empty(0, np.intp)), intercept=True)
    return moments.products[0, 0] / moments.weight


def _squares(errors: np.ndarray, rows: Rows) -> np.ndarray:
    return np.einsum("tai,tai->ta", rows.weigh(errors), errors)


def _each_square(errors: np.ndarray, rows: Rows) -> list[np.ndarray]:
    return [rows.weigh(errors * errors)]


def _each_prediction(errors: np.ndarray, rows: Rows) -> list[np.ndarray]:
    return [rows.targets[:, None] - errors]
