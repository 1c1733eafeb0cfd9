"""The one confusion count behind every metric of predicted labels."""

import numpy as np

from lineate.metrics.chunks import CHUNK, ratio, sum_chunks
from lineate.runtime.classes import frozen

# Each of these is hits / (share × actual total + (1 − share) × predicted total).
ACTUAL_SHARE = {"precision": 0.0, "recall": 1.0, "f1": 0.5}

_MOST_TABULATED_CLASSES = 256


def count_confusion(
    actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None, n_classes: int
) -> np.ndarray:
    """The weight of each pair of codes, as [actual, predicted]. Integers if unweighted."""
    cells = n_classes * n_classes

    def count(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        pairs = actual.astype(np.min_scalar_type(-cells - 1))
        pairs *= n_classes
        np.add(pairs, predicted, out=pairs, casting="unsafe")
        return np.bincount(pairs, weights, cells)

    counts = sum_chunks(count, actual, predicted, weights, size=max(4 * CHUNK, 4 * cells))
    return counts.reshape(n_classes, n_classes)


@frozen
class ClassCounts:
    """The diagonal and the margins of a confusion matrix: one entry for each class."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @staticmethod
    def of(
        actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None, n_classes: int
    ) -> "ClassCounts":
        if n_classes <= _MOST_TABULATED_CLASSES:
            return ClassCounts.from_matrix(count_confusion(actual, predicted, weights, n_classes))
        # The whole matrix may not fit in memory. Misses are counted in a last, discarded bin.
        hits = np.where(actual == predicted, actual, np.intp(n_classes))
        return ClassCounts(
            *(
                np.bincount(codes, weights, n_classes + 1)[:-1]
                for codes in (hits, actual, predicted)
            )
        )

    @staticmethod
    def from_matrix(confusion: np.ndarray) -> "ClassCounts":
        return ClassCounts(confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0))

    def take(self, codes: np.ndarray) -> "ClassCounts":
        """The counts of some classes. The code −1 stands for a class that never occurs."""
        known = codes >= 0
        return ClassCounts(
            self.hits[codes] * known, self.actual[codes] * known, self.predicted[codes] * known
        )

    def pooled(self) -> "ClassCounts":
        """All the classes as one, which is what a micro average scores."""
        return ClassCounts(
            self.hits.sum()[None], self.actual.sum()[None], self.predicted.sum()[None]
        )

    def trials(self, metric: str) -> np.ndarray:
        """The denominator of precision, recall or F1."""
        return ACTUAL_SHARE[metric] * self.actual + (1 - ACTUAL_SHARE[metric]) * self.predicted

    def scores(self, metric: str, undefined: float = np.nan) -> np.ndarray:
        """Precision, recall or F1 for each class."""
        trials = self.trials(metric)
        return np.divide(self.hits, trials, out=np.full(len(trials), undefined), where=trials > 0)

    def outcomes(self, code: int) -> dict[str, float]:
        """One class against all the others."""
        tp = self.hits[code].item()
        fp, fn = self.predicted[code].item() - tp, self.actual[code].item() - tp
        return {"tp": tp, "fp": fp, "fn": fn, "tn": max(self.total - tp - fp - fn, 0)}

    @property
    def total(self) -> float:
        return self.actual.sum().item()

    @property
    def accuracy(self) -> float:
        return ratio(self.hits.sum().item(), self.total)

    @property
    def balanced_accuracy(self) -> float:
        return mean_of_defined(self.scores("recall"))


def mean_of_defined(scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean of the scores that are not NaN, unweighted if their weights are all zero."""
    defined = ~np.isnan(scores)
    if weights is None or not weights[defined].any():
        weights = defined
    return ratio(float((scores * weights)[defined].sum()), float(weights[defined].sum()))
