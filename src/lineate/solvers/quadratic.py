"""Minimise  gᵀ(x − s) + ½ (x − s)ᵀH(x − s) + Σ l1 |x| + ½ Σ l2 x²  for a sequence of penalties.

Coordinate descent finds which coefficients are nonzero, and their signs. One linear solve on those
then gives their values, which descent alone would take thousands of sweeps to settle when columns
are correlated. The Cholesky factor is updated as coefficients enter and leave.
"""

import numpy as np

from lineate.runtime.compiling import Matrix, Vector, kernel, subroutine

_MOST_ROUNDS = 200
_SWEEPS_PER_ROUND = 2


@subroutine
def _move(hessian: Matrix, slopes: Vector, point: Vector, index: int, value: float) -> None:
    change, point[index] = value - point[index], value
    if change != 0:
        for other in range(len(slopes)):
            slopes[other] += change * hessian[index, other]


@subroutine
def _sweep(
    hessian: Matrix, slopes: Vector, point: Vector, l1: Vector, l2: Vector, bounded: Vector
) -> None:
    for index in range(len(point)):
        pull, value = hessian[index, index] * point[index] - slopes[index], 0.0
        excess = (pull if bounded[index] else abs(pull)) - l1[index]
        if excess > 1e-13 * l1[index] and hessian[index, index] > 0:
            value = (excess if pull > 0 else -excess) / (hessian[index, index] + l2[index])
        _move(hessian, slopes, point, index, value)


@subroutine
def _forward(factor: Matrix, vector: Vector, count: int) -> None:
    for row in range(count):
        total = 0.0
        for column in range(row):
            total += factor[row, column] * vector[column]
        vector[row] = (vector[row] - total) / factor[row, row]


@subroutine
def _enter(
    hessian: Matrix, l2: Vector, factor: Matrix, active: Vector, count: int, index: int
) -> None:
    active[count], row = index, factor[count]
    for slot in range(count):
        row[slot] = hessian[index, active[slot]]
    _forward(factor, row, count)
    # A slight ridge gives a dependent column a long step, which ends when something reaches zero.
    ridge = 1e-12 * hessian[index, index]
    pivot = hessian[index, index] + l2[index] + ridge
    for slot in range(count):
        pivot -= row[slot] * row[slot]
    row[count] = np.sqrt(max(pivot, ridge / 2))


@subroutine
def _leave(factor: Matrix, active: Vector, count: int, slot: int) -> None:
    """Delete a row, and rotate the columns until the factor is triangular again."""
    for row in range(slot, count - 1):
        active[row] = active[row + 1]
        for column in range(row + 2):
            factor[row, column] = factor[row + 1, column]
    for column in range(slot, count - 1):
        length = np.hypot(factor[column, column], factor[column, column + 1])
        cosine, sine = factor[column, column] / length, factor[column, column + 1] / length
        for row in range(column, count - 1):
            left, right = factor[row, column], factor[row, column + 1]
            factor[row, column] = cosine * left + sine * right
            factor[row, column + 1] = cosine * right - sine * left


@subroutine
def _settle(
    hessian: Matrix,
    slopes: Vector,
    point: Vector,
    l1: Vector,
    l2: Vector,
    bounded: Vector,
    factor: Matrix,
    active: Vector,
    count: int,
) -> int:
    """Go to the minimum for the present signs, dropping each coefficient that meets zero."""
    values, wanted, step = np.empty(count), np.empty(count), np.empty(count)
    for slot in range(count):
        index = active[slot]
        values[slot] = point[index]
        wanted[slot] = -slopes[index] - l2[index] * point[index] - l1[index] * np.sign(point[index])
    while True:
        for slot in range(count):
            step[slot] = wanted[slot]
        _forward(factor, step, count)
        length, blocking = 1.0, -1
        for slot in range(count - 1, -1, -1):
            step[slot] = change = step[slot] / factor[slot, slot]
            for earlier in range(slot):
                step[earlier] -= factor[slot, earlier] * change
            kinked = l1[active[slot]] > 0 or bounded[active[slot]]
            if kinked and change * values[slot] < 0 and -values[slot] / change < length:
                length, blocking = -values[slot] / change, slot
        for slot in range(count):
            values[slot] += length * step[slot]
            wanted[slot] *= 1 - length
        if blocking < 0:
            break
        _move(hessian, slopes, point, active[blocking], 0.0)
        _leave(factor, active, count, blocking)
        count -= 1
        for slot in range(blocking, count):
            values[slot], wanted[slot] = values[slot + 1], wanted[slot + 1]
    for slot in range(count):
        _move(hessian, slopes, point, active[slot], values[slot])
    return count


@subroutine
def _is_optimal(
    hessian: Matrix, slopes: Vector, point: Vector, l1: Vector, l2: Vector, bounded: Vector
) -> bool:
    """Whether every slope is balanced by the penalty, as nearly as rounding allows."""
    size = violation = 0.0
    for index in range(len(point)):
        root, slope = np.sqrt(hessian[index, index]), slopes[index] + l2[index] * point[index]
        if point[index] != 0:
            excess = abs(slope + l1[index] * np.sign(point[index]))
        else:
            excess = (-slope if bounded[index] else abs(slope)) - l1[index]
        if root > 0 and l1[index] < np.inf:
            size += abs(point[index]) * root + abs(slopes[index]) / root
            violation = max(violation, excess / root)
    return violation <= 1e-13 * size < np.inf


@kernel
def trace_path(
    hessian: Matrix, gradient: Vector, start: Vector, l1s: Matrix, l2s: Matrix, bounded: Vector
) -> tuple[Matrix, Vector]:
    """The minimum for each row of `l1s` and `l2s`, and its rounds: negative if they ran out."""
    size, count = len(start), np.intp(0)  # A plain 0 would have subroutines compiled twice.
    point, slopes = start.copy(), gradient.copy()
    factor, active = np.empty((size, size)), np.empty(size, np.int64)
    path, rounds = np.empty(l1s.shape), np.empty(len(l1s), np.int64)
    known = np.empty(size)
    for position in range(len(l1s)):
        l1, l2 = l1s[position], l2s[position]
        for index in range(size):
            if position and l2[index] != l2s[position - 1, index]:
                count = np.intp(0)
        rounds[position] = -_MOST_ROUNDS
        for attempt in range(_MOST_ROUNDS):
            for _ in range(_SWEEPS_PER_ROUND if count else 10 * _SWEEPS_PER_ROUND):
                _sweep(hessian, slopes, point, l1, l2, bounded)
            known[:] = 0.0
            for slot in range(count - 1, -1, -1):
                known[active[slot]] = 1.0
                if point[active[slot]] == 0:
                    _leave(factor, active, count, slot)
                    count -= 1
            for index in range(size):
                if point[index] != 0 and not known[index]:
                    _enter(hessian, l2, factor, active, count, index)
                    count += 1
            count = _settle(hessian, slopes, point, l1, l2, bounded, factor, active, count)
            if np.isnan(slopes[0]):
                break
            if _is_optimal(hessian, slopes, point, l1, l2, bounded):
                rounds[position] = attempt + 1
                break
        for index in range(size):
            path[position, index] = point[index]
    return path, rounds
