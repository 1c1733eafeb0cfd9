"""Quasi-Newton steps for a smooth objective: L-BFGS, started from a preconditioner."""

from abc import ABC, abstractmethod
from collections import deque

import numpy as np

from lineate.runtime.memory import fits_in_memory
from lineate.solvers.costs import NEGLIGIBLE, pass_cost
from lineate.solvers.hessian import Hessian
from lineate.solvers.objective import Objective, Point
from lineate.solvers.preconditioners import (
    ByDirection,
    Diagonal,
    Full,
    Inverse,
    Preconditioner,
    TooCoarseError,
)

_PASSES_FOR_A_FIRST_BUILD = 20
_MEMORY_FOR_A_FIRST_BUILD = 80e6
_HISTORY_BYTES = 256e6


class Steps(ABC):
    """Proposes steps from a model of the objective, which `refresh` fits at a point."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.pass_cost = pass_cost(objective.source, objective.loss.outputs)
        self.sample = np.inf
        self.precision: type = np.float64
        self.coupled = True  # whether the model has every second derivative, at least roughly

    @property
    @abstractmethod
    def cost(self) -> float:
        """Of one `refresh`."""

    @abstractmethod
    def refresh(self, point: Point, pilot: Objective | None = None) -> None:
        """`pilot` is a sample already in memory, which may serve instead of all the rows."""

    @abstractmethod
    def step(self, point: Point) -> np.ndarray: ...

    @abstractmethod
    def improve(self, spent: float) -> bool:
        """Progress is slow and has cost `spent`: take a better model if one is worth its price."""

    def learn(self, before: Point, after: Point) -> None:  # noqa: B027
        """Take note of an accepted step."""

    def _plan_sample(self, preconditioner: Preconditioner, sample: float) -> None:
        everything = preconditioner.cost(np.inf)
        exact = everything < max(1.5 * preconditioner.cost(sample), NEGLIGIBLE)
        self.sample = np.inf if exact else sample

    def _hessian(self, point: Point, pilot: Objective | None) -> Hessian:
        enough = pilot is not None and pilot.source.n_rows > 0.7 * self.sample
        objective = pilot if pilot is not None and enough else self.objective
        return Hessian(objective, point.coefficients, self.sample, self.precision)


class SmoothSteps(Steps):
    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        kinds = [Diagonal, ByDirection, Full] if objective.loss.outputs > 2 else [Diagonal, Full]
        self._ladder: list[Preconditioner] = [kind(objective) for kind in kinds]  # type: ignore[abstract]
        source = objective.source
        cost = _PASSES_FOR_A_FIRST_BUILD * self.pass_cost + 10 * NEGLIGIBLE
        memory = max(_MEMORY_FOR_A_FIRST_BUILD, source.n_rows * source.row_bytes / 8)
        self._climb_to(
            next(
                rung
                for rung in reversed(self._ladder)
                if rung is self._ladder[0]
                or (rung.cost(rung.usual_sample()) < cost and rung.memory < memory)
            )
        )
        length = int(_HISTORY_BYTES / (16 * len(objective.l2) * objective.loss.outputs))
        self._history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(
            maxlen=min(max(length, 5), 30)
        )
        self._inverse: Inverse = np.copy

    def _climb_to(self, rung: Preconditioner) -> None:
        self._rung, self.coupled = rung, rung.coupled
        self._plan_sample(rung, rung.usual_sample())
        self.precision = np.float32 if self.cost > 10 * NEGLIGIBLE else np.float64

    @property
    def cost(self) -> float:
        return self._rung.cost(self.sample)

    def refresh(self, point: Point, pilot: Objective | None = None) -> None:
        self._inverse = np.copy  # frees the old factors before the new ones are built
        try:
            self._inverse = self._rung.build(self._hessian(point, pilot), point.gradient)
        except TooCoarseError:
            self.precision = np.float64
            self.refresh(point, pilot)
        if self.coupled:
            self._history.clear()

    def improve(self, spent: float) -> bool:
        if self.coupled:
            if self.sample == np.inf and self.precision is np.float64:
                return False
            self._plan_sample(self._rung, 4 * self.sample)
            self.precision = np.float64 if self.sample == np.inf else self.precision
            return True
        better = self._ladder[self._ladder.index(self._rung) + 1]
        if spent < 3 * better.cost(better.usual_sample()) or not fits_in_memory(2 * better.memory):
            return False
        self._climb_to(better)
        return True

    def learn(self, before: Point, after: Point) -> None:
        move, change = after.coefficients - before.coefficients, after.gradient - before.gradient
        curvature = float(np.vdot(move, change))
        if curvature > 0:
            self._history.append((move, change, curvature))

    def step(self, point: Point) -> np.ndarray:
        direction, shares = -point.gradient, []
        for move, change, curvature in reversed(self._history):
            shares.append(np.vdot(move, direction) / curvature)
            direction -= shares[-1] * change
        step = self._inverse(direction)
        if self._history and not self.coupled:
            # What the preconditioner leaves out changes its scale, which the last step measured.
            _, change, curvature = self._history[-1]
            step *= curvature / max(np.vdot(change, self._inverse(change)), 1e-300)
        for move, change, curvature in self._history:
            step += (shares.pop() - np.vdot(change, step) / curvature) * move
        return step
