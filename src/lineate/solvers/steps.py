"""Quasi-Newton steps for a smooth objective: L-BFGS, started from a preconditioner."""

from abc import ABC, abstractmethod
from collections import deque

import numpy as np

from lineate.runtime.memory import fits_in_memory
from lineate.solvers.costs import NEGLIGIBLE, pass_cost
from lineate.solvers.hessian import Hessian
from lineate.solvers.objective import Objective, Point
from lineate.solvers.preconditioners import (
    ByClass,
    Diagonal,
    Full,
    Inverse,
    Preconditioner,
    TooCoarseError,
)
from lineate.solvers.secants import Secants

_PASSES_FOR_A_FIRST_BUILD = (20, 6)  # of the second and third rungs: the first step up gains most
_MEMORY_FOR_A_FIRST_BUILD = 80e6
_PASSES_WORTH_SPARING = 4
_HISTORY_BYTES = 8e6  # a longer history costs more to apply than it saves


class Steps(ABC):
    """Proposes steps from a model of the objective, which `refresh` fits at a point."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.pass_cost = pass_cost(objective.source, objective.loss.outputs)
        self.cost = 0.0  # of one `refresh`
        self.sample = np.inf
        self.precision: type = np.float64
        self.flat_direction: np.ndarray | None = None  # one that the model leaves out
        self.coupled = True  # whether the model has every second derivative, at least roughly
        self._from_pilot = False

    @property
    def refreshes_always(self) -> bool:
        """Whether the model is exact and so cheap that this is simply Newton's method."""
        return self.coupled and self.cost < NEGLIGIBLE

    def second_opinion(self) -> float:
        """Another estimate of the last step's decrement, where that could be falsely small."""
        return 0.0

    @abstractmethod
    def refresh(self, point: Point, pilot: Objective | None = None) -> None:
        """`pilot` is a sample already in memory, which may serve instead of all the rows."""

    @abstractmethod
    def step(self, point: Point) -> np.ndarray: ...

    @abstractmethod
    def improve(self, spent: float) -> bool:
        """Progress is slow and has cost `spent`: take a better model if one is worth its price."""

    def couple(self, ahead: float) -> bool:
        """Take the whole Hessian if it is cheaper than the cost that lies `ahead` without it."""
        return False

    def learn(self, before: Point, after: Point) -> None:  # noqa: B027
        """Take note of an accepted step."""

    def _plan_sample(self, preconditioner: Preconditioner, sample: float) -> None:
        everything, sampled = preconditioner.cost(np.inf), preconditioner.cost(sample)
        # Sparse rows have many rare levels, which make a sample both slow to draw and poor.
        allowed = 3 if self.objective.source.sparse_entries else 1.5
        exact = everything < max(allowed * sampled, NEGLIGIBLE)
        self.sample, self.cost = (np.inf, everything) if exact else (sample, sampled)

    def _hessian(self, point: Point, pilot: Objective | None) -> Hessian:
        usable = self.sample < np.inf
        if self.objective.source.sparse_entries:
            # Only a whole matrix, with nothing held at zero, makes up for levels that it missed.
            usable = self.coupled and self.objective.problem.penalty.smooth
        enough = usable and pilot is not None and pilot.source.n_rows > 80 * point.coefficients.size
        self._from_pilot = enough
        objective = pilot if pilot is not None and enough else self.objective
        return Hessian(objective, point.coefficients, self.sample, self.precision)


class SmoothSteps(Steps):
    _longest_history = 30

    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        kinds = [Diagonal, ByClass, Full] if objective.loss.outputs > 2 else [Diagonal, Full]
        self._ladder: list[Preconditioner] = [kind(objective) for kind in kinds]  # type: ignore[abstract]
        source = objective.source
        memory = max(_MEMORY_FOR_A_FIRST_BUILD, source.n_rows * source.row_bytes / 8)
        first = self._ladder[0]
        for rung, passes in zip(self._ladder[1:], _PASSES_FOR_A_FIRST_BUILD, strict=False):
            cost = passes * self.pass_cost + 10 * NEGLIGIBLE
            if rung.cost(rung.usual_sample()) < cost and rung.memory < memory:
                first = rung
        spared = first.cost(first.usual_sample()) - 2 * NEGLIGIBLE
        dear = first.coupled and spared > _PASSES_WORTH_SPARING * self.pass_cost
        # Without a penalty the whole Hessian is wanted anyway, to recognise separation.
        needless = dear and objective.problem.penalty.l2 and objective.survey.uncorrelated
        self._climb_to(self._ladder[0] if needless else first)
        size = len(objective.l2) * objective.loss.outputs
        length = int(max(_HISTORY_BYTES, self.pass_cost / 4) / (16 * size))
        self._history = Secants(min(max(length, 5), self._longest_history), size)
        self._inverse: Inverse = np.copy
        self._scales: deque[float] = deque([1.0], maxlen=20)
        self._slopes = np.empty(0)

    def second_opinion(self) -> float:
        # Without the history, which one extreme row can fill with curvature that is gone again.
        if not isinstance(self._rung, Diagonal):
            return 0.0
        return max(self._scales) * float(np.vdot(self._slopes, self._inverse(self._slopes)))

    def _climb_to(self, rung: Preconditioner) -> None:
        self._rung, self.coupled = rung, rung.coupled
        self._plan_sample(rung, rung.usual_sample())
        self.precision = np.float32 if self.cost > 2 * NEGLIGIBLE else np.float64

    def refresh(self, point: Point, pilot: Objective | None = None) -> None:
        self._inverse = np.copy  # frees the old factors before the new ones are built
        try:
            self._inverse = self._rung.build(self._hessian(point, pilot), point.gradient)
            self.flat_direction = self._rung.flat_direction
        except TooCoarseError:
            self.precision = np.float64
            self.refresh(point, pilot)
        if isinstance(self._rung, Diagonal):
            self.cost = self._rung.cost(self.sample)
        else:
            self._history.clear()

    def improve(self, spent: float) -> bool:
        if self.coupled:
            if self.sample == np.inf and self.precision is np.float64:
                return self._from_pilot
            self._plan_sample(self._rung, 4 * self.sample)
            self.precision = np.float64 if self.sample == np.inf else self.precision
            return True
        better = self._ladder[self._ladder.index(self._rung) + 1]
        if spent < 2 * better.cost(better.usual_sample()) or not fits_in_memory(2 * better.memory):
            return False
        self._climb_to(better)
        return True

    def couple(self, ahead: float) -> bool:
        # On sparse rows a slow start says little: the diagonal usually picks up speed.
        if not ahead or self.objective.source.sparse_entries:
            return False
        full = self._ladder[-1]
        if full.outputs > 1 and full.memory > _MEMORY_FOR_A_FIRST_BUILD:
            return False  # One block for each class does nearly as well.
        cost = 1.5 * full.cost(full.usual_sample()) + 15 * self.pass_cost
        if worthwhile := cost < ahead and fits_in_memory(2 * full.memory):
            self._climb_to(full)
        return worthwhile

    def learn(self, before: Point, after: Point) -> None:
        move, change = after.coefficients - before.coefficients, after.gradient - before.gradient
        self._history.add(move, change)

    def step(self, point: Point) -> np.ndarray:
        return self._quasi_newton(point.gradient, self._history)

    def _quasi_newton(self, slopes: np.ndarray, history: Secants) -> np.ndarray:
        self._slopes = slopes
        if not (history and isinstance(self._rung, Diagonal)):
            return history.solve(-slopes, self._inverse)
        # The correlations left out change the scale, which the last step measured.
        change, curvature = history.latest()
        expected = np.vdot(change, self._inverse(change.reshape(slopes.shape)))
        self._scales.append(scale := curvature / (expected + 1e-300))
        return history.solve(-slopes, self._inverse, scale)


class OrthantSteps(SmoothSteps):
    """For an L1 penalty on many coefficients: while no sign changes, the objective is smooth.

    Each step is L-BFGS's on the coefficients that are in use or want to be, stopped at zero.
    """

    _longest_history = 8

    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        self._climb_to(self._ladder[0])

    def improve(self, spent: float) -> bool:
        return False

    def step(self, point: Point) -> np.ndarray:
        values, violations = point.coefficients, self.objective.violations(point)
        signs = np.where(values != 0, np.sign(values), -np.sign(point.gradient) * (violations > 0))
        free = signs != 0
        signs[-1], free[-1] = 0.0, True
        slopes = (point.gradient + self.objective.l1 * signs) * free
        history = self._history.within(free)
        step = self._quasi_newton(slopes, history) * free
        for _ in range(12 if history else 50):
            stopped = np.where((values + step) * signs < 0, -values, step)
            if np.vdot(slopes, stopped) <= 0.1 * np.vdot(slopes, step):
                return stopped
            step /= 2
        if not history:
            return stopped
        # The history leans on a coefficient that is all but zero, and cannot move any further.
        self._history.clear()
        return self.step(point)
