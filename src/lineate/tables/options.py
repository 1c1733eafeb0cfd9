"""What a user can say about how a table is written, and the limits on what is read."""

from dataclasses import dataclass
from typing import Literal

from lineate.errors import InputError

Kind = Literal["auto", "number", "category", "date", "text"]

MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 50_000_000
MAX_LEVELS = 100_000
MAX_CELL_BYTES = 1_000_000
MAX_LINE_BYTES = 16_000_000

_CHOICES = {
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy"),
    "format": ("csv", "tsv", "parquet", "xlsx", "libsvm"),
}
_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "whitespace": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None means that the answer is found from the file."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    na: tuple[str, ...] = ()
    no_header: bool = False
    sheet: str | None = None
    format: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                listed = ", ".join(map(repr, choices))
                raise InputError(f"--{name.replace('_', '-')} is one of {listed}, not {value!r}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding} is not known. Try utf-8, gbk, cp1252 or utf-16."
            ) from None
        if (mark := self.delimiter) and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise InputError(f"--separator is one ASCII character, tab or space, not {mark!r}.")

    @property
    def delimiter(self) -> str | None:
        """The separator as one character. A space stands for any run of spaces and tabs."""
        if self.separator is None:
            return "\t" if self.format == "tsv" else None
        return _SEPARATOR_NAMES.get(self.separator, self.separator)
