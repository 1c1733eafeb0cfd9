import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from lineate import metrics
from lineate.errors import InputError, UndefinedMetricWarning

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLASSES = [
    np.array([0, 1]),
    np.array([True, False]),
    np.array(["well", "ill"]),
    np.array([7.0, -2.0, 3.0]),
    np.array(["dog", "cat", "a rather long name", "hen"], object),
    np.arange(300, dtype="u2"),
]
ZERO_DIVISION = st.sampled_from(["warn", 0, 1.0, np.nan])


@st.composite
def problems(draw):
    """Read-only actual and predicted labels, and the options that every function takes."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    classes, rows = draw(st.sampled_from(CLASSES)), draw(st.sampled_from([1, 6, 50, 2500]))
    actual, other = random.choice(classes, (2, rows))
    predicted = np.where(random.random(rows) < 0.5, actual, other)
    predicted[0] = actual[0]
    whole = random.integers(3, size=rows) + (np.arange(rows) == 0)
    weights = [None, whole, whole / 4][draw(st.integers(0, 2))]
    labels = [None, classes, list(dict.fromkeys([classes[1], actual[0]]))][draw(st.integers(0, 2))]
    actual.flags.writeable = predicted.flags.writeable = False
    return actual, predicted, {"sample_weight": weights, "labels": labels}


def assert_same(name, *arguments, **options):
    found = getattr(metrics, name)(*arguments, **options)
    expected = getattr(oracle, name)(*arguments, **options)
    assert np.asarray(found).dtype == np.asarray(expected).dtype
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14, strict=True)


@given(problems(), st.sampled_from([None, "true", "pred", "all"]))
def test_confusion_matrix(problem, normalize):
    *pair, options = problem
    assert_same("confusion_matrix", *pair, normalize=normalize, **options)


@given(problems(), st.booleans())
def test_accuracies(problem, flag):
    *pair, options = problem
    weights = options["sample_weight"]
    assert_same("accuracy_score", *pair, normalize=flag, sample_weight=weights)
    adjusted = flag and len(pair[0]) > 6
    assert_same("balanced_accuracy_score", *pair, adjusted=adjusted, sample_weight=weights)


@pytest.mark.parametrize("average", ["binary", None, "micro", "macro", "weighted"])
@given(problems(), st.sampled_from(["precision_score", "recall_score", "f1_score"]), ZERO_DIVISION)
def test_scores(average, problem, name, zero_division):
    *pair, options = problem
    if average == "binary":
        pair = [np.where(labels == pair[0][0], "yes", "no") for labels in pair]
        options = options | {"labels": None, "pos_label": "no"}
    assert_same(name, *pair, average=average, zero_division=zero_division, **options)


@given(problems(), ZERO_DIVISION)
def test_report(problem, zero_division):
    *pair, options = problem
    found, expected = (
        library.classification_report(
            *pair, output_dict=True, zero_division=zero_division, **options
        )
        for library in (metrics, oracle)
    )
    assert list(found) == list(expected)
    for name, figures in expected.items():
        assert found[name] == pytest.approx(figures, nan_ok=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"digits": 4, "target_names": ["one", "two", "a name of some length"]},
        {"labels": [2, 1], "sample_weight": [1, 0.5, 2, 1, 1]},
        {"zero_division": np.nan, "labels": [0, 1, 2, 3]},
    ],
)
def test_report_text(options):
    pair = [0, 1, 2, 2, 0], [0, 2, 2, 1, 2]
    assert metrics.classification_report(*pair, **options) == oracle.classification_report(
        *pair, **options
    )


@pytest.mark.parametrize("n_classes", [2, 11, 12, 128, 181, 182])
def test_many_chunks_and_every_width_of_code(n_classes):
    assert_same(
        "confusion_matrix", *np.random.default_rng(0).integers(n_classes, size=(2, 270_000))
    )


def test_screening():
    actual = np.repeat(["ill", "ill", "healthy", "healthy"], [5, 5, 5, 85])
    predicted = np.repeat(["ill", "healthy", "ill", "healthy"], [5, 5, 5, 85])
    found = metrics.classification_metrics(actual, predicted)
    assert [found[key] for key in ("tp", "fn", "fp", "tn")] == [5, 5, 5, 85]
    assert [found[key] for key in ("accuracy", "precision", "recall", "f1")] == [0.9, 0.5, 0.5, 0.5]
    with pytest.warns(UndefinedMetricWarning, match=r"Precision is undefined for \['ill'\]"):
        found = metrics.classification_metrics(actual, ["healthy"] * 100)
    assert (found["accuracy"], found["baseline_accuracy"], found["recall"]) == (0.9, 0.9, 0)


def test_summary_of_many_classes_with_probabilities():
    random, labels = np.random.default_rng(0), ["low", "mid", "high"]
    actual, predicted = random.integers(3, size=(2, 60))
    probabilities = random.dirichlet([1, 1, 1], 60)
    found = metrics.classification_metrics(
        *np.take(labels, [actual, predicted]), probabilities, labels=labels
    )
    assert found["f1"] == pytest.approx(oracle.f1_score(actual, predicted, average="macro"))
    assert found["log_loss"] == pytest.approx(oracle.log_loss(actual, probabilities))
    assert found["roc_auc"] == pytest.approx(
        oracle.roc_auc_score(actual, probabilities, multi_class="ovr")
    )


def test_summary_follows_the_positive_class():
    found = metrics.classification_metrics(list("aab"), list("abb"), [0.9, 0.4, 0.2], pos_label="a")
    assert (found["precision"], found["recall"], found["roc_auc"]) == (1, 0.5, 1)
    assert found["log_loss"] == pytest.approx(-np.log(0.9 * 0.4 * 0.8) / 3)
    assert metrics.classification_metrics([0, 0], [0, 0], zero_division=0)["tn"] == 2


def test_spellings_of_a_number_are_one_class():
    assert list(metrics.classification_report([True, False], [1, 2], output_dict=True))[:3] == list(
        "012"
    )
    assert metrics.accuracy_score(np.array([1, 2], "u8"), [1.0, -1.0]) == 0.5


ORDER = ["mid", "unused", "low", "high"]
CONTAINERS = {
    "list": list,
    "pandas text": pd.Series,
    "pandas objects": lambda values: pd.Series(values, dtype=object),
    "pandas categories": lambda values: pd.Series(pd.Categorical(values, ORDER)),
    "pandas frame": lambda values: pd.DataFrame({"y": values}),
    "polars text": pl.Series,
    "polars categories": lambda values: pl.Series(values, dtype=pl.Categorical),
    "polars enum": lambda values: pl.Series(values, dtype=pl.Enum(ORDER)),
}


@pytest.mark.parametrize("rows", [30, 3000])
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_containers(container, rows):
    actual, predicted = np.random.default_rng(0).choice(["low", "mid", "high"], (2, rows))
    values = actual.tolist()
    found = metrics.confusion_matrix(container(values), predicted)
    assert found.tolist() == oracle.confusion_matrix(actual, predicted).tolist()
    values[17] = None
    with pytest.raises(InputError, match="y_true has a missing label at position 17"):
        metrics.confusion_matrix(container(values), predicted)


@pytest.mark.parametrize(
    ("predicted", "options", "message"),
    [
        ([0.2, 0.7], {}, "continuous values, but has 0.2 at position 0"),
        ([0, np.inf], {}, "inf at position 1"),
        (["0", "1"], {}, "all numbers or all text"),
        ([0, "1"], {}, "mixes kinds"),
        ([[0, 1], [1, 0]], {}, "multilabel"),
        ([0, 1, 1], {}, "y_pred has 3"),
        ([0, 2], {}, "needs two classes"),
        ([0, 1], {"pos_label": "yes"}, "pos_label='yes' is not one of"),
        ([0, 1], {"labels": [0]}, "labels leaves out"),
        ([0, 1], {"average": "samples"}, "average='samples' is not supported"),
        ([0, 1], {"average": None, "labels": [1, 1]}, "more than once"),
        ([0, 1], {"average": None, "labels": ["1"]}, "all numbers or all text"),
        ([0, 1], {"zero_division": 2}, "zero_division=2"),
    ],
)
def test_bad_input(predicted, options, message):
    with pytest.raises(InputError, match=message):
        metrics.f1_score([0, 1], predicted, **options)


@pytest.mark.parametrize("name", [name for name in metrics.__all__ if hasattr(oracle, name)])
def test_arguments_are_scikit_learns(name):
    found, expected = (
        [
            (
                parameter.name,
                parameter.kind,
                None if parameter.default == "deprecated" else parameter.default,
            )
            for parameter in inspect.signature(getattr(library, name)).parameters.values()
        ]
        for library in (metrics, oracle)
    )
    assert found == expected


def test_small_inputs_load_no_heavy_library():
    script = (
        "import sys, lineate.metrics as m, lineate.metrics.tally;"
        "m.r2_score([1, 2], [1, 3]); m.classification_metrics([0, 1], [0, 1], [0.1, 0.8]);"
        "print({'sklearn', 'numba', 'scipy', 'pandas', 'polars'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
