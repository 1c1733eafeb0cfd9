import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from lineate import metrics
from lineate.errors import InputError, UndefinedMetricWarning
from lineate.runtime.threads import serial

pytestmark = pytest.mark.filterwarnings("error")

SCORES = {
    "probabilities": lambda random, rows: random.random(rows),
    "both signs": lambda random, rows: random.normal(size=rows).astype("f4"),
    "negative": lambda random, rows: -random.random(rows),
    "ties and signed zeros": lambda random, rows: random.normal(size=rows).round(),
    "integers": lambda random, rows: random.integers(200, size=rows).astype("u1"),
    "constant": lambda random, rows: np.ones(rows, bool),
    "last bit": lambda random, rows: 1 + random.integers(4, size=rows) * 2.0**-52,
    "extremes": lambda random, rows: random.choice([-1e300, -5e-324, 0, 5e-324, 1e300], rows),
}


def draw_rows(draw, n_classes):
    """Codes that show every class, and weights that leave every class some."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    rows = draw(st.sampled_from([n_classes, 30, 1500]))
    codes, weights = random.integers(n_classes, size=rows), random.integers(4, size=rows) / 4
    codes[:n_classes], weights[:n_classes] = range(n_classes), 1
    return random, codes, weights if draw(st.booleans()) else None


@st.composite
def rankings(draw):
    random, codes, weights = draw_rows(draw, 2)
    scores = SCORES[draw(st.sampled_from(list(SCORES)))](random, len(codes))
    scores.flags.writeable = False
    return np.array(["no", "yes"])[codes], scores, weights


@st.composite
def forecasts(draw, n_classes):
    random, codes, weights = draw_rows(draw, n_classes)
    probabilities = random.dirichlet(np.ones(n_classes), len(codes))
    probabilities[0] = np.eye(n_classes)[1]
    probabilities.flags.writeable = False
    return codes, probabilities, weights


def assert_same(name, actual, scores, weights=None, **options):
    found, expected = (
        getattr(library, name)(actual, scores, sample_weight=weights, **options)
        for library in (metrics, oracle)
    )
    for pair in zip(found, expected, strict=True) if "curve" in name else [(found, expected)]:
        assert np.shape(pair[0]) == np.shape(pair[1])
        np.testing.assert_allclose(*pair, rtol=1e-11)


@pytest.mark.parametrize("name", ["roc_curve", "precision_recall_curve"])
@given(rankings(), st.sampled_from(["no", "yes"]), st.booleans())
def test_curves(name, ranking, positive, drop):
    assert_same(name, *ranking, pos_label=positive, drop_intermediate=drop)


@given(rankings(), st.sampled_from([0.1, 0.5, 1]))
def test_binary_areas(ranking, max_fpr):
    assert_same("roc_auc_score", *ranking)
    assert_same("roc_auc_score", *ranking, max_fpr=max_fpr)
    assert_same("average_precision_score", *ranking, pos_label="no")


@pytest.mark.parametrize("kind", SCORES)
def test_many_chunks_on_any_number_of_threads(kind):
    random, rows = np.random.default_rng(0), 600_000 if kind == "probabilities" else 150_000
    actual, scores = random.integers(2, size=rows), SCORES[kind](random, rows)
    assert_same("roc_auc_score", actual, scores)
    assert_same("roc_curve", actual, scores)
    threaded = metrics.roc_auc_score(actual, scores)
    with serial():
        assert metrics.roc_auc_score(actual, scores) == threaded


@given(forecasts(4), st.sampled_from([None, "micro", "macro", "weighted"]), st.booleans())
def test_multiclass_areas(forecast, average, one_hot):
    codes, probabilities, weights = forecast
    actual = np.eye(4)[codes] if one_hot else codes
    assert_same("roc_auc_score", actual, probabilities, weights, average=average, multi_class="ovr")
    assert_same("average_precision_score", actual, probabilities, weights, average=average)


@given(forecasts(3), st.sampled_from(["macro", "weighted"]))
def test_one_against_one_treats_weights_as_frequencies(forecast, average):
    codes, probabilities, weights = forecast
    options = {"average": average, "multi_class": "ovo"}
    rows = np.arange(len(codes)).repeat(1 if weights is None else (4 * weights).astype(int))
    found = metrics.roc_auc_score(codes, probabilities, sample_weight=weights, **options)
    assert found == pytest.approx(oracle.roc_auc_score(codes[rows], probabilities[rows], **options))


@given(forecasts(2) | forecasts(3), st.booleans(), st.sampled_from(["auto", True, False]))
def test_losses(forecast, normalize, scale_by_half):
    codes, probabilities, weights = forecast
    one_hot = np.eye(probabilities.shape[1])[codes]
    assert_same("log_loss", one_hot, probabilities, weights)
    for form in [probabilities, probabilities[:, 1]][: 4 - probabilities.shape[1]]:
        assert_same("log_loss", codes + 5, form, weights, normalize=normalize)
        assert_same("brier_score_loss", codes + 5, form, weights, scale_by_half=scale_by_half)


@pytest.mark.parametrize(
    ("actual", "pos_label"), [([0, 0], None), ([-1, 1], None), ([2, 2], None), (["a", "b"], "a")]
)
def test_positive_class_of_brier_score(actual, pos_label):
    assert_same("brier_score_loss", actual, [0.2, 0.3], pos_label=pos_label)


def test_log_loss_clips_at_the_precision_of_its_input():
    certain = np.array([1, 0], "f4")
    assert metrics.log_loss([0, 1], y_pred=certain) == pytest.approx(
        oracle.log_loss([0, 1], certain)
    )


def test_columns_follow_the_given_labels():
    labels, probabilities = ["low", "mid", "high"], np.full((3, 3), 0.1) + 0.7 * np.eye(3)
    assert metrics.log_loss(labels, probabilities, labels=labels) == pytest.approx(-np.log(0.8))
    assert metrics.brier_score_loss(labels, probabilities, labels=labels) == pytest.approx(0.06)
    assert metrics.roc_auc_score(labels, probabilities, labels=labels, multi_class="ovr") == 1
    assert metrics.log_loss(["a"], [0.8], labels=["b", "a"]) == pytest.approx(-np.log(0.8))


def test_two_columns_give_the_area_of_the_second():
    assert metrics.roc_auc_score([0, 1], [[0.8, 0.2], [0.7, 0.3]]) == 1


@pytest.mark.parametrize(
    "name", ["roc_auc_score", "roc_curve", "precision_recall_curve", "average_precision_score"]
)
def test_no_positive_rows(name):
    with pytest.warns(UserWarning) as caught:
        assert_same(name, [0, 0], [0.2, 0.3])
    assert caught[0].category is UndefinedMetricWarning


def test_rows_that_do_not_sum_to_one_are_named():
    with pytest.warns(UserWarning, match="row 1 sums to 1.1"):
        metrics.log_loss([0, 1], [[0.5, 0.5], [0.5, 0.6]])


@pytest.mark.parametrize(
    ("name", "actual", "scores", "options", "message"),
    [
        ("log_loss", [0, 1], [0.5, 1.5], {}, "between 0 and 1, but has 1.5 at position 1"),
        ("log_loss", [0, 1], [[1, 0], [np.nan, 1]], {}, "row 1, column 0"),
        ("log_loss", [1, 1], [0.5, 0.5], {}, "Name them all with labels="),
        ("log_loss", [0, 1, 2], [0.5] * 3, {}, "Give a column for each"),
        ("log_loss", [0, 2], [0.5, 0.5], {"labels": [0, 1]}, "2 at position 1 is not among"),
        ("log_loss", [[1, 1], [0, 1]], np.eye(2), {}, "Multilabel"),
        ("brier_score_loss", ["a", "b"], [0.5, 0.5], {}, "pos_label="),
        ("roc_curve", [1, 2], [0.5, 0.5], {}, "pos_label="),
        ("roc_curve", [0, 1], np.eye(2), {}, "positive class's column"),
        ("roc_auc_score", [0, 1], [0, np.inf], {}, "inf at position 1"),
        ("roc_auc_score", [0, 1], [0, 1], {"max_fpr": 0}, "max_fpr"),
        ("roc_auc_score", [0, 1], [0, 1], {"average": "samples"}, "average='samples'"),
        ("roc_auc_score", [0, 1, 2], np.eye(3), {}, "multi_class='raise'"),
        ("roc_auc_score", [0, 1, 2], 2 * np.eye(3), {"multi_class": "ovr"}, "needs probabilities"),
        ("average_precision_score", [0, 1, 2], np.eye(3), {"pos_label": 2}, "pos_label=2"),
    ],
)
def test_bad_input(name, actual, scores, options, message):
    with pytest.raises(InputError, match=message):
        getattr(metrics, name)(actual, scores, **options)
