"""Held-out rows have no part in the fit that is judged on them."""

import numpy as np
import polars as pl
import pytest

import lineate
from lineate.model.cases import Cases, Strata, with_folds


def deal(classes, folds=5, seed=0):
    [strata] = Strata.of([np.bincount(classes)])
    return with_folds(Cases([], None, classes), strata, folds, seed).folds


@pytest.mark.parametrize("sizes", [[203], [200, 35, 10], [104, 2, 7, 3, 5]])
@pytest.mark.parametrize("seed", range(4))
def test_folds_are_stratified_and_follow_the_seed(sizes, seed):
    classes = np.random.default_rng(0).permutation(np.repeat(range(len(sizes)), sizes))
    folds = deal(classes, seed=seed)
    counts = np.array([np.bincount(classes[folds == at], None, len(sizes)) for at in range(5)])
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1
    assert (folds == deal(classes, seed=seed)).all() and (folds != deal(classes, seed=9)).any()


def test_folds_do_not_depend_on_how_the_table_is_cut():
    classes = np.random.default_rng(0).integers(3, size=101)
    pieces = np.split(classes, [1, 1, 38])
    strata = Strata.of([np.bincount(piece, minlength=3) for piece in pieces])
    dealt = [
        with_folds(Cases([], None, p), s, 5, 0).folds for p, s in zip(pieces, strata, strict=True)
    ]
    assert (np.concatenate(dealt) == deal(classes)).all()


@pytest.mark.parametrize("options", [{}, {"penalty": "ridge"}, {"penalty": "lasso"}], ids=str)
def test_cross_validation_equals_separate_fits_that_never_saw_their_fold(data, target, options):
    data = data.with_columns(a=pl.when(pl.col("b") < 600).then(pl.col("a") ** 3))
    options = options | {"missing": "impute", "threshold": "f1" if target == "logistic" else None}
    classes = np.unique(data[target], return_inverse=True)[1] * (target != "linear")
    folds, parts = deal(classes, 3), []
    for at in range(3):
        separate = lineate.fit(data.filter(folds != at), target, cv=0, **options)
        parts.append(separate.evaluate(data.filter(folds == at)))
    together = lineate.fit(data, target, cv=3, **options).to_dict()
    sizes = np.bincount(folds)
    for part in ("metrics", "baseline"):
        for key in ["mse", "mae"] if target == "linear" else ["log_loss", "accuracy"]:
            assert together[part][key] == pytest.approx(sizes @ [p[part][key] for p in parts] / 150)


def test_a_test_table_changes_the_metrics_alone(data, target):
    train, test = data[:100], data[100:].with_columns(a=pl.when(pl.col("b") < 600).then("a"))
    tested, plain = lineate.fit(train, target, test=test), lineate.fit(train, target, cv=0)
    assert tested.results.coefficients == plain.results.coefficients
    assert tested.to_dict()["metrics"] == plain.evaluate(test)["metrics"]
    assert f"{test['a'].null_count()} of 50 test rows are left out" in tested.summary()


def test_a_rare_class_that_is_ranked_well_suggests_a_threshold(warned):
    random = np.random.default_rng(0)
    x = random.normal(size=2000)
    rare = pl.DataFrame({"x": x, "y": random.logistic(size=2000) < 0.7 * x - 3.5})
    assert "threshold" in warned(lineate.fit(rare, "y"))
    assert "threshold" not in warned(lineate.fit(rare, "y", threshold="f1"))
    assert "threshold" not in warned(lineate.fit(rare.with_columns(x=x[::-1]), "y"))
