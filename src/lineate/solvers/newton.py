"""Newton-type descent to the minimum of  Σ weight × loss(xᵀW + b, y) + penalty(W).

A rough fit on a small sample gives the start. Each iteration then takes one pass for the exact
gradient, and a step from a model of the curvature, which is refitted only when progress slows.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from lineate.losses import Squared
from lineate.runtime.arrays import namespace, take_rows, to_host, true_positions
from lineate.runtime.memory import affordable_memory
from lineate.solvers.costs import NEGLIGIBLE
from lineate.solvers.hessian import Rarity
from lineate.solvers.line_search import search_line
from lineate.solvers.objective import Objective, move_intercept
from lineate.solvers.problem import Problem, Solution
from lineate.solvers.proximal import ProximalSteps
from lineate.solvers.refreshing import RefreshPolicy
from lineate.solvers.separation import SeparationWatch
from lineate.solvers.steps import SmoothSteps, Steps
from lineate.solvers.stopping import Convergence
from lineate.solvers.survey import MissedRowsError, Survey, take_survey
from lineate.sources import Rows

_MOST_ITERATIONS = 5000
_PILOT_SHARE = 1 / 16
_PILOT_ROWS_PER_PARAMETER = 15
_PILOT_BYTES = 50e6


def minimise(problem: Problem, survey: Survey, start: np.ndarray | None = None) -> Solution:
    try:
        return _minimise(problem, survey, start)
    except MissedRowsError:
        # Steps that are tiny for an ordinary row can be long for these, so measure every row.
        return _minimise(problem, take_survey(survey.source, problem.intercept, exact=True), start)


def _minimise(problem: Problem, survey: Survey, start: np.ndarray | None) -> Solution:
    objective = Objective(replace(problem, source=survey.source), survey)
    steps = _steps_for(objective)
    if start is None:
        start, pilot = _rough_fit(objective, steps)
    else:
        start, pilot = move_intercept(start, survey.mean), None
    solution = _descend(objective, steps, start, pilot)
    return solution.transformed(lambda coefficients: move_intercept(coefficients, -survey.mean))


def estimate_gap(problem: Problem, coefficients: np.ndarray) -> float:
    """How far the objective at `coefficients` lies above its minimum, by one Newton step."""
    survey = take_survey(problem.source, problem.intercept, exact=True)
    objective = Objective(replace(problem, source=survey.source), survey)
    point, steps = (
        objective.evaluate(move_intercept(coefficients, survey.mean)),
        _steps_for(objective),
    )
    steps.refresh(point)
    return objective.decrement(point, steps.step(point)) / 2


def _steps_for(objective: Objective) -> Steps:
    return SmoothSteps(objective) if objective.problem.penalty.smooth else ProximalSteps(objective)


def _descend(
    objective: Objective,
    steps: Steps,
    start: np.ndarray,
    pilot: Objective | None,
    enough: float = 0.0,
) -> Solution:
    point = objective.evaluate(start)
    if not np.isfinite(point.value + point.gradient.sum()):
        raise objective.source.refuse_non_finite()
    steps.refresh(point, pilot)
    convergence = Convergence(objective, steps, point, enough)
    policy, limit = RefreshPolicy(objective, steps, point, enough), objective.problem.max_iterations
    watch, iteration, decrement = SeparationWatch(objective, steps), 0, np.inf
    for iteration in range(1, 1 + (_MOST_ITERATIONS if limit is None else limit)):
        step = steps.step(point)
        decrement = objective.decrement(point, step)
        if decrement > 10 * enough and policy.is_due(point, decrement):
            steps.refresh(point)
            step = steps.step(point)
            decrement = objective.decrement(point, step)
        settled = convergence.settled(point, step, decrement)
        settled = watch.allows_stopping(point, step, convergence.level, settled)
        if watch.direction is not None:
            return Solution(point.coefficients, False, iteration, separation=watch.direction)
        if settled:
            # The last step needs no pass of its own, and gains as much as any other.
            gain = decrement / 2
            return Solution(point.coefficients + step, True, iteration, gain, point.value - gain)
        if iteration == 1 and steps.coupled and not start[:-1].any():
            stretch = _first_stretch(objective, decrement)
            step, decrement = stretch * step, stretch * decrement
        following, share = search_line(objective, point, step, decrement)
        policy.record(decrement, share)
        if convergence.stuck or (following is None and not steps.improve(np.inf)):
            break
        if following is None or steps.refreshes_always:
            steps.refresh(following or point)
        else:
            steps.learn(point, following)
        point = following or point
    return Solution(point.coefficients, False, iteration, decrement / 2)


def _first_stretch(objective: Objective, decrement: float) -> float:
    """Newton's first step from a constant fit is least squares, which falls short for classes.

    For normal columns, dividing it by 1 − R² gives the right answer: that of discriminant analysis.
    """
    if isinstance(objective.loss, Squared) or not objective.problem.penalty.smooth:
        return 1.0
    contrasts = max(objective.loss.outputs - 1, 1)
    return 1 / max(1 - decrement / (contrasts * objective.survey.probe.total_weight()), 0.4)


def _rough_fit(objective: Objective, steps: Steps) -> tuple[np.ndarray, Objective | None]:
    """A start, and the sample that it came from, if the data is tall enough to have one."""
    source, probe, loss = objective.source, objective.survey.probe, objective.loss
    start = np.zeros((source.n_columns + 1, loss.outputs))
    mean = loss.target_totals(probe.targets, probe.weights) / probe.total_weight()
    if not isinstance(loss, Squared):
        mean += 0.5 / len(probe)  # for a class that the probe missed
    if objective.problem.intercept:
        start[-1] = loss.constant_fit(mean)
    needed = max(_PILOT_ROWS_PER_PARAMETER * start.size, 1000)
    affordable = affordable_memory(_PILOT_BYTES, share=1 / 16) / (source.row_bytes + 20)
    size = min(max(_PILOT_SHARE * source.n_rows, needed), affordable)
    if steps.pass_cost < NEGLIGIBLE or size < needed or size > source.n_rows / 4:
        return start, None

    # Rare classes and rare rows are drawn more often, and weighted down to match.
    rates = np.array([size / probe.total_weight()])
    if probe.targets.ndim == 1:
        rates = rates * np.maximum(1.0, 0.25 / (len(mean) * mean))
    rarity = Rarity.of(objective)
    sample = source.sample(
        partial(_draw_pilot, rates, rarity), sparing=rarity is None and not source.views
    )
    pilot = objective.on_sample(sample)
    steadied = pilot.steadied()
    inner_steps = _steps_for(steadied)
    start, inner = _rough_fit(steadied, inner_steps)
    # The sample's own error in the objective is about half the parameters over its share.
    # Rare levels hardly show in that, and each one left far off would cost a Hessian later.
    enough = (0.01 if source.sparse_entries else 0.2) * start.size * probe.total_weight() / size
    return _descend(steadied, inner_steps, start, inner, enough).coefficients, pilot


def _draw_pilot(rates: np.ndarray, rarity: Rarity | None, rows: Rows) -> Rows:
    lots, chances = rows.lots(), rows.features.place(rates)
    xp = namespace(lots)
    chances = take_rows(chances, rows.targets) if len(rates) > 1 else xp.ones_like(lots) * chances
    chances = rows.weigh(chances if rarity is None else chances * rarity(rows.features))
    kept = true_positions(lots < chances)
    sample = rows.take(kept)
    sample.weights = sample.weigh(1.0 / np.minimum(to_host(take_rows(chances, kept)), 1.0))
    return sample
