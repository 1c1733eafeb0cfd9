"""Paths of penalties, fitted on some rows and judged on the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lineate.losses import Squared
from lineate.runtime.classes import frozen
from lineate.solvers.moments import Moments, gather_moments
from lineate.solvers.objective import loss_and_gradient, mean_target, total_loss
from lineate.solvers.problem import Penalty, Problem, Solution
from lineate.solvers.routes import Route, choose_route, path_from_moments, solve_path
from lineate.sources import Rows, Source
from lineate.sources.store import merge_all

Counts = Callable[[Rows], np.ndarray]  # how often each row of a block is in a set

_LARGEST_FOLD_MOMENTS = 400e6  # bytes


@frozen
class Split:
    """A division of the rows. Rows are left out by giving them no weight, which copies nothing."""

    train: Counts
    test: Counts

    @classmethod
    def of_fold(cls, fold: int) -> "Split":
        """For rows that carry their folds."""
        return cls(partial(_in_fold, fold, False), partial(_in_fold, fold, True))

    def training(self, source: Source) -> Source:
        return source.view(partial(_reweigh, self.train))

    def testing(self, source: Source) -> Source:
        return source.view(partial(_reweigh, self.test))


class CrossValidator:
    """For a squared loss on tall data, one pass gives every fold and every penalty."""

    def __init__(
        self, problem: Problem, splits: Sequence[Split], partition: bool, per_weight: bool = True
    ) -> None:
        """`partition` says that each split trains on exactly the other splits' test rows.

        `per_weight` says that penalties stand beside the mean loss rather than its sum.
        """
        self.problem, self.splits, self._per_weight = problem, splits, per_weight
        self.converged = True  # whether every fit so far has
        self.moments: Moments | None = None  # of all the rows, where the folds gave them
        self._trains: list[Moments] = []
        self._tests: list[Moments] = []
        count = len(splits) * (1 if partition else 2)
        small = 8 * count * problem.source.n_columns**2 < _LARGEST_FOLD_MOMENTS and count <= 64
        if small and choose_route(problem, problem.penalty.smooth, fits=2) is Route.MOMENTS:
            sets = [split.test for split in splits] + [split.train for split in splits]
            weight_sets = partial(_weight_sets, sets[:count])
            parts = gather_moments(problem.source, problem.intercept, weight_sets, count)
            self._tests, self._trains = parts[: len(splits)], parts[len(splits) :]
            if partition:
                self._trains = [merge_all(parts[:at] + parts[at + 1 :]) for at in range(count)]
                self.moments = self._trains[0] + parts[0]

    def path(self, split: int, penalties: Sequence[Penalty]) -> Iterator[Solution]:
        """The fits on one split's training rows."""
        train = self.splits[split].training(self.problem.source)
        if self._per_weight:
            weight = self._trains[split].weight if self._trains else train.total_weight()
            penalties = [penalty.times(weight) for penalty in penalties]
        if self._trains:
            solutions = iter(path_from_moments(self._trains[split], penalties))
        else:
            solutions = solve_path(replace(self.problem, source=train), penalties)
        for solution in solutions:
            self.converged &= solution.converged
            yield solution

    def losses(self, split: int, penalties: Sequence[Penalty]) -> Iterator[float]:
        """The mean squared error or log loss of those fits on the split's test rows."""
        fits = (solution.coefficients for solution in self.path(split, penalties))
        if self._tests:
            moments = self._tests[split]
            errors = moments.squared_errors(np.array(list(fits)))
            return iter(errors.mean(axis=1) / (moments.weight or 1))
        loss, test = self.problem.loss, self.splits[split].testing(self.problem.source)
        scale = (2 / loss.outputs if isinstance(loss, Squared) else 1) / (test.total_weight() or 1)
        return (scale * total_loss(test, loss, fit) for fit in fits)

    def table(self, penalties: Sequence[Penalty]) -> np.ndarray:
        """Those losses as splits × penalties."""
        return np.array([list(self.losses(at, penalties)) for at in range(len(self.splits))])

    def largest_useful_l1(self) -> float:
        """The L1 factor, for each unit of weight, from which every coefficient is zero."""
        problem, source, loss = self.problem, self.problem.source, self.problem.loss
        if self.moments is not None:
            slopes = self.moments.cross / self.moments.weight
        else:
            start = np.zeros((source.n_columns + 1, loss.outputs))
            if problem.intercept:
                start[-1] = loss.constant_fit(mean_target(source, loss))
            gradient = loss_and_gradient(source, loss, start)[1]
            if not np.isfinite(gradient).all():
                raise source.refuse_non_finite()
            slopes = -gradient[:-1] / source.total_weight()
        scales = problem.penalty.scales
        slopes = slopes if scales is None else slopes / scales[:, None]
        return float((slopes if problem.penalty.positive else np.abs(slopes)).max(initial=0.0))


def _in_fold(fold: int, inside: bool, rows: Rows) -> np.ndarray:
    return (np.asarray(rows.folds) == fold) == inside


def _reweigh(counts: Counts, rows: Rows) -> Rows:
    return replace(rows, weights=rows.weigh(counts(rows).astype(np.float64)))


def _weight_sets(sets: Sequence[Counts], rows: Rows) -> np.ndarray:
    return rows.weigh(np.array([counts(rows) for counts in sets], dtype=np.float64))
