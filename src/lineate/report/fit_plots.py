"""Plots of the fitted model: its coefficients, its penalty path and its loss curve."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lineate.model.results import Coefficient, PenaltyPath, Results
from lineate.report.drawing import (
    BLUE,
    FONT_SIZE,
    GUIDE,
    ORANGE,
    Plot,
    draw_lines,
    finish,
    new_axes,
)
from lineate.report.fit_sections import size_of, strongest, term_name
from lineate.report.formats import number, printable, shorten, width

_MOST_TERMS = 16
_NAME_CELLS = 46


def fit_plots(results: Results) -> list[Plot]:
    plots = []
    slopes = [term for term in results.coefficients if term.column is not None and term.estimate]
    if slopes:
        plots.append(_coefficient_plot(slopes))
    if results.penalty.path and results.penalty.alpha:
        loss = "Mean squared error" if results.model == "linear" else "Log loss"
        plots += _path_plots(results.penalty.path, results.penalty.alpha, loss)
    if results.loss_curve:
        plots.append(_loss_plot(results.loss_curve))
    return plots


def _coefficient_plot(slopes: list[Coefficient]) -> Plot:
    """Raw units can differ by many powers of ten, so neither kind of plot has them on its axis."""
    terms = strongest([term for term in slopes if term.std_error] or slopes, _MOST_TERMS)
    axes = new_axes("", height=56 + 27 * len(terms))
    colours = [BLUE if term.estimate > 0 else ORANGE for term in terms]
    draw = _draw_intervals if terms[0].std_error else _draw_sizes
    caption = draw(axes, terms, colours)
    _name_rows(axes, terms)
    if len(terms) < len(slopes):
        caption += f" Showing {len(terms)} of {len(slopes):,} terms."
    return finish(axes, "Strongest terms", caption, [("positive", BLUE), ("negative", ORANGE)])


def _draw_intervals(axes: Axes, terms: list[Coefficient], colours: list[str]) -> str:
    figures = [[term.estimate, term.lower, term.upper, term.std_error] for term in terms]
    estimates, lower, upper, errors = np.array(figures, dtype=float).T
    rows = np.arange(len(terms))
    axes.axvline(0, **GUIDE)
    axes.hlines(rows, lower / errors, upper / errors, colors=colours, linewidth=2)
    axes.scatter(estimates / errors, rows, c=colours, s=26, zorder=3)
    axes.set_xlabel("Standard errors from zero")
    return (
        "Each estimate and its 95% interval, divided by its standard error so that units do not "
        "matter. An interval that crosses zero leaves the sign in doubt."
    )


def _draw_sizes(axes: Axes, terms: list[Coefficient], colours: list[str]) -> str:
    sizes = np.abs([size_of(term) for term in terms])
    rows, start = np.arange(len(terms)), sizes.min() / 4
    axes.hlines(rows, start, sizes, colors=colours, linewidth=4)
    axes.set(xscale="log", xlim=(start, sizes.max() * 4))
    if terms[0].standardised is not None:
        axes.set_xlabel("Size of the standardised estimate (log scale)")
        return "The effect of a level, or of one standard deviation of a number."
    axes.set_xlabel("Size of the estimate (log scale)")
    return "Estimates are in their columns' own units, so the largest need not matter most."


def _name_rows(axes: Axes, terms: list[Coefficient]) -> None:
    """Names go above their rows, which leaves a narrow screen's whole width to both."""
    write = partial(axes.text, transform=axes.get_yaxis_transform(), fontsize=FONT_SIZE - 1)
    several_classes = len({term.label for term in terms}) > 1
    for row, term in enumerate(terms):
        name = printable(f"{term.label}: {term_name(term)}" if several_classes else term_name(term))
        fitting = _NAME_CELLS * len(name) // max(width(name), 1)
        write(0, row - 0.24, shorten(name, fitting))
        write(1, row - 0.24, number(term.estimate), horizontalalignment="right")
    axes.set_yticks(range(len(terms)))
    axes.set_ylim(len(terms) - 0.6, -0.7)
    axes.tick_params(labelleft=False)
    axes.grid(visible=False, axis="x")


def _path_plots(path: PenaltyPath, alpha: float, loss: str) -> list[Plot]:
    chosen = f"The dashed line marks the chosen alpha, {alpha:.4g}."
    losses, sizes = _alpha_axes(loss, alpha), _alpha_axes("Standardised coefficient", alpha)
    losses.plot(path.alphas, path.losses, color=BLUE, linewidth=1.8)
    terms = zip(path.names, path.coefficients, strict=True)
    legend = draw_lines(sizes, ((name, path.alphas, values) for name, values in terms))
    return [
        finish(losses, "Choice of penalty", f"The cross-validated loss of each alpha. {chosen}"),
        finish(sizes, "Penalty path", f"How the largest terms shrink. {chosen}", legend),
    ]


def _alpha_axes(y_label: str, alpha: float) -> Axes:
    axes = new_axes("Alpha (log scale)", y_label)
    axes.set_xscale("log")
    axes.axvline(alpha, **GUIDE)
    return axes


def _loss_plot(losses: list[float]) -> Plot:
    axes = new_axes("Epoch", "Mean loss")
    marker = "o" if len(losses) <= 30 else ""
    axes.plot(range(1, len(losses) + 1), losses, color=BLUE, marker=marker, markersize=3.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    caption = "A curve that is still falling needs more epochs; one that jumps, a lower rate."
    return finish(axes, "Loss curve", caption)
