"""A whole table fit: read, cross-validate, fit all the rows, and describe the result."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from lineate.metrics.evaluation import Curves
from lineate.metrics.tally import ClassTally
from lineate.model import describing
from lineate.model.cases import Cases
from lineate.model.dataset import Dataset, load_dataset
from lineate.model.diagnoses import leak_notices
from lineate.model.file import Record
from lineate.model.judging import Tally, tally, verdict
from lineate.model.options import FitOptions, Resources
from lineate.model.predictor import Predictor
from lineate.model.results import Results
from lineate.model.training import Trained, train
from lineate.model.workspace import open_workspace
from lineate.runtime.progress import announce
from lineate.runtime.threads import single_threaded_blas
from lineate.sources.store import merge_all
from lineate.tables import ReadOptions


def fit_table(
    data: Any, target: str, options: FitOptions, reading: ReadOptions, resources: Resources
) -> tuple[Record, Curves | None]:
    with open_workspace(data, reading, resources, [target]) as workspace, single_threaded_blas:
        dataset = load_dataset(workspace, target, options)
        announce("Fitting")
        predictor, results = _describe(train(dataset, options, None, resources.device), options)
        curves = None
        if dataset.folds:
            judge = partial(_judge_fold, dataset, options, resources.device)
            total = merge_all(map(judge, range(dataset.folds)))
            method = f"{dataset.folds}-fold cross-validation"
            results.evaluation, curves = verdict(total, dataset.outcome, method)
            results.warnings += results.evaluation.notices
    return Record.of(predictor, results, reading), curves


def _judge_fold(dataset: Dataset, options: FitOptions, device: str | None, fold: int) -> Tally:
    announce(f"Cross-validating, fold {fold + 1} of {dataset.folds}")
    predictor = _predictor(train(dataset, options, fold, device), options)
    return dataset.cases.reduce(partial(_tally_inside, predictor, fold, True))


def _tally_inside(predictor: Predictor, fold: int | None, inside: bool, cases: Cases) -> Any:
    return tally(predictor, cases.where(cases.folds == fold) if inside else cases.outside(fold))


def _predictor(trained: Trained, options: FitOptions) -> Predictor:
    rows, dataset = trained.rows, trained.rows.dataset
    coefficients, width = trained.solution.coefficients, dataset.roles.sparse_width
    predictor = Predictor.of(dataset.outcome, trained.design, rows.census, coefficients, width)
    if isinstance(options.threshold, str):
        seen: ClassTally = dataset.cases.reduce(partial(_tally_inside, predictor, rows.fold, False))
        return replace(predictor, threshold=seen.best_f1_threshold(dataset.outcome.positive or 0))
    return (
        predictor
        if options.threshold is None
        else replace(predictor, threshold=float(options.threshold))
    )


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
        solver="exact" if options.solver == "auto" else options.solver,  # type: ignore[arg-type]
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
            *leak_notices(dataset, census),
            *dataset.notices,
        ],
    )
    return replace(predictor, noise=describing.describe_noise(estimates)), results
