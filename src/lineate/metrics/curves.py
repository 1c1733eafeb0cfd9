"""One class's curves and best threshold, read from its sketch."""

import numpy as np

from lineate.metrics.evaluation import ClassCurves
from lineate.metrics.sketches import ProbabilitySketch

_POINTS_PER_AXIS = 120
_CALIBRATION_BINS = 10


def class_curves(label: str, sketch: ProbabilitySketch) -> ClassCurves:
    """The sketch must hold both positive and negative rows."""
    thresholds = sketch.probabilities(within_cell=0)[::-1]
    true, false = sketch.counts.at_or_above()
    recall, false_positive_rate = true / true[-1], false / false[-1]
    points = _thin(recall, false_positive_rate, 1 - thresholds)
    return ClassCurves(
        label,
        thresholds[points],
        recall[points],
        (true / (true + false))[points],
        false_positive_rate[points],
        float(true[-1] / (true[-1] + false[-1])),
        *_calibration(sketch),
    )


def best_f1_threshold(sketch: ProbabilitySketch) -> float:
    """The highest threshold that gives the best F1, or one half if no row is positive."""
    if not sketch.counts.positives.any():
        return 0.5
    true, false = sketch.counts.at_or_above()
    f1 = 2 * true / (true + false + true[-1])
    best = np.argmax(f1 >= f1.max() * (1 - 1e-12))  # rounding must not decide a tie
    return float(sketch.probabilities(within_cell=0)[::-1][best])


def _thin(*axes: np.ndarray) -> np.ndarray:
    """Both ends, and the points at even steps along each ascending axis."""
    count = len(axes[0])
    if count <= _POINTS_PER_AXIS * len(axes):
        return np.arange(count)
    # Irrational steps never fall on a rate, where rounding would choose the point.
    steps = (np.arange(_POINTS_PER_AXIS) + 0.5**0.5) / _POINTS_PER_AXIS
    crossings = np.concatenate([[0, count], *(axis.searchsorted(steps) for axis in axes)])
    return np.unique(crossings.clip(0, count - 1))


def _calibration(sketch: ProbabilitySketch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bins of about equal weight, since equal widths would put a rare class in a single bin."""
    weights = sketch.counts.positives + sketch.counts.negatives
    quantiles = (weights.cumsum() - weights * 0.5**0.5) / weights.sum()
    bins = (quantiles * _CALIBRATION_BINS).astype(np.intp).clip(0, _CALIBRATION_BINS - 1)
    expected = weights * sketch.probabilities(within_cell=0.5)
    totals = np.array(
        [np.bincount(bins, part) for part in (expected, sketch.counts.positives, weights)]
    )
    expected, observed, weights = totals[:, totals[2] > 0]
    return expected / weights, observed / weights, weights
