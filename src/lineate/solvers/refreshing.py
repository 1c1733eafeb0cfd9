"""When to refit the model of the curvature: once slow progress costs more than refitting would."""

from collections import deque
from math import inf, log

from lineate.losses import Squared
from lineate.solvers.objective import Objective, Point
from lineate.solvers.steps import Steps

_SETTLED = 1e-2  # a decrement, as a share of the objective


class RefreshPolicy:
    def __init__(self, objective: Objective, steps: Steps, first: Point, enough: float) -> None:
        self._objective, self._steps = objective, steps
        self._curvature_varies = not isinstance(objective.loss, Squared)
        self._anchor = first  # where the model was last fitted
        self._decrement, self._share = 0.0, 1.0
        self._age = self._since_improvement = self._refreshes = 0
        self._enough, self._recent = enough, deque[float](maxlen=10)

    def record(self, decrement: float, share: float) -> None:
        """Note an iteration, and the share of its step that was taken."""
        self._decrement, self._share = decrement, share
        self._recent.append(decrement)
        self._age += 1
        self._since_improvement += 1

    def is_due(self, point: Point, decrement: float) -> bool:
        steps = self._steps
        if not self._decrement or steps.refreshes_always:
            return False
        if not steps.coupled and steps.couple(self._passes_left(point) * steps.pass_cost):
            self._since_improvement = 0
            self._start_again(point)
            return True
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
            self._start_again(point)
        return moved or improved or overdue

    def _start_again(self, point: Point) -> None:
        self._anchor, self._age, self._refreshes = point, 0, self._refreshes + 1
        self._recent.clear()

    def _passes_left(self, point: Point) -> float:
        """At the recent pace. None are counted until the curvature has settled."""
        recent = list(self._recent)
        if len(recent) < 10 or not 0 < max(recent[5:]) < _SETTLED * point.value:
            return 0.0
        # Decrements jump about, so compare the largest of five with that of the five before.
        pace = max(log(max(recent[:5]) / max(recent[5:])) / 5, 0.1)
        goal = (self._objective.problem.tolerance or 1e-7) ** 2 * point.value
        return log(max(recent[5:]) / max(goal, self._enough, 1e-200)) / pace

    def _has_moved(self, point: Point) -> bool:
        return (
            self._anchor.value - point.value > 2e-3 * point.value
            or self._objective.raw_size(point.coefficients - self._anchor.coefficients) > 0.5
            or (self._share < 0.2 and self._steps.coupled)
        )
