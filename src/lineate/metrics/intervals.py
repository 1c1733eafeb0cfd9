"""95% confidence intervals from mergeable sums. Weights count as frequencies."""

import math

import numpy as np

from lineate.metrics.chunks import CHUNK, ratio, sum_chunks, sum_product
from lineate.metrics.confusion import ACTUAL_SHARE, ClassCounts
from lineate.metrics.ordering import ScoreCounts
from lineate.metrics.sums import ErrorSums
from lineate.runtime.classes import frozen

Interval = tuple[float, float]  # of NaN where there is none

_Z = 1.959963984540054
_NO_INTERVAL = (math.nan, math.nan)
# The per-row terms of `ErrorProducts` as unit vectors, so that sums of terms read as formulas.
_ONE, _OFFSET, _OFFSET_SQUARED, _ABSOLUTE, _SQUARED, _RELATIVE, _MAGNITUDE = np.eye(7)


def wilson(share: float, trials: float) -> Interval:
    if not trials > 0:
        return _NO_INTERVAL
    pull = _Z**2 / trials
    centre = share + pull / 2
    reach = math.sqrt(pull * max(share * (1 - share), 0) + pull * pull / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return min(max(low, 0.0), share), max(min(high, 1.0), share)


def _wilson_from_variance(share: float, variance: float, trials: float) -> Interval:
    """Wilson's interval for the number of trials that gives this variance, if it is not zero."""
    binomial = share * (1 - share)
    return wilson(share, binomial / variance if binomial > 1e-12 and variance > 1e-24 else trials)


def _log_scale(value: float, squared_influence: float, weight: float) -> Interval:
    """For a positive figure, from the sum of each row's squared influence on its logarithm."""
    if not (weight > 1 and math.isfinite(squared_influence)):
        return _NO_INTERVAL
    reach = _Z * math.sqrt(max(squared_influence, 0) * weight / (weight - 1))
    return (value * math.exp(-reach), value * math.exp(reach)) if reach < 100 else _NO_INTERVAL


def mean_interval(total: float, total_squared: float, weight: float) -> Interval:
    """For the mean of a loss that is never negative."""
    squared_influence = ratio(total_squared, total * total) - ratio(1, weight)
    return _log_scale(ratio(total, weight), squared_influence, weight)


def class_mean_interval(confusion: np.ndarray, metric: str, codes: np.ndarray) -> Interval:
    """For the mean precision, recall or F1 of some classes, by the delta method.

    For one class's precision or recall this is exactly Wilson's interval.
    """
    counts = ClassCounts.from_matrix(confusion)
    scores, trials, share = counts.scores(metric, 0.0), counts.trials(metric), ACTUAL_SHARE[metric]
    tried = codes[trials[codes] > 0]
    if not len(tried):
        return _NO_INTERVAL
    per_hit = np.zeros(len(confusion))
    per_hit[tried] = 1 / (trials[tried] * len(codes))
    per_trial = per_hit * scores
    influence = np.diag(per_hit) - share * per_trial[:, None] - (1 - share) * per_trial
    variance = float((confusion * influence**2).sum())
    return _wilson_from_variance(float(scores[codes].mean()), variance, float(trials[tried].sum()))


def roc_auc_interval(area: float, classes: list[ScoreCounts]) -> Interval:
    """For the mean area of some classes, from DeLong's variances.

    How the classes' areas vary together is not kept, so the variance of their mean is the lesser
    of two upper bounds. The second holds because no row is positive for two classes.
    """
    if not classes:
        return _NO_INTERVAL
    of_positives, of_negatives, trials = np.array([_delong(counts) for counts in classes]).T
    deviation = min(
        np.sqrt(of_positives + of_negatives).sum(),
        np.sqrt(of_positives.sum()) + np.sqrt(of_negatives).sum(),
    )
    return _wilson_from_variance(area, float(deviation / len(classes)) ** 2, float(trials.sum()))


def _delong(counts: ScoreCounts) -> tuple[float, float, float]:
    """The variances due to the positive and to the negative rows, and the lesser count."""
    pairs = counts.pairs()
    below = counts.negatives_below() / pairs.negatives - pairs.roc_auc
    above = 1 - (counts.positives.cumsum() - counts.positives / 2) / pairs.positives - pairs.roc_auc
    return (
        sum_product(counts.positives, below, below) / pairs.positives**2,
        sum_product(counts.negatives, above, above) / pairs.negatives**2,
        min(pairs.positives, pairs.negatives),
    )


@frozen
class ErrorProducts:
    """The weighted products of every two per-row terms of `ErrorSums`. Merges with `+`.

    Each regression metric is a ratio of sums of those terms, so these give its variance.
    """

    origin: float
    products: np.ndarray

    @staticmethod
    def of(
        actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None, origin: float
    ) -> "ErrorProducts":
        @np.errstate(over="ignore", invalid="ignore")  # overflow costs only the intervals
        def multiply(
            actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None
        ) -> np.ndarray:
            offset, error, size = actual - origin, np.abs(actual - predicted), np.abs(actual)
            relative = error / np.where(size > 0, size, np.inf)
            terms = np.array(
                [np.ones(len(size)), offset, offset**2, error, error**2, relative, size]
            )
            if weights is not None:
                terms *= np.sqrt(weights)
            return terms @ terms.T

        return ErrorProducts(
            origin, sum_chunks(multiply, actual, predicted, weights, size=CHUNK // 4)
        )

    def __add__(self, other: "ErrorProducts") -> "ErrorProducts":
        origin = (self if self.products[0, 0] >= other.products[0, 0] else other).origin
        return ErrorProducts(origin, self._measured_from(origin) + other._measured_from(origin))

    @np.errstate(over="ignore", invalid="ignore")
    def _measured_from(self, origin: float) -> np.ndarray:
        shift = self.origin - origin
        change = np.eye(len(self.products))
        change[1] = _OFFSET + shift * _ONE
        change[2] = _OFFSET_SQUARED + 2 * shift * _OFFSET + shift * shift * _ONE
        return change @ self.products @ change.T

    @np.errstate(all="ignore")
    def intervals(self, sums: ErrorSums) -> dict[str, Interval]:
        products = self._measured_from(sums.origin)

        def of_ratio(numerator: np.ndarray, denominator: np.ndarray) -> Interval:
            above, below = numerator @ products[0], denominator @ products[0]
            influence = numerator / above - denominator / below
            return _log_scale(float(above / below), influence @ products @ influence, sums.weight)

        mean = ratio(sums.offset, sums.weight)
        mse = of_ratio(_SQUARED, _ONE)
        unexplained = of_ratio(_SQUARED, _OFFSET_SQUARED - 2 * mean * _OFFSET + mean * mean * _ONE)
        return {
            "mae": of_ratio(_ABSOLUTE, _ONE),
            "mse": mse,
            "rmse": (math.sqrt(mse[0]), math.sqrt(mse[1])),
            "mape": of_ratio(_RELATIVE, _ONE),
            "r2": (1 - unexplained[1], 1 - unexplained[0]),
            "wape": of_ratio(_ABSOLUTE, _MAGNITUDE),
        }
