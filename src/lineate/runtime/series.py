"""exp and log for kernels. The compiler cannot vectorise calls of them, but it can these series."""

from math import factorial, log

import numpy as np

from lineate.runtime.compiling import inlined

_POWER_OF_TWO = np.array([log(2) ** power / factorial(power) for power in range(13, -1, -1)])
_ATANH = 1 / np.arange(31, 0, -2)


@inlined
def exp_of_minus(size: float) -> float:
    """For size ≥ 0. It never falls below 1e-301."""
    exponent = -1000.0 if size > 693 else -size / log(2)
    whole, result = np.int32(exponent - 0.5), 0.0
    for term in range(len(_POWER_OF_TWO)):
        result = result * (exponent - whole) + _POWER_OF_TWO[term]
    return result * np.int64((whole + 1023) << 52).view(np.float64)


@inlined
def log_of_one_plus(small: float) -> float:
    """For `small` from 0 to 1, as twice an atanh."""
    ratio, series = small / (2 + small), 0.0
    for term in range(len(_ATANH)):
        series = series * (ratio * ratio) + _ATANH[term]
    return 2 * ratio * series


@inlined
def logarithm(value: float) -> float:
    """For value ≥ 1."""
    power = np.int32(np.float64(value).view(np.int64) >> 52) - 1023
    fraction = value * np.int64((1023 - power) << 52).view(np.float64) - 1
    return np.int32(power) * log(2) + log_of_one_plus(fraction)
