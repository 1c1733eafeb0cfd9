"""Logistic and softmax regression."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from lineate.errors import InputError
from lineate.estimators.classifier import Classifier
from lineate.estimators.fitting import fitting
from lineate.estimators.inputs import Task
from lineate.estimators.parameters import NONE, RULES, SHARE, Rule, either, one_of
from lineate.estimators.training import Training
from lineate.losses import Loss, Softmax
from lineate.solvers import Penalty, Problem, solve

_SOLVERS = one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")


class LikelihoodClassifier(Classifier):
    """The parameters that `LogisticRegression` and its cross-validated form have in common."""

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "solver": _SOLVERS,
        "l1_ratio": either(NONE, SHARE),
    }
    penalty: str | None
    solver: str
    intercept_scaling: float

    def _penalty_for(self, C: float, l1_ratio: float | None) -> Penalty:
        if self.penalty is None:
            return Penalty()
        if self.penalty == "elasticnet" and l1_ratio is None:
            raise InputError("l1_ratio must be specified when penalty is elasticnet.")
        share = {"l1": 1.0, "l2": 0.0}.get(self.penalty, l1_ratio or 0.0)
        return Penalty(share / C, (1 - share) / C)

    def _problem(self, training: Training, penalty: Penalty) -> Problem:
        if self.solver == "liblinear" and self.fit_intercept and self.intercept_scaling != 1:
            raise InputError(
                "intercept_scaling tunes liblinear's penalty on the intercept, which lineate never "
                "penalises. Leave it at 1."
            )
        return super()._problem(replace(training, source=self._weighted(training)), penalty)

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = self._coefficients()[:-1].T
        return self


class LogisticRegression(LikelihoodClassifier):
    """Minimise C Σ cross-entropy + l1_ratio Σ |w| + ½ (1 − l1_ratio) Σ w².

    Two classes have one row of weights, and more have softmax's one row each. `C=inf` means no
    penalty. The parameters are scikit-learn's; every `solver` leads to the same optimum.
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float | None = None,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def _penalty(self) -> Penalty:
        return self._penalty_for(self.C, self.l1_ratio)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, rows × columns, and the labels y."""
        training = self._read(X, y, sample_weight)
        problem = self._problem(training, self._penalty())
        solution = solve(problem, self._warm_start(problem))
        self._keep(training, solution.coefficients)
        self.n_iter_ = np.array([solution.iterations], dtype=np.int32)
        self._report(problem, [solution])
        return self


class SoftmaxRegression(LogisticRegression):
    """`LogisticRegression` with one row of weights for each class, even when there are two.

    y may be labels, a one-hot matrix, or rows of probabilities.
    """

    _task: ClassVar[Task] = "labels or probabilities"

    def _loss(self, training: Training) -> Loss:
        return Softmax(training.outputs)
