"""Logistic and softmax regression that choose their own penalty."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.metrics import get_scorer

from lineate.estimators.logistic import LikelihoodClassifier
from lineate.estimators.searching import Plan, Search
from lineate.estimators.training import Training
from lineate.runtime.threads import single_threaded_blas
from lineate.solvers import Solution, solve
from lineate.solvers.validation import CrossValidator, total_loss


class LogisticRegressionCV(LikelihoodClassifier, Search):
    """`LogisticRegression` with the C and l1_ratio that score best in cross-validation.

    The parameters are scikit-learn's, with the defaults that it has announced: the score is the log
    loss, and fitted attributes are plain arrays and numbers.
    """

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = (0.0,),
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str | None = "deprecated",
        scoring: Any = "neg_log_loss",
        solver: str = "lbfgs",
        tol: float | None = None,
        max_iter: int | None = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool = False,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty. With `refit`, fit to all the rows; without, average the folds' best."""
        with single_threaded_blas:
            training = self._read(X, y, sample_weight)
            problem = self._problem(training, self._penalty())
            plan = self._plan(training, X, y, sample_weight, params)
            validator = CrossValidator(problem, plan.splits, plan.partition, per_weight=False)
            strengths = (
                np.array(self.Cs, float) if np.ndim(self.Cs) else np.logspace(-4, 4, self.Cs)
            )
            ratios = self._ratios()
            grid = [[self._penalty_for(C, ratio) for C in strengths] for ratio in ratios]
            folds = range(len(plan.splits))
            paths = [[list(validator.path(fold, row)) for row in grid] for fold in folds]
            scores = np.array(
                [
                    [self._judge(training, path, X, y, plan, at) for path in paths[at]]
                    for at in folds
                ]
            )
            fits = np.array([[[s.coefficients for s in path] for path in fold] for fold in paths])
            if self.refit:
                row, column = np.unravel_index(scores.sum(axis=0).argmax(), scores.shape[1:])
                problem = replace(problem, penalty=grid[row][column])
                solution = solve(problem, fits[:, row, column].mean(axis=0))
            else:
                best = scores.reshape(len(folds), -1).argmax(axis=1)
                row, column = np.unravel_index(best, scores.shape[1:])
                solution = Solution(fits[folds, row, column].mean(axis=0), validator.converged)
            self._keep(training, solution.coefficients)
            self._report(problem, [solution])
        self.Cs_, self.l1_ratios_, self.scores_ = strengths, ratios, scores
        self.C_, self.l1_ratio_ = float(strengths[column].mean()), float(ratios[row].mean())
        self.coefs_paths_ = fits.swapaxes(-1, -2)[..., : None if self.fit_intercept else -1]
        self.n_iter_ = np.array([[[s.iterations for s in path] for path in fold] for fold in paths])
        if self.use_legacy_attributes:
            self._arrange_by_class()
        return self

    def _ratios(self) -> np.ndarray:
        if self.penalty in ("l1", "l2") or self.l1_ratios is None:
            return np.array([float(self.penalty == "l1")])
        return np.array(self.l1_ratios, dtype=float)

    def _judge(
        self, training: Training, path: list[Solution], X: Any, y: Any, plan: Plan, fold: int
    ) -> list[float]:
        if self.scoring != "neg_log_loss":
            return self._score(training, path, X, y, plan.tests[fold], plan)
        test, loss = plan.splits[fold].testing(training.source), self._loss(training)
        weight = test.total_weight() or 1.0
        return [-total_loss(test, loss, solution.coefficients) / weight for solution in path]

    def _arrange_by_class(self) -> None:
        """The attributes as `use_legacy_attributes=True` describes them."""

        def ratios_last(array: np.ndarray) -> np.ndarray:
            return array.swapaxes(1, 2) if len(self.l1_ratios_) > 1 else array[:, 0]

        labels = self.classes_[-len(self.coef_) :]
        by_class = np.moveaxis(ratios_last(self.coefs_paths_), -2, 0)
        vars(self).update(
            C_=np.full(len(labels), self.C_),
            l1_ratio_=np.full(len(labels), self.l1_ratio_),
            coefs_paths_=dict(zip(labels, by_class, strict=True)),
            scores_=dict.fromkeys(labels, ratios_last(self.scores_)),
            n_iter_=ratios_last(self.n_iter_)[None],
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score that `scoring` names, and accuracy if it is None."""
        if self.scoring is None:
            return super().score(X, y, sample_weight)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return get_scorer(self.scoring)(self, X, y, **weights)
