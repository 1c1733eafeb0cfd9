"""Least squares, plain and with a ridge."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import svdvals
from sklearn.base import MultiOutputMixin

from lineate.errors import InputError
from lineate.estimators.base import Regressor
from lineate.estimators.fitting import fitting
from lineate.estimators.inputs import is_vector
from lineate.estimators.parameters import RULES, Rule, either, number, one_of, several
from lineate.estimators.training import Training
from lineate.losses import Squared
from lineate.solvers import Penalty, Problem, Solution, solve
from lineate.solvers.digest import Digest
from lineate.solvers.moments import Moments
from lineate.sources import Rows

SolveSome = Callable[[Penalty, slice], Solution]  # for a slice of the targets


def for_targets(problem: Problem, targets: slice) -> Problem:
    """The same problem with some of its targets."""
    count = len(range(problem.loss.outputs)[targets])
    if count == problem.loss.outputs:
        return problem
    source = problem.source.view(partial(_keep_targets, targets))
    return replace(problem, source=source, loss=Squared(count))


def _keep_targets(targets: slice, rows: Rows) -> Rows:
    return replace(rows, targets=rows.targets[targets])


def solve_targets(problem: Problem, penalty: Penalty, targets: slice) -> Solution:
    some = for_targets(problem, targets)
    return solve(some if penalty == some.penalty else replace(some, penalty=penalty))


def solve_by_target(
    solve_some: SolveSome, alphas: Sequence[float], targets: int, positive: bool = False
) -> list[Solution]:
    """All the targets at once where they can share a factorisation, and otherwise one by one."""
    if len(alphas) == 1 and not positive:
        return [solve_some(Penalty(l2=alphas[0]), slice(None))]
    return [
        solve_some(Penalty(l2=alpha, positive=positive), slice(at, at + 1))
        for at, alpha in enumerate(np.broadcast_to(alphas, targets))
    ]


def join_targets(solutions: list[Solution]) -> np.ndarray:
    return np.concatenate([solution.coefficients for solution in solutions], axis=1)


class _LeastSquares(MultiOutputMixin, Regressor):
    positive: bool
    _seen: Digest | Moments | None  # stands for the rows so far, so that more can be added

    def _alphas(self) -> list[float]:
        return [0.0]

    def _penalty(self) -> Penalty:
        return Penalty(l2=max(self._alphas()), positive=self.positive)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, rows × columns, and y, a vector or rows × targets."""
        training = self._read(X, y, sample_weight)
        problem = self._problem(training, self._penalty())
        solutions = self._solve(training.outputs, partial(solve_targets, problem))
        self._seen = solutions[0].moments if len(solutions) == 1 else None
        self._keep_solutions(training, y, solutions)
        self._report(problem, solutions)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. The result is that of one fit to all the rows so far."""
        first = not hasattr(self, "_seen")
        training = self._read(X, y, sample_weight, reset=first)
        digest = Digest.of(training.source, self.fit_intercept)
        if not first:
            digest = self._digest(len(digest.means)) + digest
        solve_some = partial(digest.solve, resolution=training.resolution)
        solutions = self._solve(training.outputs, solve_some)
        self._seen = digest
        self._keep_solutions(training, y, solutions)
        self._report(self._problem(training, self._penalty()), solutions)
        return self

    def _digest(self, size: int) -> Digest:
        if self._seen is None:
            raise InputError(
                "The last call of fit kept too little to add rows to. "
                "Use partial_fit from the first rows on."
            )
        if len(self._seen.means) != size:
            raise InputError("y has a different number of targets than it had before.")
        return self._seen if isinstance(self._seen, Digest) else Digest.from_moments(self._seen)

    def _solve(self, targets: int, solve_some: SolveSome) -> list[Solution]:
        alphas = self._alphas()
        if len(alphas) not in (1, targets):
            raise InputError(
                f"Number of targets and number of penalties do not correspond: "
                f"{len(alphas)} != {targets}"
            )
        return solve_by_target(solve_some, alphas, targets, self.positive)

    def _keep_solutions(self, training: Training, y: Any, solutions: list[Solution]) -> None:
        self._keep(training, join_targets(solutions), flat=is_vector(y))
        self.n_iter_ = max(solution.iterations for solution in solutions)


class LinearRegression(_LeastSquares):
    """Least squares: minimise Σ (y − Xw − b)², with the least norm where w is not unique.

    The parameters are scikit-learn's. `tol` applies to the iterative route for wide sparse input,
    and never cuts the rank. `copy_X` and `n_jobs` do nothing: X is neither changed nor copied, and
    every CPU is used.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def _keep_solutions(self, training: Training, y: Any, solutions: list[Solution]) -> None:
        super()._keep_solutions(training, y, solutions)
        self.rank_, self._root = solutions[0].rank, solutions[0].root
        self._shorter_side = min(training.source.n_rows, training.source.n_columns)

    @property
    def singular_(self) -> np.ndarray:
        """The singular values of the centred X, where the fit factorised it."""
        if self._root is None:
            raise AttributeError("This fit did not factorise X.")
        values = svdvals(self._root)
        return np.pad(values, (0, max(self._shorter_side - len(values), 0)))


class Ridge(_LeastSquares):
    """Minimise Σ (y − Xw − b)² + alpha Σ w², with one alpha or one for each target.

    The parameters are scikit-learn's. Every `solver` leads to the same optimum.
    """

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "alpha": either(number(0), several(number(0))),
        "solver": one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    }

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def _alphas(self) -> list[float]:
        return np.array(self.alpha, dtype=float, ndmin=1).tolist()

    def _keep_solutions(self, training: Training, y: Any, solutions: list[Solution]) -> None:
        super()._keep_solutions(training, y, solutions)
        self.coef_ = self.coef_.ravel() if training.outputs == 1 else self.coef_
        self.solver_ = "sparse_cg" if solutions[0].iterations > 1 else "cholesky"
