"""The compiled passes, against the loss written out in extended precision."""

import numpy as np
import pytest
from scipy import sparse

from lineate.blocks import DenseBlock, SparseBlock
from lineate.losses import Logistic, Softmax, Squared
from lineate.solvers.fused_kernels import turn_into_slopes
from lineate.solvers.objective import loss_and_gradient, total_loss
from lineate.sources import Rows, Source

_LAYOUTS = {
    "rows": lambda X: DenseBlock(X, compiled=True),
    "columns": lambda X: DenseBlock(np.asfortranarray(X), compiled=True),
    "spaced columns": lambda X: DenseBlock(
        np.asfortranarray(np.pad(X.repeat(2, axis=1), ((3, 2), (0, 0))))[3:-2, ::2], compiled=True
    ),
    "reversed columns": lambda X: DenseBlock(np.asfortranarray(X[:, ::-1])[:, ::-1], compiled=True),
    "compressed": lambda X: SparseBlock.from_scipy(sparse.csr_array(X)),
    "mixed": lambda X: SparseBlock.repack(DenseBlock(X), np.arange(0, X.shape[1], 2)),
}


def log_loss(raw, labels):
    signs = 1 - 2 * labels
    errors = signs * raw.astype(np.longdouble)
    return np.logaddexp(0, errors), signs * np.exp(-np.logaddexp(0, -errors))


@pytest.mark.parametrize("layout", _LAYOUTS)
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (67, 2), (513, 7), (1030, 30), (70, 101)])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_layout_gives_the_loss_and_its_gradient(layout, shape, squared, weighted):
    random = np.random.default_rng(shape)
    X = random.normal(size=shape) * (random.random(shape) < 0.7)
    coefficients = random.normal(size=(shape[1] + 1, 1))
    labels = random.integers(2, size=len(X), dtype=np.int8)
    weights = random.integers(3, size=len(X)) / 1.5 if weighted else None
    terms = np.column_stack([X, np.ones(len(X))])
    raw = terms @ coefficients[:, 0]
    losses, slopes = ((raw - labels) ** 2 / 2, raw - labels) if squared else log_loss(raw, labels)
    loss, targets = (Squared(), labels[None] * 1.0) if squared else (Logistic(), labels)
    source = Source.of(Rows(_LAYOUTS[layout](X), targets, weights))

    value, gradient = loss_and_gradient(source, loss, coefficients)

    counts = np.ones(len(X)) if weights is None else weights
    assert value == pytest.approx(float(counts @ losses), rel=1e-13)
    assert total_loss(source, loss, coefficients) == pytest.approx(value, rel=1e-13)
    np.testing.assert_allclose(gradient[:, 0], (counts * slopes) @ terms, rtol=0, atol=1e-11)


@pytest.mark.parametrize("label", [0, 1])
def test_the_series_keep_their_digits_for_any_log_odds(label):
    sizes = np.r_[0, np.geomspace(1e-18, 690, 300), np.log(2) * np.arange(0.5, 9)]
    for raw in np.r_[sizes, -sizes][:, None]:
        labels, slopes = np.int8([label]), raw.copy()
        value = turn_into_slopes(slopes, labels, np.empty(0), False)
        # An error of one rounding in the log odds themselves does as much.
        allowed = 4e-16 * (2 + abs(raw[0]))
        np.testing.assert_allclose([[value], slopes], log_loss(raw, labels), rtol=allowed)


def test_extreme_log_odds_stay_finite_and_nan_stays_nan():
    slopes = np.array([1e300, -1e300])
    assert turn_into_slopes(slopes, np.int8([0, 0]), np.empty(0), False) == 1e300
    np.testing.assert_allclose(slopes, [1, 0], atol=1e-300)
    slopes = np.full(40, np.nan)
    assert np.isnan(turn_into_slopes(slopes, np.zeros(40, np.int8), np.empty(0), False))
    assert np.isnan(slopes).all()


def softmax_loss(raw, codes):
    logs = raw.astype(np.longdouble) - np.logaddexp.reduce(raw.astype(np.longdouble), 1)[:, None]
    actual = codes[:, None] == np.arange(raw.shape[1])
    return -logs[actual], np.exp(logs) - actual


@pytest.mark.parametrize("layout", _LAYOUTS)
@pytest.mark.parametrize(
    ("rows", "columns", "classes"),
    [(1, 1, 2), (3, 5, 3), (67, 2, 13), (513, 15, 7), (130, 31, 200), (70, 500, 16), (64, 8, 25)],
)
@pytest.mark.parametrize(("weighted", "kind"), [(False, np.float64), (True, np.float32)])
def test_every_layout_gives_softmax_and_its_gradient(
    layout, rows, columns, classes, weighted, kind
):
    random = np.random.default_rng([rows, columns])
    X = (random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.7)).astype(kind)
    coefficients, codes = (
        random.normal(size=(columns + 1, classes)),
        random.integers(classes, size=rows),
    )
    weights = random.integers(3, size=rows) / 1.5 if weighted else None
    block = _LAYOUTS[layout](X)
    shift = random.normal(size=columns) * isinstance(block, DenseBlock)
    terms = np.column_stack([X - shift, np.ones(rows)])
    losses, slopes = softmax_loss(terms @ coefficients, codes)
    source = Source.of(Rows(block, codes.astype(np.int16), weights))

    value, gradient = loss_and_gradient(source, Softmax(classes), coefficients, shift)

    counts = np.ones(rows) if weights is None else weights
    assert value == pytest.approx(float(counts @ losses), rel=1e-13)
    np.testing.assert_allclose(gradient, (terms.T * counts) @ slopes, rtol=0, atol=1e-11)


def softmax_of_one_row(value, coefficients):
    source = Source.of(Rows(DenseBlock(np.array([[value]]), compiled=True), np.int8([0])))
    return loss_and_gradient(source, Softmax(3), np.array([coefficients, [0.0] * 3]))


def test_softmax_takes_extreme_scores():
    value, gradient = softmax_of_one_row(1.0, [-1e300, 0.0, 1e300])
    assert value == 2e300
    np.testing.assert_allclose(gradient, [[-1, 0, 1]] * 2, atol=1e-300)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("coefficients", [[0.0, 0.0, 0.0], [1.0, -1.0, 0.0]], ids=str)
def test_softmax_shows_values_that_are_not_finite(value, coefficients):
    assert not np.isfinite(softmax_of_one_row(value, coefficients)[1]).all()
