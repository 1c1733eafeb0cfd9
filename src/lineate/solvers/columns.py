"""Coordinate descent down the columns of X, on  gᵀd + ½ dᵀHd + Σ l1 |w + d|.

H is never formed. Each row's share is diag(a) − bbᵀ over the outputs, where b is nonzero only for
softmax. Every move also shifts the intercept by the column's weighted mean, without touching the
rows where the column is zero: frequent words would otherwise slow each other down.
"""

import numpy as np

from lineate.losses import Softmax
from lineate.runtime.compiling import kernel
from lineate.solvers.objective import Objective, Point, move_intercept
from lineate.sources import Source

Vector = Matrix = np.ndarray

_MOST_SWEEPS = 200
_SHARE_LEFT = 1e-3  # stop when a sweep gains less than this share of the gain so far


class ColumnWalk:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._rows = objective.source.collect()
        self._block = self._rows.features.shifted(objective.shift)
        matrix = self._block.to_sparse().tocsc()
        self._entries = (
            matrix.indptr.astype(np.uint64),
            matrix.indices.astype(np.uint32),
            matrix.data,
        )

    def step(self, point: Point, wanted: np.ndarray) -> np.ndarray:
        objective, loss, rows = self._objective, self._objective.loss, self._rows
        coefficients = objective.for_blocks(point.coefficients)
        parts = Source.of(rows).reduce(
            lambda part: [part.features.shifted(objective.shift).raw(coefficients)], loss.outputs
        )
        raw = np.concatenate(parts, axis=1)
        if isinstance(loss, Softmax):
            probabilities = loss.mean(raw)
            diagonal = rows.weigh(probabilities)
            coupling = np.ascontiguousarray(np.sqrt(diagonal * probabilities).T)
            intercepts = np.diag(diagonal.sum(axis=1)) - coupling.T @ coupling
        else:
            diagonal, coupling = rows.weigh(loss.curvature_along(raw, np.ones((1, 1)))), None
            intercepts = diagonal.sum(keepdims=True)
        slopes = point.gradient.copy()
        slopes[:-1] += objective.centre[:, None] * slopes[-1]
        moved = coefficients.copy()
        _walk(
            *self._entries,
            np.argwhere(wanted.T),
            diagonal,
            coupling,
            intercepts * objective.problem.intercept,
            slopes - objective.l2 * coefficients,
            objective.l1[:, 0].copy(),
            objective.l2[:, 0].copy(),
            objective.problem.penalty.positive,
            moved,
        )
        step = move_intercept(moved - coefficients, objective.centre)
        if loss.outputs > 1:
            step[-1] -= step[-1].mean()
        return step


@kernel
def _measure(
    starts: Vector,
    rows: Vector,
    values: Vector,
    coordinates: Matrix,
    diagonal: Matrix,
    coupling: Matrix | None,
) -> tuple[Vector, Matrix]:
    """Each coordinate's own second derivative, and its mixed ones with the intercepts."""
    own, mixed = np.zeros(len(coordinates)), np.zeros((len(coordinates), len(diagonal)))
    for slot in range(len(coordinates)):
        output, column = coordinates[slot, 0], coordinates[slot, 1]
        weights, total, square = diagonal[output], 0.0, 0.0
        for entry in range(starts[column], starts[column + 1]):
            row, value = rows[entry], values[entry]
            total += weights[row] * value
            square += weights[row] * value * value
            if coupling is not None:
                shared = coupling[row, output] * value
                square -= shared * shared
                for other in range(len(diagonal)):
                    mixed[slot, other] -= shared * coupling[row, other]
        own[slot] = square
        mixed[slot, output] += total
    return own, mixed


@kernel
def _walk(
    starts: Vector,
    rows: Vector,
    values: Vector,
    coordinates: Matrix,
    diagonal: Matrix,
    coupling: Matrix | None,
    intercepts: Matrix,
    slopes: Matrix,
    l1: Vector,
    l2: Vector,
    positive: bool,
    coefficients: Matrix,
) -> None:
    """`intercepts` is their block of H, or zero if the model has none."""
    outputs, gained = len(diagonal), 0.0
    own, mixed = _measure(starts, rows, values, coordinates, diagonal, coupling)
    # The moves so far: a × their sparse part of the raw predictions, bᵀ that part, and intercepts.
    pulls, shared, offsets = (
        np.zeros(diagonal.shape),
        np.zeros(diagonal.shape[1]),
        np.zeros(outputs),
    )
    levels = slopes[-1].copy()
    for _ in range(_MOST_SWEEPS):
        gain = 0.0
        for output in range(outputs):
            if intercepts[output, output] > 0:
                change = -levels[output] / intercepts[output, output]
                offsets[output] += change
                for other in range(outputs):
                    levels[other] += change * intercepts[output, other]
        for slot in range(len(coordinates)):
            output, column = coordinates[slot, 0], coordinates[slot, 1]
            pull, weights, slope = pulls[output], diagonal[output], slopes[column, output]
            for entry in range(starts[column], starts[column + 1]):
                slope += values[entry] * pull[rows[entry]]
                if coupling is not None:
                    slope -= values[entry] * coupling[rows[entry], output] * shared[rows[entry]]
            for other in range(outputs):
                slope += mixed[slot, other] * offsets[other]
            total = intercepts[output, output]
            mean = mixed[slot, output] / total if total > 0 else 0.0
            curvature = max(own[slot] - mean * mixed[slot, output], 1e-12 * own[slot]) + 1e-300
            target = curvature * coefficients[column, output] - slope + mean * levels[output]
            excess = max((target if positive else abs(target)) - l1[column], 0.0)
            value = (excess if target > 0 else -excess) / (curvature + l2[column])
            change = value - coefficients[column, output]
            if change == 0:
                continue
            gain += (curvature + l2[column]) * change * change
            coefficients[column, output] = value
            offsets[output] -= mean * change
            for other in range(outputs):
                levels[other] += change * (mixed[slot, other] - mean * intercepts[output, other])
            for entry in range(starts[column], starts[column + 1]):
                pull[rows[entry]] += change * values[entry] * weights[rows[entry]]
                if coupling is not None:
                    shared[rows[entry]] += change * values[entry] * coupling[rows[entry], output]
        gained += gain
        if gain <= _SHARE_LEFT * gained:
            break
    for output in range(outputs):
        coefficients[-1, output] += offsets[output]
