"""Metrics with scikit-learn's names and arguments. `tally` evaluates rows that come in blocks."""

from lineate.metrics.classification import (
    accuracy_score,
    balanced_accuracy_score,
    confusion_matrix,
    f1_score,
    precision_score,
    recall_score,
)
from lineate.metrics.probability import brier_score_loss, log_loss
from lineate.metrics.ranking import (
    average_precision_score,
    precision_recall_curve,
    roc_auc_score,
    roc_curve,
)
from lineate.metrics.regression import (
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    r2_score,
    regression_metrics,
    root_mean_squared_error,
)
from lineate.metrics.summaries import classification_metrics, classification_report

__all__ = [
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "classification_metrics",
    "classification_report",
    "confusion_matrix",
    "f1_score",
    "log_loss",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_squared_error",
    "precision_recall_curve",
    "precision_score",
    "r2_score",
    "recall_score",
    "regression_metrics",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
]
