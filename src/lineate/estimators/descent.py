"""The three models fitted by gradient descent, from single rows to the full batch."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from lineate.errors import InputError
from lineate.estimators.base import LinearModel, Regressor
from lineate.estimators.classifier import Classifier
from lineate.estimators.fitting import fitting
from lineate.estimators.inputs import Task
from lineate.estimators.searching import all_targets, split_of
from lineate.estimators.training import Training
from lineate.solvers import Penalty
from lineate.solvers.descent import Descent, Settings
from lineate.sources import Source


class _GradientDescent(LinearModel):
    def __init__(
        self,
        learning_rate: float | str = "auto",
        *,
        batch_size: int | None = 32,
        epochs: int = 1000,
        alpha: float = 0.0,
        momentum: float = 0.0,
        schedule: str = "auto",
        shuffle: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        tol: float | None = 1e-4,
        fit_intercept: bool = True,
        random_state: Any = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.alpha = alpha
        self.momentum = momentum
        self.schedule = schedule
        self.shuffle = shuffle
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def _penalty(self) -> Penalty:
        return Penalty(l2=self.alpha)

    def _settings(self) -> Settings:
        return Settings(
            learning_rate=None if isinstance(self.learning_rate, str) else self.learning_rate,
            batch_size=self.batch_size,
            epochs=self.epochs,
            alpha=self.alpha,
            momentum=self.momentum,
            schedule=self.schedule,
            shuffle=self.shuffle,
            tolerance=self.tol,
            patience=self.n_iter_no_change,
            intercept=self.fit_intercept,
        )

    def _begin(self, training: Training) -> Descent:
        seed = check_random_state(self.random_state).randint(2**31)
        return Descent(self._loss(training), training.source.n_columns, self._settings(), seed)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start from zero, and run until the loss stops falling or the epochs run out."""
        training = self._read(X, y, sample_weight)
        source = self._weighted(training) if isinstance(self, Classifier) else training.source
        descent, held_out = self._begin(training), None
        if self.early_stopping:
            source, held_out = self._hold_out(source, descent.random)
        descent.fit(source, held_out)
        self._keep_descent(training, descent)
        self.converged_ = descent.is_near_optimum(source)
        # Running every epoch, or stopping early, is what the caller asked for.
        if not (self.converged_ or self.tol is None or descent.stopped_early):
            self._not_converged(
                f"after {self.n_iter_} epochs the loss is still more than 1% above its minimum. "
                "Try more epochs, or another learning_rate"
            )
        return self

    def _hold_out(self, source: Source, random: np.random.Generator) -> tuple[Source, Source]:
        """Evenly spaced rows of a shuffled order, which for classes is sorted so as to stratify."""
        order = random.permutation(source.n_rows)
        if is_classifier(self):
            order = order[all_targets(source)[order].argsort(kind="stable")]
        held = np.empty(source.n_rows, bool)
        held[order] = np.diff(np.floor(np.arange(source.n_rows + 1) * self.validation_fraction)) > 0
        if not held.any():
            raise InputError("validation_fraction leaves no rows to stop early on. Raise it.")
        split = split_of(~held, held)
        return split.training(source), split.testing(source)

    def _continue(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        if self.early_stopping:
            raise InputError("early_stopping should be False with partial_fit.")
        first = not hasattr(self, "_descent")
        training = self._read(X, y, sample_weight, reset=first, classes=classes)
        descent = self._begin(training) if first else self._descent
        self._keep_descent(training, descent.continued(training.source, self._settings()))
        self.converged_ = False
        return self

    def _keep_descent(self, training: Training, descent: Descent) -> None:
        self._descent: Descent = descent
        self._keep(training, descent.coefficients, flat=training.classes is None)
        self.loss_curve_, self.n_iter_ = descent.losses, len(descent.losses)
        self.validation_curve_, self.learning_rate_ = descent.held_out_losses, descent.rate


class GradientDescentRegressor(Regressor, _GradientDescent):
    """Minimise ½ mean (y − Xw − b)² + ½ alpha Σ w² by gradient descent, starting from zero.

    Parameters
    ----------
    learning_rate : a number gives the textbook update on the raw columns, step for step. "auto"
        standardises the columns and takes its rate from the curvature, so it suits any units.
    batch_size : the rows behind each step, or None for all of them.
    epochs : the most sweeps over the rows.
    alpha : the L2 penalty.
    momentum : the share of each step that carries over to the next.
    schedule : "constant", "invscaling", "inverse_time", "cosine" or "adaptive". "auto" is constant
        for a numeric rate and otherwise adaptive.
    shuffle : whether each epoch takes the rows in a new order, drawn from `random_state`.
    early_stopping : whether to watch the loss on a held-out `validation_fraction` of the rows, and
        keep the best epoch.
    tol : stop after `n_iter_no_change` epochs that lower the loss by less than this share of it.
        None runs every epoch.
    """

    _task: ClassVar[Task] = "one value"

    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One more epoch, on these rows."""
        return self._continue(X, y, sample_weight, None)


class GradientDescentClassifier(Classifier, _GradientDescent):
    """Minimise mean cross-entropy + ½ alpha Σ w²: logistic for two classes, softmax for more.

    The parameters are those of `GradientDescentRegressor`.
    """

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One more epoch, on these rows. The first call needs all the `classes`."""
        known = getattr(self, "classes_", None)
        if classes is None and known is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        classes = known if classes is None else np.unique(classes)
        if known is not None and not np.array_equal(classes, known):
            raise InputError(f"classes={classes} is not the same as on the last call: {known}.")
        if len(classes) < 2:
            raise InputError("A classifier needs at least 2 classes, but got one class.")
        return self._continue(X, y, sample_weight, classes)
