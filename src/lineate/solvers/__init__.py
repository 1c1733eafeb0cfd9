"""Solvers see a problem only through the summaries that its source returns."""

from lineate.solvers.problem import Penalty, Problem, Solution
from lineate.solvers.routes import solve, solve_path

__all__ = ["Penalty", "Problem", "Solution", "solve", "solve_path"]
