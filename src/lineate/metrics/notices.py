"""Plain statements of what an evaluation's figures could hide."""

from collections.abc import Iterator

import numpy as np

from lineate.metrics.confusion import ClassCounts
from lineate.metrics.evaluation import Notice
from lineate.metrics.sums import ErrorSums

_ROUNDING = 1e-12
_MOST_NAMED = 5


def regression_notices(sums: ErrorSums, rmse: float, baseline_rmse: float) -> Iterator[Notice]:
    if rmse >= baseline_rmse * (1 - _ROUNDING):
        message = (
            f"The error (RMSE {rmse:.4g}) is no better than always predicting the mean "
            f"({baseline_rmse:.4g})."
        )
        yield Notice("no_better_than_baseline", [], message)
    if sums.zeros:
        yield Notice("mape_undefined", [], sums.explain_zeros())


def class_notices(
    counts: ClassCounts, baseline: ClassCounts, classes: list[str]
) -> Iterator[Notice]:
    if counts.accuracy <= baseline.accuracy + _ROUNDING:
        message = (
            f"Accuracy ({counts.accuracy:.1%}) is no better than always naming the majority class, "
            f'"{classes[baseline.predicted.argmax()]}" ({baseline.accuracy:.1%}).'
        )
        yield Notice("no_better_than_baseline", [], message)
    missed = np.flatnonzero((counts.actual > 0) & (counts.predicted == 0))
    if len(missed):
        yield Notice("never_predicted", [], _never_predicted([classes[code] for code in missed]))


def _never_predicted(labels: list[str]) -> str:
    named = ", ".join(f'"{label}"' for label in labels[:_MOST_NAMED])
    if len(labels) == 1:
        return f"The class {named} is never predicted, so its recall is 0."
    if len(labels) > _MOST_NAMED:
        named += f" and {len(labels) - _MOST_NAMED} more"
    return f"The classes {named} are never predicted, so their recall is 0."
