"""From an open table and the user's options to the rows that a model is fitted on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.model.cases import Cases, Roles, Strata, count_strata, with_folds
from lineate.model.omissions import count_rows
from lineate.model.options import FitOptions
from lineate.model.outcome import Distinct, Outcome, decide_outcome
from lineate.model.results import RowCounts
from lineate.model.workspace import Workspace
from lineate.runtime.classes import frozen
from lineate.sources import Store
from lineate.tables import Chunk, Kind, Schema, resolve


@frozen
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
    advice = "--missing impute fills in missing features, and --ignore leaves out a column."
    rows, omissions = count_rows(roles, schema.rows, used, lacking, advice=advice)
    outcome = decide_outcome(roles.target, distinct, used, options.model, options.positive)
    options.check_for(outcome.model)
    renumbering = None if clusters is None else (clusters > 0).cumsum() - 1
    usable = partial(_usable_cases, roles, outcome, renumbering)
    folds = min(options.folds, used) if used > 2 else 0
    if folds:
        strata = Strata.of(chunks.reduce(partial(_strata, roles, outcome)))
        cases = chunks.map(partial(_dealt_cases, usable, folds, options.seed), starts, strata)
    else:
        cases = chunks.map(usable, starts)
    notices = workspace.table.notices + schema.notices + omissions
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
    roles = Roles(
        schema.require(target),
        [schema.columns[name] for name in features if name in schema.columns],
        schema.sparse_width,
        options.missing == "impute",
        schema.require(weights) if weights else None,
        schema.require(cluster) if cluster else None,
    )
    return chunks, schema, roles


def _look_over(
    roles: Roles, chunk: Chunk
) -> tuple[list[int], np.ndarray, Distinct, np.ndarray | None]:
    usable, lacking = roles.screen(chunk)
    clusters = None
    if cluster := roles.cluster:
        clusters = np.bincount(chunk.column(cluster)[usable], minlength=len(cluster.levels))
    targets = chunk.column(roles.target)[usable]
    return [len(targets)], lacking, Distinct.of(targets), clusters


def _usable_cases(
    roles: Roles, outcome: Outcome, renumbering: np.ndarray | None, chunk: Chunk, start: int
) -> Cases:
    cases = roles.usable(chunk)
    clusters = None if renumbering is None else renumbering[cases.clusters]
    return replace(cases, targets=outcome.encode(cases.targets), clusters=clusters, start=start)


def _dealt_cases(
    usable: Callable[[Chunk, int], Cases],
    folds: int,
    seed: int,
    chunk: Chunk,
    start: int,
    strata: Strata,
) -> Cases:
    return with_folds(usable(chunk, start), strata, folds, seed)


def _strata(roles: Roles, outcome: Outcome, chunk: Chunk) -> list[np.ndarray]:
    targets = outcome.encode(chunk.column(roles.target)[roles.screen(chunk)[0]])
    return [count_strata(Cases([], None, targets), len(outcome.classes))]
