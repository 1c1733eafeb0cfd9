"""What each parameter may be. A name means the same in every estimator that has it."""

from collections.abc import Callable, Iterable
from math import inf
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from lineate.errors import InputError
from lineate.solvers.descent import SCHEDULES

Rule = tuple[Callable[[Any], bool], str]

_WHOLE = (int, np.integer)
_NUMBER = (float, int, np.floating, np.integer)


def number(low: float, high: float = inf, ends: str = "[)") -> Rule:
    def test(value: Any) -> bool:
        return isinstance(value, _NUMBER) and bool(
            low < value < high or (value, ends[0]) == (low, "[") or (value, ends[1]) == (high, "]")
        )

    return test, f"a number in {ends[0]}{low}, {high}{ends[1]}"


def whole(low: int) -> Rule:
    text = f"a whole number from {low}"
    return lambda value: isinstance(value, _WHOLE) and int(value) >= low, text


def one_of(*choices: str | None) -> Rule:
    return (
        lambda value: isinstance(value, str | None) and value in choices,
        " or ".join(map(repr, choices)),
    )


def either(*rules: Rule) -> Rule:
    def test(value: Any) -> bool:
        for rule, _ in rules:  # noqa: SIM110  A generator would be most of a small fit's checks.
            if rule(value):
                return True
        return False

    return test, ", or ".join(text for _, text in rules)


def several(rule: Rule) -> Rule:
    return (
        lambda values: np.ndim(values) == 1 and len(values) > 0 and all(map(rule[0], values)),
        f"a sequence, each {rule[1]}",
    )


def _gives_splits(value: Any) -> bool:
    return not isinstance(value, str) and (hasattr(value, "split") or isinstance(value, Iterable))


def _is_scorer(value: Any) -> bool:
    return callable(value) or (isinstance(value, str) and value in get_scorer_names())


NONE: Rule = (lambda value: value is None, "None")
FLAG: Rule = (lambda value: isinstance(value, bool | np.bool_), "True or False")
SHARE = number(0, 1, "[]")

RULES: dict[str, Rule] = {
    "C": number(0, inf, "(]"),
    "Cs": either(whole(1), several(number(0, inf, "(]"))),
    "alpha": number(0),
    "alpha_per_target": FLAG,
    "alphas": either(whole(1), several(number(0))),
    "batch_size": either(NONE, whole(1)),
    "class_weight": either(one_of(None, "balanced"), (lambda v: isinstance(v, dict), "a dict")),
    "copy_X": FLAG,
    "cv": either(NONE, whole(2), (_gives_splits, "a splitter or a list of splits")),
    "dual": FLAG,
    "early_stopping": FLAG,
    "epochs": whole(1),
    "eps": number(0, inf, "()"),
    "fit_intercept": FLAG,
    "gcv_mode": one_of(None, "auto", "svd", "eigen"),
    "intercept_scaling": number(0, inf, "()"),
    "l1_ratio": SHARE,
    "l1_ratios": either(NONE, several(SHARE)),
    "learning_rate": either(number(0, inf, "()"), one_of("auto")),
    "max_iter": either(NONE, whole(0)),
    "momentum": number(0, 1),
    "n_iter_no_change": whole(1),
    "n_jobs": either(NONE, (lambda value: isinstance(value, _WHOLE), "a whole number")),
    "penalty": one_of("deprecated", None, "l1", "l2", "elasticnet"),
    "positive": FLAG,
    "precompute": either(FLAG, one_of("auto"), (lambda value: np.ndim(value) == 2, "a matrix")),
    "refit": FLAG,
    "schedule": one_of("auto", *SCHEDULES),
    "scoring": either(NONE, (_is_scorer, "the name of a scorer, or a function")),
    "selection": one_of("cyclic", "random"),
    "shuffle": FLAG,
    "store_cv_results": FLAG,
    "tol": either(NONE, number(0)),
    "use_legacy_attributes": FLAG,
    "validation_fraction": number(0, 1, "()"),
    "warm_start": FLAG,
}


def check_parameters(estimator: Any, rules: dict[str, Rule]) -> None:
    for name, value in vars(estimator).items():
        if name in rules and not rules[name][0](value):
            raise InputError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {rules[name][1]}. "
                f"Got {value!r} instead."
            )
