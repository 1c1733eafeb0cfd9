"""Whether the classes are separated, so that the loss has no minimum.

Then the loss levels off, or vanishes, while the steps stay long.
"""

from functools import partial

import numpy as np

from lineate.losses import Squared
from lineate.runtime.classes import frozen
from lineate.solvers.objective import Objective, Point
from lineate.solvers.steps import Steps
from lineate.sources import Rows, Source

_LONG = 0.01  # a change in log odds


@frozen
class _Margins:
    """What moving along a direction does to the rows' log odds."""

    gain: float  # the largest change in any row
    harm: float  # the most by which any row's own class falls behind another

    @property
    def separate(self) -> bool:
        """If some rows gain and none loses, that is proof. A strong effect always has losers."""
        return self.gain > _LONG and self.harm <= 1e-7 * self.gain

    def __add__(self, other: "_Margins") -> "_Margins":
        return _Margins(max(self.gain, other.gain), max(self.harm, other.harm))


class SeparationWatch:
    def __init__(self, objective: Objective, steps: Steps) -> None:
        self._objective, self._steps = objective, steps
        self._possible = objective.problem.penalty.absent and not isinstance(
            objective.loss, Squared
        )
        self.direction: np.ndarray | None = None  # in which the loss falls for ever, once found

    def allows_stopping(self, point: Point, step: np.ndarray, level: bool, settled: bool) -> bool:
        """Look at one iteration. `level` says that the objective has stopped falling."""
        objective, flat = self._objective, self._steps.flat_direction
        if not self._possible:
            return settled
        if point.value < 1e-7 * objective.survey.probe.total_weight():
            self._changes_rows(point.coefficients)
        if level and objective.raw_size(step) > _LONG and self._changes_rows(step):
            return False
        if settled and flat is not None:
            # Collinear columns are flat because they move no row. This one's rows are all certain.
            flat = flat / objective.raw_size(flat)
            self.direction = flat if self._changes_rows(flat) else self.direction
        return settled

    def _changes_rows(self, direction: np.ndarray) -> bool:
        objective = self._objective
        summarise = partial(_margins, objective.for_blocks(direction), objective.shift)
        margins = objective.source.reduce(summarise, objective.loss.outputs)
        if margins.separate:
            self.direction = direction
        return margins.gain > _LONG


def separates(source: Source, direction: np.ndarray) -> bool:
    """Whether the loss of these rows falls for ever in a direction that other rows suggested."""
    return source.reduce(partial(_margins, direction, None), direction.shape[1]).separate


def _margins(direction: np.ndarray, shift: np.ndarray | None, rows: Rows) -> _Margins:
    raw, targets = rows.features.shifted(shift).host_raw(direction), rows.targets
    raw = np.vstack([np.zeros_like(raw), raw]) if len(raw) == 1 else raw
    own = targets > 0 if targets.ndim == 2 else np.arange(len(raw))[:, None] == targets
    behind = raw.max(axis=0) - raw
    if rows.weights is not None:
        behind *= rows.weights > 0
    return _Margins(behind.max(initial=0.0), (behind * own).max(initial=0.0))
