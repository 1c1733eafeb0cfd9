"""Choosing the strength of a penalty by cross-validation within the training rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from lineate.losses import Squared
from lineate.runtime.arrays import true_positions
from lineate.runtime.classes import frozen
from lineate.runtime.memory import affordable_memory
from lineate.solvers import Penalty, Problem
from lineate.solvers.validation import CrossValidator, Split
from lineate.sources import Rows, Source

_PATIENCE = 4  # weaker penalties to try after the best so far
_RIDGE_SAMPLE = 50_000
_TOLERANCE = 1e-3  # of fits that serve only to rank the alphas


@frozen
class Search:
    """Alphas stand beside the mean loss, and descend."""

    alphas: np.ndarray
    losses: np.ndarray
    problem: Problem  # what was searched, which may be a sample
    penalties: list[Penalty]  # the alphas, as they apply to that problem

    @property
    def best(self) -> float:
        return float(self.alphas[self.losses.argmin()])


def search_alpha(problem: Problem, folds: int) -> Search:
    """`problem` has the penalty for an alpha of 1, and its rows carry their folds."""
    weight, unit = problem.source.total_weight(), problem.penalty
    problem = _sampled(problem) if unit.smooth else problem
    source, own_weight = problem.source, problem.source.total_weight()
    splits = [Split.of_fold(fold) for fold in range(folds)]
    validator = CrossValidator(replace(problem, tolerance=_TOLERANCE), splits, partition=True)
    if unit.smooth:
        strongest = min(100.0, 300 * (source.n_columns + 1) / source.n_rows)
        alphas = 10 ** np.arange(np.log10(strongest), np.log10(1e-3 / source.n_rows), -1 / 3)
    else:
        strongest = max(validator.largest_useful_l1() / unit.l1, 1e-300)
        alphas = strongest * np.geomspace(1, 1e-2 if source.n_columns > source.n_rows else 1e-4, 40)
    penalties, losses = [unit.times(alpha) for alpha in alphas], []
    for by_fold in zip(*(validator.losses(at, penalties) for at in range(folds)), strict=True):
        losses.append(np.mean(by_fold))
        if validator.moments is None and len(losses) - np.argmin(losses) > _PATIENCE:
            break
    tried = [penalty.times(own_weight) for penalty in penalties[: len(losses)]]
    return Search(alphas[: len(losses)] * own_weight / weight, np.array(losses), problem, tried)


def _sampled(problem: Problem) -> Problem:
    """A ridge is a prior on the coefficients. Its best strength beside the summed loss hardly
    changes with more rows, so a sample finds it."""
    source = problem.source
    size = max(_RIDGE_SAMPLE, 20 * source.n_columns * problem.loss.outputs)
    too_large = size * source.row_bytes > affordable_memory(np.inf, share=1 / 8)
    if isinstance(problem.loss, Squared) or source.n_rows < 2 * size or too_large:
        return problem
    return replace(problem, source=Source.of(source.gather(partial(_draw, size / source.n_rows))))


def _draw(share: float, rows: Rows) -> Rows:
    return rows.take(true_positions(rows.lots() < share))
