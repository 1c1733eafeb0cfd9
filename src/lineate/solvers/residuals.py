"""Residuals y − Xw − b and their products with X, to about 24 digits.

Each factor is cut into slices so short that BLAS multiplies and adds them without rounding (Ozaki's
scheme). Only the small remainders are rounded, and any kind of block can do the products.
"""

import numpy as np

from lineate.runtime.classes import frozen
from lineate.sources import Rows

_BITS_OF_X = 26


@frozen
class Compensated:
    """A sum, with what rounding took from it."""

    high: np.ndarray
    low: np.ndarray | float = 0.0

    def __add__(self, other: "Compensated") -> "Compensated":
        total = self.high + other.high
        taken = total - self.high
        lost = (self.high - (total - taken)) + (other.high - taken)
        return Compensated(total, self.low + other.low + lost)

    @property
    def value(self) -> np.ndarray:
        return self.high + self.low


def _round_to(values: np.ndarray, step: np.ndarray) -> np.ndarray:
    """To multiples of `step`, a power of two."""
    large = step * (1.5 * 2.0**52)
    rounded = values + large
    rounded -= large
    return rounded


def _power_above(values: np.ndarray) -> np.ndarray:
    return np.ldexp(1.0, np.frexp(values)[1])


def _slices(values: np.ndarray) -> np.ndarray:
    """Each row as two slices short enough for exact sums along it, and a remainder."""
    bits = max(52 - _BITS_OF_X - values.shape[1].bit_length(), 1)
    step = _power_above(np.abs(values).max(axis=1, keepdims=True, initial=0.0)) * 2.0**-bits
    first = _round_to(values, step)
    rest = values - first
    second = _round_to(rest, step * 2.0**-bits)
    return np.stack([first, second, rest - second])


def _total(first: np.ndarray, second: np.ndarray, rest: np.ndarray) -> Compensated:
    return Compensated(first, rest) + Compensated(second)


class PreciseRows:
    def __init__(self, rows: Rows) -> None:
        block, self._rows = rows.features, rows
        self._bounds = _power_above(block.summarise(None, np.zeros(block.shape[1])).reach)
        steps = self._bounds * 2.0**-_BITS_OF_X
        self._high = block.map_values(lambda values, at: _round_to(values, steps[at]))
        self._low = block.map_values(lambda values, at: values - _round_to(values, steps[at]))

    def residuals(self, coefficients: np.ndarray) -> Compensated:
        slopes = -coefficients[:-1]
        slices = _slices(slopes.T * self._bounds) / self._bounds
        shape = (3, slopes.shape[1], len(self._rows))
        first, second, rest = self._high.product(np.concatenate(slices).T).reshape(shape)
        fitted = _total(first, second, rest + self._low.product(slopes))
        total = fitted + Compensated(-coefficients[-1][:, None]) + Compensated(self._rows.targets)
        return Compensated(total.high) + Compensated(np.asarray(total.low))

    def products(self, residuals: Compensated) -> Compensated:
        """[X, 1]ᵀ (weights × residuals)."""
        high = self._rows.weigh(residuals.high)
        slices = _slices(high)
        slices[2] += self._rows.weigh(np.asarray(residuals.low))
        stacked = np.concatenate(slices)
        products = np.vstack([self._high.transposed_product(stacked), stacked.sum(axis=1)])
        first, second, rest = np.split(products, 3, axis=1)
        rest[:-1] += self._low.transposed_product(high)
        return _total(first, second, rest)
