"""Metrics for predictions that any model made."""

from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from lineate.errors import InputError
from lineate.metrics.evaluation import Evaluation
from lineate.metrics.tally import ClassTally, RegressionTally
from lineate.model.cases import Roles
from lineate.model.judging import Tally, verdict
from lineate.model.omissions import count_rows
from lineate.model.options import FitOptions, reading_options
from lineate.model.outcome import Distinct, Outcome, decide_outcome
from lineate.model.workspace import open_workspace
from lineate.tables import Chunk, Kind, resolve


def score_table(
    data: Any, actual: str, predicted: str, choices: FitOptions, options: dict[str, Any]
) -> tuple[Outcome, Evaluation]:
    """`predicted` holds amounts, labels, or for two classes the positive one's probability."""
    with open_workspace(data, *reading_options(options), [actual, predicted]) as workspace:
        names = [workspace.table.find(n) for n in (actual, predicted, choices.weights) if n]
        kinds: dict[str, Kind] = dict.fromkeys(names, "auto")
        chunks, schema = workspace.read(kinds, partial(resolve, protected=names))
        target, guess, *weights = map(schema.require, names)
        roles = Roles(target, [guess], 0, False, *weights)
        used, lacking, actuals, guesses, outside = chunks.reduce(partial(_look_over, roles))
        _, omissions = count_rows(roles, schema.rows, used, lacking)
        outcome, soft = _decide(roles, actuals, guesses, not outside, used, choices)
        choices.check_for(outcome.model)
        if choices.threshold is not None and not soft:
            raise InputError(f"--threshold needs probabilities, but {guess.name!r} holds classes.")
        threshold = 0.5 if choices.threshold is None else float(choices.threshold)
        total = chunks.reduce(partial(_tally, roles, outcome, threshold if soft else None))
    evaluation = verdict(total, outcome, f"the predictions in {guess.name}")[0]
    evaluation.notices = evaluation.notices + workspace.table.notices + schema.notices + omissions
    evaluation.rows_left_out = schema.rows - used
    return outcome, evaluation


def _look_over(roles: Roles, chunk: Chunk) -> tuple[int, np.ndarray, Distinct, Distinct, int]:
    usable, lacking = roles.screen(chunk)
    cases = roles.gather(chunk).where(usable)
    [guesses] = cases.columns
    outside = int(np.count_nonzero((guesses < 0) | (guesses > 1)))
    return len(cases), lacking, Distinct.of(cases.targets), Distinct.of(guesses), outside


def _decide(
    roles: Roles, actuals: Distinct, guesses: Distinct, shares: bool, rows: int, choices: FitOptions
) -> tuple[Outcome, bool]:
    """The classes, if any, and whether the predictions are probabilities."""
    target, [guess], model = roles.target, roles.features, choices.model
    fractions = guess.kind == "number" and bool((guesses.values % 1).any())
    unlike = fractions and not np.isin(guesses.values, actuals.values).all()
    if model != "linear" and len(actuals.values) == 2 and unlike and shares:
        outcome = decide_outcome(target, actuals, rows, "logistic", choices.positive)
        # `predict` names the class in the heading of each column of probabilities.
        if choices.positive is None and guess.name == f"probability_{outcome.classes[0]}":
            outcome = replace(outcome, positive=0)
        return outcome, True
    if (target.kind == "category") != (guess.kind == "category"):
        raise InputError(
            f"{target.name!r} and {guess.name!r} must both hold numbers or both hold labels, "
            "unless there are two classes and the predictions are probabilities."
        )
    if target.kind == "category":
        levels = sorted({*target.levels, *guess.levels})
        target, distinct = replace(target, levels=levels), Distinct(np.arange(len(levels)))
    else:
        distinct = actuals + guesses
        model = "linear" if model == "auto" and unlike else model
    return decide_outcome(target, distinct, rows, model, choices.positive), False


def _tally(roles: Roles, outcome: Outcome, threshold: float | None, chunk: Chunk) -> Tally | None:
    cases = roles.usable(chunk)
    if not len(cases):
        return None
    [guesses], classes = cases.columns, len(outcome.classes)
    if not classes:
        return RegressionTally.of(cases.targets, guesses, cases.weights)
    actual = replace(outcome, column=roles.target).encode(cases.targets)
    if threshold is None:
        predicted = replace(outcome, column=roles.features[0]).encode(guesses)
        return ClassTally.of(actual, predicted, None, cases.weights, n_classes=classes)
    order = slice(None, None, 1 if outcome.positive else -1)
    predicted = np.array([0, 1])[order][(guesses >= threshold).astype(int)]
    probabilities = np.array([1 - guesses, guesses])[order]
    return ClassTally.of(actual, predicted, probabilities, cases.weights, n_classes=classes)
