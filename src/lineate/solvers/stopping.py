"""When to stop: once both the objective and every coefficient are within tolerance."""

import numpy as np

from lineate.losses import Squared
from lineate.solvers.objective import Objective, Point
from lineate.solvers.steps import Steps

_GAP = 1e-10  # of the objective, relative

# The error allowed in a coefficient, relative to its size or to one unit of its column. Each digit
# costs passes, so it depends on their cost: pairs of (cost below which, error).
_ERRORS = [(3e5, 1e-9), (2e7, 2e-7), (np.inf, 1e-6)]
_ERRORS_OF_A_ROUGH_MODEL = [(3e5, 1e-9), (1.5e7, 1e-7), (np.inf, 1e-4)]  # a dozen passes a digit


class Convergence:
    """Follows the Newton decrement, which is twice the distance left to the minimum."""

    def __init__(self, objective: Objective, steps: Steps, first: Point, enough: float) -> None:
        """A rough fit gives a decrement that is `enough`, whatever the coefficients do."""
        self._objective, self._steps, self._enough = objective, steps, enough
        self._gap = max(_GAP, (objective.problem.tolerance or 0.0) ** 2)
        self._squared = isinstance(objective.loss, Squared)
        # An objective that falls to nothing is known only to a share of where it began.
        self._least_scale = (1e-14 if self._squared else 1e-7) * first.value
        self._decrements: list[float] = []
        self._previous_step: np.ndarray | None = None
        self._lowest_value = self._lowest_decrement = np.inf
        self._idle = 0  # iterations since either of those fell
        self.level = False  # whether the objective is within tolerance

    @property
    def stuck(self) -> bool:
        return self._idle > (12 if self._steps.coupled else 100)

    def settled(self, point: Point, step: np.ndarray, decrement: float) -> bool:
        """Whether taking `step` is all that is left to do."""
        self._record(point.value, decrement)
        previous, self._previous_step = self._previous_step, step
        rate, scale = self._rate(), point.value + self._least_scale
        allowed = 2 * self._gap * scale * (1 - rate**2)
        # The last step is taken too, and is trusted for a tenth of what the one before achieved.
        left = decrement * (min(max(10 * rate**2, 1 / 30), 1.0) if self._steps.coupled else 1.0)
        self.level = left <= allowed and self._steps.second_opinion() <= 3 * allowed
        if not self.level:
            return decrement * max(rate**2, 0.1) < self._enough
        if decrement <= 1e-24 * scale or self._idle > (2 if self._steps.coupled else 25):
            return True  # Rounding is all that is left.
        return self._error_after(point, step, previous, rate) <= self._allowed_error()

    def _record(self, value: float, decrement: float) -> None:
        self._decrements.append(decrement)
        fell = value < self._lowest_value * (1 - 1e-12) or decrement < 0.9 * self._lowest_decrement
        self._idle = 0 if fell else self._idle + 1
        self._lowest_value = min(self._lowest_value, value)
        self._lowest_decrement = min(self._lowest_decrement, decrement)

    def _rate(self) -> float:
        """By how much an iteration shrinks the error in the coefficients."""
        recent = self._decrements[-2:] if self._steps.coupled else self._decrements[-9:]
        if len(recent) < 2 or recent[0] == 0:
            return 0.9
        return min((recent[-1] / recent[0]) ** (0.5 / (len(recent) - 1)), 0.98)

    def _error_after(
        self, point: Point, step: np.ndarray, previous: np.ndarray | None, rate: float
    ) -> float:
        """The sum of the steps still to come, for the coefficient with the most left."""
        units, spiky = self._objective.units, self._objective.survey.spiky
        sizes = np.abs(point.coefficients * units)
        scales = units / np.maximum(sizes, sizes[:-1].max(initial=1e-300) if self._squared else 1.0)
        # Spiky columns and rare classes hardly show in the decrement, so each has its own rate.
        groups = [np.append(~spiky, True), np.append(spiky, False)] if spiky.any() else [True]
        # As outputs × terms, since NumPy is quick only along a long contiguous axis.
        latest, earlier = (
            np.abs((each * scales).T, order="C")
            for each in (step, step if previous is None else previous)
        )
        if previous is not None and not self._steps.refreshes_always:
            # A model that was fresh for the last step has since aged by what that did to
            # the outlying rows.
            rate = max(rate, min(10 * self._objective.raw_size(previous), 0.5))
        worst = 0.0
        for group in groups:
            now, before = (latest * group).max(axis=1), (earlier * group).max(axis=1)
            rates = np.maximum(np.minimum(now / (before + 1e-300), 0.5), rate)
            if self._steps.refreshes_always:
                rates = np.minimum(rates, 30 * rates * rates)  # Newton's method squares the rate.
            worst = max(worst, (now * rates / (1 - rates)).max())
        return worst

    def _allowed_error(self) -> float:
        errors = _ERRORS if self._steps.coupled else _ERRORS_OF_A_ROUGH_MODEL
        usual = next(error for cost, error in errors if self._steps.pass_cost < cost)
        return self._objective.problem.tolerance or usual
