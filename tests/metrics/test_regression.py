from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics as oracle

from lineate import metrics
from lineate.errors import InputError, UndefinedMetricWarning
from lineate.metrics import sums
from lineate.runtime.threads import serial

pytestmark = pytest.mark.filterwarnings("error")

FUNCTIONS = {
    "mae": "mean_absolute_error",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "mape": "mean_absolute_percentage_error",
    "r2": "r2_score",
}


@pytest.fixture(params=["numpy", "compiled"])
def route(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(sums, "_COMPILED_FROM", 1)


@pytest.mark.parametrize("name", FUNCTIONS.values())
@given(
    seed=st.integers(0, 1000),
    shape=st.sampled_from([(2,), (40,), (40, 1), (40, 3)]),
    weighted=st.booleans(),
    multioutput=st.sampled_from(["raw_values", "uniform_average", "custom"]),
)
def test_equal_to_scikit_learn(name, seed, shape, weighted, multioutput):
    random = np.random.default_rng(seed)
    actual, predicted = random.normal(size=(2, *shape))
    if multioutput == "custom":
        named = "variance_weighted" if name == "r2_score" else "raw_values"
        multioutput = [1, 0, 2.5] if shape == (40, 3) and seed % 2 else named
    weights = random.random(shape[0]) if weighted else None
    options = {"sample_weight": weights, "multioutput": multioutput}
    found = getattr(metrics, name)(actual, predicted, **options)
    expected = getattr(oracle, name)(actual, predicted, **options)
    assert type(found) is type(expected)
    np.testing.assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("weighted", [False, True])
def test_many_chunks_on_any_number_of_threads(weighted):
    actual, predicted, weights = np.random.default_rng(0).random((3, 600_000))
    options = {"sample_weight": weights if weighted else None}
    found = metrics.regression_metrics(actual, predicted, **options)
    for key, name in FUNCTIONS.items():
        expected = getattr(oracle, name)(actual, predicted, **options)
        assert found[key] == pytest.approx(expected, rel=1e-11)
    with serial():
        assert metrics.regression_metrics(actual, predicted, **options) == found


@pytest.mark.usefixtures("route")
def test_r2_far_from_zero():
    random = np.random.default_rng(0)
    steps, errors = random.integers(-9, 10, 600_000), random.integers(-3, 4, 600_000)
    spread = int(steps @ steps) - Fraction(int(steps.sum()) ** 2, len(steps))
    actual = 1.7e15 + steps
    found = metrics.r2_score(actual, actual + errors)
    assert found == pytest.approx(float(1 - int(errors @ errors) / spread), rel=1e-13)


def test_r2_is_unmoved_by_a_distant_row_without_weight():
    found = metrics.r2_score([1e15, 1, 2, 3], [1e15, 1, 2, 4], sample_weight=[0, 1, 1, 1])
    assert found == pytest.approx(0.5)


def test_r2_of_constant_values():
    constant = np.full(7, 0.1)
    assert metrics.r2_score(constant, constant) == 1
    assert metrics.r2_score(constant, constant + 1) == 0
    assert metrics.r2_score(constant, constant + 1, force_finite=False) == -np.inf
    assert np.isnan(metrics.r2_score(constant, constant, force_finite=False))
    with pytest.warns(UndefinedMetricWarning, match="single row"):
        assert np.isnan(metrics.r2_score([1], [2]))


@pytest.mark.usefixtures("route")
def test_mape_with_a_zero():
    actual, predicted = [0.0, 10, 20, 40], [1.0, 11, 18, 44]
    with pytest.warns(UndefinedMetricWarning, match="1 actual value is 0") as caught:
        assert np.isnan(metrics.mean_absolute_percentage_error(actual, predicted))
    assert caught[0].filename == __file__
    with pytest.warns(UndefinedMetricWarning):
        found = metrics.regression_metrics(actual, predicted)
    assert np.isnan(found["mape"])
    assert [found["zeros"], found["mape_nonzero"], found["wape"]] == pytest.approx([1, 0.1, 8 / 70])
    found = metrics.regression_metrics(actual, predicted, sample_weight=[0, 1, 1, 1])
    assert [found["zeros"], found["mape"]] == pytest.approx([0, 0.1])


@pytest.mark.parametrize(
    "kind", [lambda v: np.array(v, "u1"), lambda v: pd.Series(v, dtype="UInt8"), pl.Series, list]
)
def test_small_integers_do_not_wrap(kind):
    found = metrics.regression_metrics(kind([5, 200]), kind([45, 100]))
    assert (found["mse"], found["mae"]) == (5800, 70)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("side", [0, 1])
def test_non_finite_value_is_located_even_without_weight(side, bad):
    values, weights = np.ones((2, 70_000)), np.ones(70_000)
    values[side, 69_000], weights[69_000] = bad, 0
    with pytest.raises(InputError, match=f"{['y_true', 'y_pred'][side]} .* position 69000"):
        metrics.mean_squared_error(*values, sample_weight=weights)


@pytest.mark.parametrize(
    ("actual", "options", "message"),
    [
        ([], {}, "y_true is empty"),
        ([1, 2, 3], {}, "3 actual values, but y_pred has 2"),
        ([[1, 2], [3, 4]], {}, r"shape \(2, 2\)"),
        ([[1], [2, 3]], {}, "cannot be read"),
        (["1", "2"], {}, "must hold real numbers"),
        ([1, 2j], {}, "must hold real numbers"),
        ([1, None], {}, "position 1"),
        ([1, pd.NA], {}, "<NA> at position 1"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, "masked"),
        (sparse.csr_array([[1], [2]]), {}, "csr_array"),
        ([1, 2], {"sample_weight": [1, -1]}, "negative.* position 1"),
        ([1, 2], {"sample_weight": [np.nan, 1]}, "sample_weight .* position 0"),
        ([1, 2], {"sample_weight": [0, 0]}, "all zeros"),
        ([1, 2], {"sample_weight": [1]}, "must hold 2 weights"),
        ([1, 2], {"multioutput": "variance_weighted"}, "multioutput='variance_weighted'"),
    ],
)
def test_bad_input(actual, options, message):
    with pytest.raises(InputError, match=message):
        metrics.mean_absolute_error(actual, [1, 2], **options)
