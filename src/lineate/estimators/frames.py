"""pandas and Polars frames, whose text and categorical columns need no encoder."""

import sys
import warnings
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from lineate.blocks import Block, DenseBlock, Layout
from lineate.errors import InputError
from lineate.runtime.classes import frozen
from lineate.runtime.labels import code_type

_CELLS_WORTH_COMPILING = 200_000
_EPOCH, _DAY = np.datetime64("1970-01-01"), np.timedelta64(1, "D")


def _is(value: Any, library: str, kind: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


def is_frame(value: Any) -> bool:
    return _is(value, "pandas", "DataFrame") or _is(value, "polars", "DataFrame")


@frozen
class Coded:
    """A category: its distinct values, and each row's place among them."""

    values: list[Any]
    codes: np.ndarray


def code_series(series: Any, name: str) -> Coded | None:
    """None unless `series` is a text or categorical series."""
    if _is(series, "pandas", "Series") and series.dtype.kind in "OU":
        try:
            codes, values = series.factorize()
        except TypeError as error:
            raise InputError(f"{name} must hold one number or text a row ({error}).") from None
        coded = Coded(list(values), codes)
        if series.dtype.name == "object" and not any(isinstance(v, str) for v in coded.values):
            return None
    elif _is(series, "polars", "Series") and series.dtype.to_python() is str:
        polars = sys.modules["polars"]
        values = series.unique().drop_nulls().cast(polars.String)
        physical = series.cast(polars.Enum(values)).to_physical().cast(polars.Int32)
        coded = Coded(values.to_list(), physical.fill_null(-1).to_numpy())
    else:
        return None
    if coded.codes.min(initial=0) < 0:
        raise bad_cell(name, series, int(coded.codes.argmin()))
    return coded


def bad_cell(name: str, container: Any, row: int, value: float = np.nan) -> InputError:
    """Rows count from 0, and those of pandas also go by their index."""
    what = "NaN or a missing value" if np.isnan(value) else "infinity"
    indexed = _is(container, "pandas", "Series") or _is(container, "pandas", "DataFrame")
    label = container.index[row : row + 1].tolist()[0] if indexed else row
    index = "" if repr(label) == repr(row) else f" (index {label!r})"
    return InputError(f"{name} contains {what} at row {row}{index}.")


def refuse_non_finite(values: np.ndarray, name: str, container: Any) -> None:
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        place = np.unravel_index(finite.argmin(), values.shape)
        raise bad_cell(name, container, int(place[0]), float(values[place])) from None


def refuse_missing_cells(X: Any) -> None:
    """For after a failure, since solvers find NaN for free but know terms only by position."""
    if is_frame(X):
        for series in _series(X):
            if not isinstance(part := _contents(series), Coded):
                refuse_non_finite(part, _title(series), series)


def sort_levels(values: Any) -> list[Any]:
    """Text by code point, after any numbers."""
    return sorted(set(values), key=lambda value: (isinstance(value, str), value))


def _series(frame: Any) -> list[Any]:
    pandas = _is(frame, "pandas", "DataFrame")
    return [column for _, column in frame.items()] if pandas else frame.get_columns()


def _title(series: Any) -> str:
    return f"Column {series.name!r} of X"


def _contents(series: Any) -> np.ndarray | Coded:
    if coded := code_series(series, _title(series)):
        return coded
    try:
        return _numbers(series)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{_title(series)} must hold numbers, text, categories or dates. {error}"
        ) from None


def _numbers(series: Any) -> np.ndarray:
    """Dates are days since 1970 in UTC, and durations are days."""
    values = series.to_numpy()
    if values.dtype.kind == "O" and _is(series, "pandas", "Series"):
        first = next(iter(series.dropna()), None)
        if isinstance(first, date):
            values = sys.modules["pandas"].to_datetime(series, utc=True).to_numpy("datetime64[us]")
        else:
            values = series.to_numpy(float, na_value=np.nan)
    if values.dtype.kind in "mM":
        return (values - _EPOCH if values.dtype.kind == "M" else values) / _DAY
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if values.ndim != 1:
        raise ValueError("Each cell holds several values.")
    return values.astype(np.float64, copy=False)


@frozen
class Columns:
    """A frame's contents: one matrix if it is all numbers, and otherwise column by column."""

    names: list[Any]
    rows: int
    contents: np.ndarray | list[np.ndarray | Coded]

    @classmethod
    def of(cls, frame: Any) -> "Columns":
        names, pandas = list(frame.columns), _is(frame, "pandas", "DataFrame")
        kinds = set(frame.dtypes)
        if pandas and all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in kinds):
            return cls(names, len(frame), frame.to_numpy(np.float64 if len(kinds) > 1 else None))
        if not pandas and all(kind.is_float() for kind in kinds):
            return cls(names, len(frame), frame.to_numpy())
        return cls(names, len(frame), list(map(_contents, _series(frame))))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.names)

    def levels(self) -> list[list[Any] | None]:
        if isinstance(self.contents, np.ndarray):
            return [None] * len(self.names)
        return [part.values if isinstance(part, Coded) else None for part in self.contents]


@frozen
class FrameEncoding:
    names: list[Any]
    levels: list[list[Any] | None]  # sorted; None for a number
    first_level: int  # 1 where each category's first level is the reference, otherwise 0
    intercept: bool

    @cached_property
    def _chosen(self) -> list[np.ndarray | None]:
        # Without an intercept, the first category takes its place and needs no reference.
        categories = [at for at, levels in enumerate(self.levels) if levels is not None]
        whole = -1 if self.intercept or not categories else categories[0]
        return [
            None if levels is None else np.arange(len(levels)) >= self.first_level * (at != whole)
            for at, levels in enumerate(self.levels)
        ]

    def term_names(self) -> list[str]:
        terms = []
        for name, levels, chosen in zip(self.names, self.levels, self._chosen, strict=True):
            if levels is None or chosen is None:
                terms.append(str(name))
            else:
                terms += [f"{name}={levels[at]}" for at in np.flatnonzero(chosen)]
        return terms

    def refuse_new_levels(self, found: list[list[Any] | None]) -> None:
        """Further rows to fit cannot bring a level, because the terms are settled."""
        for name, known, values in zip(self.names, self.levels, found, strict=True):
            if known and (new := set(values or ()).difference(known)):
                raise InputError(
                    f"Column {name!r} has levels that were not in the first fit, such as "
                    f"{sort_levels(new)[0]!r}. The first rows must show every level."
                )

    def block(self, columns: Columns, compiled: bool | None = None) -> Block:
        if columns.names != self.names:
            raise InputError(
                f"X has the columns {columns.names}, but the model was fitted on {self.names}."
            )
        if isinstance(columns.contents, np.ndarray) and not any(self.levels):
            return DenseBlock(columns.contents)
        parts = columns.contents.T if isinstance(columns.contents, np.ndarray) else columns.contents
        arrays = list(map(self._encode, self.names, self.levels, parts))
        layout = Layout(self._chosen)
        if compiled is None:
            compiled = columns.rows * layout.width > _CELLS_WORTH_COMPILING
        return layout.block(arrays, columns.rows, compiled)

    def _encode(self, name: Any, levels: list[Any] | None, part: np.ndarray | Coded) -> np.ndarray:
        if levels is None:
            if isinstance(part, Coded):
                raise InputError(f"Column {name!r} holds text, but held numbers in the fit.")
            return part
        if not isinstance(part, Coded):
            refuse_non_finite(part, f"Column {name!r} of X", None)
            values, codes = np.unique(part, return_inverse=True)
            part = Coded(values.tolist(), codes)
        places = {level: at for at, level in enumerate(levels)}
        if unseen := [value for value in part.values if value not in places]:
            message = f"Column {name!r} has levels that were not in the fit, such as {unseen[0]!r}."
            if self.first_level:
                raise InputError(message)
            warnings.warn(f"{message} The penalty gives them coefficients of 0.", stacklevel=2)
        known = [places.get(value, -1) for value in part.values]
        return np.array(known, code_type(len(levels) + 1)).take(part.codes)
