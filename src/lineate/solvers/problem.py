"""What is to be minimised, and what a solver found."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lineate.losses import Loss
from lineate.runtime.classes import frozen
from lineate.solvers.moments import Moments
from lineate.sources import Source


@dataclass(frozen=True)
class Penalty:
    """l1 Σ |s w| + ½ l2 Σ (s w)², with one scale s for each column. The intercept is free."""

    l1: float = 0.0
    l2: float = 0.0
    scales: np.ndarray | None = None
    positive: bool = False  # also require w ≥ 0

    @property
    def smooth(self) -> bool:
        return self.l1 == 0 and not self.positive

    @property
    def absent(self) -> bool:
        return self.smooth and self.l2 == 0

    def times(self, factor: float) -> "Penalty":
        return Penalty(self.l1 * factor, self.l2 * factor, self.scales, self.positive)

    def by_column(self, columns: int) -> tuple[np.ndarray, np.ndarray]:
        """The factors of |w| and of ½ w²."""
        scales = np.ones(columns) if self.scales is None else self.scales
        return self.l1 * scales, self.l2 * scales * scales


@frozen
class Problem:
    """Minimise Σ weight × loss(xᵀW + b, y) + penalty(W)."""

    source: Source
    loss: Loss
    penalty: Penalty = Penalty()
    intercept: bool = True
    tolerance: float | None = None  # on the coefficients, relative; None reaches the optimum
    max_iterations: int | None = None
    resolution: float = 2.0**-53  # the relative rounding in X, below which columns are collinear


@frozen
class Solution:
    coefficients: np.ndarray  # (columns + 1) × outputs, with the intercept last
    converged: bool
    iterations: int = 1
    gap: float = 0.0  # an estimate of the objective's excess over its minimum
    minimum: float | None = None  # the objective here, where the solver knows it
    separation: np.ndarray | None = None  # a direction in which the loss falls for ever
    rank: int | None = None
    root: np.ndarray | None = None  # least squares: R with RᵀR the centred Gram matrix
    moments: Moments | None = None  # least squares, where the route had them in full precision

    def transformed(self, function: Callable[[np.ndarray], np.ndarray]) -> "Solution":
        """In other coordinates, given the linear map to them."""
        separation = None if self.separation is None else function(self.separation)
        return replace(self, coefficients=function(self.coefficients), separation=separation)
