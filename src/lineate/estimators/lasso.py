"""Least squares with an L1 penalty."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import MultiOutputMixin

from lineate.errors import InputError
from lineate.estimators.base import Regressor
from lineate.estimators.fitting import fitting
from lineate.estimators.inputs import Task, is_vector
from lineate.estimators.least_squares import for_targets, join_targets
from lineate.estimators.parameters import RULES, SHARE, Rule, check_parameters, either, several
from lineate.estimators.searching import Search, split_of
from lineate.runtime.threads import single_threaded_blas
from lineate.solvers import Penalty, solve
from lineate.solvers.routes import path_from_moments
from lineate.solvers.validation import CrossValidator


def _mixed(alpha: float, l1_ratio: float, positive: bool) -> Penalty:
    return Penalty(alpha * l1_ratio, alpha * (1 - l1_ratio), positive=positive)


def elastic_net_path(
    X: Any, y: Any, *, sample_weight: Any = None, return_n_iter: bool = False, **parameters: Any
) -> tuple[Any, ...]:
    """Descending alphas, the coefficients as columns × alphas, and the gaps. No intercept.

    `parameters` are those of `ElasticNetCV`, with a single `l1_ratio`.
    """
    model = ElasticNetCV(fit_intercept=False, **parameters)
    check_parameters(model, RULES)
    with single_threaded_blas:
        training = model._read(X, y, sample_weight)
        problem, ratio = model._problem(training, model._penalty()), model.l1_ratio
        everything = np.ones(training.source.n_rows, np.uint8)
        validator = CrossValidator(problem, [split_of(everything, everything)], partition=False)
        [alphas] = model._grids(validator, np.array([ratio], float))
        fits = list(validator.path(0, [_mixed(alpha, ratio, model.positive) for alpha in alphas]))
    model._report(problem, [fit for fit in fits if not fit.converged][:1])
    gaps = np.array([fit.gap for fit in fits]) / training.source.total_weight()
    results = alphas, join_targets(fits)[:-1], gaps
    return (*results, [fit.iterations for fit in fits]) if return_n_iter else results


class ElasticNet(MultiOutputMixin, Regressor):
    """Minimise ½ mean (y − Xw − b)² + alpha (l1_ratio Σ |w| + ½ (1 − l1_ratio) Σ w²).

    The parameters are scikit-learn's. `precompute`, `selection` and `random_state` only chose how
    to reach the optimum there, and here that choice is automatic.
    """

    path = staticmethod(elastic_net_path)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int | None = None,
        copy_X: bool = True,
        tol: float | None = None,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def _penalty(self) -> Penalty:
        return _mixed(self.alpha, self.l1_ratio, self.positive)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit to X and y, a vector or rows × targets. The input is always checked."""
        training = self._read(X, y, sample_weight)
        weight = training.source.total_weight()
        problem = self._problem(training, self._penalty().times(weight))
        start, targets = self._warm_start(problem), range(training.outputs)
        solutions = [
            solve(for_targets(problem, one), None if start is None else start[:, one])
            for one in (slice(at, at + 1) for at in targets)
        ]
        self._keep(training, join_targets(solutions), flat=is_vector(y))
        self.n_iter_: Any = [solution.iterations for solution in solutions]
        self.dual_gap_: Any = np.array([solution.gap / weight for solution in solutions])
        if training.outputs == 1:
            self.coef_, self.n_iter_ = self.coef_.ravel(), self.n_iter_[0]
            self.dual_gap_ = self.dual_gap_[0]
        self._report(problem, solutions)
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix."""
        return sparse.csr_matrix(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Minimise ½ mean (y − Xw − b)² + alpha Σ |w|. See `ElasticNet`."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(l1_ratio=1.0, **_arguments(locals()))


def _arguments(scope: dict[str, Any]) -> dict[str, Any]:
    """A constructor's arguments, which scikit-learn needs spelt out in every signature."""
    return {name: value for name, value in scope.items() if name not in ("self", "__class__")}


class ElasticNetCV(Regressor, Search):
    """`ElasticNet` with the alpha and l1_ratio of least cross-validated squared error."""

    _task: ClassVar[Task] = "one value"
    _penalises_mean_loss: ClassVar[bool] = True
    _rules: ClassVar[dict[str, Rule]] = RULES | {"l1_ratio": either(SHARE, several(SHARE))}
    path = staticmethod(elastic_net_path)

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def _penalty(self) -> Penalty:
        return Penalty(l1=1.0, positive=self.positive)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty, and then fit to all the rows."""
        training = self._read(X, y, sample_weight)
        problem = self._problem(training, self._penalty())
        plan = self._plan(training, problem, X, y, sample_weight, params)
        weight, moments = training.source.total_weight(), plan.validator.moments
        problem = replace(problem, penalty=self._choose(plan.validator).times(weight))
        [solution] = path_from_moments(moments, [problem.penalty]) if moments else [solve(problem)]
        self._keep(training, solution.coefficients, flat=True)
        self.n_iter_, self.dual_gap_ = solution.iterations, solution.gap / weight
        self._report_search(problem, [solution], plan)
        return self

    def _choose(self, validator: CrossValidator) -> Penalty:
        ratios = np.array(self.l1_ratio, dtype=float, ndmin=1)
        grids = self._grids(validator, ratios)
        paths = [
            [_mixed(alpha, ratio, self.positive) for alpha in grid.tolist()]
            for ratio, grid in zip(ratios.tolist(), grids, strict=True)
        ]
        errors = np.array([validator.table(path).T for path in paths])
        row, column = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
        self.alpha_, self.mse_path_ = grids[row, column], np.squeeze(errors)
        self.alphas_ = grids if len(ratios) > 1 and np.ndim(self.alphas) == 0 else grids[0]
        if not isinstance(self, LassoCV):
            self.l1_ratio_ = ratios[row]
        return paths[row][column]

    def _grids(self, validator: CrossValidator, ratios: np.ndarray) -> np.ndarray:
        """Ratios × alphas, descending."""
        if np.ndim(self.alphas):
            return np.tile(np.sort(np.asarray(self.alphas, float))[::-1], (len(ratios), 1))
        if not ratios.all():
            raise InputError(
                "Automatic alpha grid generation is not supported for l1_ratio=0. Pass alphas."
            )
        largest = validator.largest_useful_l1() / ratios
        grids = np.outer(largest, np.geomspace(1, self.eps, self.alphas))
        # Where no column is related to y, any alpha above zero gives the same fit.
        return np.where(grids > 0, grids, np.finfo(float).resolution)


class LassoCV(ElasticNetCV):
    """`Lasso` with the alpha that has the least cross-validated squared error."""

    path = staticmethod(partial(elastic_net_path, l1_ratio=1.0))

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(l1_ratio=1.0, **_arguments(locals()))
