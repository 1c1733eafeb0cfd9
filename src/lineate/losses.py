"""The three losses, as functions of raw predictions. Nothing here knows X.

Raw predictions are laid out as outputs × rows, which makes each step a long contiguous loop.
They may be on any device, and results by row stay there.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineate.runtime.arrays import Array, namespace, row_sums, take_rows

_LARGEST_EXPONENT = 700.0  # exp overflows at 709.8
_UNSEEN_SHARE = 1e-12


def sigmoid(raw: Array) -> Array:
    xp = namespace(raw)
    small = xp.exp(-xp.abs(raw))
    return xp.where(raw > 0, 1.0, small) / (1.0 + small)


def softmax_parts(raw: Array) -> tuple[Array, Array, Array]:
    """Over axis 0: `raw` less its maximum, the probabilities, and the log of their divisor."""
    xp = namespace(raw)
    shifted = raw - xp.max(raw, axis=0)
    probabilities = xp.exp(shifted)
    total = xp.sum(probabilities, axis=0)
    probabilities *= 1.0 / total
    return shifted, probabilities, xp.log(total)


class Loss(ABC):
    """A loss summed over rows."""

    outputs: int
    largest_curvature: float  # bounds every eigenvalue of one row's Hessian

    @abstractmethod
    def mean(self, raw: Array) -> Array:
        """The expected target: the prediction itself, or probabilities."""

    @abstractmethod
    def rowwise(self, raw: Array, targets: Array) -> tuple[Array, Array]:
        """Each row's loss, and its derivative with respect to `raw`."""

    @abstractmethod
    def curvatures(self, raw: Array) -> Array:
        """The second derivative with respect to each raw prediction."""

    @abstractmethod
    def constant_fit(self, mean: np.ndarray) -> np.ndarray:
        """The best raw prediction without features, from the mean target or the class shares."""

    def target_totals(self, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The weighted sum of each target, or the weight of each class."""
        return class_totals(targets, weights, max(self.outputs, 2))

    def total(self, raw: Array, targets: Array, weights: Array | None) -> float:
        """The weighted sum of the losses."""
        losses = self.rowwise(raw, targets)[0]
        return float(row_sums(losses if weights is None else losses * weights).sum())

    def evaluate(self, raw: Array, targets: Array, weights: Array | None) -> tuple[float, Array]:
        """The weighted sum of the losses, and its derivative with respect to `raw`."""
        losses, slopes = self.rowwise(raw, targets)
        if weights is not None:
            losses *= weights
            slopes *= weights
        return float(row_sums(losses).sum()), slopes


@dataclass(frozen=True)
class Squared(Loss):
    """½ (raw − y)², with targets as outputs × rows."""

    outputs: int = 1
    largest_curvature = 1.0

    def mean(self, raw: Array) -> Array:
        return raw

    def rowwise(self, raw: Array, targets: Array) -> tuple[Array, Array]:
        errors = raw - targets
        return 0.5 * errors * errors, errors

    def curvatures(self, raw: Array) -> Array:
        return namespace(raw).ones_like(raw)

    def constant_fit(self, mean: np.ndarray) -> np.ndarray:
        return mean


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(raw)) − y raw, with targets 0 and 1."""

    outputs = 1
    largest_curvature = 0.25

    def mean(self, raw: Array) -> Array:
        return sigmoid(raw)

    def rowwise(self, raw: Array, targets: Array) -> tuple[Array, Array]:
        # As a function of the signed error, neither result cancels when a row is nearly certain.
        xp = namespace(raw)
        signs = xp.astype(1 - 2 * targets, xp.float64)
        errors = raw * signs
        odds = xp.exp(xp.minimum(errors, _LARGEST_EXPONENT))
        losses = xp.maximum(xp.log1p(odds), errors)
        odds /= odds + 1.0
        odds *= signs
        return losses, odds

    def curvatures(self, raw: Array) -> Array:
        xp = namespace(raw)
        small = xp.exp(-xp.abs(raw))
        total = small + 1.0
        total *= total  # in place, since fresh arrays cost more than the arithmetic
        small /= total
        return small

    def constant_fit(self, mean: np.ndarray) -> np.ndarray:
        return np.diff(np.log(mean + _UNSEEN_SHARE))


@dataclass(frozen=True)
class Softmax(Loss):
    """−Σ y log softmax(raw), with targets as class codes or as probabilities, classes × rows."""

    outputs: int
    largest_curvature = 0.5

    def mean(self, raw: Array) -> Array:
        return softmax_parts(raw)[1]

    def rowwise(self, raw: Array, targets: Array) -> tuple[Array, Array]:
        xp = namespace(raw)
        shifted, slopes, losses = softmax_parts(raw)
        if targets.ndim == 1 and xp is np and self.outputs > 6:
            own = targets, np.arange(len(targets))
            slopes[own] -= 1.0
            return losses - shifted[own], slopes
        if targets.ndim == 1:
            codes = xp.arange(self.outputs, dtype=xp.int16, device=raw.device)
            targets = xp.astype(codes[:, None] == targets, xp.float64)
        shifted *= targets
        losses -= xp.sum(shifted, axis=0)
        slopes -= targets
        return losses, slopes

    def curvatures(self, raw: Array) -> Array:
        probabilities = self.mean(raw)
        return probabilities * (1.0 - probabilities)

    @cached_property
    def pairs(self) -> tuple[np.ndarray, ...]:
        return np.triu_indices(self.outputs, 1)

    def pair_curvatures(self, raw: Array) -> Array:
        """p_k p_l for each k < l. A row's Hessian is the sum of these × (e_k − e_l)(e_k − e_l)ᵀ."""
        probabilities = self.mean(raw)
        first, second = (take_rows(probabilities, classes) for classes in self.pairs)
        first *= second
        return first

    def constant_fit(self, mean: np.ndarray) -> np.ndarray:
        logarithms = np.log(mean + _UNSEEN_SHARE)
        return logarithms - logarithms.mean()


def class_totals(targets: np.ndarray, weights: np.ndarray | None, classes: int) -> np.ndarray:
    """The weight of each class, from codes or from probabilities."""
    if targets.ndim == 2:
        return targets.sum(axis=1) if weights is None else targets @ weights
    if weights is None and classes == 2:
        positive = np.count_nonzero(targets)
        return np.array([len(targets) - positive, positive], dtype=float)
    return np.bincount(targets, weights, classes).astype(float)
