"""pandas and Polars frames, whose text and categorical columns need no encoder."""

import sys
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lineate.blocks import Block, DenseBlock, Layout
from lineate.errors import InputError

_CELLS_WORTH_COMPILING = 200_000
_EPOCH, _DAY = np.datetime64("1970-01-01"), np.timedelta64(1, "D")


def _is(value: Any, library: str, kind: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


def is_frame(value: Any) -> bool:
    return _is(value, "pandas", "DataFrame") or _is(value, "polars", "DataFrame")


@dataclass(frozen=True)
class Coded:
    """A category: its distinct values, and each row's place among them."""

    values: list[Any]
    codes: np.ndarray


def code_series(series: Any, name: str) -> Coded | None:
    """None unless `series` is a text or categorical series."""
    if _is(series, "pandas", "Series") and series.dtype.kind in "OU":
        codes, values = series.factorize()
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
        raise InputError(f"{name} contains NaN or a missing value at row {coded.codes.argmin()}.")
    return coded


def sort_levels(values: Any) -> list[Any]:
    """Text by code point, after any numbers."""
    return sorted(set(values), key=lambda value: (isinstance(value, str), value))


def _numbers(series: Any) -> np.ndarray:
    values = series.to_numpy()
    if values.dtype.kind == "O" and _is(series, "pandas", "Series"):
        dated = series.dtype.kind == "M"
        values = (
            series.to_numpy("datetime64[us]") if dated else series.to_numpy(float, na_value=np.nan)
        )
    if values.dtype.kind in "mM":
        return (values - _EPOCH if values.dtype.kind == "M" else values) / _DAY
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in column {series.name!r}.")
    return values.astype(np.float64, copy=False)


@dataclass(frozen=True)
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
        series = [column for _, column in frame.items()] if pandas else frame.get_columns()
        contents = [code_series(s, f"Column {s.name!r} of X") or _numbers(s) for s in series]
        return cls(names, len(frame), contents)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.names)

    def levels(self) -> list[list[Any] | None]:
        if isinstance(self.contents, np.ndarray):
            return [None] * len(self.names)
        return [part.values if isinstance(part, Coded) else None for part in self.contents]


@dataclass(frozen=True)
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
            values, codes = np.unique(part, return_inverse=True)
            part = Coded(values.tolist(), codes)
        places = {level: at for at, level in enumerate(levels)}
        if unseen := [value for value in part.values if value not in places]:
            message = f"Column {name!r} has levels that were not in the fit, such as {unseen[0]!r}."
            if self.first_level:
                raise InputError(message)
            warnings.warn(f"{message} The penalty gives them coefficients of 0.", stacklevel=2)
        return np.array([places.get(value, -1) for value in part.values], np.intp).take(part.codes)
