"""A fitted model on a new table: predictions for every row, or metrics."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace as replace_fields

from lineate.errors import InputError
from lineate.inference.estimates import quantile
from lineate.metrics.evaluation import Curves, Evaluation, Notice
from lineate.model.cases import Cases, Roles, sparse_features
from lineate.model.file import Record
from lineate.model.judging import Tally, tally, verdict
from lineate.model.omissions import count_rows
from lineate.model.options import Names, reading_options
from lineate.model.predictor import Predictor
from lineate.model.workspace import Workspace, open_workspace
from lineate.runtime.progress import announce
from lineate.sources import Store
from lineate.tables import UNSEEN, Chunk, ColumnType, Piece, conform, is_absent
from lineate.tables.spelling import NA


@contextmanager
def _open(
    record: Record, data: Any, columns: list[ColumnType], options: dict[str, Any]
) -> Iterator[Workspace]:
    inherited = {"no_header": record.no_header} if options.get("no_header") is None else {}
    reading, resources = reading_options(options | inherited)
    reading = replace(reading, na=(*reading.na, *record.na))
    sparse, names = record.predictor.sparse, [column.name for column in columns]
    with open_workspace(
        data, reading, resources, names, sparse.first_index if sparse else None
    ) as workspace:
        if bool(sparse) != workspace.table.sparse:
            fitted = "a LIBSVM file" if sparse else "named columns, not a LIBSVM file"
            raise InputError(f"The model was fitted on {fitted}, and needs the same here.")
        yield workspace


def _read(
    workspace: Workspace, columns: list[ColumnType]
) -> tuple[Store[Chunk], list[ColumnType], list[Notice]]:
    """The model's columns, as this table spells them and their values."""
    local = [replace_fields(column, name=workspace.table.find(column.name)) for column in columns]
    kinds = {column.name: column.kind for column in local}
    chunks, schema = workspace.read(kinds, partial(conform, columns=local))
    return chunks, [schema.columns[c.name] for c in local], workspace.table.notices + schema.notices


def predict_table(
    record: Record,
    data: Any,
    keep: Names,
    interval: float | None,
    options: dict[str, Any],
    notices: list[Notice],
) -> Generator[pl.DataFrame]:
    """One frame for each piece of the table. What the reader should know goes into `notices`."""
    predictor = record.predictor
    if interval is not None:
        if predictor.noise is None:
            raise InputError(
                "--interval needs an unpenalised linear model from the exact solver, with at most "
                "1,000 terms and more rows than that."
            )
        quantile(interval, np.inf)
    wanted = [feature.column for feature in predictor.features]
    with _open(record, data, wanted, options) as workspace:
        kept, target = workspace.find_all(keep), workspace.look_up(predictor.outcome.column.name)
        chunks, columns, found = _read(workspace, wanted)
        notices += found
        announce("Predicting")
        rows = empty = 0
        for piece, chunk in zip(workspace.table.pieces, chunks, strict=True):
            frame = _predict_chunk(predictor, columns, interval, chunk)
            rows, empty = rows + len(frame), empty + frame["prediction"].null_count()
            copies = _kept_columns(piece, kept, frame.columns, target, predictor.outcome.classes)
            yield pl.DataFrame([*copies, *frame])
        if empty:
            message = f"{empty:,} of {rows:,} rows have no prediction. Their note says why."
            notices.append(Notice("no_prediction", [], message))


def _kept_columns(
    piece: Piece, names: list[str], taken: list[str], target: str | None, classes: list[str]
) -> list[pl.Series]:
    if not names:
        return []
    chunk = piece.read(dict.fromkeys(names, "text"))
    copies = {name: chunk.text(name) for name in names}
    if target in copies:
        # Whoever scores the output could not tell these marks from a class or an amount.
        marks = [mark for mark in (NA, *chunk.options.na) if mark not in classes]
        copies[target] = copies[target].set(copies[target].str.strip_chars().is_in(marks), None)
    return [cells.alias(f"input_{n}" if n in taken else n) for n, cells in copies.items()]


def _predict_chunk(
    predictor: Predictor, columns: list[ColumnType], interval: float | None, chunk: Chunk
) -> pl.DataFrame:
    sparse = predictor.sparse and sparse_features(chunk, predictor.sparse.width)
    cases = Cases([chunk.column(column) for column in columns], sparse, np.empty(chunk.rows))
    raw, outcome = predictor.raw(cases), predictor.outcome
    results: dict[str, Any] = {"prediction": raw[0]}
    if outcome.classes:
        codes, probabilities = predictor.classify(raw)
        labels = pl.Series(outcome.classes)
        if not outcome.column.levels:
            whole = labels.cast(pl.Int64, strict=False)
            labels = labels.cast(pl.Float64) if whole.has_nulls() else whole
        results["prediction"] = labels.gather(codes)
        results |= {
            f"probability_{c}": p for c, p in zip(outcome.classes, probabilities, strict=True)
        }
    elif interval is not None and predictor.noise:
        half = predictor.half_widths(cases, predictor.noise, interval)
        results |= {"lower": raw[0] - half, "upper": raw[0] + half}
    frame, notes = pl.DataFrame(results), _notes(columns, cases, predictor.impute)
    if not predictor.impute and notes.count():
        frame = frame.select(pl.when(notes.is_null()).then(pl.all()).name.keep())
    return frame.with_columns(notes)


def _notes(columns: list[ColumnType], cases: Cases, impute: bool) -> pl.Series:
    reasons = []
    for column, values in zip(columns, cases.columns, strict=True):
        if (absent := is_absent(values)).any():
            kinds = np.where(absent, (values == UNSEEN) * bool(column.levels), 2)
            texts = [
                f"{what} in {column.name}" + " filled in" * impute
                for what in ("missing value", "unseen level")
            ]
            reasons.append(pl.lit(pl.Series([*texts, None]).gather(kinds)))
    if not reasons:
        return pl.repeat(None, len(cases), dtype=pl.String, eager=True).alias("note")
    joined = pl.concat_str(reasons, separator="; ", ignore_nulls=True)
    return pl.select(note=joined.replace("", None)).to_series()


def evaluate_table(
    record: Record,
    data: Any,
    weights: str | None,
    options: dict[str, Any],
    weights_optional: bool = False,
) -> tuple[Evaluation, Curves]:
    """The evaluation's notices include those of reading the table."""
    predictor = record.predictor
    wanted = [predictor.outcome.column, *(feature.column for feature in predictor.features)]
    with _open(record, data, wanted, options) as workspace:
        weighted = weights and (not weights_optional or workspace.look_up(weights))
        extra = [ColumnType(str(weights), "number")] if weighted else []
        chunks, columns, notices = _read(workspace, wanted + extra)
        width = predictor.sparse.width if predictor.sparse else 0
        roles = Roles(
            columns[0], columns[1 : len(wanted)], width, predictor.impute, *columns[len(wanted) :]
        )
        announce("Evaluating")
        *starts, read = accumulate(chunks.reduce(_length), initial=0)
        judged = chunks.map(partial(_judge_chunk, predictor, roles), starts)
        total, lacking, used = judged.reduce(_itself)
    _, omissions = count_rows(roles, read, used, lacking, test=True)
    method = "the test table" + (f", weighted by {weights}" if weighted else "")
    evaluation, curves = verdict(total, predictor.outcome, method)
    evaluation.notices = [*evaluation.notices, *notices, *omissions]
    evaluation.rows_left_out = read - used
    return evaluation, curves


def _length(chunk: Chunk) -> list[int]:
    return [chunk.rows]


def _itself(summary: Any) -> Any:
    return summary


def _judge_chunk(
    predictor: Predictor, roles: Roles, chunk: Chunk, start: int
) -> tuple[Tally | None, np.ndarray, int]:
    usable, lacking = roles.screen(chunk)
    cases = roles.gather(chunk)
    targets = predictor.outcome.encode(cases.targets)
    lacking[0] = np.count_nonzero(is_absent(targets))  # a class that the model lacks counts too
    cases = replace(cases, targets=targets, start=start).where(usable & ~is_absent(targets))
    return tally(predictor, cases), lacking, len(cases)
