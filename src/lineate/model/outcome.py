"""From the target's values to the kind of model and its classes."""

import unicodedata
from typing import Any

import numpy as np
from msgspec import Struct

from lineate.errors import InputError
from lineate.losses import Logistic, Loss, Softmax, Squared
from lineate.model.results import ModelKind
from lineate.runtime.classes import frozen
from lineate.runtime.labels import code_type
from lineate.tables import ColumnType

MOST_CLASSES = 1000
_FEW = 12  # whole numbers that could be labels as well as amounts


@frozen
class Distinct:
    """The distinct values of a column, or more of them than there can be classes."""

    values: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Distinct":
        head = np.unique(values[: 4 * MOST_CLASSES])
        if len(head) <= MOST_CLASSES:
            head = np.union1d(head, values[~np.isin(values, head)] if len(head) < _FEW else values)
        return cls(head[: MOST_CLASSES + 1])

    def __add__(self, other: "Distinct") -> "Distinct":
        return Distinct.of(np.concatenate([self.values, other.values]))


class Outcome(Struct, frozen=True):
    model: ModelKind
    column: ColumnType
    classes: list[str] = []
    positive: int | None = None  # logistic: the class whose probability is modelled

    @property
    def loss(self) -> Loss:
        if self.model == "softmax":
            return Softmax(len(self.classes))
        return Logistic() if self.model == "logistic" else Squared()

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Class codes for the column's values or level codes, with −1 for any other."""
        if not self.classes:
            return values
        kind = code_type(len(self.classes))
        if self.column.kind == "category":
            places = {label: at for at, label in enumerate(self.classes)}
            codes = [places.get(level, -1) for level in self.column.levels]
            return np.array([*codes, -1, -1], kind).take(values)
        numbers = np.array(self.classes, dtype=float)
        if len(numbers) == 2:
            return (values == numbers[0]) + (values == numbers[1]) * kind.type(2) - 1
        found = np.minimum(numbers.searchsorted(values), len(numbers) - 1)
        return np.where(numbers[found] == values, found, -1).astype(kind)


def spell(number: float) -> str:
    return str(int(number)) if number == int(number) else repr(float(number))


def decide_outcome(
    column: ColumnType, distinct: Distinct, rows: int, model: str, positive: Any
) -> Outcome:
    name, values = column.name, distinct.values.tolist()
    text = column.kind == "category"
    labels = [column.levels[code] for code in values] if text else list(map(spell, values))
    if len(labels) == 1 and (model != "linear" or text):
        raise InputError(
            f"The target {name!r} has only one value, {labels[0]!r}: one class is too few."
        )
    kind: Any = _likely_model(column, distinct.values, rows) if model == "auto" else model
    if kind == "linear":
        if text:
            raise InputError(f"A linear model needs numbers, but the target {name!r} holds labels.")
        return Outcome(kind, column)
    if len(labels) > min(MOST_CLASSES, max(rows / 2, 20)):
        raise InputError(
            f"The target {name!r} has too many different values to be classes: the limit is "
            f"{MOST_CLASSES:,}, with two rows for each. For amounts, use --model linear."
        )
    if kind == "softmax":
        return Outcome(kind, column, labels)
    if len(labels) != 2:
        raise InputError(
            f"A logistic model needs two classes, but {name!r} has {len(labels)}. "
            "Use --model softmax."
        )
    return Outcome(kind, column, labels, 1 if positive is None else find_label(labels, positive))


def _likely_model(column: ColumnType, values: np.ndarray, rows: int) -> ModelKind:
    if len(values) == 2:
        return "logistic"
    if column.kind == "category":
        return "softmax"
    if column.kind == "number" and len(values) <= min(_FEW, rows / 2) and not (values % 1).any():
        raise InputError(
            f"The target {column.name!r} has {len(values)} whole numbers, from {spell(values[0])} "
            f"to {spell(values[-1])}. Add --model linear if they are amounts, or --model softmax "
            "if they are classes."
        )
    return "linear"


def find_label(labels: list[str], wanted: Any) -> int:
    for form in (str, _loosely):
        fitting = [at for at, label in enumerate(labels) if form(label) == form(wanted)]
        if len(fitting) == 1:
            return fitting[0]
    raise InputError(f"--positive is {labels[0]!r} or {labels[1]!r}, not {wanted!r}.")


def _loosely(label: Any) -> str | float:
    try:
        return float(str(label))
    except ValueError:
        return unicodedata.normalize("NFC", str(label)).strip().casefold()
