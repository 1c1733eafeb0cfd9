"""Matplotlib figures as inline SVG, without pyplot and without changing any global setting."""

import math
from collections.abc import Iterable, Sequence
from io import StringIO
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from lineate.report.formats import shorten, width
from lineate.runtime.classes import frozen

# These stay apart under the common kinds of colour blindness.
COLOURS = ["#1f68b0", "#d55e00", "#009e73", "#cc79a7", "#e6a800", "#56b4e9", "#6a3d9a", "#444444"]
BLUE, ORANGE = COLOURS[:2]
GUIDE: dict[str, Any] = {"color": "#7b8794", "linewidth": 1, "linestyle": "--"}
FONT_SIZE = 11

_WIDTH = 360  # in points; about a phone's screen, so that text keeps its size there
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}

Legend = Sequence[tuple[str, str]]  # name, colour


@frozen
class Plot:
    title: str
    caption: str
    svg: Markup
    legend: Legend  # set by the page, where long names can wrap


def new_axes(x_label: str, y_label: str = "", height: int = 270) -> Axes:
    """Margins are fixed: a layout engine would draw everything twice."""
    figure = Figure(figsize=(_WIDTH / 72, height / 72), dpi=72, frameon=False)
    figure.set_layout_engine("none")
    left = 0.18 if y_label else 0.04
    axes = figure.add_axes((left, 40 / height, 0.96 - left, 1 - 48 / height), facecolor="none")
    axes.set_xlabel(x_label, fontsize=FONT_SIZE)
    axes.set_ylabel(y_label, fontsize=FONT_SIZE)
    axes.spines[:].set_visible(False)
    axes.tick_params(which="both", length=0, pad=5, labelsize=FONT_SIZE - 1)
    axes.grid(color="#e4e8ed", linewidth=0.8)
    axes.set_axisbelow(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return axes


def draw_lines(
    axes: Axes, lines: Iterable[tuple[str, ArrayLike, ArrayLike]], **style: Any
) -> Legend:
    """Draw as many named lines as there are colours."""
    legend = []
    for colour, (name, x, y) in zip(COLOURS, lines, strict=False):
        axes.plot(x, y, color=colour, linewidth=1.8, **style)
        legend.append((shorten(name), colour))
    return legend


def finish(axes: Axes, title: str, caption: str, legend: Legend = ()) -> Plot:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(_tick))
        axis.set_minor_formatter("")
    return Plot(title, caption, _svg(axes.figure.figure), legend)


def _tick(value: float, _position: int) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if 10_000 <= abs(value) < 1e12 and abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:zg}"


def _svg(figure: Figure) -> Markup:
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False)
    output = StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    renderer = _BrowserTextRenderer(*figure.bbox.size, output, metadata=no_metadata)
    figure.draw(renderer)
    renderer.finalize()
    document = output.getvalue()
    return Markup(document[document.index("<svg") :])


class _BrowserTextRenderer(RendererSVG):
    """Leaves text to the browser, whose fonts cover every script.

    Matplotlib's own switch for this is a process-wide setting, which other threads would see.
    """

    def get_text_width_height_descent(
        self, s: str, prop: Any, ismath: Any
    ) -> tuple[float, float, float]:
        # An estimate will do, since `draw_text` anchors each string where it is aligned.
        size = prop.get_size_in_points()
        return 0.58 * size * width(s), size, 0.2 * size

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "left"]
        shift = share * self.get_text_width_height_descent(s, prop, ismath)[0]
        x += shift * math.cos(math.radians(angle))
        y -= shift * math.sin(math.radians(angle))
        attributes = {
            "transform": f"translate({x:.1f} {y:.1f}) rotate({-angle:zg})",
            "text-anchor": anchor,
            "font-size": f"{prop.get_size_in_points():g}",
        }
        self.writer.element("text", s, attrib=attributes)

    # Groups carry numbered ids, which would repeat from one plot of a page to the next.
    def open_group(self, s: str, gid: str | None = None) -> None:
        pass

    def close_group(self, s: str) -> None:
        pass
