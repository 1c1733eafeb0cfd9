"""Logistic and softmax regression that choose their own penalty."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import UNUSED

from lineate.errors import InputError
from lineate.estimators.fitting import fitting
from lineate.estimators.logistic import LikelihoodClassifier
from lineate.estimators.parameters import Rule, one_of
from lineate.estimators.searching import Plan, Search
from lineate.runtime.arrays import off_device
from lineate.solvers import Problem, Solution, solve
from lineate.solvers.objective import total_loss


class LogisticRegressionCV(LikelihoodClassifier, Search):
    """`LogisticRegression` with the C and l1_ratio that score best in cross-validation.

    The parameters are scikit-learn's, with the defaults that it has announced: the score is the log
    loss, and fitted attributes are plain arrays and numbers.
    """

    # The weights of `score` are the scorer's to ask for.
    __metadata_request__score: ClassVar[dict[str, str]] = {"sample_weight": UNUSED}
    _scoring_methods: ClassVar[tuple[str, ...]] = ("fit", "score")
    _rules: ClassVar[dict[str, Rule]] = LikelihoodClassifier._rules | {
        "penalty": one_of("deprecated", "l1", "l2", "elasticnet")
    }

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

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty. With `refit`, fit to all rows; without, average the folds' best."""
        training = self._read(X, y, sample_weight)
        problem = self._problem(training, self._penalty())
        self.Cs_ = np.array(self.Cs, float) if np.ndim(self.Cs) else np.logspace(-4, 4, self.Cs)
        self.l1_ratios_ = self._ratios()
        plan = self._plan(training, problem, X, y, sample_weight, params)
        fits = self._search(plan)
        solution = self._refit(problem, fits) if self.refit else self._average_best(fits)
        self._keep(training, solution.coefficients)
        self._report_search(problem, [solution], plan)
        if self.use_legacy_attributes:
            self._arrange_by_class()
        return self

    def _search(self, plan: Plan) -> np.ndarray:
        """Fit and score every candidate. The fits are folds × ratios × Cs × terms × outputs."""
        grid = [[self._penalty_for(C, ratio) for C in self.Cs_] for ratio in self.l1_ratios_]
        paths = [
            [list(plan.validator.path(at, row)) for row in grid] for at in range(len(plan.tests))
        ]
        self.scores_ = np.array(
            [[self._judge(plan, at, path) for path in fold] for at, fold in enumerate(paths)]
        )
        self.n_iter_ = np.array([[[s.iterations for s in path] for path in fold] for fold in paths])
        fits = np.array([[[s.coefficients for s in path] for path in fold] for fold in paths])
        self.coefs_paths_ = fits.swapaxes(-1, -2)[..., : None if self.fit_intercept else -1]
        return fits

    def _choose(self, scores: np.ndarray) -> tuple[np.ndarray, ...]:
        """The best ratio's and C's places in each table of scores. Their means are the choice."""
        ranked = np.where(np.isnan(scores), -np.inf, scores).reshape(len(scores), -1)
        rows, columns = np.unravel_index(ranked.argmax(axis=1), scores.shape[1:])
        self.C_ = float(self.Cs_[columns].mean())
        self.l1_ratio_ = float(self.l1_ratios_[rows].mean())
        return rows, columns

    def _refit(self, problem: Problem, fits: np.ndarray) -> Solution:
        [row], [column] = self._choose(self.scores_.sum(axis=0, keepdims=True))
        penalty = self._penalty_for(self.C_, self.l1_ratio_)
        return solve(replace(problem, penalty=penalty), fits[:, row, column].mean(axis=0))

    def _average_best(self, fits: np.ndarray) -> Solution:
        rows, columns = self._choose(self.scores_)
        return Solution(fits[np.arange(len(fits)), rows, columns].mean(axis=0), converged=True)

    def _ratios(self) -> np.ndarray:
        if self.penalty == "elasticnet" and self.l1_ratios is None:
            raise InputError("l1_ratios must be specified when penalty is elasticnet.")
        if self.penalty in ("l1", "l2") or self.l1_ratios is None:
            return np.array([float(self.penalty == "l1")])
        return np.array(self.l1_ratios, dtype=float)

    def _judge(self, plan: Plan, split: int, path: list[Solution]) -> list[float]:
        if self.scoring != "neg_log_loss":
            return self._score(plan, split, path)
        test = plan.validator.splits[split].testing(plan.training.source)
        loss = self._loss(plan.training)
        weight = test.total_weight() or 1.0
        return [-total_loss(test, loss, solution.coefficients) / weight for solution in path]

    def _arrange_by_class(self) -> None:
        """The attributes as `use_legacy_attributes=True` describes them."""

        def ratios_last(array: np.ndarray) -> np.ndarray:
            return array[:, 0] if self.l1_ratios is None else array.swapaxes(1, 2)

        labels = self.classes_[-len(self.coef_) :]
        by_class = np.moveaxis(ratios_last(self.coefs_paths_), -2, 0)
        self.__dict__.update(
            C_=np.full(len(labels), self.C_),
            l1_ratio_=np.full(len(labels), self.l1_ratio_),
            coefs_paths_=dict(zip(labels, by_class, strict=True)),
            scores_=dict.fromkeys(labels, ratios_last(self.scores_)),
            n_iter_=ratios_last(self.n_iter_)[None],
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None, **score_params: Any) -> float:
        """The score that `scoring` names, and accuracy if it is None."""
        extras = self._route(sample_weight, score_params, "score")[1]
        if self.scoring is None:
            return super().score(X, y, **extras)
        return get_scorer(self.scoring)(self, off_device(X), off_device(y), **extras)
