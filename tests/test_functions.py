"""The textbook's worked values, and the losses against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import make_problem
from scipy import special

import lineate
from lineate.losses import Logistic, Softmax, Squared


@pytest.mark.parametrize(
    ("rate", "expected"), [(0.1, [4, 0.8, 0.16, 0.032, 0.0064]), (0.5, [4, -12, 36, -108])]
)
def test_descent_on_four_w_squared(rate, expected):
    steps = len(expected) - 1
    iterates = lineate.gradient_descent(lambda w: 8 * w, 4, learning_rate=rate, steps=steps)
    assert_allclose(iterates, expected)


def test_descent_on_a_vector_leaves_the_start_alone():
    start = np.array([1.0, 2.0])
    iterates = lineate.gradient_descent(lambda w: w * [1, 2], start, learning_rate=0.25, steps=2)
    assert_allclose(iterates, [[1, 2], [0.75, 1], [0.5625, 0.5]])
    assert_array_equal(start, [1, 2])


def test_one_row_and_no_bias():
    assert lineate.LinearRegression(fit_intercept=False).fit([[4.0]], [3.0]).coef_ == [0.75]


def test_one_hot():
    animals = ["dog", "cat", "chicken"]
    assert_array_equal(lineate.one_hot(animals, classes=animals), np.eye(3))
    assert_array_equal(lineate.one_hot([7, 3, 7]), [[0, 1], [1, 0], [0, 1]])
    with pytest.raises(ValueError, match="'cow' is not one of the classes"):
        lineate.one_hot(["cow"], classes=animals)


def test_four_features_and_three_classes():
    assert lineate.SoftmaxRegression().fit(*make_problem(50, 4, 3)).coef_.shape == (3, 4)


def test_cross_entropy():
    assert lineate.cross_entropy([[0, 1, 0]], [[0, 1, 0]]) == 0
    assert lineate.cross_entropy([[0, 1]], [[1, 1e-300]]) == pytest.approx(300 * np.log(10))
    assert lineate.cross_entropy([[0, 1]], [[1, 0]]) == np.inf
    assert lineate.cross_entropy([0, 1, 0], [0.2, 0.5, 0.3]) == pytest.approx(np.log(2))
    assert lineate.cross_entropy([1, 0], [[0.5, 0.5], [0.125, 0.875]]) == pytest.approx(np.log(4))
    assert lineate.cross_entropy([1, 1, 0], [0.5, 0.5, 0.5]) == pytest.approx(np.log(2))


def test_the_sigmoid_negates_the_whole_exponent():
    model = lineate.LogisticRegression().fit(*make_problem(50, 1, 2))
    expected = 1 / (1 + np.exp(-(model.coef_[0, 0] * 2 + model.intercept_[0])))
    assert model.predict_proba([[2.0]])[0, 1] == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_extreme_logits():
    logits = np.array([[-1e4, 0, 1e4], [1e4, 1e4, -1e4], [-40, 0.5, 3]])
    assert_allclose(lineate.sigmoid(logits), special.expit(logits), rtol=1e-14)
    assert_allclose(lineate.softmax(logits), special.softmax(logits, axis=1), rtol=1e-14)
    assert_allclose(lineate.log_softmax(logits), special.log_softmax(logits, axis=1), rtol=1e-14)
    assert_allclose(lineate.softmax([1, 1]), [0.5, 0.5])
    assert lineate.sigmoid(0) == 0.5
    assert_allclose(Logistic().rowwise(logits[:1], np.array([1, 1, 0]))[0], [[1e4, np.log(2), 1e4]])


@pytest.mark.parametrize(
    ("loss", "targets"),
    [
        (Squared(2), np.arange(8.0).reshape(2, 4)),
        (Logistic(), np.array([0, 1, 1, 0])),
        (Softmax(3), np.array([0, 2, 1, 2])),
        (Softmax(9), np.array([0, 8, 1, 2])),
        (Softmax(2), np.array([[0.2, 1, 0, 0.5], [0.8, 0, 1, 0.5]])),
    ],
    ids=str,
)
def test_derivatives_match_finite_differences(loss, targets):
    raw, weights = np.random.default_rng(0).normal(size=(loss.outputs, 4)), np.arange(1.0, 5)
    slopes, curvatures = loss.evaluate(raw, targets, weights)[1], loss.curvatures(raw) * weights
    for place in np.ndindex(raw.shape):
        nudge = np.zeros_like(raw)
        nudge[place] = 1e-5
        above, below = (loss.evaluate(raw + sign * nudge, targets, weights) for sign in (1, -1))
        assert (above[0] - below[0]) / 2e-5 == pytest.approx(slopes[place], abs=1e-8)
        assert (above[1] - below[1])[place] / 2e-5 == pytest.approx(curvatures[place], abs=1e-8)
