"""Whether a direction separates the classes, so that no finite estimate exists."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lineate.solvers.objective import Objective
from lineate.sources import Rows


@dataclass(frozen=True)
class Margins:
    """What moving along a direction does to the rows' log odds."""

    gain: float  # the largest change in any row
    harm: float  # the most by which any row's own class falls behind another

    def __add__(self, other: "Margins") -> "Margins":
        return Margins(max(self.gain, other.gain), max(self.harm, other.harm))

    @property
    def change(self) -> bool:
        return self.gain > 0.01

    @property
    def separate(self) -> bool:
        """Some rows gain and none loses, however far one goes. A strong effect has losers."""
        return self.change and self.harm <= 1e-7 * self.gain


def margins_along(objective: Objective, direction: np.ndarray) -> Margins:
    summarise = partial(_margins, objective.for_blocks(direction), objective.shift)
    return objective.source.reduce(summarise, objective.loss.outputs)


def _margins(direction: np.ndarray, shift: np.ndarray | None, rows: Rows) -> Margins:
    raw = rows.features.shifted(shift).host_raw(direction)
    raw = np.vstack([np.zeros_like(raw), raw]) if len(raw) == 1 else raw
    own = (
        rows.targets > 0 if rows.targets.ndim == 2 else np.arange(len(raw))[:, None] == rows.targets
    )
    behind = raw.max(axis=0) - raw
    if rows.weights is not None:
        behind *= rows.weights > 0
    return Margins(behind.max(initial=0.0), (behind * own).max(initial=0.0))
