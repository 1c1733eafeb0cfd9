"""What all the estimators share: reading input, reporting trouble, and predicting."""

import math
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from lineate import metrics
from lineate.blocks import Block, DeviceBlock
from lineate.errors import InputError
from lineate.estimators.frames import FrameEncoding, refuse_missing_cells
from lineate.estimators.inputs import Task, check_shape, is_dask, read_features
from lineate.estimators.parameters import RULES, Rule, check_parameters, number
from lineate.estimators.training import Reading, Training, read_training, to_block, weigh_classes
from lineate.inference.separation import separating_columns
from lineate.losses import Logistic, Loss, Softmax, Squared, class_totals, sigmoid, softmax_parts
from lineate.runtime.arrays import Array, beside, namespace, to_host
from lineate.runtime.threads import single_threaded_blas
from lineate.solvers import Penalty, Problem, Solution
from lineate.sources import Rows, Source

_MOST_CLASSES = 10_000
_ROWS_WORTH_A_PASS = 2000

Finish = Callable[[Array], Array]  # from raw predictions, outputs × rows, to a result by row


class LinearModel(BaseEstimator):
    _rules: ClassVar[dict[str, Rule]] = RULES
    _task: ClassVar[Task] = "values"
    _encoding: FrameEncoding | None
    fit_intercept: bool
    coef_: np.ndarray
    intercept_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self)

    def _penalty(self) -> Penalty:
        """The penalty, or for a search one of its kind. Only a penalty identifies every level."""
        return Penalty(l2=1.0)

    def _loss(self, training: Training) -> Loss:
        return Squared(training.outputs)

    def _read(
        self, X: Any, y: Any, sample_weight: Any, reset: bool = True, classes: Any = None
    ) -> Training:
        """Without `reset`, the input must agree with that of the last fit."""
        check_parameters(self, self._rules)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        penalty, encoding = self._penalty(), None if reset else self._encoding
        if not reset:
            self._check_names(X)
        unpenalised = not (penalty.l1 or penalty.l2)
        reading = Reading(self._task, unpenalised, self.fit_intercept, encoding, classes)
        training = read_training(X, y, sample_weight, reading)
        if not reset:
            self._check_width(training.n_features)
        return training

    def _problem(self, training: Training, penalty: Penalty) -> Problem:
        limits = getattr(self, "tol", None), getattr(self, "max_iter", None)
        loss = self._loss(training)
        return Problem(
            training.source, loss, penalty, self.fit_intercept, *limits, training.resolution
        )

    def _keep(self, training: Training, coefficients: np.ndarray, flat: bool = False) -> None:
        """Set the fitted attributes that every estimator has."""
        self._encoding, self.n_features_in_ = training.encoding, training.n_features
        self.__dict__.pop("feature_names_in_", None)
        if training.encoding and all(isinstance(name, str) for name in training.encoding.names):
            self.feature_names_in_ = np.array(training.encoding.names, dtype=object)
        if training.classes is not None:
            self.classes_ = training.classes
        rows = np.ascontiguousarray(coefficients[:-1].T)
        self.coef_ = rows[0] if flat else rows
        self.intercept_ = coefficients[-1, 0] if flat else coefficients[-1].copy()

    def _report(self, problem: Problem, solutions: Iterable[Solution]) -> None:
        self.converged_ = True
        for solution in solutions:
            if solution.separation is not None:
                named = separating_columns(problem, solution.separation)
                self._not_converged(
                    f"there is separation of the classes by {', '.join(self.term_names_[named])}, "
                    "so no finite estimate exists. Use a penalty"
                )
            elif not solution.converged:
                self._not_converged(
                    f"it stopped short of the optimum after {solution.iterations} iterations. "
                    "Increase max_iter if you set it"
                )

    def _not_converged(self, reason: str) -> None:
        self.converged_ = False
        message = f"{type(self).__name__} did not converge: {reason}."
        warnings.warn(message, ConvergenceWarning, stacklevel=5)

    @property
    def term_names_(self) -> np.ndarray:
        """What each column of `coef_` belongs to: "age", "city=Oslo", or "x0" for an array."""
        if self._encoding:
            return np.array(self._encoding.term_names(), dtype=object)
        return np.array([f"x{at}" for at in range(self.n_features_in_)], dtype=object)

    def _coefficients(self) -> np.ndarray:
        """From the public attributes, which a caller may have changed."""
        slopes = self.coef_.toarray() if hasattr(self.coef_, "toarray") else np.asarray(self.coef_)
        coefficients = np.empty((slopes.shape[-1] + 1, len(slopes) if slopes.ndim == 2 else 1))
        coefficients[:-1].T[:] = slopes
        coefficients[-1] = self.intercept_
        return coefficients

    def _warm_start(self, problem: Problem) -> np.ndarray | None:
        if not (getattr(self, "warm_start", False) and hasattr(self, "coef_")):
            return None
        start = self._coefficients()
        start[-1] *= problem.intercept
        return (
            start if start.shape == (problem.source.n_columns + 1, problem.loss.outputs) else None
        )

    def _check_names(self, X: Any) -> None:
        names = getattr(self, "feature_names_in_", None)
        columns = getattr(X, "columns", None)
        if names is None and columns is None:
            return
        if names is None or columns is None or list(columns) != names.tolist():
            named = X._meta if is_dask(X) else X
            validate_data(self, named, reset=False, skip_check_array=True, ensure_2d=False)

    def _check_width(self, width: int) -> None:
        expected = getattr(self, "n_features_in_", None) or np.shape(self.coef_)[-1]
        if width != expected:
            raise InputError(
                f"X has {width} features, but {type(self).__name__} is expecting {expected} "
                "features as input."
            )

    def _predict(self, X: Any, finish: Finish) -> Array:
        if "coef_" not in vars(self):
            check_is_fitted(self)
        self._check_names(X)
        coefficients = self._coefficients()
        if not is_dask(X):
            return self._predict_part(coefficients, finish, X, whole=True)
        from lineate.estimators.distributed import map_rows

        self._check_width(X.shape[1])
        like = finish(np.zeros((coefficients.shape[1], 1)))
        return map_rows(partial(self._predict_part, coefficients, finish), X, like)

    def _predict_part(
        self, coefficients: np.ndarray, finish: Finish, X: Any, whole: bool = False
    ) -> Array:
        features = read_features(X)
        if whole:
            check_shape(features.shape)
        self._check_width(features.shape[1])
        try:
            block = to_block(features, getattr(self, "_encoding", None))
            return _predict_block(block, coefficients, finish)
        except InputError:
            refuse_missing_cells(X)
            raise


def _predict_block(block: Block, coefficients: np.ndarray, finish: Finish) -> Array:
    if block.shape[0] < _ROWS_WORTH_A_PASS or isinstance(block, DeviceBlock):
        with np.errstate(invalid="ignore", over="ignore"):  # as in a pass: the sum shows both
            return _finished(block, coefficients, finish, 0)
    with single_threaded_blas:
        parts = _without_targets(block).reduce(
            lambda rows: [_finished(rows.features, coefficients, finish, rows.start)],
            coefficients.shape[1],
        )
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _without_targets(block: Block, start: int = 0) -> Source:
    return Source.of(Rows(block, np.empty((0, block.shape[0])), start=start))


def _finished(block: Block, coefficients: np.ndarray, finish: Finish, start: int) -> Array:
    raw = block.raw(coefficients)
    total = raw.sum() if isinstance(raw, np.ndarray) else float(namespace(raw).sum(raw))
    if not math.isfinite(total):
        raise _without_targets(block, start).refuse_non_finite()
    return finish(raw)


def _computed(array: Array) -> np.ndarray:
    return to_host(array.compute() if is_dask(array) else array)


def _by_row(raw: Array) -> Array:
    return raw.T


def _single(raw: Array) -> Array:
    return raw[0, :]


class Regressor(RegressorMixin, LinearModel):
    def predict(self, X: Any) -> Array:
        """Xw + b."""
        return self._predict(X, _single if np.ndim(getattr(self, "coef_", 0)) == 1 else _by_row)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        weights = None if sample_weight is None else _computed(sample_weight)
        predicted = _computed(self.predict(X))
        return float(metrics.r2_score(_computed(y), predicted, sample_weight=weights))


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
        return self._predict(X, _scores)

    def predict_proba(self, X: Any) -> Array:
        """Probabilities, with a column for each of `classes_`."""
        return self._predict(X, _probabilities)

    def predict_log_proba(self, X: Any) -> Array:
        """Their logarithms, which stay finite where a probability rounds to zero."""
        return self._predict(X, _log_probabilities)

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        return self._predict(X, partial(_labels, getattr(self, "classes_", np.empty(0))))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions."""
        actual, predicted = _computed(y), _computed(self.predict(X))
        if actual.ndim == 2 and actual.shape[1] > 1 and self._task == "labels or probabilities":
            actual = self.classes_[actual.argmax(axis=1)]
        weights = None if sample_weight is None else _computed(sample_weight)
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


def _scores(raw: Array) -> Array:
    if raw.shape[0] == 2:
        return raw[1, :] - raw[0, :]
    return raw[0, :] if raw.shape[0] == 1 else raw.T


def _probabilities(raw: Array) -> Array:
    if raw.shape[0] > 1:
        return softmax_parts(raw)[1].T
    return sigmoid(namespace(raw).concat([-raw, raw])).T


def _log_probabilities(raw: Array) -> Array:
    xp = namespace(raw)
    shifted, _, log_total = softmax_parts(raw if raw.shape[0] > 1 else xp.concat([0 * raw, raw]))
    return (shifted - log_total).T


def _labels(classes: np.ndarray, raw: Array) -> Array:
    xp = namespace(raw)
    codes = xp.argmax(raw, axis=0) if raw.shape[0] > 1 else xp.astype(raw[0, :] > 0, xp.int64)
    if xp is np or classes.dtype.kind not in "fiub":
        return classes.take(to_host(codes))
    return xp.take(beside(classes, raw), codes)
