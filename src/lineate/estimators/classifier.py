"""What the classifiers share: classes, their weights, and probabilities."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin

from lineate import metrics
from lineate.errors import InputError
from lineate.estimators.base import LinearModel
from lineate.estimators.inputs import Task
from lineate.estimators.parameters import number
from lineate.estimators.prediction import (
    computed,
    labels_of,
    log_probabilities,
    probabilities,
    scores,
)
from lineate.estimators.training import Training, weigh_classes
from lineate.losses import Logistic, Loss, Softmax, class_totals
from lineate.runtime.arrays import Array
from lineate.sources import Rows, Source

_MOST_CLASSES = 10_000


class Classifier(ClassifierMixin, LinearModel):
    _task: ClassVar[Task] = "labels"
    classes_: np.ndarray

    def _loss(self, training: Training) -> Loss:
        return Logistic() if training.outputs == 2 else Softmax(training.outputs)

    def _weighted(self, training: Training) -> Source:
        """The source with class weights applied, once it is known to hold two classes or more."""
        if training.outputs > _MOST_CLASSES:
            raise InputError(f"y has {training.outputs:,} classes; the limit is {_MOST_CLASSES:,}.")
        source, labels = training.source, np.asarray(training.classes).tolist()
        chosen = getattr(self, "class_weight", None)
        if len(labels) > 1 and not chosen and training.every_class_counts:
            return source
        totals = source.reduce(partial(_class_totals, len(labels)), summary_bytes=np.inf)
        factors = _class_factors(chosen, labels, totals) if chosen else None
        kept = totals if factors is None else totals * factors
        if np.count_nonzero(kept) < 2:
            raise InputError(
                "A classifier needs samples of at least 2 classes, but the rows with any weight "
                f"hold only one class: {labels[kept.argmax()]!r}."
            )
        return source if factors is None else weigh_classes(source, factors)

    def decision_function(self, X: Any) -> Array:
        """Raw scores: one for each class, or with two classes the log odds of the second."""
        return self._predict(X, scores)

    def predict_proba(self, X: Any) -> Array:
        """Probabilities, with a column for each of `classes_`."""
        return self._predict(X, probabilities)

    def predict_log_proba(self, X: Any) -> Array:
        """Their logarithms, which stay finite where a probability rounds to zero."""
        return self._predict(X, log_probabilities)

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        return self._predict(X, partial(labels_of, getattr(self, "classes_", np.empty(0))))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions."""
        actual, predicted = computed(y), computed(self.predict(X))
        if actual.ndim == 2 and actual.shape[1] > 1 and self._task == "labels or probabilities":
            actual = self.classes_[actual.argmax(axis=1)]
        weights = None if sample_weight is None else computed(sample_weight)
        return metrics.accuracy_score(actual, predicted, sample_weight=weights)


def _class_factors(chosen: Any, labels: list[Any], totals: np.ndarray) -> np.ndarray:
    if chosen == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    missing = [label for label in labels if label not in chosen]
    if missing and set(chosen) - set(labels):
        raise InputError(f"The classes, {missing}, are not in class_weight.")
    factors = [chosen.get(label, 1.0) for label in labels]
    if not all(map(number(0)[0], factors)):
        raise InputError(f"class_weight must hold finite numbers from 0. Got {chosen}.")
    return np.array(factors, dtype=float)


def _class_totals(classes: int, rows: Rows) -> np.ndarray:
    return class_totals(rows.targets, rows.weights, classes)
