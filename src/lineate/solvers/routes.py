"""Which solver takes which problem. Every route leads to the same optimum."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from lineate.losses import Squared
from lineate.runtime.memory import fits_in_memory
from lineate.solvers.conjugate_gradients import solve_by_conjugate_gradients
from lineate.solvers.costs import factor_cost, gram_row_cost, pass_cost
from lineate.solvers.least_squares import solve_from_moments, solve_least_squares
from lineate.solvers.moments import Moments, gather_moments
from lineate.solvers.newton import minimise
from lineate.solvers.problem import Penalty, Problem, Solution
from lineate.solvers.row_space import RowSpace
from lineate.solvers.small import solve_if_small
from lineate.solvers.survey import compress_if_mostly_zero, take_survey

_ALWAYS_MOMENTS = 400  # columns
_MOST_PASSES = 20_000


class Route(Enum):
    MOMENTS = auto()  # squared loss on the Gram matrix
    ROW_SPACE = auto()
    CONJUGATE_GRADIENTS = auto()
    NEWTON = auto()


def choose_route(problem: Problem, smooth: bool, fits: int = 1) -> Route:
    """`smooth` says that there is no L1 term or bound, and `fits` how many penalties there are."""
    source, squared = problem.source, isinstance(problem.loss, Squared)
    wide, dense = source.n_columns > source.n_rows > 1, source.sparse_entries == 0
    # An iterative fit gains from the reduction if it is much smaller, or if that is cheap.
    reducible = squared or source.n_columns > (2 if source.n_rows < 1000 else 8) * source.n_rows
    # A small sparse array is solved sooner as a dense one than by hundreds of passes.
    cheap = squared and source.n_rows**2 * source.n_columns < 2e8 and source.n_columns < 5000
    if smooth and wide and (dense or cheap) and reducible and source.in_memory:
        return Route.ROW_SPACE
    if not squared:
        return Route.NEWTON
    if source.n_columns <= _ALWAYS_MOMENTS:
        return Route.MOMENTS
    if smooth:
        return Route.MOMENTS if dense and not wide else Route.CONJUGATE_GRADIENTS
    worthwhile = not wide and source.n_columns <= (3000 if fits > 1 else 1000 * dense)
    return Route.MOMENTS if worthwhile else Route.NEWTON


def solve(problem: Problem, start: np.ndarray | None = None) -> Solution:
    """`start` is a guess at the coefficients, which only iterative routes can use."""
    # The commonest route skips the machinery of a path, which a small fit would notice.
    route = choose_route(problem, problem.penalty.smooth)
    if route is Route.MOMENTS and problem.penalty.smooth:
        return solve_if_small(problem, start) or solve_least_squares(problem)
    return next(solve_path(problem, [problem.penalty], start))


def solve_path(
    problem: Problem, penalties: Sequence[Penalty], start: np.ndarray | None = None
) -> Iterator[Solution]:
    """The solution for each penalty, each starting from the one before: put the strongest first."""
    smooth = all(penalty.smooth for penalty in penalties)
    route = choose_route(problem, smooth, len(penalties))
    if route is Route.ROW_SPACE:
        yield from _row_space_path(RowSpace(replace(problem, penalty=penalties[0])), penalties)
    elif route is Route.MOMENTS and smooth and len(penalties) == 1:
        yield solve(replace(problem, penalty=penalties[0]))
    elif route is Route.MOMENTS:
        yield from path_from_moments(
            gather_moments(problem.source, problem.intercept)[0], penalties
        )
    elif route is Route.CONJUGATE_GRADIENTS:
        yield from (_solve_sparse(replace(problem, penalty=penalty)) for penalty in penalties)
    else:
        yield from _newton_path(problem, penalties, start)


def _row_space_path(space: RowSpace, penalties: Sequence[Penalty]) -> Iterator[Solution]:
    if len(penalties) == 1 and (solution := space.solve_ridge(penalties[0])):
        yield solution
        return
    for solution in solve_path(space.problem, [replace(p, scales=None) for p in penalties]):
        yield replace(solution.transformed(space.expand), moments=None)


def _newton_path(
    problem: Problem, penalties: Sequence[Penalty], start: np.ndarray | None
) -> Iterator[Solution]:
    survey, trail = None, deque[tuple[Penalty, np.ndarray]](maxlen=2)
    for penalty in penalties:
        problem = replace(problem, penalty=penalty)
        start = _next_start(trail, penalty) if trail else start
        solution = solve_if_small(problem, start)
        if solution is None:
            survey = survey or take_survey(
                compress_if_mostly_zero(problem.source), problem.intercept
            )
            solution = minimise(problem, survey, start)
        trail.append((penalty, solution.coefficients))
        yield solution


def _next_start(trail: Sequence[tuple[Penalty, np.ndarray]], penalty: Penalty) -> np.ndarray:
    """Over short steps, a ridge's coefficients are nearly linear in its logarithm."""
    (older, before), (newer, last) = trail[0], trail[-1]
    if not (penalty.smooth and 0 < penalty.l2 < newer.l2 < older.l2 < 10 * penalty.l2):
        return last
    return last + (last - before) * np.log(newer.l2 / penalty.l2) / np.log(older.l2 / newer.l2)


def path_from_moments(moments: Moments, penalties: Sequence[Penalty]) -> list[Solution]:
    if all(penalty.smooth for penalty in penalties):
        return [solve_from_moments(moments, penalty) for penalty in penalties]
    from lineate.solvers.quadratic import trace_path

    size, gram = moments.columns, np.ascontiguousarray(moments.gram)
    l1s, l2s = map(np.array, zip(*(penalty.by_column(size) for penalty in penalties), strict=True))
    bounded, pull = np.full(size, penalties[0].positive), moments.cross[:, 0]
    path, rounds = trace_path(gram, -pull, np.zeros(size), l1s, l2s, bounded)
    coefficients = moments.with_intercept(path.T).T[:, :, None]
    return [
        Solution(fit, count > 0, abs(count), moments=moments)
        for fit, count in zip(coefficients, rounds.tolist(), strict=True)
    ]


def _solve_sparse(problem: Problem) -> Solution:
    """Iterate until that has cost as much as the direct solution would, and then take that."""
    source, limit = problem.source, problem.max_iterations or _MOST_PASSES
    direct = source.n_rows * gram_row_cost(source) + 3 * factor_cost(source.n_columns)
    budget = int(direct / pass_cost(source, problem.loss.outputs))
    solution = solve_by_conjugate_gradients(problem, min(budget, limit), least_norm=True)
    if solution.converged or (problem.max_iterations is not None and limit <= budget):
        return solution
    if budget < limit and fits_in_memory(64 * source.n_columns**2):
        return solve_least_squares(problem)
    return solve_by_conjugate_gradients(problem, limit, least_norm=False)
