"""What is known about a set of predictions, as plain data. Undefined figures are None."""

import numpy as np
from msgspec import Struct

from lineate.runtime.classes import frozen


class Notice(Struct, frozen=True):
    """Something that the reader of a result should know, in a sentence or two."""

    kind: str
    columns: list[str]
    message: str


class ClassFigures(Struct, frozen=True):
    """One class against all the others."""

    label: str
    tp: float
    fp: float
    fn: float
    tn: float
    precision: float | None
    recall: float | None
    f1: float | None


class Evaluation(Struct, kw_only=True):
    """Metrics beside those of a baseline that predicts the mean, or the class frequencies."""

    method: str  # where the predictions came from, such as "5-fold cross-validation"
    rows: int
    rows_left_out: int = 0  # of a separate table: those that could not be judged
    metrics: dict[str, float | None]
    baseline: dict[str, float | None]
    intervals: dict[str, tuple[float, float]]  # 95%, for the metrics that have one
    classes: list[str] | None = None
    positive: str | None = None  # with two classes, the one that precision and recall describe
    confusion: list[list[float]] | None = None  # [actual][predicted], in the order of `classes`
    by_class: list[ClassFigures] | None = None
    notices: list[Notice] = []


@frozen
class RegressionCurves:
    """A sample of at most a few thousand predictions, for plots."""

    actual: np.ndarray
    predicted: np.ndarray


@frozen
class ClassCurves:
    """One class's probability against all the others, thinned to a few hundred points."""

    label: str
    thresholds: np.ndarray  # descending; the next three say what `probability >= threshold` gives
    recall: np.ndarray
    precision: np.ndarray
    false_positive_rate: np.ndarray
    prevalence: float
    mean_probability: np.ndarray  # these three describe the occupied calibration bins
    observed_frequency: np.ndarray
    bin_weight: np.ndarray


Curves = RegressionCurves | list[ClassCurves]
