"""R's results, files as people have them, and the hard cases."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracles import load_hard_cases

import lineate


@pytest.mark.parametrize("name", ["penguins", "cars93", "swisslabor", "survey", "chile"])
def test_the_figures_are_those_of_r(outside_data, figures, name):
    path = outside_data / "reference" / f"{name}.csv"
    r = json.loads(path.with_suffix(".json").read_text())
    terms = r["terms"]
    terms = [term for row in terms.values() for term in row] if isinstance(terms, dict) else terms
    options = {"features": r["features"], "cv": 0}
    model = lineate.fit(path, r["target"], **options)
    results = model.results
    assert (results.rows.read, results.rows.used) == (r["rows_total"], r["rows_used"])
    assert results.reference_levels == r["reference_levels"]
    names = [(term.column, term.level) for term in results.coefficients]
    assert names == [(term["column"], term["level"]) for term in terms]
    for ours, theirs in [("estimate", "coef"), ("std_error", "se"), ("statistic", "statistic")]:
        assert_allclose(figures(model, ours), [term[theirs] for term in terms], rtol=1e-6)
    assert_allclose(figures(model, "p_value"), [term["p"] for term in terms], 1e-6, 1e-12)
    assert results.statistics.log_likelihood == pytest.approx(r["log_likelihood"], abs=1e-6)
    assert results.statistics.aic == pytest.approx(r["aic"], abs=1e-6)
    first = model.predict(path)[r["first_rows"]]
    if results.model != "linear":
        classes = [results.positive] if results.positive else r["classes"]
        probabilities = first.select(f"probability_{label}" for label in classes).to_numpy()
        assert_allclose(probabilities.squeeze(), r["first_probabilities"], rtol=1e-6)
        return
    assert_allclose(first["prediction"], r["first_fitted"], rtol=1e-9)
    assert results.statistics.adjusted_r2 == pytest.approx(r["adj_r_squared"])
    for errors in ("hc1", "hc3"):
        robust = lineate.fit(path, r["target"], errors=errors, **options)
        expected = [term[f"se_{errors}"] for term in terms]
        assert_allclose(figures(robust, "std_error"), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "column", "options", "rows", "metric", "least", "warning"),
    [
        ("winequality-red.csv", "quality", {"model": "linear"}, 1599, "r2", 0.33, None),
        ("winequality-red.csv", "quality", {"model": "softmax"}, 1599, "accuracy", 0.57, None),
        ("auto-mpg.data", "1", {"no_header": True}, 392, "r2", 0.79, "identifier"),
        ("heart_scale", "label", {}, 270, "accuracy", 0.8, None),
        ("ENB2012_data.xlsx", "Y1", {"ignore": "Y2"}, 768, "r2", 0.9, "collinear"),
        ("西瓜数据集3.0.csv", "好瓜", {"encoding": "gbk"}, 17, "accuracy", 0.5, "separation"),
    ],
)
def test_wild_files_give_usable_models(
    outside_data, warned, name, column, options, rows, metric, least, warning
):
    path = outside_data / "wild" / name
    model = lineate.fit(path, column, **options)
    assert model.results.converged and model.results.rows.used == rows
    assert model.to_dict()["metrics"][metric] > least
    assert "leakage" not in warned(model) and (warning is None or warning in warned(model))
    assert model.predict(path, encoding=options.get("encoding"))["prediction"].count() == rows
    if warning == "collinear":
        assert warned(model)["collinear"] == ["X4", "X2", "X3"]


@pytest.mark.filterwarnings("ignore:Column '15'")
def test_a_model_of_adult_data_answers_every_row_of_adult_test(outside_data):
    train, test = (outside_data / "wild" / name for name in ("adult.data", "adult.test"))
    model = lineate.fit(train, "15", no_header=True, cv=0)
    predictions = model.predict(test)
    assert len(predictions) == 3000
    assert (predictions["prediction"].is_null() == predictions["note"].is_not_null()).all()
    assert "unseen level in 14" in predictions["note"]
    evaluation = model.evaluate(test)
    assert evaluation["rows"] == {"read": 3000, "used": predictions["prediction"].count()}
    assert evaluation["metrics"]["accuracy"] > 0.82
    filling = lineate.fit(train, "15", no_header=True, cv=0, missing="impute")
    assert filling.predict(test)["prediction"].count() == 3000


@pytest.fixture(scope="module")
def cases(outside_data):
    return load_hard_cases(outside_data)


def fit_case(case, **options):
    frame = pl.from_numpy(case["X"], orient="row").with_columns(y=case.get("labels", case["y"]))
    if case.get("w") is not None:
        frame, options = frame.with_columns(w=case["w"]), options | {"weights": "w"}
    kind = {"logit": "logistic", "softmax": "softmax"}.get(case["kind"], "linear")
    return lineate.fit(frame, "y", model=kind, **options)


@pytest.mark.parametrize(
    "name",
    [
        *["mixed_units", "epoch_ms_ols", "float32", "collinear", "unscaled_logit"],
        *["hidden_penalty", "rare_events", "frequency_weights", "three_classes", "text_target"],
    ],
)
def test_hard_cases_have_their_exact_estimates_and_errors(cases, figures, warned, name):
    case = cases[name]()
    model = fit_case(case)
    assert_allclose(figures(model), case["coef"].ravel(), rtol=1e-7)
    assert_allclose(figures(model, "std_error"), case["se"].ravel(), rtol=1e-7)
    assert list(model.results.left_out) == [f"column_{at}" for at in case.get("aliased", [])]
    assert not {"separation", "leakage"} & warned(model).keys()


@pytest.mark.parametrize("name", ["complete_separation", "quasi_separation"])
def test_separation_is_named_and_answered_with_ridge(cases, figures, warned, name):
    case = cases[name]()
    model, bare = fit_case(case), fit_case(case, penalty="none")
    culprits = [f"column_{at}" for at in case["separated"]]
    assert warned(model)["separation"] == warned(bare)["separation"] == culprits
    assert model.results.converged and model.results.penalty.kind == "ridge"
    assert not bare.results.converged
    if "limit" in case:
        assert_allclose(figures(bare)[:2], case["limit"]["coef"], rtol=1e-5)
        assert_allclose(figures(bare, "std_error"), [*case["limit"]["se"], np.nan], rtol=1e-5)


def test_an_unseen_level_is_flagged_and_the_other_rows_are_scored(cases):
    case = cases["unseen_level"]()
    model = lineate.fit(pl.DataFrame({"g": case["g"], "y": case["y"]}), "y")
    predictions = model.predict(pl.DataFrame({"g": case["g_new"]}))
    assert predictions.rows() == [
        (pytest.approx(case["pred"][0]), None),
        (None, "unseen level in g"),
    ]


def test_the_region_code_na_is_a_level(cases, warned, tmp_path):
    case = cases["na_is_a_level"]()
    (tmp_path / "regions.csv").write_text(case["csv"])
    model = lineate.fit(tmp_path / "regions.csv", "y")
    assert model.results.rows.used == case["n"] and "na_level" in warned(model)
    assert [term.level for term in model.results.coefficients[1:]] == case["levels"][1:]


def test_predictions_are_not_clipped_to_the_training_range(cases):
    case = cases["extrapolation"]()
    predictions = fit_case(case).predict(pl.DataFrame({"column_0": case["X_new"][0]}))
    assert predictions["prediction"][0] == pytest.approx(case["pred"])


def test_sgd_lands_near_least_squares_on_raw_units(cases):
    case = cases["sgd_raw_units"]()
    model = fit_case(case, solver="sgd", cv=0)
    assert model.results.converged
    assert 2 * len(case["y"]) * model.results.loss_curve[-1] < 1.01 * case["rss"]


@pytest.mark.parametrize(
    ("name", "digits"),
    [("Longley", 12), ("Pontius", 12), ("Wampler4", 12), ("NoInt1", 12), ("Filip", 7)],
)
def test_ill_conditioned_tables_keep_their_terms_and_digits(outside_data, figures, name, digits):
    certified = json.loads((outside_data / "nist" / "certified.json").read_text())[name]
    rows = pl.read_csv(outside_data / "nist" / f"{name}.csv", infer_schema=False).cast(pl.Float64)
    powers = {f"x{k}": rows["x"].to_numpy() ** k for k in range(2, certified["degree"] + 1)}
    model = lineate.fit(rows.with_columns(**powers), "y", no_intercept=not certified["intercept"])
    for ours, theirs in [("estimate", "coefficients"), ("std_error", "standard_deviations")]:
        assert_allclose(figures(model, ours), np.array(certified[theirs], float), 10.0**-digits)
