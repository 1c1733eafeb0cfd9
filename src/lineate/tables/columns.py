"""The type of a column, as a model file stores it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from lineate.tables.spelling import NA, canonical, fold_level

MISSING = -1
UNSEEN = -2


class ColumnType(Struct, frozen=True, omit_defaults=True):
    """How to turn a column's cells into numbers or level codes. A date is days since 1970."""

    name: str
    kind: Literal["number", "category", "date"]
    levels: list[str] = []
    spelling: Literal[".", ",", "dmy", "mdy"] | None = None  # settles 1,234 and 01/02/2024
    unit: str = ""  # what the numbers were written with, such as "$" or "%"

    def match(self, texts: list[str]) -> tuple[list[int], dict[str, str]]:
        """The code of each text, and the texts that fit their level only loosely."""
        codes = {NA: MISSING} | {level: code for code, level in enumerate(self.levels)}
        loose = {}
        if others := [text for text in texts if text not in codes]:
            alike = group_alike(self.levels)
            for text, plain in zip(others, canonical(others, self.spelling), strict=True):
                if plain not in codes and len(fits := alike.get(fold_level(text), [])) == 1:
                    plain = loose[text] = fits[0]
                codes[text] = codes.get(plain, UNSEEN)
        return [codes[text] for text in texts], loose


def group_alike(levels: Iterable[str]) -> dict[str, list[str]]:
    """Gather the levels that differ only in letter case or a final stop."""
    groups = defaultdict(list)
    for level in levels:
        groups[fold_level(level)].append(level)
    return groups
