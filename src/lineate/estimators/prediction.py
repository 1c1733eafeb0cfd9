"""From raw predictions, block by block, to what each method returns."""

import math
from collections.abc import Callable

import numpy as np

from lineate.blocks import Block, DeviceBlock
from lineate.estimators.inputs import is_dask
from lineate.losses import sigmoid, softmax_parts
from lineate.runtime.arrays import Array, beside, namespace, to_host
from lineate.runtime.threads import single_threaded_blas
from lineate.sources import Rows, Source

_ROWS_WORTH_A_PASS = 2000

Finish = Callable[[Array], Array]  # from raw predictions, outputs × rows, to a result by row


def predict_block(block: Block, coefficients: np.ndarray, finish: Finish) -> Array:
    if block.shape[0] < _ROWS_WORTH_A_PASS or isinstance(block, DeviceBlock):
        with np.errstate(invalid="ignore", over="ignore"):  # as in a pass: the sum shows both
            return _finished(block, coefficients, finish, 0)
    like = finish(np.zeros((coefficients.shape[1], 2)))
    result = np.empty_like(like, shape=(block.shape[0], *like.shape[1:]))

    def fill(rows: Rows) -> None:
        part = _finished(rows.features, coefficients, finish, rows.start)
        result[rows.start : rows.start + len(rows)] = part

    with single_threaded_blas:
        _without_targets(block).reduce(fill, coefficients.shape[1])
    return result


def _without_targets(block: Block, start: int = 0) -> Source:
    return Source.of(Rows(block, np.empty((0, block.shape[0])), start=start))


def _finished(block: Block, coefficients: np.ndarray, finish: Finish, start: int) -> Array:
    raw = block.raw(coefficients)
    total = raw.sum() if isinstance(raw, np.ndarray) else float(namespace(raw).sum(raw))
    if not math.isfinite(total):
        raise _without_targets(block, start).refuse_non_finite()
    return finish(raw)


def computed(array: Array) -> np.ndarray:
    return to_host(array.compute() if is_dask(array) else array)


def by_row(raw: Array) -> Array:
    return raw.T


def single(raw: Array) -> Array:
    return raw[0, :]


def scores(raw: Array) -> Array:
    if raw.shape[0] == 2:
        return raw[1, :] - raw[0, :]
    return raw[0, :] if raw.shape[0] == 1 else raw.T


def probabilities(raw: Array) -> Array:
    if raw.shape[0] > 1:
        return softmax_parts(raw)[1].T
    return sigmoid(namespace(raw).concat([-raw, raw])).T


def log_probabilities(raw: Array) -> Array:
    xp = namespace(raw)
    shifted, _, log_total = softmax_parts(raw if raw.shape[0] > 1 else xp.concat([0 * raw, raw]))
    return (shifted - log_total).T


def labels_of(classes: np.ndarray, raw: Array) -> Array:
    xp = namespace(raw)
    codes = xp.argmax(raw, axis=0) if raw.shape[0] > 1 else xp.astype(raw[0, :] > 0, xp.int64)
    if xp is np or classes.dtype.kind not in "fiub":
        return classes.take(to_host(codes))
    return xp.take(beside(classes, raw), codes)
