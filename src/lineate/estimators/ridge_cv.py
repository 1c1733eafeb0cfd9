"""Ridge that chooses its own alpha."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import get_scorer

from lineate.errors import InputError
from lineate.estimators.base import Regressor
from lineate.estimators.fitting import fitting
from lineate.estimators.inputs import is_vector
from lineate.estimators.least_squares import join_targets, solve_by_target, solve_targets
from lineate.estimators.parameters import RULES, Rule, either, number, several
from lineate.estimators.searching import Plan, Search, all_targets
from lineate.solvers import Penalty, Problem
from lineate.solvers.least_squares import solve_least_squares
from lineate.solvers.leave_one_out import leave_one_out
from lineate.solvers.moments import Moments, gather_moments
from lineate.solvers.row_space import RowSpace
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

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose alpha, and then fit to all the rows."""
        training = self._read(X, y, sample_weight)
        problem, alphas = self._problem(training, Penalty()), np.array(self.alphas, float, ndmin=1)
        self.__dict__.pop("cv_results_", None)
        source, space, moments = problem.source, None, None
        if self.cv is None:
            plan, extras = None, self._route(sample_weight, params)[1]
            if source.n_rows > source.n_columns + 1:
                [moments] = gather_moments(source, problem.intercept)
            elif not source.sparse_entries:
                space = RowSpace(problem)
            scores = self._leave_one_out(problem, moments or space, alphas, is_vector(y), extras)
        else:
            plan = self._plan(training, problem, X, y, sample_weight, params)
            scores, moments = self._cross_validate(plan, alphas), plan.validator.moments
        best = self._choose(alphas, scores)
        if moments and len(best) == 1:
            problem = replace(problem, penalty=Penalty(l2=best[0]))
            solutions = [solve_least_squares(problem, moments)]
        elif space and len(best) == 1 and (direct := space.solve_ridge(Penalty(l2=best[0]))):
            solutions, space = [direct], None
        else:
            problem = space.problem if space else problem
            solutions = solve_by_target(partial(solve_targets, problem), [*best], training.outputs)
        found = join_targets(solutions)
        self._keep(training, space.expand(found) if space else found, flat=is_vector(y))
        self.coef_ = self.coef_.ravel() if training.outputs == 1 else self.coef_
        self._report_search(problem, solutions, plan)
        return self

    def _choose(self, alphas: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The best alpha of each row of scores."""
        places = np.where(np.isnan(scores), -np.inf, scores).argmax(axis=1)
        best, best_scores = alphas[places], scores[np.arange(len(places)), places]
        self.alpha_ = best if len(best) > 1 else float(best[0])
        self.best_score_ = best_scores if len(best) > 1 else float(best_scores[0])
        return best

    def _leave_one_out(
        self,
        problem: Problem,
        reduced: Moments | RowSpace | None,
        alphas: np.ndarray,
        flat: bool,
        extras: dict[str, Any],
    ) -> np.ndarray:
        """Scores as targets × alphas, or as one row for all the targets."""
        if not alphas.all():
            raise InputError("With cv=None, alphas must be > 0.0.")
        source = problem.source
        if self.scoring is None and not self.store_cv_results:
            scores = -leave_one_out(problem, reduced, alphas, _squares) / source.n_rows
        else:
            summarise = _each_square if self.scoring is None else _each_prediction
            results = np.concatenate(leave_one_out(problem, reduced, alphas, summarise), axis=2)
            if self.store_cv_results:
                self.cv_results_ = results[0].T if flat else results.transpose(2, 0, 1)
            if self.scoring is not None:
                return self._score_predictions(all_targets(source), results, flat, extras)
            scores = -results.mean(axis=2)
        return scores if self.alpha_per_target else scores.mean(axis=0, keepdims=True)

    def _score_predictions(
        self, targets: np.ndarray, predictions: np.ndarray, flat: bool, extras: dict[str, Any]
    ) -> np.ndarray:
        score = partial(get_scorer(self.scoring), _Repeater(), **extras)
        if flat or self.alpha_per_target:
            pairs = zip(targets, predictions, strict=True)
            return np.array([[score(one, actual) for one in fits] for actual, fits in pairs])
        return np.array([[score(one.T, targets.T) for one in predictions.swapaxes(0, 1)]])

    def _cross_validate(self, plan: Plan, alphas: np.ndarray) -> np.ndarray:
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise InputError(f"cv!=None and {name}=True are incompatible")
        validator, penalties = plan.validator, [Penalty(l2=alpha) for alpha in alphas]
        # The R² of a single row is undefined, which the scorer knows how to say.
        if self.scoring is None and plan.training.outputs == 1 and min(map(len, plan.tests)) > 1:
            tests = (split.testing(plan.training.source) for split in validator.splits)
            spreads = np.array([_variance(test) for test in tests])
            # A fold with a constant y scores 0 whatever alpha, and so leaves the choice to others.
            errors = validator.table(penalties)
            shares = np.divide(
                errors, spreads[:, None], out=np.ones_like(errors), where=spreads[:, None] > 0
            )
            return 1 - shares.mean(axis=0, keepdims=True)
        scores = [
            self._score(plan, at, validator.path(at, penalties)) for at in range(len(plan.tests))
        ]
        return np.mean(scores, axis=0, keepdims=True)


class _Repeater(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that already exist."""

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


def _variance(source: Source) -> float:
    [moments] = gather_moments(source.select(np.empty(0, np.intp)), intercept=True)
    return moments.products[0, 0] / (moments.weight or 1)


def _squares(errors: np.ndarray, rows: Rows) -> np.ndarray:
    return np.einsum("tai,tai->ta", rows.weigh(errors), errors)


def _each_square(errors: np.ndarray, rows: Rows) -> list[np.ndarray]:
    return [rows.weigh(errors * errors)]


def _each_prediction(errors: np.ndarray, rows: Rows) -> list[np.ndarray]:
    return [rows.targets[:, None] - errors]
