"""The arguments of `fit`, as a source that solvers can pass over."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lineate.blocks import Block, DenseBlock
from lineate.errors import InputError
from lineate.estimators.frames import Columns, FrameEncoding, sort_levels
from lineate.estimators.inputs import (
    Task,
    check_shape,
    is_dask,
    read_features,
    read_targets,
    read_weights,
)
from lineate.runtime.classes import frozen
from lineate.runtime.labels import code_type
from lineate.sources import Rows, Source, Store


@frozen
class Reading:
    """How an estimator wants its input. What an earlier fit settled is kept."""

    task: Task
    reference_levels: bool
    intercept: bool
    encoding: FrameEncoding | None = None
    classes: np.ndarray | None = None


@frozen
class Training:
    source: Source
    n_features: int
    outputs: int  # targets or classes
    encoding: FrameEncoding | None
    classes: np.ndarray | None
    resolution: float
    every_class_counts: bool  # known without a pass: each class has a row, and each row a weight


@frozen
class _Outline:
    """What must be known of every partition before any of them can be encoded."""

    shape: tuple[int, int]
    names: list[Any] | None
    levels: list[list[Any] | None]
    classes: np.ndarray | None
    outputs: int
    weighted: bool
    labelled: bool
    dense: bool


@frozen
class _Part:
    features: Block | Columns
    targets: np.ndarray
    classes: np.ndarray | None
    weights: np.ndarray | None

    @classmethod
    def read(cls, task: Task, X: Any, y: Any, sample_weight: Any) -> "_Part":
        features = read_features(X)
        rows = features.shape[0]
        return cls(features, *read_targets(y, rows, task), read_weights(sample_weight, rows))

    def outline(self) -> list[_Outline]:
        frame = self.features if isinstance(self.features, Columns) else None
        names, levels = (frame.names, frame.levels()) if frame else (None, [])
        weighted = bool(self.weights.any() if self.weights is not None else self.features.shape[0])
        outputs = len(self.targets)
        return [
            _Outline(
                self.features.shape,
                names,
                levels,
                self.classes,
                outputs,
                weighted,
                self.targets.ndim == 1,
                isinstance(self.features, DenseBlock),
            )
        ]

    def encode(
        self, start: int, encoding: FrameEncoding | None, classes: Any, compiled: bool | None
    ) -> Rows:
        features, targets = self.features, self.targets
        if self.classes is not classes and targets.ndim == 1:
            places = {label: at for at, label in enumerate(classes.tolist())}
            found = [] if self.classes is None else self.classes.tolist()
            if unknown := [label for label in found if label not in places]:
                raise InputError(f"y has the label {unknown[0]!r}, which is not among the classes.")
            targets = np.array([places[c] for c in found], code_type(len(classes))).take(targets)
        return Rows(to_block(features, encoding, compiled), targets, self.weights, start)


def to_block(
    features: Block | Columns, encoding: FrameEncoding | None, compiled: bool | None = None
) -> Block:
    if isinstance(features, Columns):
        encoding = encoding or FrameEncoding(features.names, [None] * len(features.names), 0, True)
        return encoding.block(features, compiled)
    if encoding is not None and any(encoding.levels):
        raise InputError("The model was fitted on a frame with categories, so X must be a frame.")
    return features


def read_training(X: Any, y: Any, sample_weight: Any, reading: Reading) -> Training:
    if is_dask(X):
        from lineate.estimators.distributed import store_parts

        store = store_parts(partial(_Part.read, reading.task), X, y, sample_weight)
        outlines = store.reduce(_Part.outline)
    else:
        part = _Part.read(reading.task, X, y, sample_weight)
        outlines = part.outline()
    rows, weighted, starts = 0, False, []
    for outline in outlines:
        starts.append(rows)
        rows, weighted = rows + outline.shape[0], weighted or outline.weighted
        if reading.encoding and outline.names == reading.encoding.names:
            reading.encoding.refuse_new_levels(outline.levels)
    check_shape((rows, outlines[0].shape[1]))
    if not weighted:
        raise InputError("Sample weights must contain at least one non-zero number.")
    encoding = reading.encoding or _encoding(outlines, reading)
    classes = outlines[0].classes if reading.classes is None else reading.classes
    if classes is not None and reading.classes is None and len(outlines) > 1:
        classes = np.unique(np.concatenate([o.classes for o in outlines if o.shape[0]]))
    if is_dask(X):
        encode = partial(_Part.encode, encoding=encoding, classes=classes, compiled=True)
        source = _source_over(store.map(encode, starts), rows, outlines)
    else:
        source = Source.of(part.encode(0, encoding, classes, None))
    outputs = outlines[0].outputs if classes is None else len(classes)
    counts = sample_weight is None and reading.classes is None and outlines[0].labelled
    return Training(
        source, outlines[0].shape[1], outputs, encoding, classes, _resolution(X), counts
    )


def _source_over(store: Store[Rows], rows: int, outlines: list[_Outline]) -> Source:
    """A dense array's outline says all that a pass would, and passes are slow on a cluster."""
    if not all(outline.dense for outline in outlines):
        return Source.over(store)
    return Source(store, rows, outlines[0].shape[1], outlines[0].shape[1], 0.0)


def _resolution(X: Any) -> float:
    """The relative rounding of X's type."""
    if isinstance(X, np.ndarray):
        single = X.dtype.type is np.float32
    else:
        kinds = set(X.dtypes) if hasattr(X, "dtypes") else [getattr(X, "dtype", "")]
        single = all("float32" in str(kind).lower() for kind in kinds)
    return 2.0 ** (-24 if single else -53)


def _encoding(outlines: list[_Outline], reading: Reading) -> FrameEncoding | None:
    if outlines[0].names is None:
        return None
    levels = [
        sort_levels(value for part in parts for value in part or ()) or None
        for parts in zip(*(outline.levels for outline in outlines), strict=True)
    ]
    return FrameEncoding(
        outlines[0].names, levels, int(reading.reference_levels), reading.intercept
    )


def weigh_classes(source: Source, factors: np.ndarray) -> Source:
    return source.view(partial(_weigh_classes, factors)).stored()


def _weigh_classes(factors: np.ndarray, rows: Rows) -> Rows:
    if rows.targets.ndim == 1:
        return replace(rows, weights=rows.weigh(factors.take(rows.targets)))
    totals = factors @ rows.targets
    targets = np.divide(
        factors[:, None] * rows.targets, totals, out=rows.targets.copy(), where=totals > 0
    )
    return replace(rows, targets=targets, weights=rows.weigh(totals))
