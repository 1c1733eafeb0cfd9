"""Which terms are to blame for a separation that the solver found."""

from functools import partial

import numpy as np

from lineate.runtime.classes import frozen
from lineate.solvers import Problem
from lineate.solvers.survey import take_survey
from lineate.sources import Rows

_MOST_SUSPECTS = 30


@frozen
class _Ranges:
    """Classes × columns."""

    lowest: np.ndarray
    highest: np.ndarray

    def __add__(self, other: "_Ranges") -> "_Ranges":
        return _Ranges(
            np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest)
        )


def runaway_shares(problem: Problem, direction: np.ndarray) -> np.ndarray:
    """How fast each column's coefficient runs away, from 0 to 1 for the fastest."""
    units = take_survey(problem.source, problem.intercept).units
    speeds = np.abs(direction[:-1]).max(axis=1) * units
    return speeds / (speeds.max(initial=0.0) or 1.0)


def separating_columns(problem: Problem, direction: np.ndarray) -> np.ndarray:
    """The positions of the columns to name.

    A column that parts some class from the rest by itself is named alone. Failing that, a
    combination is at work, and its main members are named.
    """
    shares = runaway_shares(problem, direction)
    suspects = np.sort(np.argsort(-shares)[:_MOST_SUSPECTS])
    suspects = suspects[shares[suspects] > 0.02]
    classes = max(problem.loss.outputs, 2)
    ranges = problem.source.select(suspects).reduce(partial(_ranges, classes), len(suspects))
    others = ~np.eye(classes, dtype=bool)[:, :, None]
    gaps = ranges.lowest[:, None] - ranges.highest  # [k, l]: how far class k lies above class l
    touching = (gaps >= 0) | ~others
    alone = (touching.all(axis=0) | touching.all(axis=1)).any(axis=0)
    return suspects[alone] if alone.any() else suspects


def _ranges(classes: int, rows: Rows) -> _Ranges:
    values, targets = rows.features.to_dense(), rows.targets
    members = targets > 0 if targets.ndim == 2 else np.arange(classes)[:, None] == targets
    groups = [values[member] for member in rows.weigh(members) > 0]
    return _Ranges(
        np.array([group.min(axis=0, initial=np.inf) for group in groups]),
        np.array([group.max(axis=0, initial=-np.inf) for group in groups]),
    )
