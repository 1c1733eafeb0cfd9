"""Evaluate predictions block by block.

Tallies merge with `+`, stay small however many rows they cover, and give the same result, up to
rounding, for any split of the rows. Weights are frequencies. Inputs must be finite.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lineate.metrics import curves
from lineate.metrics.chunks import ratio, select, sum_product
from lineate.metrics.confusion import ACTUAL_SHARE, ClassCounts, count_confusion, mean_of_defined
from lineate.metrics.evaluation import ClassCurves, ClassFigures, Evaluation, RegressionCurves
from lineate.metrics.intervals import (
    ErrorProducts,
    Interval,
    class_mean_interval,
    mean_interval,
    roc_auc_interval,
    wilson,
)
from lineate.metrics.notices import class_notices, regression_notices
from lineate.metrics.probability import surprise
from lineate.metrics.sketches import Histogram, ProbabilitySketch, RowSample
from lineate.metrics.sums import ErrorSums
from lineate.runtime.classes import frozen
from lineate.runtime.threads import ordered_map


@frozen
class RegressionTally:
    rows: int
    sums: ErrorSums
    products: ErrorProducts
    sample: RowSample
    # The baseline's errors or, while its prediction is not yet known, the actual values.
    baseline: ErrorSums | Histogram

    @staticmethod
    def of(
        actual: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        baseline: np.ndarray | float | None = None,
        start: int = 0,
    ) -> "RegressionTally":
        """Tally one block, whose first row is at position `start` of the whole table.

        `baseline` is the baseline's prediction, for each row or for all. None stands for the mean
        of `actual` over all the tallies that are merged.
        """
        rows = len(actual)
        kept, weights = _rows_with_weight(weights)
        actual, predicted = np.asarray(actual, float)[kept], np.asarray(predicted, float)[kept]
        sums = ErrorSums.of(actual, predicted, weights)
        return RegressionTally(
            rows,
            sums,
            ErrorProducts.of(actual, predicted, weights, sums.origin),
            RowSample.of(np.arange(start, start + rows)[kept], actual, predicted),
            Histogram.of(actual, weights)
            if baseline is None
            else ErrorSums.of(actual, np.broadcast_to(baseline, rows)[kept], weights),
        )

    def __add__(self, other: "RegressionTally") -> "RegressionTally":
        return RegressionTally(
            self.rows + other.rows,
            self.sums + other.sums,
            self.products + other.products,
            self.sample + other.sample,
            _merge(self.baseline, other.baseline, "a baseline"),
        )

    def evaluation(self, method: str) -> Evaluation:
        metrics, baseline = self.sums.metrics(), self._baseline_sums().metrics()
        return Evaluation(
            method=method,
            rows=self.rows,
            metrics=_defined(metrics),
            baseline=_defined(baseline),
            intervals=_defined_intervals(self.products.intervals(self.sums), metrics),
            notices=list(regression_notices(self.sums, metrics["rmse"], baseline["rmse"])),
        )

    def curves(self) -> RegressionCurves:
        return RegressionCurves(self.sample.actual, self.sample.predicted)

    def _baseline_sums(self) -> ErrorSums:
        if isinstance(self.baseline, ErrorSums):
            return self.baseline
        values = self.baseline.midpoints()
        rough = ErrorSums.of(values, np.full(len(values), self.sums.mean), self.baseline.weights)
        return replace(
            self.sums, absolute=rough.absolute, relative=rough.relative, squared=self.sums.spread
        )


@frozen
class _Baseline:
    """The results of giving every row the same class frequencies as its probabilities."""

    confusion: np.ndarray
    loss: float

    @staticmethod
    def of(support: np.ndarray, frequencies: np.ndarray) -> "_Baseline":
        confusion = np.zeros((len(support), len(support)))
        confusion[:, frequencies.argmax()] = support
        probabilities = frequencies * ratio(1, frequencies.sum())
        return _Baseline(confusion, sum_product(surprise(probabilities), support))

    def __add__(self, other: "_Baseline") -> "_Baseline":
        return _Baseline(self.confusion + other.confusion, self.loss + other.loss)


@frozen
class _Probabilities:
    """What log loss, ROC AUC and the curves need."""

    loss: float
    loss_squared: float
    sketches: list[ProbabilitySketch]  # one for each class

    @staticmethod
    def of(
        actual: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None
    ) -> "_Probabilities":
        # The classes share a budget: 65,536 scores each for two, and no fewer than 1,024 for many.
        bits = max(17 - (len(probabilities) - 1).bit_length(), 10)

        def sketch(code: int) -> ProbabilitySketch:
            scores = np.ascontiguousarray(probabilities[code], float)
            return ProbabilitySketch.of(scores, actual == code, weights, bits)

        losses = surprise(probabilities[actual, np.arange(len(actual))].astype(float, copy=False))
        sketches = list(ordered_map(sketch, range(len(probabilities))))
        return _Probabilities(
            sum_product(losses, weights), sum_product(losses, losses, weights), sketches
        )

    def __add__(self, other: "_Probabilities") -> "_Probabilities":
        return _Probabilities(
            self.loss + other.loss,
            self.loss_squared + other.loss_squared,
            [mine + theirs for mine, theirs in zip(self.sketches, other.sketches, strict=True)],
        )


@frozen
class ClassTally:
    rows: int
    confusion: np.ndarray
    probabilities: _Probabilities | None
    baseline: _Baseline | None

    @staticmethod
    def of(
        actual_codes: np.ndarray,
        predicted_codes: np.ndarray,
        probabilities: np.ndarray | None,
        weights: np.ndarray | None = None,
        *,
        n_classes: int,
        baseline: np.ndarray | None = None,
    ) -> "ClassTally":
        """Tally one block. `probabilities` is classes × rows.

        `baseline` holds the class frequencies that the baseline learned. None stands for those of
        the actual classes over all the tallies that are merged.
        """
        kept, weights = _rows_with_weight(weights)
        actual = actual_codes[kept].astype(np.intp, copy=False)
        confusion = count_confusion(actual, predicted_codes[kept], weights, n_classes).astype(float)
        return ClassTally(
            len(actual_codes),
            confusion,
            None
            if probabilities is None
            else _Probabilities.of(actual, probabilities[:, kept], weights),
            None if baseline is None else _Baseline.of(confusion.sum(axis=1), np.asarray(baseline)),
        )

    def __add__(self, other: "ClassTally") -> "ClassTally":
        return ClassTally(
            self.rows + other.rows,
            self.confusion + other.confusion,
            _merge(self.probabilities, other.probabilities, "probabilities"),
            _merge(self.baseline, other.baseline, "a baseline"),
        )

    def evaluation(self, method: str, classes: list[str], positive: int | None) -> Evaluation:
        """With two classes, the figures describe `positive`, by default the later class."""
        positive = self._positive(positive)
        counts = ClassCounts.from_matrix(self.confusion)
        baseline = self.baseline or _Baseline.of(counts.actual, counts.actual)
        baseline_counts = ClassCounts.from_matrix(baseline.confusion)
        metrics, intervals = self._figures(counts, positive)
        baseline_metrics = _label_metrics(baseline_counts, positive) | {
            "log_loss": ratio(baseline.loss, counts.total) if self.probabilities else math.nan,
            "roc_auc": math.nan if math.isnan(metrics["roc_auc"]) else 0.5,
        }
        return Evaluation(
            method=method,
            rows=self.rows,
            metrics=_defined(metrics),
            baseline=_defined(baseline_metrics),
            intervals=_defined_intervals(intervals, metrics),
            classes=classes,
            positive=None if positive is None else classes[positive],
            confusion=self.confusion.tolist(),
            by_class=_by_class(counts, classes),
            notices=list(class_notices(counts, baseline_counts, classes)),
        )

    def curves(self, classes: list[str], positive: int | None) -> list[ClassCurves]:
        """Of the positive class, or of each of many. A class with no rows, or all, has none."""
        ranked = self._ranked(self._positive(positive))
        return [curves.class_curves(classes[code], sketch) for code, sketch in ranked.items()]

    def best_f1_threshold(self, positive: int) -> float:
        """The threshold at which `probability >= threshold` gives this class its best F1."""
        if self.probabilities is None:
            raise ValueError("A tally without probabilities has no thresholds.")
        return curves.best_f1_threshold(self.probabilities.sketches[positive])

    def _positive(self, positive: int | None) -> int | None:
        if len(self.confusion) != 2:
            return None
        return 1 if positive is None else positive

    def _ranked(self, positive: int | None) -> dict[int, ProbabilitySketch]:
        """The sketches of the classes to describe, where they hold rows of both kinds."""
        return {
            code: sketch
            for code, sketch in enumerate(self.probabilities.sketches if self.probabilities else [])
            if positive in (None, code)
            and sketch.counts.positives.any()
            and sketch.counts.negatives.any()
        }

    def _figures(
        self, counts: ClassCounts, positive: int | None
    ) -> tuple[dict[str, float], dict[str, Interval]]:
        metrics = _label_metrics(counts, positive) | {"log_loss": math.nan, "roc_auc": math.nan}
        interval = partial(class_mean_interval, self.confusion)
        intervals = {
            "accuracy": wilson(counts.accuracy, counts.total),
            "balanced_accuracy": interval("recall", np.flatnonzero(counts.actual)),
            **{metric: interval(metric, _described(counts, positive)) for metric in ACTUAL_SHARE},
        }
        if sums := self.probabilities:
            ranked = [sketch.counts for sketch in self._ranked(positive).values()]
            metrics["log_loss"] = ratio(sums.loss, counts.total)
            metrics["roc_auc"] = mean_of_defined(np.array([one.pairs().roc_auc for one in ranked]))
            intervals["log_loss"] = mean_interval(sums.loss, sums.loss_squared, counts.total)
            intervals["roc_auc"] = roc_auc_interval(metrics["roc_auc"], ranked)
        return metrics, intervals


def _described(counts: ClassCounts, positive: int | None) -> np.ndarray:
    """The positive class, or else every class that occurs or is predicted."""
    return (
        np.flatnonzero(counts.actual + counts.predicted)
        if positive is None
        else np.array([positive])
    )


def _label_metrics(counts: ClassCounts, positive: int | None) -> dict[str, float]:
    described = counts.take(_described(counts, positive))
    # Leaving a class out of a macro average would reward a model for never predicting it.
    undefined = 0.0 if positive is None else math.nan
    return {
        "accuracy": counts.accuracy,
        "balanced_accuracy": counts.balanced_accuracy,
        **{metric: mean_of_defined(described.scores(metric, undefined)) for metric in ACTUAL_SHARE},
    }


def _by_class(counts: ClassCounts, classes: list[str]) -> list[ClassFigures]:
    scores = {metric: counts.scores(metric).tolist() for metric in ACTUAL_SHARE}

    def figures(code: int) -> dict[str, Any]:
        return _defined(counts.outcomes(code) | {name: scores[name][code] for name in scores})

    return [ClassFigures(label, **figures(code)) for code, label in enumerate(classes)]


def _rows_with_weight(weights: np.ndarray | None) -> tuple[slice | np.ndarray, np.ndarray | None]:
    """A row of weight zero must leave no trace in a sample, a threshold or a count."""
    kept = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
    return kept, select(None if weights is None else np.asarray(weights, float), kept)


def _merge(mine: Any, theirs: Any, what: str) -> Any:
    if type(mine) is not type(theirs):
        raise ValueError(f"A tally with {what} cannot merge with one without.")
    return None if mine is None else mine + theirs


def _defined(figures: dict[str, float]) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in figures.items()}


def _defined_intervals(
    intervals: dict[str, Interval], metrics: dict[str, float]
) -> dict[str, Interval]:
    return {
        name: (float(low), float(high))
        for name, (low, high) in intervals.items()
        if math.isfinite(metrics[name] + low + high)
    }
