"""The unit of a report: a titled table of finished strings, laid out as text or as HTML."""

from dataclasses import field

from lineate.runtime.classes import frozen

MOST_ROWS = 200


@frozen
class Section:
    title: str
    header: list[str]  # empty for a list of named facts
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    name_columns: int = 1  # the leading columns that hold words; the others hold figures
    shades: list[list[float]] | None = None  # from 0 to 1 for each figure, to draw a heat map


def facts(title: str, values: dict[str, str | None]) -> Section:
    """Named facts, without those that do not apply."""
    rows = [[name, value] for name, value in values.items() if value]
    return Section(title, [], rows, name_columns=2)


def cut_note(total: int, which: str, limit: int = MOST_ROWS) -> list[str]:
    """Own up to a table that shows only `limit` of its rows."""
    if total <= limit:
        return []
    return [f"Showing {limit} of {total:,}: {which}. --json and to_dict() hold them all."]
