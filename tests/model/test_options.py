"""Each option of a fit, against the textbook."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracles import newton
from scipy import special, stats

import lineate
from lineate.errors import DivergenceError, InputError

FEATURES = "a,b,group"


@pytest.mark.parametrize(
    "options",
    [{}, {"errors": "hc1"}, {"errors": "hc3"}, {"penalty": "elasticnet", "alpha": 0.02}],
    ids=str,
)
def test_weights_equal_repeated_rows(data, target, figures, options):
    counts = np.arange(len(data)) % 4
    data = data.with_columns(a=pl.when(pl.col("b") < 600).then("a"), w=counts)
    repeated = data[np.repeat(np.arange(len(data)), counts)].drop("w")
    options |= {"missing": "impute"}
    weighted = lineate.fit(data, target, weights="w", test=data, **options)
    plain = lineate.fit(repeated, target, test=repeated, **options)
    for name in ("estimate", "std_error", "p_value", "vif"):
        assert_allclose(figures(weighted, name), figures(plain, name), rtol=1e-6, atol=1e-9)
    assert weighted.to_dict()["metrics"] == pytest.approx(plain.to_dict()["metrics"])
    assert weighted.to_dict()["statistics"] == pytest.approx(plain.to_dict()["statistics"])


def test_a_test_table_may_lack_the_weights(table):
    train, test = table[:100].with_columns(w=2), table[100:]
    model = lineate.fit(train, "linear", features=FEATURES, weights="w", test=test)
    errors = model.predict(test)["prediction"] - test["linear"]
    assert model.to_dict()["metrics"]["mae"] == pytest.approx(errors.abs().mean())
    assert model.results.rows.used == 100 and model.results.evaluation.rows == 50


def test_clustered_errors_are_the_sandwich_of_cluster_sums(table, design, figures):
    clusters, y = np.arange(150) // 10, table["linear"].to_numpy()
    model = lineate.fit(table.with_columns(c=clusters), "linear", features=FEATURES, cluster="c")
    bread = np.linalg.inv(design.T @ design)
    scores = (design * (y - design @ bread @ design.T @ y)[:, None]).reshape(15, 10, 5).sum(axis=1)
    errors = np.sqrt(np.diag(bread @ scores.T @ scores @ bread) * 15 / 14 * 149 / 145)
    assert_allclose(figures(model, "std_error"), errors)
    assert_allclose(figures(model, "p_value"), 2 * stats.t.sf(abs(figures(model) / errors), 14))


def test_inflation_factors_are_the_diagonal_of_the_inverse_correlations(table, design, figures):
    model = lineate.fit(table, "linear", features=FEATURES, cv=0)
    assert_allclose(figures(model, "vif")[1:], np.linalg.inv(np.corrcoef(design.T[1:])).diagonal())


@pytest.mark.parametrize("no_intercept", [False, True])
def test_prediction_intervals_follow_the_formula_after_saving(table, tmp_path, no_intercept):
    lineate.fit(table, "linear", features="a,b", no_intercept=no_intercept).save(tmp_path / "m")
    new = pl.DataFrame({"b": [400.0, 2000.0], "a": [0.0, -5.0]})
    X, Z = (np.c_[t["a"], t["b"], np.ones((len(t), 1 - no_intercept))] for t in (table, new))
    estimates, [squares], rank, _ = np.linalg.lstsq(X, table["linear"].to_numpy())
    variances = squares / (150 - rank) * (1 + np.diag(Z @ np.linalg.inv(X.T @ X) @ Z.T))
    expected = stats.t.interval(0.9, 150 - rank, Z @ estimates, np.sqrt(variances))
    found = lineate.load(tmp_path / "m").predict(new, interval=0.9)
    assert found.columns == ["prediction", "lower", "upper", "note"]
    assert_allclose(found.select("lower", "upper").to_numpy().T, expected)


def test_without_an_intercept_the_first_category_keeps_every_level(table, figures):
    model = lineate.fit(table, "linear", features="group", no_intercept=True)
    assert_allclose(figures(model), table["linear"].to_numpy().reshape(50, 3).mean(axis=0))


@pytest.mark.parametrize(("positive", "sign"), [(None, 1), ("NO", -1)])
def test_the_positive_class_and_the_threshold(table, design, figures, positive, sign):
    model = lineate.fit(table, "logistic", features=FEATURES, positive=positive, threshold=0.7)
    [estimates], _ = newton(design[:, 1:], (table["logistic"] == "yes").to_numpy().astype(int))
    assert_allclose(figures(model), sign * estimates)
    assert_allclose(figures(model, "odds_ratio"), [np.nan, *np.exp(sign * estimates[1:])])
    label, chances = model.results.positive, special.expit(sign * design @ estimates)
    predictions = model.predict(table)
    assert label == model.results.evaluation.positive == (positive or "yes").lower()
    assert_allclose(predictions[f"probability_{label}"], chances)
    assert (predictions["prediction"] == label).to_list() == list(chances >= 0.7)


def test_the_f1_threshold_is_the_best_on_the_training_rows(table):
    model = lineate.fit(table, "logistic", features=FEATURES, threshold="f1", test=table)
    chances = model.predict(table)["probability_yes"].to_numpy()
    actual, chosen = (table["logistic"] == "yes").to_numpy(), chances >= chances[:, None]
    best = (2 * (chosen & actual).sum(axis=1) / (chosen.sum(axis=1) + actual.sum())).max()
    assert model.to_dict()["metrics"]["f1"] == pytest.approx(best)


def test_imputing_fills_in_the_mean_and_the_most_frequent_level(table, figures):
    holed = table.with_columns(pl.when(pl.col("b") < 600).then(pl.col("a", "group")).name.keep())
    level = holed["group"].drop_nulls().mode().min()
    filled = holed.with_columns(
        pl.col("a").fill_null(strategy="mean"), pl.col("group").fill_null(level)
    )
    model = lineate.fit(holed, "linear", features=FEATURES, missing="impute")
    plain = lineate.fit(filled, "linear", features=FEATURES)
    assert_allclose(figures(model), figures(plain))
    assert_allclose(model.predict(holed)["prediction"], plain.predict(filled)["prediction"])
    assert model.predict(holed)["note"].count() == holed["a"].null_count()


@pytest.mark.parametrize(("penalty", "share"), [("ridge", 0), ("lasso", 1), ("elasticnet", 0.5)])
def test_penalties_are_optimal_on_standardised_columns(data, target, figures, penalty, share):
    model = lineate.fit(data, target, penalty=penalty, cv=0)
    alpha, path = model.results.penalty.alpha, model.results.penalty.path
    assert alpha == path.alphas[np.argmin(path.losses)]
    assert np.isnan(figures(model, "p_value")).all()
    X = np.c_[np.ones(150), data["a"], data["b"], np.eye(3)[np.arange(150) % 3]]
    estimates = figures(model).reshape(-1, 6).T
    raw, y = X @ estimates, data[target].to_numpy()[:, None]
    if target == "softmax":
        residuals = special.softmax(raw, axis=1) - (y == ["u", "v", "w"])
    else:
        residuals = raw - y if target == "linear" else special.expit(raw) - (y == "yes")
    scales = np.r_[1, X[:, 1:3].std(axis=0), 1, 1, 1][:, None]
    gradient, standard = X.T @ residuals / 150 / scales, estimates * scales
    assert_allclose(gradient[0], 0, atol=1e-7)
    pull, signs = (gradient + alpha * (1 - share) * standard)[1:], np.sign(standard[1:])
    assert_allclose(pull[signs != 0], -alpha * share * signs[signs != 0], atol=1e-7)
    assert (abs(pull[signs == 0]) <= alpha * share + 1e-7).all()


def test_the_report_shows_the_path_of_alphas(table):
    options = {"features": FEATURES, "penalty": "ridge", "cv": 0}
    assert "Choice of penalty" in lineate.fit(table, "linear", **options).report()
    assert "Choice of penalty" not in lineate.fit(table, "linear", alpha=1, **options).report()


def test_odds_ratios_are_given_only_against_a_reference(table, figures):
    options = {"features": FEATURES, "penalty": "ridge", "alpha": 0.1, "cv": 0}
    ratios = figures(lineate.fit(table, "logistic", **options), "odds_ratio")
    assert list(np.isfinite(ratios)) == [False, True, True, False, False, False]
    assert np.isnan(figures(lineate.fit(table, "softmax", **options), "odds_ratio")).all()


@pytest.mark.parametrize(("solver", "slack"), [("gd", 1e-4), ("sgd", 1e-2)])
def test_descent_comes_near_the_exact_loss(data, target, solver, slack):
    exact, found = (lineate.fit(data, target, solver=s, test=data) for s in ("auto", solver))
    loss = "mse" if target == "linear" else "log_loss"
    assert found.results.converged and found.results.loss_curve
    assert found.to_dict()["metrics"][loss] == pytest.approx(
        exact.to_dict()["metrics"][loss], slack
    )


def test_a_learning_rate_is_the_textbook_update(table, design, figures, warned):
    options = {"features": FEATURES, "solver": "gd", "epochs": 3}
    model, estimates = lineate.fit(table, "linear", learning_rate=1e-6, **options), np.zeros(5)
    for _ in range(3):
        estimates -= 1e-6 * design.T @ (design @ estimates - table["linear"].to_numpy()) / 150
    assert_allclose(figures(model), estimates)
    assert "not_converged" in warned(model)
    with pytest.raises(DivergenceError, match="would work"):
        lineate.fit(table, "linear", learning_rate=1.0, **options)


def test_few_whole_numbers_need_a_choice_of_model(table):
    graded = table.select("a", grade=pl.int_range(150) % 4)
    with pytest.raises(InputError, match=r"--model linear.*--model softmax"):
        lineate.fit(graded, "grade")
    assert (
        lineate.fit(graded, "grade", model="softmax").predict(graded)["prediction"].dtype
        == pl.Int64
    )


def test_pandas_rows_keep_their_index(table):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(table.select("a", "group", "logistic").to_dict(as_series=False))
    model = lineate.fit(frame, "logistic")
    predictions = model.predict(frame[::-1])
    assert list(predictions.index) == list(range(149, -1, -1))
    assert_allclose(predictions["probability_no"][::-1], model.predict(table)["probability_no"])


def test_a_penalised_fit_ranks_its_terms_whatever_their_units(table, figures):
    model = lineate.fit(table, "softmax", features="a,b", penalty="ridge", alpha=0.1, cv=0)
    scales = np.tile([np.nan, table["a"].std(0), table["b"].std(0)], 3)
    assert_allclose(figures(model, "standardised"), scales * figures(model))
    [line] = [line.split() for line in model.summary().splitlines() if line.startswith("  a ")]
    assert_allclose(list(map(float, line[1:])), figures(model)[1::3], rtol=1e-3)
