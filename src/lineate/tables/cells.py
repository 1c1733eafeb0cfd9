"""One column of one piece, held compactly until the whole table has decided its type."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from lineate.errors import InputError
from lineate.tables.columns import MISSING, ColumnType
from lineate.tables.options import MAX_CELL_BYTES, Kind
from lineate.tables.spelling import (
    MICROSECONDS_A_DAY,
    MISSING_TEXTS,
    NA,
    read_dates,
    read_numbers,
)

_HEAD = 20_000
_PADDING = " \t\r\n\0\xa0\u202f\u3000\u200b\ufeff"


@dataclass(frozen=True)
class Numbers:
    """Cells that were stored as numbers or dates, or were all written as plain numbers."""

    values: np.ndarray
    dates: bool = False
    from_text: bool = False  # and so read on the assumption of a decimal point
    uses_na: bool = False

    def to_array(self, column: ColumnType) -> np.ndarray:
        if column.kind != "category":
            return self.values
        return _texts(pl.Series(self.values).cast(pl.String), ()).to_array(column)


@dataclass(frozen=True)
class Texts:
    """Any other cells, as codes into their distinct values in order of first appearance."""

    codes: np.ndarray
    values: pl.Series
    declared: bool = False  # the source itself calls the column categorical

    def to_array(self, column: ColumnType) -> np.ndarray:
        # The appended entry is the one that the code MISSING picks.
        if column.kind == "category":
            codes, _ = column.match(self.values.to_list())
            return np.array([*codes, MISSING], dtype=np.int32)[self.codes]
        read = read_dates if column.kind == "date" else read_numbers
        return np.append(read(self.values).choose(column.spelling), np.nan)[self.codes]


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
    clean = written.str.strip_chars(_PADDING).str.replace_all("\xa0", " ").str.normalize("NFC")
    clean = clean.set(clean.is_in([*MISSING_TEXTS, *na]).fill_null(False), None)
    if not clean.equals(written):
        merged, clean = _factorize(clean)
        codes = np.append(merged, np.int32(MISSING))[codes]
    return Texts(codes, clean, declared)


def _factorize(series: pl.Series) -> tuple[np.ndarray, pl.Series]:
    values = series.head(_HEAD).unique(maintain_order=True).drop_nulls()
    codes = series.cast(pl.Enum(values), strict=False)
    if codes.null_count() > series.null_count():
        # The head shows nearly every level, so only the few other cells are looked at twice.
        late = series.filter(codes.is_null())
        values = pl.concat([values, late.unique(maintain_order=True).drop_nulls()])
        places = codes.is_null().arg_true()
        codes = codes.to_physical().cast(pl.Int32)
        codes = codes.scatter(places, late.cast(pl.Enum(values)).to_physical().cast(pl.Int32))
    return codes.to_physical().cast(pl.Int32).fill_null(MISSING).to_numpy(), values
