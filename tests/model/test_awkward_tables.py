"""Tables that are tiny, empty in places, constant, leaky or full of levels."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import lineate
from lineate.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def round_trip(model, folder):
    model.save(folder / "model.json")
    loaded = lineate.load(folder / "model.json")
    assert loaded.to_dict() == model.to_dict() and loaded.summary() == model.summary()
    return loaded


@pytest.mark.parametrize("penalty", ["auto", "none", "lasso"])
@pytest.mark.parametrize("rows", [2, 3, 4, 5])
def test_tiny_tables_give_finite_models(target, tmp_path, rows, penalty):
    y = {"linear": [1.5, 2.25, 0.5, 4, 3], "logistic": list("abaab"), "softmax": list("abcab")}
    tiny = pl.DataFrame({"x": [1, 2, 4, 3, 7], "g": list("ppqqp"), "y": y[target]})[:rows]
    model = round_trip(lineate.fit(tiny, "y", model=target, penalty=penalty), tmp_path)
    assert np.isfinite(model.predict(tiny).select(pl.selectors.float()).to_numpy()).all()


def test_two_amounts_give_the_line_through_them(figures):
    model = lineate.fit(pl.DataFrame({"x": [1, 3], "y": [2.5, 6.5]}), "y", model="linear")
    assert_allclose(figures(model), [0.5, 2])
    assert "<h1>Linear" in model.report()


@pytest.mark.parametrize("options", [{}, {"penalty": "none"}, {"penalty": "lasso"}], ids=str)
@pytest.mark.parametrize("labels", [["a"], ["a", "b"]])
def test_a_class_with_one_row_counts_as_a_miss(table, tmp_path, labels, options):
    lonely = table.select("a", y=pl.Series(["z", *(labels * 150)[:149]]))
    model = lineate.fit(lonely, "y", threshold="f1" if len(labels) == 1 else None, **options)
    figures = round_trip(model, tmp_path).results.evaluation.by_class[-1]
    assert (figures.label, figures.tp, figures.fn) == ("z", 0, 1)


@pytest.mark.parametrize("penalty", ["auto", "ridge", "lasso"])
def test_empty_and_constant_columns_change_nothing(data, target, warned, penalty):
    padded = data.with_columns(tenth=0.1, same=pl.lit("x"), void=pl.lit(None, pl.Float64))
    model, plain = (lineate.fit(rows, target, penalty=penalty) for rows in (padded, data))
    assert set(model.results.left_out) == {"tenth", "same", "void"}
    assert warned(model)["empty"] == ["void"]
    assert model.to_dict()["metrics"] == pytest.approx(plain.to_dict()["metrics"])
    found, expected = (m.predict(data).select(pl.selectors.float()) for m in (model, plain))
    assert_allclose(found.to_numpy(), expected.to_numpy(), rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"penalty": "lasso"}, {"solver": "gd"}], ids=str)
def test_without_features_the_model_is_the_baseline(data, target, tmp_path, options):
    model = lineate.fit(data.select(target), target, **options)
    found = round_trip(model, tmp_path).predict(data).select(pl.selectors.float())
    y = data[target].to_numpy()
    expected = [y.mean()] if target == "linear" else np.unique(y, return_counts=True)[1] / 150
    assert_allclose(found.to_numpy(), np.tile(expected, (150, 1)), rtol=1e-3)


def test_a_constant_target_is_its_own_prediction(table, tmp_path):
    flat = table.select("a", y=2.5)
    model = round_trip(lineate.fit(flat, "y", model="linear"), tmp_path)
    assert_allclose(model.predict(flat)["prediction"], 2.5)
    with pytest.raises(InputError, match="only one value"):
        lineate.fit(flat, "y")


def test_dropped_rows_are_counted_and_the_worst_column_is_named(penguins):
    results = lineate.fit(penguins, "body_mass_g", cv=0).results
    assert results.rows.dropped["sex"] == 11 and results.rows.dropped["body_mass_g"] == 2
    assert [notice.message for notice in results.warnings] == [
        "11 of 344 rows are left out for a missing value, most often in 'sex'."
    ]
    holed = pl.DataFrame({"a": [1, None], "b": [None, 1], "y": [1.5, 2.5]})
    with pytest.raises(InputError, match=r"No row can be used.*--missing impute"):
        lineate.fit(holed, "y")


def test_more_terms_than_rows_take_a_ridge(warned):
    wide = pl.from_numpy(np.random.default_rng(0).normal(size=(20, 41)))
    model = lineate.fit(wide, "column_0")
    assert "too_many_terms" in warned(model) and model.results.penalty.kind == "ridge"


def test_a_level_without_events_is_separation(table, warned):
    rare = table.with_columns(
        group=pl.when(pl.col("logistic") == "no", pl.col("a") > 0)
        .then(pl.lit("s"))
        .otherwise("group")
    )
    model = lineate.fit(rare, "logistic", features="a,group", cv=0)
    assert warned(model) == {"separation": ["group"]}
    assert "'group' = 's' is never 'yes'" in model.summary()


@pytest.mark.parametrize(
    ("column", "copy"),
    [
        ("linear", 5 - 1e-12 * pl.col("linear")),
        ("logistic", (pl.col("logistic") == "no").cast(pl.Float64)),
        ("softmax", pl.col("softmax").replace({"u": "m", "v": "z", "w": "a"})),
        ("softmax", pl.col("softmax").replace_strict({"u": 7.0, "v": 1.0, "w": 3.0})),
        ("softmax", pl.when(pl.col("b") < 600).then(pl.col("softmax") + pl.col("group"))),
    ],
)
def test_a_copy_of_the_target_is_named(table, warned, column, copy):
    leaky = table.select("a", "group", column, copy=copy)
    assert warned(lineate.fit(leaky, column, missing="impute", cv=0))["leakage"] == ["copy"]


def test_columns_that_only_tell_part_of_the_target_are_no_leak(table, warned):
    partial = table.select(
        "softmax",
        flag=(pl.col("softmax") == "u").cast(pl.Float64),
        merged=pl.col("softmax").replace({"w": "v"}),
        pairs=(pl.int_range(150) // 2).cast(pl.String) + "x",
    )
    assert "leakage" not in warned(lineate.fit(partial, "softmax", cv=0))
    strong = table.select("a", y=pl.col("a") + 0.02 * pl.col("linear"))
    assert "leakage" not in warned(lineate.fit(strong, "y", cv=0))


def test_five_thousand_levels_need_no_dense_matrix(warned):
    levels = np.arange(40_000) % 5000
    y = np.random.default_rng(0).normal(size=40_000) + levels % 7
    shops = pl.DataFrame({"shop": [f"s{level}" for level in levels], "y": y})
    tracemalloc.start()
    model = lineate.fit(shops, "y", cv=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 5000  # an eighth of the one-hot matrix
    assert_allclose(
        model.predict(shops[:5000])["prediction"], y.reshape(8, -1).mean(axis=0), atol=1e-6
    )
    assert "no_standard_errors" in warned(model)
