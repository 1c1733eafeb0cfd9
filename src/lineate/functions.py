"""The textbook's building blocks. Classes lie along the last axis."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineate import losses
from lineate.errors import InputError
from lineate.runtime.labels import encode_labels

__all__ = ["cross_entropy", "gradient_descent", "log_softmax", "one_hot", "sigmoid", "softmax"]


def gradient_descent(
    gradient: Callable[[Any], ArrayLike], start: ArrayLike, *, learning_rate: float, steps: int
) -> np.ndarray:
    """Every iterate of w ← w − learning_rate × gradient(w), with `start` first.

    A rate that is too high is followed faithfully, so that its divergence can be seen.
    """
    if not isinstance(steps, Integral) or steps < 0:
        raise InputError(f"steps must be a whole number, at least 0. Got {steps!r}.")
    if not 0 < learning_rate < np.inf:
        raise InputError(f"learning_rate must be above 0. Got {learning_rate!r}.")
    iterates = np.empty((steps + 1, *np.shape(start)))
    iterates[0] = start
    for step in range(steps):
        slope = np.asarray(gradient(iterates[step].copy()), dtype=float)
        if slope.shape != np.shape(start):
            raise InputError(f"gradient gave shape {slope.shape} for a point of {np.shape(start)}.")
        iterates[step + 1] = iterates[step] - learning_rate * slope
    return iterates


def sigmoid(logits: ArrayLike) -> Any:
    """1 / (1 + exp(−logits))."""
    return losses.sigmoid(np.asarray(logits, dtype=float))[()]


def softmax(logits: ArrayLike, axis: int = -1) -> np.ndarray:
    """exp(logits), divided by its sum over the classes."""
    _, probabilities, _ = losses.softmax_parts(np.asarray(logits, dtype=float).swapaxes(axis, 0))
    return probabilities.swapaxes(axis, 0)


def log_softmax(logits: ArrayLike, axis: int = -1) -> np.ndarray:
    """The logarithm of `softmax`, which stays finite where that rounds to zero."""
    shifted, _, log_total = losses.softmax_parts(np.asarray(logits, dtype=float).swapaxes(axis, 0))
    return (shifted - log_total).swapaxes(axis, 0)


def one_hot(labels: ArrayLike, classes: ArrayLike | None = None) -> np.ndarray:
    """A row for each label, with a 1 at its place among `classes`: by default the sorted labels."""
    if np.ndim(labels) != 1:
        raise InputError(f"labels must be a sequence of labels. Got shape {np.shape(labels)}.")
    found, codes = encode_labels(np.asarray(labels), "labels")
    order = (found if classes is None else np.asarray(classes, dtype=object)).tolist()
    places = {label: place for place, label in enumerate(order)}
    if len(places) < len(order):
        raise InputError("classes names a class twice.")
    if unknown := [label for label in found.tolist() if label not in places]:
        raise InputError(f"The label {unknown[0]!r} is not one of the classes.")
    columns = np.array([places[label] for label in found.tolist()], dtype=np.intp)[codes]
    return (columns[:, None] == np.arange(len(order))).astype(float)


def cross_entropy(targets: ArrayLike, probabilities: ArrayLike) -> float:
    """The mean over rows of −Σ target × log(probability): infinite for a certain wrong answer.

    `targets` are one-hot rows, rows of probabilities, or class numbers. Two vectors that are not
    both one distribution are read as 0/1 labels and the probabilities of 1.
    """
    wanted, given = np.asarray(targets, dtype=float), np.asarray(probabilities, dtype=float)
    if given.ndim == wanted.ndim + 1:
        wanted = one_hot(wanted.ravel(), np.arange(given.shape[-1])).reshape(*wanted.shape, -1)
    if wanted.shape != given.shape or not given.size:
        raise InputError(f"targets has shape {wanted.shape} and probabilities has {given.shape}.")
    if not ((given >= 0) & (given <= 1) & (wanted >= 0) & (wanted <= 1)).all():
        raise InputError("targets and probabilities must lie between 0 and 1.")
    one_row = given.ndim == 1 and len(given) > 1 and np.allclose([wanted.sum(), given.sum()], 1)
    if given.ndim < 2 and not one_row:
        wanted, given = np.stack([1 - wanted, wanted], -1), np.stack([1 - given, given], -1)
    with np.errstate(divide="ignore"):
        logarithms = np.log(np.where(wanted > 0, given, 1.0))
    return 0.0 - float((wanted * logarithms).sum(axis=-1).mean())
