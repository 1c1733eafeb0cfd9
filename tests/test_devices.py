"""Arrays of other libraries against NumPy's answers. The GPU cases skip where there is none."""

import sys
from functools import partial

import array_api_strict
import numpy as np
import pyarrow
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import make_problem, newton

import lineate
from lineate import InputError, LinearRegression, LogisticRegression, Ridge, infer
from lineate.blocks import DenseBlock, DeviceBlock
from lineate.runtime.arrays import to_host


@pytest.fixture(params=["strict", "torch", "torch on a GPU", "cupy"])
def there(request):
    """A function that moves an array to the library and its device."""
    if request.param == "strict":  # It refuses to mix its arrays with the host's, as a GPU does.
        return partial(array_api_strict.asarray, device=array_api_strict.Device("device1"))
    if request.param == "cupy":
        return pytest.importorskip("cupy").asarray
    torch = pytest.importorskip("torch")
    if request.param != "torch" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return partial(torch.asarray, device="cpu" if request.param == "torch" else "cuda", copy=True)


@pytest.mark.parametrize(("rows", "kind"), [(300, np.float64), (150_000, np.float32)])
@pytest.mark.parametrize("classes", [0, 2, 8])
def test_arrays_stay_on_their_device(there, classes, rows, kind):
    X, y = make_problem(rows, 6, classes)
    X, weights = (X + np.array([5e3, 0, 0, 0, 0, 0])).astype(kind), 1.0 + np.arange(rows) % 3
    model, moved = LogisticRegression if classes else Ridge, there(X)
    found, expected = model().fit(moved, there(y), there(weights)), model().fit(X, y, weights)
    assert_allclose(found.coef_, expected.coef_, atol=1e-7)
    for method in ("predict", "predict_proba")[: 1 + bool(classes)]:
        result = getattr(found, method)(moved)
        assert (type(result), result.device) == (type(moved), moved.device)
        assert_allclose(to_host(result), getattr(expected, method)(X), atol=1e-6)
    assert_array_equal(to_host(moved), X)


@pytest.mark.parametrize("classes", [2, 3])
def test_samples_of_many_blocks_with_a_rare_flag(there, classes, monkeypatch):
    monkeypatch.setattr(DeviceBlock, "ideal_bytes", 4 << 20)
    X, y = make_problem(80_000, 12, classes)
    X[:, 0] = np.arange(len(X)) % 1500 == 7
    moved = there(X), there(y)
    model, (expected, covariance) = LogisticRegression(C=np.inf).fit(*moved), newton(X, y)
    result = infer(model, *moved)
    assert_allclose(np.ravel(result.estimates), expected.ravel(), atol=1e-6)
    assert_allclose(np.ravel(result.std_errors), np.sqrt(covariance.diagonal()), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "classes", "parameters"),
    [
        ("LinearRegression", 0, {"positive": True}),
        ("RidgeCV", 0, {}),
        ("ElasticNet", 0, {"alpha": 0.05}),
        ("LassoCV", 0, {}),
        ("GradientDescentRegressor", 0, {"random_state": 0}),
        ("GradientDescentClassifier", 3, {"random_state": 0}),
        ("LogisticRegression", 2, {"l1_ratio": 1.0, "C": 0.05}),
        ("LogisticRegression", 3, {"class_weight": "balanced", "fit_intercept": False}),
        ("LogisticRegressionCV", 2, {"Cs": 3}),
        ("LogisticRegressionCV", 2, {"Cs": 3, "scoring": "roc_auc"}),
        ("RidgeCV", 0, {"scoring": "neg_mean_absolute_error"}),
        ("RidgeCV", 0, {"scoring": "neg_mean_absolute_error", "cv": 3}),
        ("SoftmaxRegression", 2, {}),
    ],
)
@pytest.mark.parametrize("shape", [(900, 5), (40, 70)], ids=str)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_estimator(there, name, classes, parameters, shape):
    (X, y), model = make_problem(*shape, classes), partial(getattr(lineate, name), **parameters)
    data = X, y, 1.0 + np.arange(len(y)) % 3
    found, expected = model().fit(*map(there, data)), model().fit(*data)
    assert_allclose(found.coef_, expected.coef_, atol=1e-6)
    assert found.score(*map(there, data)) == pytest.approx(expected.score(*data))


@pytest.mark.parametrize("errors", ["classical", "hc3"])
def test_nearly_collinear_least_squares(there, errors):
    X, y = make_problem(500, 4)
    X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    found, expected = (
        infer(LinearRegression().fit(*data), *data, errors=errors)
        for data in ((there(X), there(y)), (X, y))
    )
    assert_allclose(found.estimates, expected.estimates, rtol=1e-10)
    assert_allclose(found.std_errors, expected.std_errors, rtol=1e-6)


@pytest.mark.parametrize("labels", [[-128, 127], [0, 256], [-1.0, 1.0], [False, True]], ids=str)
def test_labels_keep_their_values_and_type(there, labels):
    X, codes = make_problem(200, 3, 2)
    y = np.array(labels)[codes]
    model = LogisticRegression().fit(there(X), there(y))
    assert_array_equal(model.classes_, labels, strict=True)
    assert_array_equal(to_host(model.predict(there(X))), LogisticRegression().fit(X, y).predict(X))


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_bad_values_are_named(there):
    X, y = make_problem(200, 3, 2)
    with pytest.raises(InputError, match="continuous"):
        LogisticRegression().fit(there(X), there(y + 0.5))
    with pytest.raises(InputError, match="y contains NaN"):
        LogisticRegression().fit(there(X), there(np.r_[np.nan, y[1:]]))
    X[17, 2] = np.nan
    with pytest.raises(InputError, match="NaN at row 17, column 2"):
        LogisticRegression().fit(there(X), there(y))


@pytest.mark.parametrize("start", [0, 2**32 - 5, 10**10])
def test_a_device_draws_the_same_samples(there, start):
    X = np.zeros((20, 1))
    assert_array_equal(to_host(DeviceBlock(there(X)).lots(start)), DenseBlock(X).lots(start))


def test_arrow_labels_need_no_gpu_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "array_api_compat", None)
    X, y = make_problem(200, 3, 2)
    found, expected = (LogisticRegression().fit(X, labels) for labels in (pyarrow.array(y), y))
    assert_array_equal(found.coef_, expected.coef_)
