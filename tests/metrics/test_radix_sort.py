import numpy as np
import pytest
from sklearn import metrics as reference

from lineate import metrics
from lineate.metrics.radix_sort import radix_sorted

_TOP = np.iinfo(np.uint64).max
_KEYS = {
    "uniform": lambda random, n: random.integers(_TOP, size=n, dtype=np.uint64),
    "every scale": lambda random, n: _TOP >> random.integers(64, size=n, dtype=np.uint64),
    "tight clusters": lambda random, n: (
        random.integers(3, size=(n, 5), dtype=np.uint64) @ 2 ** np.uint64([0, 15, 30, 45, 62])
    ),
    "equal": lambda random, n: np.full(n, _TOP, np.uint64),
    "descending": lambda random, n: np.arange(n, 0, -1, dtype=np.uint64) * np.uint64(7),
    "both ends": lambda random, n: random.choice(np.uint64([0, 1, _TOP - 1, _TOP]), n),
}


@pytest.mark.parametrize("kind", _KEYS)
@pytest.mark.parametrize("count", [1, 2, 25, 3000, 200_001])
def test_keys_come_out_as_numpy_sorts_them(kind, count):
    keys = _KEYS[kind](np.random.default_rng(count), count)
    np.testing.assert_array_equal(radix_sorted(keys.copy()), np.sort(keys))


def test_millions_of_scores_of_both_signs_with_ties():
    random = np.random.default_rng(0)
    scores = random.normal(size=2_100_000).round(5)
    actual = scores + random.normal(size=len(scores)) > 0
    assert metrics.roc_auc_score(actual, scores) == pytest.approx(
        reference.roc_auc_score(actual, scores), rel=1e-13
    )
