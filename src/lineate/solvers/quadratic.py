"""Minimise  gᵀ(x − s) + ½ (x − s)ᵀH(x − s) + Σ l1 |x| + ½ Σ l2 x²  for a sequence of penalties.

Coordinate descent finds which coefficients are nonzero, and their signs. One linear solve on those
then gives their values, which descent alone would take thousands of sweeps to settle when columns
are correlated. The Cholesky factor is updated as coefficients enter and leave.
"""

import numpy as np

from lineate.runtime.compiling import Matrix, Vector, kernel, subroutine

_MOST_ROUNDS = 200
_IDLE_SWEEPS = 2


@subroutine
def _move(hessian: Matrix, slopes: Vector, point: Vector, index: int, value: float) -> None:
    change, point[index] = value - point[index], value
    if change != 0:
        for other in range(len(slopes)):
            slopes[other] += change * hessian[index, other]


@subroutine
def _sweep(
    hessian: Matrix, slopes: Vector, point: Vector, l1: Vector, l2: Vector, bounded: Vector
) -> int:
    """Returns how many coefficients entered or left."""
    changes = 0
    for index in range(len(point)):
        pull, value = hessian[index, index] * point[index] - slopes[index], 0.0
        excess = (pull if bounded[index] else abs(pull)) - l1[index]
        if excess > 1e-13 * l1[index] and hessian[index, index] > 0:
            value = (excess if pull > 0 else -excess) / (hessian[index, index] + l2[index])
        changes += (value == 0) != (point[index] == 0)
        _move(hessian, slopes, point, index, value)
    return changes


@subroutine
def _forward(factor: Matrix, vector: Vector, first: int, count: int) -> None:
    for row in range(first, count):
        total = 0.0
        for column in range(row):
            total += factor[row, column] * vector[column]
        vector[row] = (vector[row] - total) / factor[row, row]


@subroutine
def _forward_four(factor: Matrix, count: int) -> None:
    """The same for the four rows below the factor, which is then read a quarter as often."""
    a, b, c, d = factor[count], factor[count + 1], factor[count + 2], factor[count + 3]
    for row in range(count):
        known = factor[row]
        for_a = for_b = for_c = for_d = 0.0
        for column in range(row):
            for_a += known[column] * a[column]
            for_b += known[column] * b[column]
            for_c += known[column] * c[column]
            for_d += known[column] * d[column]
        a[row], b[row] = (a[row] - for_a) / known[row], (b[row] - for_b) / known[row]
        c[row], d[row] = (c[row] - for_c) / known[row], (d[row] - for_d) / known[row]


@subroutine
def _enter(
    hessian: Matrix, l2: Vector, factor: Matrix, active: Vector, count: int, total: int
) -> None:
    """Extend the factor from the first `count` active coefficients to the first `total`."""
    for place in range(count, total):
        for slot in range(place):
            factor[place, slot] = hessian[active[place], active[slot]]
    for first in range(count, total, 4):
        solved = first if first + 4 <= total else np.intp(0)
        if solved:
            _forward_four(factor, first)
        for place in range(first, min(first + 4, total)):
            row, diagonal = factor[place], hessian[active[place], active[place]]
            _forward(factor, row, solved, place)
            # A slight ridge gives a dependent column a long step, which ends at a zero.
            ridge = 1e-12 * diagonal
            pivot = diagonal + l2[active[place]] + ridge
            for slot in range(place):
                pivot -= row[slot] * row[slot]
            row[place] = np.sqrt(max(pivot, ridge / 2))


@subroutine
def _leave(factor: Matrix, active: Vector, count: int, slot: int) -> None:
    """Delete a row, and rotate the columns until the factor is triangular again.

    The rotations are applied to a few rows at a time, which stay in the cache.
    """
    cosines, sines = np.empty(count), np.empty(count)
    for first in range(slot, count - 1, 8):
        last = min(first + 8, count - 1)
        for row in range(first, last):
            active[row], above, below = active[row + 1], factor[row], factor[row + 1]
            for column in range(row + 2):
                above[column] = below[column]
        for column in range(slot, last):
            if column >= first:
                left, right = factor[column, column], factor[column, column + 1]
                length = np.hypot(left, right)
                cosines[column], sines[column] = left / length, right / length
            cosine, sine, at = cosines[column], sines[column], np.uint64(column)
            for row in range(max(first, column), last):
                pair = factor[np.uint64(row)]
                left, right = pair[at], pair[at + np.uint64(1)]
                pair[at], pair[at + np.uint64(1)] = (
                    cosine * left + sine * right,
                    cosine * right - sine * left,
                )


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
        _forward(factor, step, np.intp(0), count)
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
            # A sweep costs less than it would to let one coefficient leave the factor later.
            idle, patience = 0, _IDLE_SWEEPS if count else 3 * _IDLE_SWEEPS
            for _ in range(patience + (size // 200 if count else 14 + size // 10)):
                idle = 0 if _sweep(hessian, slopes, point, l1, l2, bounded) else idle + 1
                if idle == patience:
                    break
            if not count and _is_optimal(hessian, slopes, point, l1, l2, bounded):
                rounds[position] = attempt + 1
                break
            known[:] = 0.0
            for slot in range(count - 1, -1, -1):
                known[active[slot]] = 1.0
                if point[active[slot]] == 0:
                    _leave(factor, active, count, slot)
                    count -= 1
            total = count
            for index in range(size):
                if point[index] != 0 and not known[index]:
                    active[total] = index
                    total += 1
            _enter(hessian, l2, factor, active, count, total)
            count = _settle(hessian, slopes, point, l1, l2, bounded, factor, active, total)
            if np.isnan(slopes[0]):
                break
            if _is_optimal(hessian, slopes, point, l1, l2, bounded):
                rounds[position] = attempt + 1
                break
        for index in range(size):
            path[position, index] = point[index]
    return path, rounds
