"""From an open table and the user's options to the rows that a model is fitted on."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.model.cases import Cases, Roles, count_strata, strata_offsets, with_folds
from lineate.model.options import FitOptions
from lineate.model.outcome import Distinct, Outcome, decide_outcome
from lineate.model.results import RowCounts
from lineate.model.workspace import Workspace
from lineate.sources import Store
from lineate.tables import Chunk, Kind, Schema, resolve


@dataclass(frozen=True)
class Dataset:
    cases: Store[Cases]
    roles: Roles
    outcome: Outcome
    first_index: int | None  # of LIBSVM features
    rows: RowCounts
    folds: int
    clusters: int
    left_out: dict[str, str]
    notices: list[Notice]


def load_dataset(workspace: Workspace, target: str, options: FitOptions) -> Dataset:
    chunks, schema, roles = _read(workspace, workspace.table.find(target), options)
    counts, lacking, distinct, clusters = chunks.reduce(partial(_look_over, roles))
    *starts, used = accumulate(counts, initial=0)
    dropped = {c.name: int(n) for c, n in zip(roles.required, lacking, strict=True) if n}
    rows = RowCounts(schema.rows, used, dropped)
    if not used:
        raise InputError(
            f"No row is left to fit: {describe_dropped(rows)} "
            "Use --missing impute, or --ignore the emptiest columns."
        )
    outcome = decide_outcome(roles.target, distinct, used, options.model, options.positive)
    if outcome.model != "logistic" and (options.positive, options.threshold) != (None, None):
        raise InputError(
            f"--positive and --threshold are for logistic models, not {outcome.model}."
        )
    renumbering = None if clusters is None else (clusters > 0).cumsum() - 1
    cases = chunks.map(partial(_usable_cases, roles, outcome, renumbering), starts)
    del chunks
    folds = min(options.folds, used) if used > 2 else 0
    if folds:
        offsets = strata_offsets(cases.reduce(partial(_strata, len(outcome.classes))))
        cases = cases.map(partial(with_folds, folds=folds, seed=options.seed), offsets)
    notices = workspace.table.notices + schema.notices + dropped_notices(rows)
    groups = 0 if clusters is None else int(np.count_nonzero(clusters))
    first_index = workspace.table.first_index
    return Dataset(
        cases, roles, outcome, first_index, rows, folds, groups, schema.left_out, notices
    )


def _read(
    workspace: Workspace, target: str, options: FitOptions
) -> tuple[Store[Chunk], Schema, Roles]:
    table = workspace.table
    weights, cluster = (
        name and table.find(str(name)) for name in (options.weights, options.cluster)
    )
    ignored, categorical = map(workspace.find_all, (options.ignore, options.categorical))
    named = [] if options.features is None else workspace.find_all(options.features)
    if target in (*named, weights):
        raise InputError(f"The target {target!r} cannot also be a feature or the weights.")
    others = [name for name in table.names if name not in (target, weights, cluster)]
    features = [
        name for name in (others if options.features is None else named) if name not in ignored
    ]
    categorical += [cluster] if cluster else []
    special = [name for name in (target, weights, cluster) if name]
    kinds: dict[str, Kind] = {
        n: "category" if n in categorical else "auto" for n in features + special
    }
    judge = partial(resolve, categorical=categorical, protected=named + special)
    chunks, schema = workspace.read(kinds, judge)
    for name in special:
        if name in schema.left_out:
            raise InputError(f"Column {name!r} has no values.")
    if weights and schema.columns[weights].kind != "number":
        raise InputError(f"The weights in {weights!r} must be numbers.")
    roles = Roles(
        schema.columns[target],
        [schema.columns[name] for name in features if name in schema.columns],
        schema.sparse_width,
        options.missing == "impute",
        schema.columns[weights] if weights else None,
        schema.columns[cluster] if cluster else None,
    )
    return chunks, schema, roles


def _look_over(
    roles: Roles, chunk: Chunk
) -> tuple[list[int], np.ndarray, Distinct, np.ndarray | None]:
    usable, lacking = roles.screen(chunk)
    clusters = roles.cluster and np.bincount(
        chunk.column(roles.cluster)[usable], minlength=len(roles.cluster.levels)
    )
    return [int(usable.sum())], lacking, Distinct.of(chunk.column(roles.target)[usable]), clusters


def _usable_cases(
    roles: Roles, outcome: Outcome, renumbering: np.ndarray | None, chunk: Chunk, start: int
) -> Cases:
    cases = roles.gather(chunk).where(roles.screen(chunk)[0])
    clusters = None if renumbering is None else renumbering[cases.clusters]
    return replace(cases, targets=outcome.encode(cases.targets), clusters=clusters, start=start)


def _strata(classes: int, cases: Cases) -> list[np.ndarray]:
    return [count_strata(cases, classes)]


def describe_dropped(rows: RowCounts) -> str:
    worst = sorted(rows.dropped.items(), key=lambda item: -item[1])
    listed = ", ".join(f"{name!r} {count:,}" for name, count in worst[:8]) + ", …" * (
        len(worst) > 8
    )
    cause = f"values that are missing or cannot be used ({listed})" if worst else "a weight of 0"
    return f"{rows.read - rows.used:,} of {rows.read:,} rows are left out for {cause}."


def dropped_notices(rows: RowCounts) -> list[Notice]:
    if rows.used == rows.read:
        return []
    return [Notice("dropped_rows", list(rows.dropped), describe_dropped(rows))]
