"""What can be wrong with a set of terms, in sentences that name them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lineate.inference.separation import separating_columns
from lineate.metrics.evaluation import Notice
from lineate.model.cases import Cases, filled
from lineate.model.census import Census
from lineate.model.dataset import Dataset
from lineate.model.design import Design, Term
from lineate.solvers import Problem
from lineate.solvers.factor import Factor

_MOST_NAMED = 6
_SAMPLE_CELLS = 1_000_000
_REPRODUCES = 0.9999  # the share of variance that one column explains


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
    return _separation(terms, f"some rows' class follows with certainty from {named}")


def _separation(terms: Sequence[Term], evidence: str) -> Notice:
    message = f"There is separation: {evidence}, so no finite unpenalised estimate exists."
    return Notice("separation", _columns(terms), message)


def leak_notices(dataset: Dataset, census: Census) -> list[Notice]:
    """Columns that give the target away, judged on evenly spaced rows."""
    features = dataset.roles.features
    stride = 1 + max(census.rows * len(features) // _SAMPLE_CELLS, census.rows // 20_000)
    parts: list[Cases] = dataset.cases.reduce(partial(_every, stride))
    targets, leaks = np.concatenate([part.targets for part in parts]), []
    for at, column in enumerate(features):
        values = filled(np.concatenate([part.columns[at] for part in parts]), census.fills[at])
        if len(targets) > 5 and _gives_away(values, targets):
            leaks.append(column.name)
    message = (
        f"The target is reproduced almost exactly by {_listed(list(map(repr, leaks)))}. If that "
        "would not be known when a prediction is needed, leave it out with --ignore."
    )
    return [Notice("leakage", leaks, message)] if leaks else []


def _every(stride: int, cases: Cases) -> list[Cases]:
    rows = np.arange(-cases.start % stride, len(cases), stride)
    return [Cases(cases.columns, None, cases.targets).take(rows)]


def _gives_away(values: np.ndarray, targets: np.ndarray) -> bool:
    numeric_values, numeric_targets = values.dtype.kind == "f", targets.dtype.kind == "f"
    if np.ptp(values) == 0 or np.ptp(targets) == 0:
        return False
    if numeric_values and numeric_targets:
        return np.corrcoef(values, targets)[0, 1] ** 2 > _REPRODUCES
    groups, amounts = (targets, values) if numeric_values else (values, targets)
    counts, amounts = np.bincount(groups), amounts - amounts.mean()
    means = np.bincount(groups, amounts) / np.maximum(counts, 1)
    explained = counts @ np.square(means) / (amounts @ amounts)
    # Levels with a row or two each would explain anything, and classes with one mean nothing.
    enough_rows = len(groups) > 4 * np.count_nonzero(counts)
    apart = not numeric_values or len(np.unique(means[counts > 0].round(9))) == np.count_nonzero(
        counts
    )
    return explained > _REPRODUCES and enough_rows and apart
