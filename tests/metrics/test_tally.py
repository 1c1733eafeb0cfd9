import pickle
from collections import Counter
from dataclasses import asdict
from functools import reduce
from itertools import pairwise
from operator import add

import msgspec
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics as oracle

from lineate.metrics.tally import ClassTally, RegressionTally

pytestmark = pytest.mark.filterwarnings("error")


def numbers(rows, seed=0, centre=10.0):
    random = np.random.default_rng(seed)
    predicted = centre + random.normal(size=rows)
    return predicted + 0.5 * random.normal(size=rows), predicted


def labels(rows, n_classes, seed=0):
    random = np.random.default_rng(seed)
    logits = 1.5 * random.normal(size=(n_classes, rows)) + np.linspace(1, 0, n_classes)[:, None]
    actual = (logits + random.gumbel(size=logits.shape)).argmax(axis=0)
    return actual, logits.argmax(axis=0), softmax(logits, axis=0)


def frequencies(rows):
    return np.random.default_rng(9).integers(4, size=rows).astype(float)


def names(n_classes):
    return [f"class {code}" for code in range(n_classes)]


def evaluate(tally, positive=None):
    if isinstance(tally, RegressionTally):
        return tally.evaluation("test")
    return tally.evaluation("test", names(len(tally.confusion)), positive)


def kinds(evaluation):
    return {notice.kind: notice.message for notice in evaluation.notices}


def blocks(rows):
    return [slice(*ends) for ends in pairwise([0, 0, 1, 40, rows // 3, rows - 50, rows])]


def assert_close(found, expected):
    if isinstance(expected, msgspec.Struct):
        assert_close(msgspec.to_builtins(found), msgspec.to_builtins(expected))
    elif isinstance(expected, dict):
        assert found.keys() == expected.keys()
        assert_close([found[key] for key in expected], list(expected.values()))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    elif isinstance(expected, str | None):
        assert found == expected
    else:
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-12)


def regression_oracle(actual, predicted, weights):
    options = {"sample_weight": weights}
    mae = oracle.mean_absolute_error(actual, predicted, **options)
    return {
        "mae": mae,
        "mse": oracle.mean_squared_error(actual, predicted, **options),
        "rmse": oracle.root_mean_squared_error(actual, predicted, **options),
        "mape": oracle.mean_absolute_percentage_error(actual, predicted, **options),
        "r2": oracle.r2_score(actual, predicted, **options),
        "wape": mae / np.average(np.abs(actual), weights=weights),
    }


@pytest.mark.parametrize("baseline", [None, 9.5, np.linspace(9, 11, 500)])
def test_regression_figures(baseline):
    (actual, predicted), weights = numbers(500), frequencies(500)
    found = evaluate(RegressionTally.of(actual, predicted, weights, baseline=baseline))
    guess = np.average(actual, weights=weights) if baseline is None else baseline
    assert_close(found.metrics, regression_oracle(actual, predicted, weights))
    assert_close(found.baseline, regression_oracle(actual, np.broadcast_to(guess, 500), weights))
    assert (found.rows, found.notices) == (500, [])


@pytest.mark.parametrize("centre", [10, 1.7e9])
def test_overall_mean_baseline_is_close_on_many_values(centre):
    actual, predicted = numbers(100_000, centre=centre)
    found = evaluate(RegressionTally.of(actual, predicted)).baseline
    expected = regression_oracle(actual, np.full(len(actual), actual.mean()), None)
    assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("centre", [0, 1.7e9])
@pytest.mark.parametrize("rows", [300, 80_000])
def test_regression_does_not_depend_on_the_split(rows, centre, weighted):
    actual, predicted = numbers(rows, centre=centre)

    def tally(part):
        weights = frequencies(rows)[part] if weighted else None
        return RegressionTally.of(actual[part], predicted[part], weights, start=part.start)

    whole, merged = tally(slice(0, rows)), reduce(add, map(tally, blocks(rows)))
    assert_close(evaluate(pickle.loads(pickle.dumps(merged))), evaluate(whole))
    assert_close(asdict(merged.curves()), asdict(whole.curves()))
    assert 200 < len(merged.curves().actual) <= 2000
    assert len(pickle.dumps(merged)) < 400_000


@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (4, None)])
def test_class_figures(n_classes, positive):
    (actual, predicted, probabilities), weights = labels(3000, n_classes), frequencies(3000)
    tally = ClassTally.of(actual, predicted, probabilities, weights, n_classes=n_classes)
    options = {"sample_weight": weights}
    average = {"average": "macro"} if positive is None else {"pos_label": positive}
    scores = probabilities.T if n_classes > 2 else probabilities[1]
    expected = {
        "accuracy": oracle.accuracy_score(actual, predicted, **options),
        "balanced_accuracy": oracle.balanced_accuracy_score(actual, predicted, **options),
        "precision": oracle.precision_score(actual, predicted, **options, **average),
        "recall": oracle.recall_score(actual, predicted, **options, **average),
        "f1": oracle.f1_score(actual, predicted, **options, **average),
        "log_loss": oracle.log_loss(actual, scores, **options),
        "roc_auc": oracle.roc_auc_score(actual, scores, multi_class="ovr", **options),
    }
    found = evaluate(tally, positive)
    assert found.metrics == pytest.approx(expected, rel=1e-12)
    assert found.intervals.keys() == expected.keys()
    assert found.confusion == oracle.confusion_matrix(actual, predicted, **options).tolist()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "n_classes"), [(300, 2), (140_000, 2), (1500, 200)])
def test_classes_do_not_depend_on_the_split(rows, n_classes, weighted):
    actual, predicted, probabilities = labels(rows, n_classes)

    def tally(part):
        weights = frequencies(rows)[part] / 3 if weighted else None
        block = actual[part], predicted[part], probabilities[:, part], weights
        return ClassTally.of(*block, n_classes=n_classes)

    whole, merged = tally(slice(None)), reduce(add, map(tally, blocks(rows)))
    assert_close(evaluate(pickle.loads(pickle.dumps(merged))), evaluate(whole))
    assert_close(*([asdict(c) for c in t.curves(names(n_classes), 1)[:3]] for t in (merged, whole)))
    assert merged.best_f1_threshold(1) == whole.best_f1_threshold(1)
    assert len(pickle.dumps(merged)) < 6_000_000


@pytest.mark.parametrize(("rows", "n_classes", "error"), [(200_000, 2, 1e-6), (4000, 100, 5e-4)])
def test_area_on_the_grid_is_close(rows, n_classes, error):
    actual, predicted, probabilities = labels(rows, n_classes)
    found = evaluate(ClassTally.of(actual, predicted, probabilities, n_classes=n_classes))
    areas = [oracle.roc_auc_score(actual == code, row) for code, row in enumerate(probabilities)]
    assert found.metrics["roc_auc"] == pytest.approx(np.mean(areas), abs=error)


@pytest.mark.parametrize("rows", [2000, 100_000])
def test_curves_say_what_each_threshold_gives(rows):
    actual, predicted, probabilities = labels(rows, 2)
    tally = ClassTally.of(actual, predicted, probabilities, n_classes=2)
    (curves,) = tally.curves(["no", "yes"], 0)
    positive = actual == 0
    called = probabilities[0] >= curves.thresholds[:, None]
    assert curves.label == "no"
    assert 100 < len(curves.thresholds) < 400
    assert curves.recall == pytest.approx(called[:, positive].mean(axis=1))
    assert curves.false_positive_rate == pytest.approx(called[:, ~positive].mean(axis=1))
    assert curves.precision == pytest.approx((called & positive).sum(axis=1) / called.sum(axis=1))
    assert curves.prevalence == pytest.approx(positive.mean())
    assert curves.mean_probability @ curves.bin_weight == pytest.approx(probabilities[0].sum())
    assert curves.observed_frequency == pytest.approx(curves.mean_probability, abs=0.1)

    precision, recall, _ = oracle.precision_recall_curve(positive, probabilities[0])
    best = oracle.f1_score(positive, probabilities[0] >= tally.best_f1_threshold(0))
    assert best == pytest.approx(np.max(2 * precision * recall / (precision + recall)), abs=1e-4)


def test_weights_are_frequencies():
    weights = frequencies(400)
    rows = np.repeat(np.arange(400), weights.astype(int))
    actual, predicted = numbers(400)
    weighted = evaluate(RegressionTally.of(actual, predicted, weights))
    assert_close(
        weighted.intervals, evaluate(RegressionTally.of(actual[rows], predicted[rows])).intervals
    )
    block = labels(400, 3)
    weighted = evaluate(ClassTally.of(*block, weights, n_classes=3))
    repeated = evaluate(ClassTally.of(*(part[..., rows] for part in block), n_classes=3))
    assert_close(weighted.intervals, repeated.intervals)


def test_folds_keep_their_own_baselines():
    actual = np.array([0, 0, 0, 1])
    folds = [
        ClassTally.of(actual, actual, np.eye(2)[:, actual], n_classes=2, baseline=np.array(shares))
        for shares in ([0.8, 0.2], [0.4, 0.6])
    ]
    baseline = evaluate(folds[0] + folds[1]).baseline
    assert (baseline["accuracy"], baseline["precision"], baseline["roc_auc"]) == (0.5, 0.25, 0.5)
    assert baseline["log_loss"] == pytest.approx(-np.log(0.8**3 * 0.2 * 0.4**3 * 0.6) / 8)
    with pytest.raises(ValueError, match="cannot merge"):
        folds[0] + ClassTally.of(actual, actual, np.eye(2)[:, actual], n_classes=2)


def test_calling_everybody_healthy_is_noticed():
    actual = np.repeat([0, 1], [90, 10])
    tally = ClassTally.of(actual, np.zeros(100, int), None, n_classes=2)
    found = tally.evaluation("test", ["healthy", "ill"], 1)
    assert [found.metrics[key] for key in ("accuracy", "recall", "precision")] == [0.9, 0, None]
    assert found.metrics["log_loss"] is found.metrics["roc_auc"] is None
    assert '"healthy" (90.0%)' in kinds(found)["no_better_than_baseline"]
    assert '"ill" is never predicted' in kinds(found)["never_predicted"]
    assert msgspec.structs.astuple(found.by_class[1]) == ("ill", 0, 0, 10, 90, None, 0, 0)
    assert found.intervals["accuracy"] == pytest.approx(
        binomtest(90, 100).proportion_ci(method="wilson")
    )
    assert found.intervals["recall"] == pytest.approx(
        binomtest(0, 10).proportion_ci(method="wilson")
    )
    assert tally.curves(["healthy", "ill"], 1) == []


def test_zeros_and_useless_predictions_are_noticed():
    found = evaluate(RegressionTally.of(np.array([0, 0, 3, 5]), np.full(4, 2)))
    assert found.metrics["mape"] is found.baseline["mape"] is None
    assert "mape" not in found.intervals
    assert "2 actual values are 0" in kinds(found)["mape_undefined"]
    assert "predicting the mean" in kinds(found)["no_better_than_baseline"]


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_degenerate_rows_give_none_and_never_nan(rows):
    codes = np.zeros(rows, int)
    regression = evaluate(RegressionTally.of(np.full(rows, 0.1), np.full(rows, 0.1)))
    classes = evaluate(ClassTally.of(codes, codes, np.eye(2)[:, codes], n_classes=2))
    assert regression.metrics["r2"] is classes.metrics["roc_auc"] is None
    for found in (regression, classes):
        assert msgspec.json.decode(msgspec.json.encode(found), type=type(found)) == found


@pytest.mark.parametrize(
    "tally",
    [
        lambda rows, seed: RegressionTally.of(*numbers(rows, seed)),
        lambda rows, seed: ClassTally.of(*labels(rows, 2, seed), n_classes=2),
        lambda rows, seed: ClassTally.of(*labels(rows, 4, seed), n_classes=4),
    ],
    ids=["regression", "two classes", "four classes"],
)
def test_intervals_cover_the_truth(tally):
    truth, repeats, covered = evaluate(tally(400_000, 1000)), 400, Counter()
    for seed in range(repeats):
        for name, (low, high) in evaluate(tally(300, seed)).intervals.items():
            covered[name] += low <= truth.metrics[name] <= high
    for name in truth.metrics:
        is_bound = name == "roc_auc" and truth.positive is None
        assert 0.91 <= covered[name] / repeats <= (1 if is_bound else 0.98), name
