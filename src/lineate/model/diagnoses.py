"""What can be wrong with a set of terms, in sentences that name them."""

from collections.abc import Sequence

import numpy as np

from lineate.inference.separation import separating_columns
from lineate.metrics.evaluation import Evaluation, Notice
from lineate.model.census import Census
from lineate.model.dataset import Dataset
from lineate.model.design import Design, Term
from lineate.model.leakage import leaking_columns
from lineate.solvers import Problem
from lineate.solvers.factor import Factor

_MOST_NAMED = 6


def _listed(phrases: Sequence[str]) -> str:
    more = len(phrases) - _MOST_NAMED
    return ", ".join(phrases[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def _name(term: Term) -> str:
    return repr(term[0]) if term[1] is None else f"{term[0]!r} = {term[1]!r}"


def _columns(terms: Sequence[Term]) -> list[str]:
    return list(dict.fromkeys(column for column, _ in terms))


def constant_notice(terms: Sequence[Term]) -> list[Notice]:
    message = f"Left out because it is the same in every row: {_listed([_name(t) for t in terms])}."
    return [Notice("collinear", _columns(terms), message)] if terms else []


def collinear_notices(design: Design, factor: Factor) -> list[Notice]:
    constant, dependent, partners, phrases = [], [], [], []
    for at, combination in zip(factor.dropped, factor.null.T, strict=True):
        others = [design.terms[k] for k in np.flatnonzero(abs(combination) > 1e-7) if k != at]
        if not others:
            constant.append(design.terms[at])
            continue
        dependent.append(design.terms[at])
        partners += others
        phrases.append(
            f"{_name(design.terms[at])} (from {_listed(list(map(repr, _columns(others))))})"
        )
    message = f"Left out as collinear, since earlier columns determine it: {_listed(phrases)}."
    found = [Notice("collinear", _columns(dependent + partners), message)] if dependent else []
    return constant_notice(constant) + found


def empty_levels(dataset: Dataset, census: Census) -> Notice | None:
    """A level that some class never has is separation, and the counts show it without a fit."""
    classes, terms, phrases = dataset.outcome.classes, [], []
    for column, table in zip(dataset.roles.features, census.levels, strict=True):
        if table is not None and classes:
            empty = (table == 0) & table.any(axis=1, keepdims=True)
            for at in np.flatnonzero(empty.any(axis=1)):
                terms.append((column.name, column.levels[at]))
                phrases.append(f"{_name(terms[-1])} is never {classes[empty[at].argmax()]!r}")
    return _separation(terms, _listed(phrases)) if terms else None


def separation_notice(design: Design, problem: Problem, direction: np.ndarray) -> Notice:
    terms = [design.terms[at] for at in separating_columns(problem, direction)]
    named = _listed([_name(term) for term in terms]) or "the intercept"
    named = f"a combination of {named}" if len(terms) > _MOST_NAMED else named
    return _separation(terms, f"some rows' class follows with certainty from {named}")


def _separation(terms: Sequence[Term], evidence: str) -> Notice:
    message = f"There is separation: {evidence}, so no finite unpenalised estimate exists."
    return Notice("separation", _columns(terms), message)


def leak_notices(dataset: Dataset) -> list[Notice]:
    leaks = leaking_columns(dataset)
    message = (
        f"The target is reproduced almost exactly by {_listed(list(map(repr, leaks)))}. If that "
        "would not be known when a prediction is needed, leave it out with --ignore."
    )
    return [Notice("leakage", leaks, message)] if leaks else []


def threshold_notices(evaluation: Evaluation, threshold: float | str | None) -> list[Notice]:
    """A rare class is seldom more likely than not, even where the model ranks its rows well."""
    kinds = {notice.kind for notice in evaluation.notices}
    useless = kinds & {"no_better_than_baseline", "never_predicted"}
    if threshold is not None or not useless or evaluation.intervals.get("roc_auc", [0])[0] <= 0.5:
        return []
    message = (
        "The probabilities rank the rows better than chance, so a threshold of 0.5 may not suit "
        "these classes. Try --threshold f1."
    )
    return [Notice("threshold", [], message)]
