"""Tables in Python: `fit`, `load`, and the `Model` that they return."""

import os
import sys
import warnings
from contextlib import closing
from typing import Any

import msgspec
import polars as pl

from lineate.errors import InputError
from lineate.metrics.evaluation import Curves, Evaluation, Notice
from lineate.model.applying import evaluate_table, predict_table
from lineate.model.file import Record, encode_record, read_record
from lineate.model.fitting import fit_table
from lineate.model.options import FitOptions, Names, Resources, sort_options
from lineate.model.results import Results
from lineate.report.text import notices_text, summary_text
from lineate.tables import ReadOptions, atomic_output, write_table

PathName = str | os.PathLike[str]


def fit(data: Any, target: str, **options: Any) -> "Model":
    """Fit a path, a list of paths, or a pandas or Polars frame.

    The options are those of `lineate fit`, with underscores: `penalty="lasso"`, `no_header=True`.
    """
    choices, reading, resources = sort_options(options, FitOptions, ReadOptions, Resources)
    for path in paths_in(choices.test):
        if not os.path.exists(path):  # better said now than after a long fit
            raise InputError(f"The test table {path} does not exist.")
    record, curves = fit_table(data, str(target), choices, reading, resources)
    if choices.test is not None:
        # A training table may be a weighted sample while the test table is a plain one.
        settings = vars(reading) | vars(resources)
        evaluation, curves = evaluate_table(
            record, choices.test, choices.weights, settings, weights_optional=True
        )
        record = record.evaluated(evaluation)
    return Model(record, curves, paths_in(data) + paths_in(choices.test))


def load(path: PathName) -> "Model":
    """Read back a model that `Model.save` or `lineate fit --out` wrote."""
    return Model(read_record(path), None, [])


class Model:
    """A fitted table model. Methods that read a table take the reading options of `fit`."""

    def __init__(self, record: Record, curves: Curves | None, inputs: list[str]) -> None:
        self._record, self._curves, self._inputs = record, curves, inputs

    @property
    def results(self) -> Results:
        """What `to_dict` holds, as attributes."""
        return self._record.results

    def predict(
        self, data: Any, *, keep: Names = (), interval: float | None = None, **options: Any
    ) -> Any:
        """A frame with a row for each row of `data`: pandas for pandas, and otherwise Polars."""
        notices: list[Notice] = []
        frame = pl.concat(predict_table(self._record, data, keep, interval, options, notices))
        for notice in notices:
            if notice.kind != "no_prediction":
                warnings.warn(notice.message, stacklevel=2)
        pandas = sys.modules.get("pandas")
        if pandas is None or not isinstance(data, pandas.DataFrame):
            return frame
        return pandas.DataFrame({s.name: s.to_numpy() for s in frame}, index=data.index)

    def write_predictions(
        self,
        data: Any,
        path: PathName | None,
        *,
        keep: Names = (),
        interval: float | None = None,
        **options: Any,
    ) -> list[Notice]:
        """`predict` piece by piece into a file, or with None to standard output."""
        notices: list[Notice] = []
        frames = predict_table(self._record, data, keep, interval, options, notices)
        with closing(frames):
            write_table(frames, path, inputs=self._inputs + paths_in(data))
        return notices

    def evaluate(self, data: Any, *, weights: str | None = None, **options: Any) -> dict[str, Any]:
        """Metrics on a table that has the target, as `lineate evaluate --json` gives them."""
        evaluation, _ = evaluate_table(self._record, data, weights, options)
        return evaluation_dict(self.results.model, self.results.target, evaluation)

    def tested(self, data: Any, *, weights: str | None = None, **options: Any) -> "Model":
        """The same model, whose summary and report describe how it does on `data`."""
        evaluation, curves = evaluate_table(self._record, data, weights, options)
        return Model(self._record.evaluated(evaluation), curves, self._inputs + paths_in(data))

    def summary(self) -> str:
        """The coefficients, metrics and warnings as text."""
        return f"{summary_text(self.results)}\n\n{notices_text(self.results.warnings)}".rstrip()

    def report(self, path: PathName | None = None) -> str:
        """One self-contained HTML page, which is also written to `path` if that is given."""
        from lineate.report.page import render_page

        page = render_page(self.results, self._curves)
        if path is not None:
            self._write(path, page.encode())
        return page

    def save(self, path: PathName) -> None:
        """Write the model as JSON, whole or not at all."""
        self._write(path, encode_record(self._record))

    def _write(self, path: PathName, contents: bytes) -> None:
        with atomic_output(path, inputs=self._inputs) as file:
            file.write(contents)

    def to_dict(self) -> dict[str, Any]:
        """What `lineate fit --json` prints. Undefined figures are None."""
        results = _plain(self.results)
        evaluation = results["evaluation"] or {}
        return results | {name: evaluation.get(name, {}) for name in ("metrics", "baseline")}

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        results = self.results
        return (
            f"<lineate.Model: {results.model} for {results.target!r}, {results.rows.used:,} rows>"
        )

    def _repr_html_(self) -> str:
        from lineate.report.page import render_frame

        return render_frame(self.results, self._curves)


def evaluation_dict(model: str, target: str, evaluation: Evaluation) -> dict[str, Any]:
    figures = _plain(evaluation)
    rows = {"read": evaluation.rows + figures.pop("rows_left_out"), "used": evaluation.rows}
    figures |= {"rows": rows, "warnings": figures.pop("notices")}
    return {"model": model, "target": target} | figures


def _plain(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def paths_in(data: Any) -> list[str]:
    names = data if isinstance(data, list | tuple) else [data]
    paths = [name for name in names if isinstance(name, str | os.PathLike) and name != "-"]
    return [os.path.abspath(os.path.expanduser(path)) for path in paths]
