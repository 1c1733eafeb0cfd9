"""The compiled inner loop of stochastic gradient descent.

For each batch,  velocity ← momentum × velocity − rate × gain × (mean gradient + l2 w)  and then
w ← w + velocity. Steps follow one another, so this loop cannot be a pass over blocks.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from lineate.blocks import DenseBlock, SparseBlock
from lineate.blocks.dense import read_only
from lineate.losses import Loss, Squared
from lineate.runtime.compiling import Matrix, Vector, kernel, prefetch, subroutine
from lineate.runtime.threads import take_turns
from lineate.solvers.fused_kernels import add_gradient
from lineate.solvers.step_size import Geometry
from lineate.sources import Rows

_ROWS_AHEAD = 12
_GATHERED_BYTES = 4 << 20  # less would spend too long on waking the threads
_CACHED_BYTES = 16 << 20


class MiniBatches:
    def __init__(
        self, rows: Rows, loss: Loss, geometry: Geometry, l2: np.ndarray, intercept: bool
    ) -> None:
        block, columns = rows.features, np.arange(len(l2))
        if isinstance(block, SparseBlock):
            dense, positions, self._entries = block.dense, block.positions, block.entries
        else:
            dense = block if isinstance(block, DenseBlock) else DenseBlock(block.to_dense())
            positions, columns, self._entries = columns, columns[:0], (None, None, None)  # type: ignore[assignment]
        # The loop keeps the dense columns first, then the intercept, then the compressed columns.
        self._terms = np.concatenate([positions, [len(l2)], columns])
        self._values, self._centre = dense.for_kernels(), geometry.centre[positions]
        self._gains = np.append(geometry.gains, float(intercept))[self._terms]
        self._l2 = np.append(l2, 0.0)[self._terms]
        self._targets = read_only(np.ascontiguousarray(rows.targets, np.float64).reshape(-1))
        self._weights = read_only(np.empty(0) if rows.weights is None else rows.weights.copy())
        self._squared = isinstance(loss, Squared)

    def run(
        self,
        segments: list[Vector],
        size: int,
        rate: float,
        momentum: float,
        coefficients: Matrix,
        velocity: Matrix,
    ) -> Iterator[int]:
        """Take each segment's rows, `size` at a time, changing the last two arguments in place.

        It pauses after each segment, and gives its length.
        """
        state = [np.ascontiguousarray(array[self._terms].T) for array in (coefficients, velocity)]
        rule = size, rate * self._gains, self._l2, float(momentum), *state
        plain = self._entries[0] is None and coefficients.shape[1] == 1 and size >= 4
        length = plain * size * (_GATHERED_BYTES // max(size * self._values[:1].nbytes, 1))
        step = partial(self._step, rule)
        for order in segments:
            if length:
                parts = [order[at : at + length] for at in range(0, len(order), length)]
                # Fetching scattered rows takes longer than stepping, and needs no order.
                take_turns(self._gather, step, parts, self._values.nbytes > _CACHED_BYTES)
            else:
                rows = self._values, self._centre, *self._entries, self._targets, self._weights
                _descend(*rows, self._squared, order, *rule)
            for array, changed in zip((coefficients, velocity), state, strict=True):
                # A dense column also has an idle place among the compressed, so it is written last.
                array[self._terms[::-1]] = changed.T[::-1]
            yield len(order)

    def _step(self, rule: tuple[Any, ...], gathered: tuple[Matrix, Vector, Vector]) -> None:
        values, targets, weights = gathered
        _descend_in_order(values, self._centre, targets, weights, self._squared, *rule)

    def _gather(self, rows: Vector) -> tuple[Matrix, Vector, Vector]:
        weights = read_only(self._weights[rows]) if len(self._weights) else self._weights
        values = np.empty((len(rows), self._values.shape[1]), self._values.dtype)
        _copy_rows(self._values, rows, values)
        return read_only(values), self._targets[rows], weights


@subroutine
def _prefetch_row(values: Matrix, row: int) -> None:
    """The start of a row; the processor follows a long one by itself."""
    start = np.intp(values.ctypes.data) + np.intp(row) * values.strides[0]
    for offset in range(0, min(values.strides[0] + 32, 2048), 64):
        prefetch(start + offset)


@kernel
def _copy_rows(values: Matrix, rows: Vector, copy: Matrix) -> None:
    """`take`, without waiting for memory at each row."""
    for position in range(len(rows)):
        _prefetch_row(values, rows[min(position + _ROWS_AHEAD, len(rows) - 1)])
        row = np.uint64(rows[position])
        for column in range(values.shape[1]):
            copy[position, column] = values[row, column]


@subroutine
def _turn_into_slopes(raw: Vector, target: float, squared: bool) -> None:
    """For one row, in place, and for softmax if there are several outputs."""
    if len(raw) == 1:
        raw[0] = (raw[0] if squared else 1 / (1 + np.exp(-raw[0]))) - target
        return
    largest, total = raw[0], 0.0
    for output in range(len(raw)):
        largest = max(largest, raw[output])
    for output in range(len(raw)):
        raw[output] = np.exp(raw[output] - largest)
        total += raw[output]
    for output in range(len(raw)):
        raw[output] = raw[output] / total - (output == target)


@subroutine
def _catch_up(coefficients: Matrix, term: int, decay: float, missed: int) -> None:
    """Without momentum an untouched column only decays, which can wait until it is used."""
    if missed and decay:
        for output in range(len(coefficients)):
            coefficients[output, term] *= (1 - decay) ** missed


@subroutine
def _step_touched(
    terms: Vector,
    offset: int,
    gradient: Matrix,
    coefficients: Matrix,
    rates: Vector,
    l2: Vector,
    updated: Vector,
    batch: int,
) -> None:
    """Step the compressed columns of one row, unless another row of the batch already did."""
    for entry in range(len(terms)):
        term = offset + terms[entry]
        for output in range(len(coefficients) if updated[term] < batch else 0):
            slope = gradient[output, term] + l2[term] * coefficients[output, term]
            coefficients[output, term] -= rates[term] * slope
            gradient[output, term] = 0.0
        updated[term] = batch


@subroutine
def _step_all(
    count: int,
    gradient: Matrix,
    coefficients: Matrix,
    rates: Vector,
    l2: Vector,
    momentum: float,
    velocity: Matrix,
) -> None:
    for output in range(len(coefficients)):
        for term in range(count):
            slope = gradient[output, term] + l2[term] * coefficients[output, term]
            velocity[output, term] = momentum * velocity[output, term] - rates[term] * slope
            coefficients[output, term] += velocity[output, term]
            gradient[output, term] = 0.0


@kernel
def _descend_in_order(
    dense: Matrix,
    centre: Vector,
    targets: Vector,
    weights: Vector,
    squared: bool,
    size: int,
    rates: Vector,
    l2: Vector,
    momentum: float,
    coefficients: Matrix,
    velocity: Matrix,
) -> None:
    """For one output and adjacent rows, a batch is a small pass."""
    gradient = np.zeros(coefficients.shape)
    for first in range(0, len(dense), size):
        last = min(first + size, len(dense))
        rows, actual, counts = dense[first:last], targets[first:last], weights[first:last]
        add_gradient(rows, centre, coefficients[0], actual, counts, squared, gradient[0])
        for term in range(len(rates)):
            gradient[0, term] /= last - first
        _step_all(len(rates), gradient, coefficients, rates, l2, momentum, velocity)


@kernel
def _descend(
    dense: Matrix,
    centre: Vector,
    starts: Vector | None,
    columns: Any,
    values: Vector | None,
    targets: Vector,
    weights: Vector,
    squared: bool,
    order: Vector,
    size: int,
    rates: Vector,
    l2: Vector,
    momentum: float,
    coefficients: Matrix,
    velocity: Matrix,
) -> None:
    (outputs, terms), offset = coefficients.shape, len(centre) + 1
    gradient, raw, centred = np.zeros((outputs, terms)), np.empty(outputs), np.ones(offset)
    eager = terms if momentum else offset  # the terms that every batch steps
    updated, batch = np.zeros(terms, np.int64), 0
    for first in range(0, len(order), size):
        last = min(first + size, len(order))
        for position in range(first, last):
            row, ahead = order[position], order[min(position + _ROWS_AHEAD, len(order) - 1)]
            prefetch(np.intp(targets.ctypes.data) + 8 * ahead)
            _prefetch_row(dense, ahead)
            for term in range(len(centre)):
                centred[term] = dense[row, term] - centre[term]
            for output in range(outputs):
                total = 0.0
                for term in range(offset):
                    total += coefficients[output, term] * centred[term]
                raw[output] = total
            if starts is not None:
                for entry in range(starts[row], starts[row + 1]):
                    term, value = offset + columns[entry], 1.0 if values is None else values[entry]
                    if term >= eager:
                        _catch_up(coefficients, term, rates[term] * l2[term], batch - updated[term])
                        updated[term] = batch
                    for output in range(outputs):
                        raw[output] += coefficients[output, term] * value
            _turn_into_slopes(raw, targets[row], squared)
            for output in range(outputs):
                slope = raw[output] * (weights[row] if len(weights) else 1.0) / (last - first)
                for term in range(offset):
                    gradient[output, term] += slope * centred[term]
                if starts is not None:
                    for entry in range(starts[row], starts[row + 1]):
                        value = 1.0 if values is None else values[entry]
                        gradient[output, offset + columns[entry]] += slope * value
        _step_all(eager, gradient, coefficients, rates, l2, momentum, velocity)
        batch += 1
        if starts is not None:
            for row in order[first : last if eager < terms else first]:
                touched = columns[starts[row] : starts[row + 1]]
                _step_touched(touched, offset, gradient, coefficients, rates, l2, updated, batch)
    for term in range(eager, terms):
        _catch_up(coefficients, term, rates[term] * l2[term], batch - updated[term])
