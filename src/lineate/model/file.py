"""The model file: JSON that is checked when read, and that holds no training rows."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lineate.errors import InputError
from lineate.metrics.evaluation import Evaluation
from lineate.model.outcome import Outcome, spell
from lineate.model.predictor import Feature, Predictor
from lineate.model.results import Results
from lineate.tables import ReadOptions
from lineate.tables.options import MAX_SPARSE_COLUMNS

FORMAT = "lineate-model"
VERSION = 1


class _Heading(Struct):
    format: str
    version: int


class Record(_Heading):
    predictor: Predictor
    results: Results
    na: list[str]  # these two describe the training file, and are assumed of new files too
    no_header: bool

    @classmethod
    def of(cls, predictor: Predictor, results: Results, reading: ReadOptions) -> "Record":
        return cls(FORMAT, VERSION, predictor, results, list(reading.na), reading.no_header)

    def evaluated(self, evaluation: Evaluation) -> "Record":
        """With these metrics and their warnings in place of any earlier ones."""
        outdated = self.results.evaluation.notices if self.results.evaluation else []
        notices = [notice for notice in self.results.warnings if notice not in outdated]
        results = replace(
            self.results, evaluation=evaluation, warnings=notices + evaluation.notices
        )
        return replace(self, results=results)


def encode_record(record: Record) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def read_record(path: str | PathLike[str]) -> Record:
    try:
        with Path(path).expanduser().open("rb") as file:
            # A large data file given by mistake is turned away by its first bytes.
            data = file.read(4096).removeprefix(b"\xef\xbb\xbf")
            data += file.read() if data.lstrip().startswith(b"{") else b""
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    try:
        heading = msgspec.json.decode(data, type=_Heading)
        if heading.format != FORMAT or heading.version < 1:
            raise msgspec.ValidationError(f"its format is {heading.format!r} {heading.version}")
        if heading.version > VERSION:
            raise InputError(
                f"{path} has format version {heading.version}, from a newer lineate. This one "
                f"reads up to version {VERSION}, so upgrade it."
            )
        record = msgspec.json.decode(data, type=Record)
        for part, consistent in _checks(record):
            if not consistent:
                raise msgspec.ValidationError(f"its {part} do not fit the rest")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a lineate model, or is cut short or damaged: {error}."
        ) from error
    return record


def _checks(record: Record) -> Iterator[tuple[str, bool]]:
    """What types cannot say. Each check may rely on those before it."""
    predictor, outcome = record.predictor, record.predictor.outcome
    yield "classes", _has_sound_classes(outcome)
    yield "class shares", len(predictor.baseline) == max(len(outcome.classes), 1)
    yield "results", record.results.model == outcome.model and _has_sound_tables(record.results)
    yield "threshold and classes", 0 <= predictor.threshold <= 1
    terms, rows = 0, [predictor.intercepts]
    for feature in predictor.features:
        yield "features", _is_sound_feature(feature, predictor.impute)
        terms += sum(feature.terms)
        rows += feature.weights
    if sparse := predictor.sparse:
        yield "weights", len(sparse.weights) == len(sparse.columns) and not predictor.features
        yield "columns", all(0 <= column < sparse.width for column in sparse.columns)
        yield "columns", sparse.first_index in (0, 1) and 0 <= sparse.width <= MAX_SPARSE_COLUMNS
        terms += len(sparse.columns)
        rows += sparse.weights
    yield "weights", all(len(row) == outcome.loss.outputs for row in rows)
    if noise := predictor.noise:
        size = len(noise.root[0]) if noise.root else -1
        lengths = [size - at for at in range(terms + 1)]
        yield "intervals", len(noise.centre) == terms and list(map(len, noise.root)) == lengths
        yield "intervals", noise.sd >= 0 and noise.degrees_of_freedom > 0


def _has_sound_classes(outcome: Outcome) -> bool:
    classes, column, model = outcome.classes, outcome.column, outcome.model
    count = len(set(classes))
    if not {"linear": count == 0, "logistic": count == 2, "softmax": count > 1}[model]:
        return False
    if outcome.positive not in ((0, 1) if model == "logistic" else (None,)):
        return False
    if column.kind == "category":
        return column.levels == classes and len(classes) == count > 0
    try:
        return not column.levels and classes == list(map(spell, sorted(set(map(float, classes)))))
    except (ValueError, OverflowError):
        return False


def _is_sound_feature(feature: Feature, impute: bool) -> bool:
    levels, fill = feature.column.levels, feature.fill
    return (
        bool(levels) == (feature.column.kind == "category")
        and len(levels) == len(set(levels))
        and len(feature.weights) == len(feature.terms) == max(len(levels), 1)
        and (fill is not None) == impute
        and (fill is None or not levels or (type(fill) is int and 0 <= fill < len(levels)))
    )


def _has_sound_tables(results: Results) -> bool:
    """Whether the tables that a summary or a report lays out are rectangular."""
    evaluation, path = results.evaluation, results.penalty.path
    if evaluation and evaluation.confusion:
        matrix = evaluation.confusion
        if {len(matrix), *map(len, matrix)} != {len(evaluation.classes or [])}:
            return False
    return path is None or (
        len(path.names) == len(path.coefficients)
        and {len(path.losses), *map(len, path.coefficients)} == {len(path.alphas)}
        and min(path.alphas, default=0) > 0
    )
