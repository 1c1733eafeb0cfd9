"""The estimators as stand-ins for scikit-learn's."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from oracles import contrasts, make_problem
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lineate
from lineate import estimators

NAMES = [name for name in estimators.__all__ if name != "infer"]
SHARED = [name for name in NAMES if hasattr(linear_model, name)]


def expected_failures(estimator):
    if "GradientDescent" not in type(estimator).__name__:
        return {}
    reason = "As for SGDRegressor and SGDClassifier: repeating a row changes the batches."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [getattr(lineate, name)() for name in NAMES], expected_failed_checks=expected_failures
)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", SHARED)
def test_parameters_are_the_same(name):
    ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (lineate, linear_model))
    assert list(ours) == list(theirs)


def wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


STORAGES = [np.asarray, np.asfortranarray, sparse.csc_matrix, wide_indices, pd.DataFrame]
EXACT = {"tol": 1e-13, "max_iter": 200_000}
NEWTON = {"tol": 1e-12, "solver": "newton-cholesky"}
SAGA = {"tol": 1e-11, "max_iter": 200_000, "solver": "saga", "random_state": 0}
MODELS = [
    ("LinearRegression", {}, {"tol": 0}, 0),
    ("LinearRegression", {"positive": True}, {}, 0),
    ("Ridge", {"alpha": 5.0}, {}, 0),
    ("Lasso", {"alpha": 0.05}, EXACT, 0),
    ("Lasso", {"alpha": 0.02, "positive": True}, EXACT, 0),
    ("ElasticNet", {"alpha": 0.05, "l1_ratio": 0.3}, EXACT, 0),
    ("LogisticRegression", {}, NEWTON, 2),
    ("LogisticRegression", {"C": 0.1, "class_weight": "balanced"}, NEWTON, 4),
    ("LogisticRegression", {"C": np.inf, "class_weight": {0: 2.0}}, NEWTON, 3),
    ("LogisticRegression", {"C": 0.1, "l1_ratio": 1.0}, SAGA, 2),
    ("LogisticRegression", {"C": 0.1, "l1_ratio": 1.0}, SAGA, 3),
    ("LogisticRegression", {"C": 0.1, "l1_ratio": 0.5}, SAGA, 4),
]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "parameters", "tight", "classes"), MODELS, ids=str)
def test_same_optimum(name, parameters, tight, classes, weighted, intercept):
    X, y = make_problem(200, 8, classes)
    X[np.abs(X) < 0.6] = 0
    weights = np.random.default_rng(1).integers(0, 4, len(y)) / 2 if weighted else None
    parameters = parameters | {"fit_intercept": intercept}
    theirs = getattr(linear_model, name)(**parameters, **tight).fit(X, y, sample_weight=weights)
    for storage in STORAGES:
        ours = getattr(lineate, name)(**parameters).fit(storage(X), y, sample_weight=weights)
        assert ours.converged_
        assert_allclose(contrasts(ours), contrasts(theirs), atol=1e-6)
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
        assert ((ours.coef_ == 0) == (theirs.coef_ == 0)).all()
        assert_allclose(ours.predict(storage(X)), theirs.predict(X), atol=1e-6)


@pytest.mark.parametrize("cv", [None, ShuffleSplit(3, random_state=0), TimeSeriesSplit(3)], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(150, 10), (40, 450)], ids=str)
def test_elastic_net_cv(shape, weighted, cv):
    X, y = make_problem(*shape)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y)) if weighted else None
    parameters = {"l1_ratio": [0.5, 1.0], "alphas": 8, "eps": 0.05, "cv": cv}
    theirs = linear_model.ElasticNetCV(**parameters, **EXACT).fit(X, y, weights)
    ours = lineate.ElasticNetCV(**parameters).fit(X, y, weights)
    for name in ("alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"store_cv_results": True, "alpha_per_target": True},
        {"scoring": "neg_mean_absolute_error", "fit_intercept": False},
        {"cv": 4},
        {"cv": 3, "scoring": "neg_mean_absolute_error"},
    ],
    ids=str,
)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("shape", "targets"), [((90, 6), 1), ((90, 6), 2), ((20, 50), 2)], ids=str)
def test_ridge_cv(shape, targets, storage, parameters):
    X, y = make_problem(*shape)
    y = y if targets == 1 else np.c_[y, np.sin(50 * y)]
    alphas, weights = np.logspace(-2, 3, 9), np.random.default_rng(1).uniform(0.5, 2, len(y))
    theirs = linear_model.RidgeCV(alphas, **parameters).fit(X, y, weights)
    ours = lineate.RidgeCV(alphas, **parameters).fit(storage(X), y, weights)
    for name in {"alpha_", "best_score_", "coef_", "intercept_", "cv_results_"} & set(vars(theirs)):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)


@pytest.mark.parametrize("parameters", [{}, {"refit": False}, {"scoring": "accuracy"}], ids=str)
@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_cv(classes, parameters):
    X, y = make_problem(200, 5, classes)
    announced = {"l1_ratios": (0.0,), "scoring": "neg_log_loss", "use_legacy_attributes": False}
    theirs = linear_model.LogisticRegressionCV(Cs=4, **NEWTON, **announced | parameters).fit(X, y)
    ours = lineate.LogisticRegressionCV(Cs=4, **parameters).fit(X, y)
    for name in ("Cs_", "C_", "scores_", "coefs_paths_", "coef_", "intercept_", "l1_ratio_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6, err_msg=name)


def test_grid_search_over_a_pipeline_in_two_processes():
    X, y = make_problem(300, 5, 3)
    searches = [
        GridSearchCV(
            make_pipeline(StandardScaler(), model), {"logisticregression__C": [1e-3, 1]}, n_jobs=2
        ).fit(X, y)
        for model in (lineate.LogisticRegression(), linear_model.LogisticRegression(**NEWTON))
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))
    assert (pickle.loads(pickle.dumps(searches[0])).predict(X) == searches[1].predict(X)).all()


def test_groups_are_routed_to_the_splitter():
    X, y = make_problem(120, 4)
    groups = np.arange(120) % 7
    with sklearn.config_context(enable_metadata_routing=True):
        routed = lineate.LassoCV(cv=GroupKFold(3)).fit(X, y, groups=groups)
    listed = lineate.LassoCV(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    assert_allclose(routed.mse_path_, listed.mse_path_)


def test_a_warm_start_at_the_optimum_has_nothing_left_to_do():
    X, y = make_problem(300, 5, 3)
    model = lineate.LogisticRegression(warm_start=True).fit(X, y)
    cold, first = model.n_iter_[0], model.coef_
    assert model.fit(X, y).n_iter_[0] <= 2 < cold
    assert_allclose(model.coef_, first, atol=1e-8)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_scorer_is_told_of_classes_that_a_fold_lacks(classes, routing):
    X, codes = make_problem(90, 3, classes)
    y = np.array(["a", "b", "c"])[codes]
    test = np.flatnonzero(y == "a")[:5]
    train = np.setdiff1d(np.arange(90), test)
    search = lineate.LogisticRegressionCV(Cs=[1.0], cv=[(train, test)], scoring="neg_brier_score")
    with sklearn.config_context(enable_metadata_routing=routing):
        score = search.fit(X, y).scores_.item()
    probabilities = lineate.LogisticRegression().fit(X[train], y[train]).predict_proba(X[test])
    squares = ((probabilities - np.eye(classes)[0]) ** 2).sum(axis=1).mean()
    assert_allclose(-score, squares / 2 if classes == 2 else squares, rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in SHARED if name.endswith("CV")])
def test_routing_with_nothing_to_route_changes_nothing(name):
    X, y = make_problem(60, 3, 2)
    expected = getattr(lineate, name)(cv=3).fit(X, y).coef_
    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(getattr(lineate, name)(cv=3).fit(X, y).coef_, expected)


def test_logistic_cv_routes_to_its_scorer():
    X, y = make_problem(60, 3, 2)
    weights = np.linspace(0, 2, 60)
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer("accuracy").set_score_request(sample_weight="importance")
        model = lineate.LogisticRegressionCV(Cs=2, scoring=scorer).fit(X, y)
        score = model.score(X, y, importance=weights)
    assert_allclose(score, np.average(model.predict(X) == y, weights=weights))


def test_weights_are_routed_through_a_pipeline():
    X, y = make_problem(60, 3)
    weights = np.linspace(0, 2, 60)
    with sklearn.config_context(enable_metadata_routing=True):
        model = lineate.Ridge().set_fit_request(sample_weight="importance")
        make_pipeline(model).fit(X, y, importance=weights)
    assert_allclose(model.coef_, lineate.Ridge().fit(X, y, weights).coef_)


@pytest.mark.parametrize("ratios", [None, (0.0,)], ids=str)
def test_logistic_cv_by_class(ratios):
    X, y = make_problem(90, 4, 3)
    search = lineate.LogisticRegressionCV(Cs=2, cv=5, l1_ratios=ratios, use_legacy_attributes=True)
    shape = (5, 2) if ratios is None else (5, 2, 1)
    assert search.fit(X, y).scores_[2].shape == shape
    assert (search.coefs_paths_[2].shape, search.n_iter_.shape) == ((*shape, 5), (1, *shape))


@pytest.mark.parametrize("name", ["ElasticNet", "Lasso", "ElasticNetCV", "LassoCV"])
@pytest.mark.parametrize("alphas", [4, [0.01, 0.3]], ids=str)
def test_path(name, alphas):
    X, y = make_problem(60, 5)
    theirs = getattr(linear_model, name).path(X, y, alphas=alphas, **EXACT)
    ours = getattr(lineate, name).path(X, y, alphas=alphas)
    for mine, expected in zip(ours, theirs, strict=True):
        assert_allclose(mine, expected, atol=1e-7)
