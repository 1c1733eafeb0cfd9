"""One fit on one set of rows. Every choice is made from those rows alone, so folds leak nothing."""

from dataclasses import dataclass, field, replace

import numpy as np
from msgspec.structs import replace as replace_fields

from lineate.errors import InputError
from lineate.inference.estimates import has_room_for_covariance
from lineate.metrics.evaluation import Notice
from lineate.model import diagnoses
from lineate.model.census import take_census
from lineate.model.dataset import Dataset
from lineate.model.design import Design, TrainingRows
from lineate.model.options import FitOptions
from lineate.model.tuning import Search, search_alpha
from lineate.solvers import Penalty, Problem, Solution, solve
from lineate.solvers.descent import Descent, Settings
from lineate.solvers.factor import Factor, factorise
from lineate.solvers.least_squares import solve_least_squares
from lineate.solvers.moments import Moments, gather_moments
from lineate.solvers.separation import separates
from lineate.solvers.survey import take_survey
from lineate.sources import Source

_INNER_FOLDS = 5
_ROUNDING = 1e-15  # a spread this small beside the mean is that of a constant

Separation = tuple[Design, np.ndarray]  # some terms, and a direction that parts the classes


@dataclass
class Trained:
    rows: TrainingRows
    design: Design
    problem: Problem
    solution: Solution = field(init=False)
    notices: list[Notice] = field(default_factory=list)
    moments: Moments | None = None  # these two are of an unpenalised design that is not too wide
    factor: Factor | None = None
    alpha: float | None = None
    search: Search | None = None
    loss_curve: list[float] | None = None
    separation: Separation | None = None  # that forced a penalty


def train(
    dataset: Dataset,
    options: FitOptions,
    fold: int | None,
    device: str | None,
    whole: tuple[Design, Source] | None = None,
    suspected: Separation | None = None,
) -> Trained:
    """Fit the rows outside `fold`, or all of them. A fold with the terms of `whole` borrows its
    encoded rows, giving no weight to those held out. A `suspected` separation that holds for
    these rows spares the long fit that would find one."""
    rows = TrainingRows(dataset, fold, take_census(dataset, fold), device, whole)
    if options.penalty not in ("auto", "none"):
        return _penalised(rows, options)
    design = Design.of(dataset, rows.census, references=True, intercept=not options.no_intercept)
    obstacle = _too_many_terms(design, rows, options) or diagnoses.empty_levels(
        dataset, rows.census
    )
    separation = None
    if obstacle is None and suspected:
        terms, direction = suspected
        if separates(rows.source(replace(terms, fills=design.fills)), direction):
            return _penalised(rows, options)
    if obstacle is None or options.penalty == "none":
        trained = _unpenalised(rows, design, options)
        found = trained.solution.separation
        if obstacle is None and found is not None:
            obstacle = diagnoses.separation_notice(trained.design, trained.problem, found)
            separation = trained.design, found
        if obstacle is None:
            return trained
        if options.penalty == "none":
            trained.notices.append(obstacle)
            if obstacle.kind == "separation":
                trained.solution = replace(trained.solution, converged=False)
            return trained
        del trained
    trained = _penalised(rows, options)
    trained.separation = separation
    remedy = " A ridge penalty was used instead; --penalty none fits without one."
    trained.notices.append(replace_fields(obstacle, message=obstacle.message + remedy))
    return trained


def _too_many_terms(design: Design, rows: TrainingRows, options: FitOptions) -> Notice | None:
    terms = design.width + (not options.no_intercept)
    if terms <= rows.census.rows:
        return None
    message = (
        f"There are more terms ({terms:,}) than rows ({rows.census.rows:,}), "
        "so no single unpenalised estimate exists."
    )
    return Notice("too_many_terms", [], message)


def _problem(rows: TrainingRows, design: Design, options: FitOptions, folds: int = 0) -> Problem:
    if not design.width and options.no_intercept:
        raise InputError("There is nothing to fit: no feature is left, and there is no intercept.")
    source = rows.source(design, folds, options.seed)
    return Problem(source, rows.dataset.outcome.loss, intercept=not options.no_intercept)


def _unpenalised(rows: TrainingRows, design: Design, options: FitOptions) -> Trained:
    trained = Trained(rows, design, _problem(rows, design, options))
    pairs = zip(design.features, design.chosen, strict=True)
    trained.notices += diagnoses.constant_notice([(c.name, None) for c, m in pairs if not m.any()])
    while design.width and has_room_for_covariance(design.width):
        [trained.moments] = gather_moments(trained.problem.source, trained.problem.intercept)
        trained.factor = factorise(trained.problem, trained.moments)
        if not trained.factor.null.size:
            break
        notices = trained.notices + diagnoses.collinear_notices(design, trained.factor)
        design = design.keeping(trained.factor.kept)
        del trained
        trained = Trained(rows, design, _problem(rows, design, options), notices)
    return _solved(trained, options)


def _standardised(
    rows: TrainingRows, options: FitOptions, folds: int
) -> tuple[Trained, np.ndarray]:
    """Every level and every number that varies, and the scale of each in the penalty."""
    design = Design.of(rows.dataset, rows.census, references=False, intercept=True)
    trained = Trained(rows, design, _problem(rows, design, options, folds))
    survey = take_survey(trained.problem.source, intercept=True, exact=True)
    deviations = np.sqrt(survey.variance)
    varies = deviations > _ROUNDING * abs(survey.mean)
    scales = np.where(design.numeric & varies, deviations, 1.0)
    # Beside an intercept a constant has no effect. An unused LIBSVM feature is not worth a word.
    idle = np.flatnonzero(~varies[: design.width - len(design.sparse_columns)])
    if options.no_intercept or not len(idle):
        return trained, scales
    del trained, survey
    notices = diagnoses.constant_notice([(design.terms[at][0], None) for at in idle])
    design = design.keeping(np.delete(np.arange(design.width), idle))
    trained = Trained(rows, design, _problem(rows, design, options, folds), notices)
    return trained, np.delete(scales, idle)


def _penalised(rows: TrainingRows, options: FitOptions) -> Trained:
    one_class = rows.dataset.outcome.classes and np.count_nonzero(rows.census.mean_target) == 1
    folds = 0 if options.alpha or one_class else min(_INNER_FOLDS, rows.census.rows)
    trained, scales = _standardised(rows, options, folds)
    problem = trained.problem
    unit = Penalty(options.l1_share, 1 - options.l1_share, scales)
    if folds > 1 and trained.design.width:
        trained.search = search_alpha(replace(problem, penalty=unit), folds)
    trained.alpha = trained.search.best if trained.search else options.alpha or 1.0
    penalty = unit.times(trained.alpha * problem.source.total_weight())
    trained.problem = replace(problem, penalty=penalty)
    return _solved(trained, options)


def _solved(trained: Trained, options: FitOptions) -> Trained:
    problem = trained.problem
    if options.solver != "auto":
        trained.solution, trained.loss_curve = _descend(problem, trained.alpha or 0.0, options)
    elif trained.moments is not None and trained.rows.dataset.outcome.model == "linear":
        trained.solution = solve_least_squares(problem, trained.moments)
    else:
        trained.solution = solve(problem)
    return trained


def _descend(problem: Problem, alpha: float, options: FitOptions) -> tuple[Solution, list[float]]:
    stochastic = options.solver == "sgd"
    settings = Settings(
        learning_rate=None if isinstance(options.learning_rate, str) else options.learning_rate,
        batch_size=(options.batch_size or Settings.batch_size) if stochastic else None,
        epochs=options.epochs or Settings.epochs,
        alpha=alpha,
        scales=problem.penalty.scales,
        tolerance=None if options.epochs else Settings.tolerance if stochastic else 1e-7,
        intercept=problem.intercept,
    )
    descent = Descent(problem.loss, problem.source.n_columns, settings, options.seed)
    descent.fit(problem.source)
    converged = descent.is_near_optimum(problem.source)
    return Solution(descent.coefficients, converged, len(descent.losses)), descent.losses
