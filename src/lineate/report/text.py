"""Results as plain text. This imports nothing heavy, because the command must start quickly."""

from collections.abc import Iterable

from lineate.metrics.evaluation import Evaluation, Notice
from lineate.model.results import Results
from lineate.report import fit_sections
from lineate.report.formats import printable, width
from lineate.report.metric_sections import evaluation_sections
from lineate.report.sections import Section

__all__ = ["evaluation_text", "notices_text", "printable", "summary_text"]


def summary_text(results: Results) -> str:
    """The model, its coefficients and its metrics. Warnings are left to `notices_text`."""
    heading = printable(fit_sections.title(results))
    if not results.converged:
        heading += f"\n{fit_sections.NOT_CONVERGED}"
    sections = [
        fit_sections.model_section(results),
        fit_sections.left_out_section(results),
        fit_sections.coefficient_section(results),
        fit_sections.statistics_section(results),
        *(evaluation_sections(results.evaluation) if results.evaluation else []),
    ]
    return f"{heading}\n\n{_sections_text(sections)}"


def evaluation_text(evaluation: Evaluation) -> str:
    """Metrics beside their baseline and, for classes, the confusion matrix."""
    return _sections_text(evaluation_sections(evaluation))


def notices_text(notices: Iterable[Notice]) -> str:
    """One line for each warning; empty when there are none."""
    return "\n".join(f"Warning: {printable(notice.message)}" for notice in notices)


def _sections_text(sections: list[Section]) -> str:
    return "\n\n".join(_section_text(section) for section in sections if section.rows)


def _section_text(section: Section) -> str:
    lines = [*_table_lines(section), *map(printable, section.notes)]
    return "\n  ".join([section.title, *lines])


def _table_lines(section: Section) -> list[str]:
    rows = [section.header, *section.rows] if section.header else section.rows
    columns = [
        _aligned([printable(cell) for cell in column], left=index < section.name_columns)
        for index, column in enumerate(zip(*rows, strict=True))
    ]
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if section.header:
        rule = "-" * max(map(width, lines))
        lines = [lines[0], rule, *lines[1:]]
    return lines


def _aligned(cells: list[str], *, left: bool) -> list[str]:
    widest = max(map(width, cells))
    padded = [(cell, " " * (widest - width(cell))) for cell in cells]
    return [cell + padding if left else padding + cell for cell, padding in padded]
