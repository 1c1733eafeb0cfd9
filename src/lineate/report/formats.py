"""How numbers and the user's names are written, in text, pages and plots alike."""

import math
import re
import unicodedata
from collections.abc import Sequence

UNDEFINED = "n/a"

# Control characters, the marks that reorder or break a line, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def width(text: str) -> int:
    """The terminal cells that text takes: two for a Chinese character, none for an accent."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def shorten(text: str, limit: int = 60) -> str:
    """Cut the middle, since names that are alike tend to differ at one end."""
    kept = (limit - 3) // 2
    return text if len(text) <= limit else f"{text[:kept]}...{text[-kept:]}"


def listing(names: Sequence[str], limit: int = 12) -> str:
    shown = ", ".join(map(shorten, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def number(value: float | None) -> str:
    """Four significant digits or more, with an exponent only at the extremes."""
    if value is None or math.isnan(value):
        return UNDEFINED
    if value == 0:
        return "0"
    if 999.95 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.4g}"


def fixed(value: float | None, decimals: int = 2) -> str:
    """For figures that are compared by their differences, such as AIC."""
    if value is not None and abs(value) < 1e12:
        return f"{value:z,.{decimals}f}"
    return number(value)


def count(value: float) -> str:
    """A number of rows, which weights can make fractional."""
    return fixed(value, 0 if value == round(value) else 2)


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{number(100 * value)}%"


def p_value(value: float | None) -> str:
    return "<0.0001" if value is not None and value < 1e-4 else fixed(value, 4)
