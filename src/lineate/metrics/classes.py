"""Turn the caller's labels into class codes, and match them with the classes that options name."""

import sys
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lineate.errors import InputError
from lineate.metrics.inputs import as_array, as_numbers, as_weights, check_rows, refuse_values
from lineate.runtime.labels import code_type, encode_labels

_FACTORISED_FROM = 2000  # rows; a shorter series is quicker to read as Python objects
_MOST_LISTED = 6


class Labels(NamedTuple):
    classes: list[Any]
    codes: np.ndarray

    @staticmethod
    def of(values: Any, name: str) -> "Labels":
        """Classes come sorted."""
        classes, codes = _encode_series(values) or encode_labels(_as_vector(values, name), name)
        labels = Labels(classes.tolist(), codes)
        if classes.dtype.kind in "fO" and any(map(_is_fraction, labels.classes)):
            fractions = np.array([_is_fraction(label) for label in labels.classes])
            rule = "must hold class labels, not probabilities or other continuous values"
            refuse_values(classes[codes], fractions[codes], name, rule)
        return labels

    def recoded(self, classes: list[Any]) -> "Labels":
        """The same labels as codes into `classes`, which must include every one."""
        if classes == self.classes:
            return Labels(classes, self.codes)
        codes = find(self.classes, classes)
        if codes.min() < 0:
            absent = int(codes.argmin())
            raise InputError(
                f"The label {self.classes[absent]!r} at position {np.argmax(self.codes == absent)} "
                f"is not among labels={listed(classes)}."
            )
        return Labels(classes, codes.astype(code_type(len(classes))).take(self.codes))

    def ordered_as(self, labels: ArrayLike | None) -> "Labels":
        """In the order of a `labels` argument, if there is one."""
        return self if labels is None else self.recoded(as_classes(labels))

    def equal(self, label: Any) -> np.ndarray:
        return self.codes == int(find([label], self.classes)[0])


class LabelPairs(NamedTuple):
    """Actual and predicted labels as codes into the same classes."""

    classes: list[Any]
    actual: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray | None

    @staticmethod
    def of(
        y_true: ArrayLike,
        y_pred: ArrayLike,
        sample_weight: ArrayLike | None,
        classes: list[Any] | None = None,
        names: tuple[str, str] = ("y_true", "y_pred"),
    ) -> "LabelPairs":
        actual, predicted = Labels.of(y_true, names[0]), Labels.of(y_pred, names[1])
        check_rows(actual.codes, predicted.codes, names[1])
        classes = classes or _union(actual.classes, predicted.classes, names)
        weights = as_weights(sample_weight, len(actual.codes))
        return LabelPairs(
            classes, actual.recoded(classes).codes, predicted.recoded(classes).codes, weights
        )

    def chosen(self, labels: ArrayLike | None) -> list[Any]:
        """The classes that a `labels` argument asks for."""
        if labels is None:
            return self.classes
        chosen = as_classes(labels)
        _union(self.classes, chosen, ("the data", "labels"))
        return chosen


def as_classes(labels: ArrayLike) -> list[Any]:
    """A `labels` argument, in the order given."""
    classes, codes = Labels.of(labels, "labels")
    if len(classes) < len(codes):
        raise InputError(f"labels names {classes[np.bincount(codes).argmax()]!r} more than once.")
    return [classes[code] for code in codes.tolist()]


def find(labels: list[Any], classes: list[Any]) -> np.ndarray:
    """The index of each label among the classes, or −1."""
    code_of = {label: code for code, label in enumerate(classes)}
    return np.array([code_of.get(label, -1) for label in labels])


def check_positive(pos_label: Any, classes: list[Any]) -> None:
    """The positive class may be absent only from data that show a single class."""
    if len(classes) > 1 and pos_label not in classes:
        raise InputError(f"pos_label={pos_label!r} is not one of the labels {listed(classes)}.")


def is_zero_one(classes: list[Any]) -> bool:
    """Whether 1 is the positive class by convention."""
    return set(classes) <= {0, 1} or set(classes) <= {-1, 1}


def listed(classes: list[Any]) -> str:
    more = ", ..." if len(classes) > _MOST_LISTED else ""
    return f"[{', '.join(map(repr, classes[:_MOST_LISTED]))}{more}]"


def has_columns(values: Any) -> bool:
    """Whether the values are a matrix of several columns, found without converting them."""
    if isinstance(values, list | tuple):
        return bool(values) and np.size(values[0]) > 1
    shape: tuple[int, ...] = getattr(values, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def as_indicators(y_true: ArrayLike) -> np.ndarray:
    """A matrix that says which classes each row belongs to."""
    matrix = as_numbers(y_true, "y_true")
    refuse_values(matrix, (matrix != 0) & (matrix != 1), "y_true", "as a matrix must hold 0 or 1")
    return matrix == 1


def _as_array(values: Any, name: str) -> np.ndarray:
    """`as_array`, except that a list never has its numbers, or NaN, turned into text."""
    if not isinstance(values, list | tuple):
        return as_array(values, name)
    if not (values and isinstance(values[0], str)):
        array = as_array(values, name)
        if array.dtype.kind not in "US":
            return array
    return as_array(np.array(values, object), name)


def _as_vector(values: Any, name: str) -> np.ndarray:
    array = _as_array(values, name)
    if array.ndim > 1:
        raise InputError(
            f"{name} has shape {array.shape}, but multilabel and multioutput targets are not "
            "supported. Give one label a row; argmax(axis=1) gets them from one-hot rows."
        )
    return array


def _is_fraction(label: Any) -> bool:
    return isinstance(label, float | np.floating) and not label.is_integer()


def _union(first: list[Any], second: list[Any], names: tuple[str, str]) -> list[Any]:
    try:
        classes = sorted({*first, *second})
    except TypeError:
        raise InputError(
            f"{names[0]} has labels such as {first[0]!r}, but {names[1]} has {second[0]!r}. "
            "Make them all numbers or all text."
        ) from None
    # True, 1 and 1.0 are one class, shown in the widest of the spellings in use.
    if type(first[0]) is type(second[0]):
        return classes
    return np.array([*classes, first[0], second[0]])[:-2].tolist()


def _encode_series(values: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """Let pandas or Polars find the classes of long text or categorical series."""
    factors = _factorise(values)
    if factors is not None:
        with suppress(InputError):  # the general route says in which row the fault lies
            classes, codes = encode_labels(np.asarray(factors[0]))
            return classes, codes.take(np.asarray(factors[1]))
    return None


def _factorise(series: Any) -> tuple[Any, Any] | None:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(series, pandas.Series | pandas.Categorical):
        is_coded = isinstance(series.dtype, pandas.CategoricalDtype | pandas.StringDtype)
        if is_coded and len(series) >= _FACTORISED_FROM:
            codes, distinct = series.factorize(use_na_sentinel=False)
            return distinct, codes
    elif polars and isinstance(series, polars.Series):
        is_coded = series.dtype in (polars.String, polars.Categorical, polars.Enum)
        if is_coded and len(series) >= _FACTORISED_FROM and not series.has_nulls():
            distinct = series.unique().cast(polars.String)
            return distinct, series.cast(polars.Enum(distinct)).to_physical()
    return None
