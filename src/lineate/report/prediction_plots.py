"""Plots of predictions against what happened."""

from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes

from lineate.metrics.evaluation import ClassCurves, Curves, RegressionCurves
from lineate.model.results import Results
from lineate.report.drawing import BLUE, COLOURS, GUIDE, Plot, draw_lines, finish, new_axes
from lineate.report.metric_sections import MOST_MATRIX_CLASSES

_MOST_POINTS = 2000  # each costs over 100 bytes in each of three plots


def prediction_plots(results: Results, curves: Curves | None) -> list[Plot]:
    if isinstance(curves, RegressionCurves):
        return _regression_plots(curves) if len(curves.actual) else []
    plots = _class_plots(results, curves) if curves else []
    confusion = results.evaluation and results.evaluation.confusion
    if confusion and len(confusion) > MOST_MATRIX_CLASSES:
        plots.append(_confusion_plot(np.array(confusion)))
    return plots


def _regression_plots(curves: RegressionCurves) -> list[Plot]:
    step = -(-len(curves.actual) // _MOST_POINTS)
    actual, predicted = curves.actual[::step], curves.predicted[::step]
    residuals = actual - predicted
    quantiles = np.vectorize(NormalDist().inv_cdf)((np.arange(len(actual)) + 0.5) / len(actual))
    standardised = (np.sort(residuals) - residuals.mean()) / (residuals.std() or 1)
    return [
        finish(
            _scatter("Actual", "Predicted", actual, predicted, slope=1),
            "Predicted against actual",
            f"Perfect predictions would lie on the line. Rows drawn: {len(actual):,}.",
        ),
        finish(
            _scatter("Predicted", "Actual minus predicted", predicted, residuals, slope=0),
            "Residuals",
            "A bend suggests a missing term; a funnel calls for robust standard errors.",
        ),
        finish(
            _scatter("Normal quantile", "Standardised residual", quantiles, standardised, slope=1),
            "Normal Q-Q",
            "Prediction intervals assume normal residuals, which would follow the line.",
        ),
    ]


def _scatter(x_label: str, y_label: str, x: np.ndarray, y: np.ndarray, slope: int) -> Axes:
    axes = new_axes(x_label, y_label)
    opacity = 0.55 if len(x) < 500 else 0.3
    axes.plot(x, y, "o", color=BLUE, markersize=4, markeredgewidth=0, alpha=opacity)
    ends = np.array([x.min(), x.max()])
    axes.plot(ends, slope * ends, **GUIDE)
    return axes


def _class_plots(results: Results, curves: list[ClassCurves]) -> list[Plot]:
    positive = [curve for curve in curves if curve.label == results.positive]
    common = sorted(curves, key=lambda curve: -curve.prevalence)[: len(COLOURS)]
    shown = positive or sorted(common, key=lambda curve: curve.label)
    cut = not positive and len(shown) < len(curves)
    note = f" These are the {len(shown)} most common of {len(curves):,} classes." if cut else ""
    return [
        _roc_plot(shown, note),
        _precision_recall_plot(shown),
        _calibration_plot(shown),
        _threshold_plot(shown, results.threshold),
    ]


def _unit_axes(x_label: str, y_label: str, *, diagonal: bool = False) -> Axes:
    axes = new_axes(x_label, y_label)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if diagonal:
        axes.plot([0, 1], [0, 1], **GUIDE)
    return axes


def _roc_plot(curves: list[ClassCurves], note: str) -> Plot:
    axes = _unit_axes("False positive rate", "Recall", diagonal=True)
    lines = [
        (curve.label, np.r_[0, curve.false_positive_rate, 1], np.r_[0, curve.recall, 1])
        for curve in curves
    ]
    caption = f"The nearer the top left corner, the better. Guessing follows the diagonal.{note}"
    return finish(axes, "ROC curve", caption, draw_lines(axes, lines))


def _precision_recall_plot(curves: list[ClassCurves]) -> Plot:
    axes = _unit_axes("Recall", "Precision")
    # The first threshold's precision holds from no recall at all, as average precision counts it.
    lines = [
        (curve.label, np.r_[0, curve.recall], np.r_[curve.precision[:1], curve.precision])
        for curve in curves
    ]
    legend = draw_lines(axes, lines, drawstyle="steps-pre")
    for curve, (_, colour) in zip(curves, legend, strict=True):
        axes.axhline(curve.prevalence, color=colour, linewidth=1, linestyle="--")
    caption = "What finding more of a class costs in false alarms. Guessing gives the dashed level."
    return finish(axes, "Precision and recall", caption, legend)


def _calibration_plot(curves: list[ClassCurves]) -> Plot:
    axes = _unit_axes("Predicted probability", "Observed frequency", diagonal=True)
    lines = [(curve.label, curve.mean_probability, curve.observed_frequency) for curve in curves]
    # The probabilities of a rare class would crowd into one corner.
    highest = max(np.max([x, y], initial=0.0) for _, x, y in lines)
    if 0 < highest < 0.5:
        axes.set(xlim=(-0.02 * highest, 1.2 * highest), ylim=(-0.02 * highest, 1.2 * highest))
    legend = draw_lines(axes, lines, alpha=0.45)
    for curve, (_, colour) in zip(curves, legend, strict=True):
        areas = 8 + 150 * curve.bin_weight / curve.bin_weight.sum()
        axes.scatter(curve.mean_probability, curve.observed_frequency, areas, colour, clip_on=False)
    caption = "Honest probabilities follow the diagonal. Larger dots stand for more rows."
    return finish(axes, "Calibration", caption, legend)


def _threshold_plot(curves: list[ClassCurves], threshold: float | None) -> Plot:
    axes = _unit_axes("Threshold", "Score")
    if len(curves) == 1:
        scores = {"Precision": curves[0].precision, "Recall": curves[0].recall}
        scores["F1"] = _f1(curves[0])
        lines = [(name, curves[0].thresholds, values) for name, values in scores.items()]
        caption = "The scores if the positive class were predicted from each probability up."
    else:
        lines = [(curve.label, curve.thresholds, _f1(curve)) for curve in curves]
        caption = "The F1 of each class if it were predicted from each probability up."
    if threshold is not None:
        axes.axvline(threshold, **GUIDE)
        caption += f" The dashed line marks the model's threshold, {threshold:.4g}."
    return finish(axes, "Metrics by threshold", caption, draw_lines(axes, lines))


def _f1(curve: ClassCurves) -> np.ndarray:
    total = curve.precision + curve.recall
    return 2 * curve.precision * curve.recall / np.where(total > 0, total, 1)


def _confusion_plot(confusion: np.ndarray) -> Plot:
    axes = new_axes("Predicted class, by position", "Actual class, by position", height=330)
    totals = confusion.sum(axis=1, keepdims=True)
    shares = confusion / np.where(totals > 0, totals, 1)
    edges = (0.5, len(confusion) + 0.5)
    axes.imshow(shares, "Blues", vmin=0, vmax=1, origin="upper", extent=edges + edges[::-1])
    axes.grid(visible=False)
    caption = "Darker cells hold more of their row. Right answers lie on the diagonal."
    return finish(axes, "Confusion matrix", caption)
