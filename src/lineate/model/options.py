"""The options of a table fit, checked before any work is done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal

from lineate.errors import InputError
from lineate.model.results import ModelKind, PenaltyKind
from lineate.tables import ReadOptions

Names = str | Sequence[str]

_CHOICES = {
    "model": ("auto", "linear", "logistic", "softmax"),
    "missing": ("drop", "impute"),
    "penalty": ("auto", "none", "ridge", "lasso", "elasticnet"),
    "solver": ("auto", "gd", "sgd"),
    "errors": ("classical", "hc1", "hc3"),
}
_RANGES = {
    "alpha": (Real, lambda value: 0 < value < float("inf"), "a number above 0"),
    "l1_ratio": (Real, lambda value: 0 <= value <= 1, "a number from 0 to 1"),
    "learning_rate": (Real, lambda value: 0 < value < float("inf"), "a number above 0, or auto"),
    "threshold": (Real, lambda value: 0 <= value <= 1, "a probability, or f1"),
    "batch_size": (Integral, lambda value: value > 0, "a whole number above 0"),
    "epochs": (Integral, lambda value: value > 0, "a whole number above 0"),
    "cv": (Integral, lambda value: value == 0 or 2 <= value <= 1000, "0, or from 2 to 1000"),
    "seed": (Integral, lambda value: value >= 0, "a whole number from 0"),
}
_WORDS = {"learning_rate": "auto", "threshold": "f1"}
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_UNITS |= {f"{letter}i": 1024**power for power, letter in enumerate("kmgt", 1)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Resources:
    memory: str | int | None = None
    scheduler: str | None = None
    device: str | None = None

    @property
    def budget(self) -> int | None:
        """In bytes."""
        if self.memory is None:
            return None
        size = re.fullmatch(r"\s*(\d+\.?\d*)\s*([kmgt]i?|)b?\s*", str(self.memory).lower())
        if not size or not float(size[1]):
            raise InputError(f"--memory is a size such as 500MB or 2GB, not {self.memory!r}.")
        return int(float(size[1]) * _UNITS[size[2]])


@dataclass(frozen=True)
class FitOptions:
    model: str = "auto"
    features: Names | None = None
    ignore: Names = ()
    categorical: Names = ()
    no_intercept: bool = False
    weights: str | None = None
    missing: str = "drop"
    penalty: PenaltyKind | Literal["auto"] = "auto"
    alpha: float | None = None
    l1_ratio: float | None = None
    solver: Literal["auto", "gd", "sgd"] = "auto"
    learning_rate: float | str | None = None
    batch_size: int | None = None
    epochs: int | None = None
    cv: int | None = None
    test: Any = None
    seed: int = 0
    positive: Any = None
    threshold: float | str | None = None
    errors: Literal["classical", "hc1", "hc3"] = "classical"
    cluster: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                listed = ", ".join(choices)
                raise InputError(f"{flag(name)} is one of {listed}, not {getattr(self, name)!r}.")
        for name, (kind, test, description) in _RANGES.items():
            value = getattr(self, name)
            if value not in (None, _WORDS.get(name)) and not (
                isinstance(value, kind) and test(value)
            ):
                raise InputError(f"{flag(name)} is {description}, not {value!r}.")
        for clash, message in self._clashes():
            if clash:
                raise InputError(message)

    def _clashes(self) -> list[tuple[Any, str]]:
        """An option that would have no effect is refused rather than ignored."""
        penalised, descent = self.penalty not in ("auto", "none"), self.solver != "auto"
        robust = self.errors != "classical" or self.cluster is not None
        return [
            (self.alpha and not penalised, "--alpha needs --penalty ridge, lasso or elasticnet."),
            (
                self.l1_ratio is not None and self.penalty != "elasticnet",
                "--l1-ratio needs --penalty elasticnet.",
            ),
            (self.batch_size and self.solver != "sgd", "--batch-size needs --solver sgd."),
            (
                (self.learning_rate or self.epochs) and not descent,
                "--learning-rate and --epochs need --solver gd or sgd.",
            ),
            (
                descent and self.penalty in ("lasso", "elasticnet"),
                "Gradient descent cannot give the zeros of an L1 penalty. Leave out --solver.",
            ),
            (
                robust and (penalised or descent),
                "--errors and --cluster need the exact solver and no penalty.",
            ),
            (
                self.cluster and self.errors == "hc3",
                "--cluster and --errors hc3 exclude each other.",
            ),
            (self.cv and self.test is not None, "--cv and --test exclude each other."),
        ]

    def check_for(self, model: ModelKind) -> None:
        if model != "logistic" and (self.positive, self.threshold) != (None, None):
            raise InputError(f"--positive and --threshold are for logistic models, not {model}.")

    @property
    def folds(self) -> int:
        return (5 if self.test is None else 0) if self.cv is None else self.cv

    @property
    def l1_share(self) -> float:
        mixed = 0.5 if self.l1_ratio is None else self.l1_ratio
        return {"lasso": 1.0, "elasticnet": mixed}.get(self.penalty, 0.0)


def sort_options(given: dict[str, Any], *kinds: type) -> list[Any]:
    """Deal keyword arguments out to the classes of options that have them. None is the default."""
    left = {name: value for name, value in given.items() if value is not None}
    if "na" in left:
        markers = left["na"] if isinstance(left["na"], list | tuple | set) else [left["na"]]
        left["na"] = tuple(map(str, markers))
    if "sheet" in left:
        left["sheet"] = str(left["sheet"])
    dealt = [{f.name: left.pop(f.name) for f in fields(kind) if f.name in left} for kind in kinds]
    if left:
        known = ", ".join(field.name for kind in kinds for field in fields(kind))
        raise InputError(f"There is no option {next(iter(left))!r}. The options are {known}.")
    return [kind(**values) for kind, values in zip(kinds, dealt, strict=True)]


def reading_options(given: dict[str, Any]) -> tuple[ReadOptions, Resources]:
    reading, resources = sort_options(given, ReadOptions, Resources)
    return reading, resources
