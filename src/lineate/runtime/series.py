"""exp and log for kernels. The compiler cannot vectorise calls of them, but it can these series."""

from math import factorial, log

import numpy as np

from lineate.runtime.compiling import inlined

# Tuples, since passing an array to `_polynomial` stops its caller's loop from being vectorised.
_POWER_OF_TWO = tuple(log(2) ** power / factorial(power) for power in range(13, -1, -1))
_ATANH = tuple(1 / odd for odd in range(31, 0, -2))


@inlined
def _polynomial(factors: tuple[float, ...], value: float) -> float:
    """Highest power first, and an even number. Two short chains of sums run side by side."""
    odd, even = factors[0], factors[1]
    for pair in range(1, len(factors) // 2):
        odd = odd * (value * value) + factors[2 * pair]
        even = even * (value * value) + factors[2 * pair + 1]
    return odd * value + even


@inlined
def exp_of_minus(size: float) -> float:
    """For size ≥ 0. It never falls below 1e-301."""
    exponent = -1000.0 if size > 693 else size * (-1 / log(2))
    whole = np.int32(exponent - 0.5)
    power = np.int64((whole + 1023) << 52).view(np.float64)
    return power * _polynomial(_POWER_OF_TWO, exponent - whole)


@inlined
def log_of_one_plus(small: float) -> float:
    """For `small` from 0 to 1, as twice an atanh."""
    ratio = small / (2 + small)
    return 2 * ratio * _polynomial(_ATANH, ratio * ratio)


@inlined
def logarithm(value: float) -> float:
    """For value ≥ 1."""
    power = np.int32(np.float64(value).view(np.int64) >> 52) - 1023
    fraction = value * np.int64((1023 - power) << 52).view(np.float64) - 1
    return np.int32(power) * log(2) + log_of_one_plus(fraction)
