"""From a trained model to the figures that are reported for it."""

import numpy as np

from lineate.inference.estimates import Estimates, estimate, without_errors
from lineate.inference.likelihood import ErrorKind, defined
from lineate.inference.separation import runaway_shares
from lineate.metrics.evaluation import Notice
from lineate.model.options import FitOptions
from lineate.model.predictor import Noise
from lineate.model.results import Coefficient, Penalty, PenaltyKind, PenaltyPath
from lineate.model.training import Trained
from lineate.solvers import solve_path

_MOST_TERMS_WITH_INTERVALS = 1000  # the model file holds half their square in numbers
_TERMS_ON_THE_PATH = 10


def estimate_errors(trained: Trained, options: FitOptions) -> Estimates:
    problem, solution = trained.problem, trained.solution
    stopped_short = not solution.converged and solution.separation is None
    if problem.penalty.absent and (options.solver != "auto" or stopped_short):
        note = "Standard errors hold at the exact optimum only, and are left out."
        return without_errors(problem, solution.coefficients, note)
    errors: ErrorKind = "cluster" if options.cluster else options.errors
    clusters = trained.rows.dataset.clusters
    result = estimate(
        problem, solution.coefficients, errors, clusters, trained.moments, solution.minimum
    )
    if solution.separation is not None:
        # A coefficient on its way to infinity has no error; the others have those of their limits.
        runaway = runaway_shares(problem, solution.separation) > 1e-3
        moving = abs(solution.separation[-1]).max() > 1e-3
        result.std_errors[:, np.r_[[moving] * problem.intercept, runaway].astype(bool)] = np.nan
        result.note = None
    return result


def list_coefficients(trained: Trained, result: Estimates) -> list[Coefficient]:
    outcome, intercept = trained.rows.dataset.outcome, trained.problem.intercept
    terms: list[tuple[str | None, str | None]] = [(None, None)] * intercept
    terms += trained.design.terms
    labels: list[str | None] = [*outcome.classes[-len(result.estimates) :]] or [None]
    if outcome.positive is not None:
        labels = [outcome.classes[outcome.positive]]
    figures = {
        "std_error": result.std_errors,
        "statistic": result.statistics,
        "p_value": result.p_values,
        "lower": result.intervals()[..., 0],
        "upper": result.intervals()[..., 1],
    }
    # An odds ratio compares with something: one unit less or a reference level, and another class.
    if outcome.model == "logistic" or (outcome.classes and trained.problem.penalty.absent):
        references = reference_levels(trained)
        compares = [name is not None and (not level or name in references) for name, level in terms]
        figures["odds_ratio"] = np.where(compares, result.odds_ratios, np.nan)
    if intercept and trained.factor and trained.moments:
        variances = np.square(trained.factor.inverse_root()).sum(axis=1)
        inflation = np.r_[np.nan, variances * trained.moments.gram.diagonal()]
        figures["vif"] = np.broadcast_to(inflation, result.estimates.shape)
    if (scales := trained.problem.penalty.scales) is not None:
        figures["standardised"] = result.estimates * np.r_[[np.nan] * intercept, scales]
    lists = {name: array.tolist() for name, array in figures.items()}
    return [
        Coefficient(
            column=column,
            level=level,
            label=label,
            estimate=values[at],
            **{name: defined(table[row][at]) for name, table in lists.items()},
        )
        for row, (label, values) in enumerate(zip(labels, result.estimates.tolist(), strict=True))
        for at, (column, level) in enumerate(terms)
    ]


def describe_noise(result: Estimates) -> Noise | None:
    """What prediction intervals need, for an unpenalised linear model."""
    fit, inverse = result.fit, result.inverse
    if fit is None or inverse is None or fit.residual_sd is None or inverse.null.size:
        return None
    if len(inverse.centre) > _MOST_TERMS_WITH_INTERVALS:
        return None
    root = [row[at:].tolist() for at, row in enumerate(inverse.root[0])]
    return Noise(fit.residual_sd, fit.df_residual, inverse.centre.tolist(), root)


def describe_penalty(trained: Trained, options: FitOptions) -> Penalty:
    if trained.alpha is None:
        return Penalty()
    kind: PenaltyKind = "ridge" if options.penalty == "auto" else options.penalty
    search, scales = trained.search, trained.problem.penalty.scales
    if search is None or scales is None:
        return Penalty(kind, trained.alpha, options.l1_share)
    sizes = abs(trained.solution.coefficients[:-1] * scales[:, None])
    largest = np.argsort(-sizes.max(axis=1))[:_TERMS_ON_THE_PATH]
    outputs = sizes[largest].argmax(axis=1)
    fits = solve_path(search.problem, search.penalties)
    traces = np.array([fit.coefficients[largest, outputs] * scales[largest] for fit in fits])
    names = [" = ".join(filter(None, trained.design.terms[at])) for at in largest]
    if (outcome := trained.rows.dataset.outcome).model == "softmax":
        names = [f"{outcome.classes[at]}: {name}" for at, name in zip(outputs, names, strict=True)]
    path = PenaltyPath(search.alphas.tolist(), search.losses.tolist(), traces.T.tolist(), names)
    return Penalty(kind, trained.alpha, options.l1_share, path)


def reference_levels(trained: Trained) -> dict[str, str]:
    if not trained.problem.penalty.absent:
        return {}
    design, references = trained.design, {}
    for column, mask, table in zip(
        design.features, design.chosen, trained.rows.census.levels, strict=True
    ):
        if table is not None and mask.any() and not mask[first := table.any(axis=1).argmax()]:
            references[column.name] = column.levels[first]
    return references


def solver_notices(trained: Trained, result: Estimates, options: FitOptions) -> list[Notice]:
    notices = []
    if not trained.solution.converged:
        advice = " Raise --epochs, or change --learning-rate." * (options.solver != "auto")
        message = f"The fit did not converge, so its coefficients are not the optimum.{advice}"
        notices.append(Notice("not_converged", [], message))
    if result.note and trained.problem.penalty.absent and options.solver == "auto":
        notices.append(Notice("no_standard_errors", [], result.note))
    return notices
