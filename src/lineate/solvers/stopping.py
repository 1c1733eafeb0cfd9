"""When to refit the model of the curvature, and when to stop."""

import numpy as np

from lineate.losses import Squared
from lineate.solvers.costs import NEGLIGIBLE
from lineate.solvers.objective import Objective, Point
from lineate.solvers.steps import Steps

_GAP = 1e-10  # of the objective, relative
_ERROR = 1e-6  # in any coefficient, relative to its size or to one unit of its column
_ERROR_WHEN_CHEAP = 1e-9
_ERROR_WHEN_COSTLY = 1e-4  # long passes, and a dozen of them for each further digit


class Progress:
    """Follows the Newton decrement, which is twice the distance left to the minimum."""

    def __init__(self, objective: Objective, steps: Steps, enough: float = 0.0) -> None:
        """A rough fit gives a decrement that is `enough`, whatever the coefficients do."""
        self._objective, self._steps, self._enough = objective, steps, enough
        tolerance = objective.problem.tolerance
        self._gap = max(_GAP, (tolerance or 0.0) ** 2)
        self._units = np.ones((len(objective.l2), 1))
        self._units[:-1, 0] = objective.survey.units
        self._is_spiky = np.append(objective.survey.spiky, False)[:, None]
        self._spiky_step = 0.0
        self._decrements: list[float] = []
        self._refreshes = self._refreshed = self._improved = self._idle = 0
        self._fixed_curvature = isinstance(objective.loss, Squared)
        self.share_taken = 1.0  # of the last step
        self.level = False  # whether the objective has stopped falling

    def begin(self, point: Point) -> None:
        self._anchor, self._first_value, self._best = point, point.value, (np.inf, np.inf)

    def raw_size(self, step: np.ndarray) -> float:
        """The most that one coefficient's step adds to a typical raw prediction."""
        return float(np.abs(step * self._units).max())

    @property
    def stuck(self) -> bool:
        return self._idle > (12 if self._steps.coupled else 100)

    def calls_for_refresh(self, point: Point, decrement: float) -> bool:
        steps, count = self._steps, len(self._decrements)
        if not count or steps.cost < NEGLIGIBLE:
            return False
        price, age = steps.cost / steps.pass_cost, count - self._refreshed
        ratio = decrement / self._decrements[-1] if self._decrements[-1] else 0.0
        if age < price / 3 or ratio < min(0.02 * price, 0.3):
            return False
        improved, moved = False, self._has_moved(point)
        if not steps.coupled or self._refreshes > 5 or (not moved and ratio > 0.25):
            improved = steps.improve((count - self._improved) * steps.pass_cost)
            self._improved = count if improved else self._improved
        # An extreme row that the survey missed can change the curvature unnoticed.
        overdue = steps.coupled and age > price + 2 and ratio > 0.25 and not self._fixed_curvature
        if moved or improved or overdue:
            self._anchor, self._refreshed = point, count
            self._refreshes += 1
        return moved or improved or overdue

    def _has_moved(self, point: Point) -> bool:
        """Whether the raw predictions, and so the curvature, have changed since the refresh."""
        return not self._fixed_curvature and (
            self._anchor.value - point.value > 2e-3 * point.value
            or self.raw_size(point.coefficients - self._anchor.coefficients) > 0.5
            or (self.share_taken < 0.2 and self._steps.coupled)
        )

    def settled(self, point: Point, step: np.ndarray, decrement: float) -> bool:
        """Whether taking `step` brings both the objective and each coefficient within tolerance."""
        self._decrements.append(decrement)
        value, least = self._best
        self._idle = 0 if point.value < value * (1 - 1e-12) or decrement < least else self._idle + 1
        self._best = min(value, point.value), min(least, 0.9 * decrement)
        rate = self._rate()
        scale = point.value + (1e-14 if self._fixed_curvature else 1e-7) * self._first_value
        allowed = 2 * self._gap * scale * (1 - rate**2)
        self.level = decrement <= allowed and self._steps.second_opinion() <= 3 * allowed
        # A spiky column hardly shows in the decrement, so its steps have a rate of their own.
        previous, self._spiky_step = self._spiky_step, self.raw_size(step * self._is_spiky)
        if not self.level:
            return decrement < self._enough
        if decrement <= 1e-24 * scale or self._idle > (2 if self._steps.coupled else 25):
            return True  # Rounding is all that is left.
        sizes = np.abs(point.coefficients * self._units)
        floor = sizes[:-1].max(initial=1e-300) if self._fixed_curvature else 1.0
        errors = np.abs(step * self._units) / np.maximum(sizes, floor)
        slower = max(rate, min(self._spiky_step / (previous + 1e-300), 0.5))
        rates = np.where(self._is_spiky, slower, rate)
        return (errors * rates / (1 - rates)).max() <= self._allowed_error()

    def _allowed_error(self) -> float:
        steps, asked = self._steps, self._objective.problem.tolerance
        if asked or steps.pass_cost < 5 * NEGLIGIBLE:
            return asked or _ERROR_WHEN_CHEAP
        return _ERROR if steps.coupled or steps.pass_cost < 50 * NEGLIGIBLE else _ERROR_WHEN_COSTLY

    def _rate(self) -> float:
        """By how much an iteration shrinks the error in the coefficients."""
        recent = self._decrements[-2:] if self._steps.coupled else self._decrements[-9:]
        if len(recent) < 2 or recent[0] == 0:
            return 0.9
        return min((recent[-1] / recent[0]) ** (0.5 / (len(recent) - 1)), 0.98)
