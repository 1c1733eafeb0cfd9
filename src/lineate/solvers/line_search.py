"""How much of a step to take. Nearly always all of it, which costs no extra pass."""

from dataclasses import dataclass

import numpy as np

from lineate.solvers.objective import Objective, Point

_MOST_TRIALS = 30


@dataclass(slots=True)
class _Trial:
    length: float
    rise: float  # of the objective since the start
    slope: float
    point: Point


def search_line(
    objective: Objective, point: Point, step: np.ndarray, decrement: float
) -> tuple[Point | None, float]:
    """A lower point along `step`, if there is one, and the share of the step that leads there."""
    low, high, length = _Trial(0.0, 0.0, -decrement, point), None, 1.0
    rounding = 1e-9 * point.value + 1e-15 * objective.source.n_rows
    for _ in range(_MOST_TRIALS):
        reached = objective.evaluate(point.coefficients + length * step)
        trial = _Trial(length, reached.value - point.value, objective.slope(reached, step), reached)
        # Near the minimum rounding hides the fall, but the slope still shows it.
        hidden = trial.rise < rounding and trial.slope <= 0.9 * decrement
        if not (trial.rise <= -1e-4 * length * decrement or hidden):
            high = trial
        elif high is None or trial.slope > -0.9 * decrement:
            return reached, length
        else:
            low = trial
        length = _between(low, high)
    return (low.point if low.length else None), low.length


def _between(low: _Trial, high: _Trial) -> float:
    width, turn = high.length - low.length, high.slope - low.slope
    if not (np.isfinite(high.rise + turn) and turn > 0):
        return low.length + 0.05 * width
    # Tangents cross half way along a parabola, but at the kink that one extreme row makes.
    crossing = (high.slope - (high.rise - low.rise) / width) / turn
    share = -low.slope / turn if abs(crossing - 0.5) < 0.15 else crossing
    return low.length + width * min(max(share, 1e-4), 0.99)
