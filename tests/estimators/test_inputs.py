"""What the estimators accept, and what they say of the rest."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import make_problem
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

import lineate
from lineate import estimators
from lineate.errors import InputError
from lineate.solvers.validation import CrossValidator

pytestmark = pytest.mark.filterwarnings("error")

NAMES = [name for name in estimators.__all__ if name != "infer"]
CLASSIFIERS = [name for name in NAMES if is_classifier(getattr(lineate, name)())]
SEARCHES = [name for name in NAMES if name.endswith("CV")]


def case(name, **parameters):
    model = getattr(lineate, name)()
    quick = {"Cs": 3, "epochs": 3, "random_state": 0}
    if "epochs" in model.get_params():
        quick["tol"] = None
    model.set_params(**{key: quick[key] for key in quick.keys() & model.get_params()} | parameters)
    return model, *make_problem(60, 4, 3 if is_classifier(model) else 0)


def spoilt(array, place, value):
    array = array.astype(float)
    array[place] = value
    return array


@pytest.mark.parametrize("name", NAMES)
def test_containers_give_one_answer_and_are_left_unchanged(name, tmp_path):
    model, X, y = case(name)
    weights = np.linspace(0.5, 2, len(y))
    expected = model.fit(X.copy(), y.copy(), weights.copy()).coef_
    for array in (X, y, weights):
        array.flags.writeable = False
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for features in (X, mapped, strided, X.astype(">f8"), X.astype(object), np.ma.array(X)):
        assert_allclose(model.fit(features, y, weights).coef_, expected, atol=1e-8)
    model.fit(X.tolist(), y.tolist(), weights.tolist())
    assert_allclose(model.coef_, expected, atol=1e-8)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(mapped), model.predict(X.tolist()))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_cell_is_located(name, storage, value, word):
    model, X, y = case(name)
    bad, message = storage(spoilt(X, (7, 2), value)), f"X contains {word} at row 7, column 2"
    with pytest.raises(InputError, match=message):
        model.fit(bad, y)
    model.fit(X, y).coef_[..., 2] = 0
    with pytest.raises(InputError, match=message):
        model.predict(bad)


@pytest.mark.parametrize("name", NAMES)
def test_a_failed_fit_says_why_and_keeps_the_old_fit(name):
    model, X, y = case(name)
    before, ones = pickle.dumps(model.fit(X, y)), np.ones(len(y))
    missing = pd.Series([*y[:-1], pd.NA], dtype=object)
    for arguments, message in [
        ((X, spoilt(y, 5, np.nan)), "y contains NaN.* at row 5"),
        ((X, spoilt(y, 5, np.inf)), "y contains infinity at row 5"),
        ((X, missing), "missing.* 59"),
        ((X, y[:-1]), "60 rows and 59 rows"),
        ((X, y, ones[:-1]), "sample_weight.*60 rows and 59 rows"),
        ((X[:0], y[:0]), "0 sample"),
        ((X[:, :0], y), "0 feature"),
        ((X, y, spoilt(ones, 3, -1)), "Negative.* at row 3"),
        ((X, y, spoilt(ones, 3, np.nan)), "sample_weight contains NaN.* at row 3"),
        ((X, y, 0 * ones), "non-zero"),
        ((spoilt(X, (0, 0), np.nan)[:, :3], y), "row 0, column 0"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(*arguments)
    assert pickle.dumps(model) == before


def test_a_warning_raised_as_an_error_keeps_the_old_fit():
    model, X, y = case("LogisticRegression")
    before = model.fit(X, y).coef_
    with pytest.raises(ConvergenceWarning):
        model.set_params(max_iter=1).fit(X[:, :2], y)
    assert model.converged_
    assert_array_equal(model.coef_, before)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_labels_that_cannot_be_learnt(name):
    model, X, y = case(name)
    with pytest.raises(InputError, match="only one class: 'a'"):
        model.fit(X, ["a"] * len(y))
    with pytest.raises(InputError, match="only one class: 1"):
        model.fit(X, y, y == 1)
    for labels in (y + 0.5, pd.Series(y + 0.5, dtype="category")):
        with pytest.raises(InputError, match="continuous"):
            model.fit(X, labels)
    with pytest.raises(InputError, match="mixes kinds"):
        model.fit(X, pd.Series([*y[:-1], "other"]))


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("Ridge", "alpha", -1),
        ("Ridge", "copy_X", "no"),
        ("Lasso", "precompute", "always"),
        ("LinearRegression", "n_jobs", 1.5),
        ("LogisticRegression", "C", np.nan),
        ("LogisticRegression", "dual", "yes"),
        ("LogisticRegression", "intercept_scaling", 0),
        ("LogisticRegression", "class_weight", {0: "heavy"}),
        ("LogisticRegressionCV", "penalty", None),
        ("LogisticRegressionCV", "scoring", "unheard of"),
        ("RidgeCV", "cv", 1),
        ("LassoCV", "cv", []),
        ("LassoCV", "cv", [(np.arange(60), np.arange(0))]),
    ],
)
def test_a_bad_parameter_is_named(name, parameter, value):
    model, X, y = case(name, **{parameter: value})
    with pytest.raises(InputError, match=parameter):
        model.fit(X, y)


def test_softmax_takes_one_hot_rows_and_probabilities():
    model, X, y = case("SoftmaxRegression", class_weight={0: 3.0})
    expected = model.fit(X, y).coef_
    for matrix in (np.eye(3)[y], np.eye(3, dtype=bool)[y], sparse.csr_array(np.eye(3)[y])):
        assert_allclose(model.fit(X, matrix).coef_, expected, atol=1e-8)
    assert model.score(X, np.eye(3)[y]) == model.score(X, y)
    shares = np.random.default_rng(0).dirichlet(np.ones(3), len(y))
    spelt_out = model.fit(X.repeat(3, axis=0), np.tile([0, 1, 2], len(y)), shares.ravel()).coef_
    assert_allclose(model.fit(X, shares).coef_, spelt_out, atol=1e-8)
    with pytest.raises(InputError, match="Row 4 does not"):
        model.fit(X, spoilt(shares, (4, 0), 2))


def test_class_weights_are_sample_weights():
    model, X, y = case("LogisticRegression")
    labels = np.array(["x", "y", "z"])[y]
    expected = model.fit(X, labels, np.where(y == 1, 4.0, 1.0)).coef_
    assert_allclose(model.set_params(class_weight={"y": 4}).fit(X, labels).coef_, expected)


@pytest.mark.parametrize("refit", [True, False])
def test_a_search_whose_folds_stopped_short_has_not_converged(refit):
    # The strong penalty converges at once and is chosen; the weak one needs more steps.
    X = np.random.default_rng(0).normal(size=(60, 20))
    y = np.arange(60) % 2
    model = lineate.LogisticRegressionCV(Cs=[1e-9, 1e4], max_iter=3, refit=refit)
    with pytest.warns(ConvergenceWarning, match="folds") as caught:
        model.fit(X, y)
    assert (model.C_, model.converged_, caught[0].filename) == (1e-9, False, __file__)


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV"])
def test_a_regression_search_answers_for_its_folds_too(name, monkeypatch):
    stuck = property(lambda _: False, lambda *_: None)
    monkeypatch.setattr(CrossValidator, "converged", stuck, raising=False)
    model, X, y = case(name, cv=3)
    with pytest.warns(ConvergenceWarning, match="folds"):
        assert not model.fit(X, y).converged_


@pytest.mark.parametrize("name", SEARCHES)
def test_inference_on_a_search_says_that_it_is_penalised(name):
    model, X, y = case(name)
    with pytest.warns(UserWarning, match="(?i)penal"):
        result = lineate.infer(model.fit(X, y), X, y)
    assert np.isnan(result.std_errors).all()
    assert_allclose(result.estimates[..., 1:], model.coef_)


def test_a_refit_drops_results_that_were_not_asked_for():
    model, X, y = case("RidgeCV", store_cv_results=True)
    assert model.fit(X, y).cv_results_.shape == (60, 3)
    assert not hasattr(model.set_params(store_cv_results=False).fit(X, y), "cv_results_")


def test_a_fold_with_a_constant_target_leaves_the_choice_to_the_others():
    model, X, y = case("RidgeCV", alphas=[1e4, 1.0], cv=3)
    y[:20] = 2.0
    assert model.fit(X, y).alpha_ == 1.0
    assert np.isfinite(model.best_score_)


def test_folds_of_one_row_have_no_r2():
    model, X, y = case("RidgeCV", cv=8)
    with pytest.warns(UserWarning, match="(?i)defined"):
        assert np.isnan(model.fit(X[:8], y[:8]).best_score_)
