"""The model file: JSON that is checked when read, and that holds no training rows."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import msgspec
from msgspec import Struct

from lineate.errors import InputError
from lineate.model.predictor import Predictor
from lineate.model.results import Results
from lineate.tables import ReadOptions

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
                f"{path} has format version {heading.version}, from a newer lineate. This one reads "
                f"up to version {VERSION}, so upgrade it."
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
    count, model = len(outcome.classes), outcome.model
    yield "classes", {"linear": count == 0, "logistic": count == 2, "softmax": count > 1}[model]
    yield "classes", outcome.positive in ((0, 1) if model == "logistic" else (None,))
    yield "classes", len(set(outcome.classes)) == count and len(predictor.baseline) == max(count, 1)
    yield "results", record.results.model == model
    yield "intercepts", len(predictor.intercepts) == outcome.loss.outputs
    yield "threshold and probabilities", 0 <= predictor.threshold <= 1
    terms, rows = 0, []
    for feature in predictor.features:
        levels, fill = feature.column.levels, feature.fill
        yield "levels", bool(levels) == (feature.column.kind == "category")
        yield "weights", len(feature.weights) == len(feature.terms) == max(len(set(levels)), 1)
        yield "fill values", (fill is not None) == predictor.impute
        yield (
            "fill values",
            fill is None or not levels or (type(fill) is int and 0 <= fill < len(levels)),
        )
        terms, rows = terms + sum(feature.terms), [*rows, *feature.weights]
    if sparse := predictor.sparse:
        yield "weights", len(sparse.weights) == len(sparse.columns)
        yield "columns", all(0 <= column < sparse.width for column in sparse.columns)
        terms, rows = terms + len(sparse.columns), rows + sparse.weights
    yield "weights", all(len(row) == outcome.loss.outputs for row in rows)
    if noise := predictor.noise:
        size = len(noise.root[0]) if noise.root else -1
        lengths = [size - at for at in range(terms + 1)]
        yield "intervals", len(noise.centre) == terms and list(map(len, noise.root)) == lengths
