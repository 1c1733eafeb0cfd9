"""When to refit the model of the curvature: once slow progress costs more than refitting would."""

from math import inf

from lineate.losses import Squared
from lineate.solvers.objective import Objective, Point
from lineate.solvers.steps import Steps


class RefreshPolicy:
    def __init__(self, objective: Objective, steps: Steps, first: Point) -> None:
        self._objective, self._steps = objective, steps
        self._curvature_varies = not isinstance(objective.loss, Squared)
        self._anchor = first  # where the model was last fitted
        self._decrement, self._share = 0.0, 1.0
        self._age = self._since_improvement = self._refreshes = 0

    def record(self, decrement: float, share: float) -> None:
        """Note an iteration, and the share of its step that was taken."""
        self._decrement, self._share = decrement, share
        self._age += 1
        self._since_improvement += 1

    def is_due(self, point: Point, decrement: float) -> bool:
        steps = self._steps
        if not self._decrement or steps.refreshes_always:
            return False
        price, ratio = steps.cost / steps.pass_cost, decrement / self._decrement
        # An exact model would do far better than this, and a sampled one only somewhat.
        good_enough = min((0.004 if steps.coupled and steps.sample == inf else 0.02) * price, 0.3)
        # A sample that lacks the rows which stop some direction sends every step far along it.
        wild = self._share < 1e-3 and steps.coupled and steps.sample < inf
        if not wild and (self._age < price / 3 or ratio < good_enough):
            return False
        moved, slow = self._curvature_varies and self._has_moved(point), ratio > 0.25
        suspect = wild or not steps.coupled or self._refreshes > 5 or (slow and not moved)
        improved = suspect and steps.improve(self._since_improvement * steps.pass_cost)
        # One extreme row can change the curvature though little else has moved.
        overdue = self._curvature_varies and steps.coupled and slow and self._age > price + 2
        if improved:
            self._since_improvement = 0
        if moved or improved or overdue:
            self._anchor, self._age, self._refreshes = point, 0, self._refreshes + 1
        return moved or improved or overdue

    def _has_moved(self, point: Point) -> bool:
        return (
            self._anchor.value - point.value > 2e-3 * point.value
            or self._objective.raw_size(point.coefficients - self._anchor.coefficients) > 0.5
            or (self._share < 0.2 and self._steps.coupled)
        )
