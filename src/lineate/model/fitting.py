"""A whole table fit: read, cross-validate, fit all the rows, and describe the result."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any

from msgspec.structs import replace

from lineate.metrics.evaluation import Curves
from lineate.metrics.tally import ClassTally
from lineate.model import describing
from lineate.model.cases import Cases
from lineate.model.dataset import Dataset, load_dataset
from lineate.model.design import CELLS_WORTH_COMPILING
from lineate.model.diagnoses import leak_notices, threshold_notices
from lineate.model.file import Record
from lineate.model.judging import Tally, tally, verdict
from lineate.model.options import FitOptions, Resources
from lineate.model.predictor import Predictor
from lineate.model.results import Results
from lineate.model.training import Trained, train
from lineate.model.workspace import open_workspace
from lineate.runtime.loading import loading_meanwhile
from lineate.runtime.progress import announce
from lineate.runtime.threads import single_threaded_blas
from lineate.sources.store import merge_all
from lineate.tables import ReadOptions


def fit_table(
    data: Any, target: str, options: FitOptions, reading: ReadOptions, resources: Resources
) -> tuple[Record, Curves | None]:
    with ExitStack() as stack:
        workspace = stack.enter_context(open_workspace(data, reading, resources, [target]))
        table = workspace.table
        overlap = len(table.pieces) > 1 and not table.sparse  # whose reader imports SciPy itself
        kernels = table.size / 8 > CELLS_WORTH_COMPILING
        with loading_meanwhile(kernels) if overlap else nullcontext():
            dataset = load_dataset(workspace, target, options)
        stack.enter_context(single_threaded_blas)
        announce("Fitting")
        trained = train(dataset, options, None, resources.device)
        record = Record.of(*_describe(trained, options), reading)
        if not dataset.folds:
            return record, None
        # Rows without weight would still take up places in gradient descent's batches.
        shared = trained.search is None and options.solver == "auto"
        whole = (trained.design, trained.problem.source) if shared else None
        train_on = partial(
            train, device=resources.device, whole=whole, suspected=trained.separation
        )
        del trained
        judge = partial(_judge_fold, dataset, options, train_on)
        total = merge_all(map(judge, range(dataset.folds)))
    evaluation, curves = verdict(total, dataset.outcome, f"{dataset.folds}-fold cross-validation")
    if dataset.outcome.model == "logistic":
        evaluation.notices = evaluation.notices + threshold_notices(evaluation, options.threshold)
    return record.evaluated(evaluation), curves


def _judge_fold(
    dataset: Dataset, options: FitOptions, train_on: Callable[..., Trained], fold: int
) -> Tally | None:
    announce(f"Cross-validating, fold {fold + 1} of {dataset.folds}")
    predictor = _predictor(train_on(dataset, options, fold), options)
    return dataset.cases.reduce(partial(_tally_inside, predictor, fold))


def _tally_inside(predictor: Predictor, fold: int, cases: Cases) -> Tally | None:
    return tally(predictor, cases.inside(fold))


def _tally_outside(predictor: Predictor, fold: int | None, cases: Cases) -> Tally | None:
    return tally(predictor, cases.outside(fold))


def _predictor(trained: Trained, options: FitOptions) -> Predictor:
    rows, dataset = trained.rows, trained.rows.dataset
    coefficients, width = trained.solution.coefficients, dataset.roles.sparse_width
    predictor = Predictor.of(dataset.outcome, trained.design, rows.census, coefficients, width)
    if options.threshold is None:
        return predictor
    if not isinstance(options.threshold, str):
        return replace(predictor, threshold=float(options.threshold))
    seen = dataset.cases.reduce(partial(_tally_outside, predictor, rows.fold))
    assert isinstance(seen, ClassTally)
    return replace(predictor, threshold=seen.best_f1_threshold(dataset.outcome.positive or 0))


def _describe(trained: Trained, options: FitOptions) -> tuple[Predictor, Results]:
    announce("Working out standard errors")
    dataset, census = trained.rows.dataset, trained.rows.census
    outcome, estimates = dataset.outcome, describing.estimate_errors(trained, options)
    predictor = _predictor(trained, options).trimmed(census)
    used = {feature.column.name for feature in predictor.features}
    dropped = {
        c.name: "collinear or constant" for c in dataset.roles.features if c.name not in used
    }
    relative = outcome.model == "softmax" and trained.problem.penalty.absent
    results = Results(
        model=outcome.model,
        target=outcome.column.name,
        classes=outcome.classes or None,
        positive=None if outcome.positive is None else outcome.classes[outcome.positive],
        reference_class=outcome.classes[0] if relative else None,
        threshold=None if outcome.positive is None else predictor.threshold,
        converged=bool(trained.solution.converged),
        solver="exact" if options.solver == "auto" else options.solver,
        penalty=describing.describe_penalty(trained, options),
        rows=dataset.rows,
        left_out=dataset.left_out | dropped,
        reference_levels=describing.reference_levels(trained),
        coefficients=describing.list_coefficients(trained, estimates),
        statistics=estimates.fit,
        loss_curve=trained.loss_curve and list(map(float, trained.loss_curve)),
        warnings=[
            *trained.notices,
            *describing.solver_notices(trained, estimates, options),
            *leak_notices(dataset),
            *dataset.notices,
        ],
    )
    return replace(predictor, noise=describing.describe_noise(estimates)), results
