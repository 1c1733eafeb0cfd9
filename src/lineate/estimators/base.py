"""What all the estimators share: reading input, reporting trouble, and predicting."""

import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from lineate import metrics
from lineate.errors import InputError
from lineate.estimators.frames import FrameEncoding, refuse_missing_cells
from lineate.estimators.inputs import Task, check_shape, is_dask, read_features
from lineate.estimators.parameters import RULES, Rule, check_parameters
from lineate.estimators.prediction import Finish, by_row, computed, predict_block, single
from lineate.estimators.training import Reading, Training, read_training, to_block
from lineate.inference.separation import separating_columns
from lineate.losses import Loss, Squared
from lineate.runtime.arrays import Array
from lineate.solvers import Penalty, Problem, Solution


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
            return predict_block(block, coefficients, finish)
        except InputError:
            refuse_missing_cells(X)
            raise


class Regressor(RegressorMixin, LinearModel):
    def predict(self, X: Any) -> Array:
        """Xw + b."""
        return self._predict(X, single if np.ndim(getattr(self, "coef_", 0)) == 1 else by_row)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        weights = None if sample_weight is None else computed(sample_weight)
        predicted = computed(self.predict(X))
        return float(metrics.r2_score(computed(y), predicted, sample_weight=weights))
