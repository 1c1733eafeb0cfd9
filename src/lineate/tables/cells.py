"""One column of one piece, held compactly until the whole table has decided its type."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl

from lineate.errors import InputError
from lineate.runtime.classes import frozen
from lineate.runtime.labels import code_type
from lineate.tables.columns import MISSING, ColumnType
from lineate.tables.options import MAX_CELL_BYTES, Kind
from lineate.tables.spelling import (
    MICROSECONDS_A_DAY,
    MISSING_TEXTS,
    NA,
    read_dates,
    read_numbers,
)

_SAMPLE = 10_000
_PADDING = " \t\r\n\0\xa0\u202f\u3000\u200b\ufeff"

# Polars links up with NumPy on first use, which fails if two threads do so at once.
pl.Series(np.empty(0))


def is_absent(values: np.ndarray) -> np.ndarray:
    """For numbers or level codes."""
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


@frozen
class Numbers:
    """Cells that were stored as numbers or dates, or were all written as plain numbers."""

    values: np.ndarray
    dates: bool = False
    from_text: bool = False  # and so read on the assumption of a decimal point
    uses_na: bool = False

    @cached_property
    def ordinary(self) -> bool:
        """Whether no value is missing, infinite or huge, as one quick sweep can show."""
        with np.errstate(all="ignore"):
            return bool(np.isfinite(self.values.sum()))

    def to_array(self, column: ColumnType) -> np.ndarray:
        if column.kind != "category":
            return self.values
        return _texts(pl.Series(self.values).cast(pl.String), ()).to_array(column)

    def absent(self, column: ColumnType) -> np.ndarray:
        if column.kind != "category" and self.ordinary:
            return np.zeros(len(self.values), bool)
        return is_absent(self.to_array(column))


@frozen
class Texts:
    """Any other cells, as codes into their distinct values."""

    codes: np.ndarray
    values: pl.Series
    declared: bool = False  # the source itself calls the column categorical

    def to_array(self, column: ColumnType) -> np.ndarray:
        return self._meanings(column).take(self.codes)

    def absent(self, column: ColumnType) -> np.ndarray:
        absent = is_absent(self._meanings(column))
        return absent.take(self.codes) if absent[:-1].any() else self.codes == MISSING

    def _meanings(self, column: ColumnType) -> np.ndarray:
        """What each value stands for, and then the entry that the code MISSING picks."""
        if column.kind == "category":
            codes = [*column.match(self.values.to_list())[0], MISSING]
            return np.array(codes, code_type(len(column.levels) + 1))
        read = read_dates if column.kind == "date" else read_numbers
        return np.append(read(self.values).choose(column.spelling), np.nan)


def make_cells(
    series: pl.Series, kind: Kind, na: tuple[str, ...], *, decimal_point: bool, from_text: bool
) -> Numbers | Texts:
    """`decimal_point` allows text such as `1.234` to become a number at once."""
    dtype = series.dtype
    if kind != "category":
        if dtype.is_numeric():
            return Numbers(_floats(series, na), from_text=from_text)
        if dtype in (pl.Date, pl.Datetime):
            return Numbers(series.dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY, dates=True)
    if dtype == pl.Duration:
        days = series.dt.total_microseconds().to_numpy() / MICROSECONDS_A_DAY
        return make_cells(pl.Series(days), kind, (), decimal_point=True, from_text=False)
    may_be_plain = decimal_point and dtype == pl.String and kind in ("auto", "number")
    if may_be_plain and (numbers := _plain_numbers(series, na)):
        return numbers
    return _texts(as_text(series), na, declared=dtype in (pl.Categorical, pl.Enum))


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Duration:
        return series.dt.to_string("iso")
    try:
        return series.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"Column {series.name!r} holds values of type {series.dtype}, which are not numbers, "
            "dates or text. Leave it out with --ignore."
        ) from None


def _floats(series: pl.Series, na: tuple[str, ...]) -> np.ndarray:
    values = series.cast(pl.Float64).to_numpy()
    for text in na:
        with suppress(ValueError):
            values = np.where(values == float(text), np.nan, values)
    return values


def _plain_numbers(series: pl.Series, na: tuple[str, ...]) -> Numbers | None:
    for part in (series.head(16), series):  # the head rules most text out at no cost
        texts = part.str.strip_chars(_PADDING)
        numbers = texts.cast(pl.Float64, strict=False)
        others = texts.filter(numbers.is_null())
        if not others.is_in([*MISSING_TEXTS, NA, *na]).all():
            return None
    values = _floats(numbers, na)
    if np.isnan(values).all():
        return None
    return Numbers(values, from_text=True, uses_na=NA in others)


def _texts(series: pl.Series, na: tuple[str, ...], *, declared: bool = False) -> Texts:
    codes, written = _factorize(series)
    if (written.str.len_bytes() > MAX_CELL_BYTES).any():
        raise InputError(
            f"Column {series.name!r} has a cell over the limit of {MAX_CELL_BYTES:,} bytes. "
            "Leave the column out with --ignore."
        )
    # As one query, since starting one takes longer than cleaning a few levels.
    tidy = pl.first().str.strip_chars(_PADDING).str.replace_all("\xa0", " ").str.normalize("NFC")
    clean = written.to_frame().select(tidy.replace(list({*MISSING_TEXTS, *na}), None)).to_series()
    if not clean.equals(written):
        merged, clean = _factorize(clean)
        codes = np.append(merged, np.int8(MISSING)).take(codes)
    return Texts(codes, clean, declared)


def _factorize(series: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """A sample shows nearly every level, so only the few other cells are looked at twice."""
    spaced = series.gather_every(len(series) // _SAMPLE + 1, _SAMPLE)
    values = pl.concat([series.head(_SAMPLE), spaced]).unique(maintain_order=True).drop_nulls()
    codes = _codes(series, values)
    if np.count_nonzero(unknown := codes == MISSING) > series.null_count():
        late = series.filter(unknown)
        values = pl.concat([values, late.unique(maintain_order=True).drop_nulls()])
        codes = codes.astype(code_type(len(values) + 1))
        codes[unknown] = _codes(late, values)
    return codes, values


def _codes(series: pl.Series, values: pl.Series) -> np.ndarray:
    codes = series.cast(pl.Enum(values), strict=False).to_physical()
    narrow = pl.Series(np.empty(0, code_type(len(values) + 1))).dtype
    return codes.cast(narrow, wrap_numerical=True).fill_null(MISSING).to_numpy()
