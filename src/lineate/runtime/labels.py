"""Turn labels into class codes without sorting them.

A small sample nearly always shows every class. Each row is matched against the sample's classes,
and only the rows that match none of them are sorted.
"""

from collections.abc import Callable
from numbers import Number

import numpy as np

from lineate.errors import InputError
from lineate.runtime.threads import ordered_map

_SAMPLE = 1021  # prime, so that labels which repeat in a cycle seldom hide from it
_MOST_SAMPLED_CLASSES = 300
_CHUNK = 1 << 18
_NO_ROWS = np.empty(0, np.intp)

# Writes the codes of a chunk of labels, and returns the rows that match no class.
_Matcher = Callable[[np.ndarray, np.ndarray], np.ndarray]


def encode_labels(labels: np.ndarray, name: str = "y") -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes of a vector of labels, and the index of each label among them.

    The classes keep the labels' type, and the codes take the smallest signed integer type.
    `name` is what an error about missing or mixed labels calls the vector.
    """
    if labels.dtype.kind in "OT":
        return _encode_objects(labels, name)
    classes, codes = _encode_by_sample(labels) if len(labels) > 2 * _SAMPLE else _sort(labels)
    if len(classes) and classes[-1] != classes[-1]:  # NaN and NaT sort last
        raise _missing(name, int(np.argmax(labels != labels)))
    return classes, codes


def code_type(n_classes: int) -> np.dtype:
    """The smallest signed integer type that can index `n_classes` classes."""
    return np.min_scalar_type(-max(n_classes, 1))


def _missing(name: str, position: int) -> InputError:
    return InputError(f"{name} has a missing label at position {position}. Drop or fill that row.")


def _sort(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    classes, codes = np.unique(labels, return_inverse=True)
    return classes, codes.astype(code_type(len(classes)))


def _encode_by_sample(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known, _ = _sort(labels[np.arange(_SAMPLE) * len(labels) // _SAMPLE])
    if len(known) > _MOST_SAMPLED_CLASSES:
        return _sort(labels)
    consecutive = known.dtype.kind in "biu" and int(known[-1]) - int(known[0]) < len(known)
    match = _match_range(known) if consecutive else _match_bytes(known)
    codes = np.empty(len(labels), code_type(len(known)))

    def match_chunk(start: int) -> np.ndarray:
        rows = slice(start, start + _CHUNK)
        return start + match(np.ascontiguousarray(labels[rows]), codes[rows])

    missed = np.concatenate(list(ordered_map(match_chunk, range(0, len(labels), _CHUNK))))
    if not len(missed):
        return known, codes
    classes, recoded = _sort(np.concatenate([known, labels[missed]], dtype=labels.dtype))
    codes = recoded[: len(known)].take(codes, mode="clip")
    codes[missed] = recoded[len(known) :]
    return classes, codes


def _match_range(known: np.ndarray) -> _Matcher:
    """For consecutive integers, whose code is their distance from the lowest."""

    def match(labels: np.ndarray, codes: np.ndarray) -> np.ndarray:
        # Both sides wrap alike in the narrow type, so their small difference is exact.
        np.copyto(codes, labels, casting="unsafe")
        codes -= known[:1].astype(codes.dtype)
        if known[0] <= labels.min() and labels.max() <= known[-1]:
            return _NO_ROWS
        return np.flatnonzero((labels < known[0]) | (labels > known[-1]))

    return match


def _match_bytes(known: np.ndarray) -> _Matcher:
    """For any fixed-width type: guess from the few bytes that tell the classes apart, and check."""
    steps = _telling_bytes(_as_words(known, 1))
    word_size = min(known.itemsize & -known.itemsize, 8)

    def match(labels: np.ndarray, codes: np.ndarray) -> np.ndarray:
        label_bytes = _as_words(labels, 1)
        guess = np.zeros(len(labels), np.intp)
        for position, table in steps:
            guess <<= 8
            guess += label_bytes[:, position]
            guess = table.take(guess)
        codes[:] = guess
        differs = _as_words(known.take(guess), word_size) != _as_words(labels, word_size)
        return np.flatnonzero(differs.any(axis=1)) if differs.any() else _NO_ROWS

    return match


def _as_words(labels: np.ndarray, size: int) -> np.ndarray:
    return labels.view(f"u{size}").reshape(len(labels), -1)


def _telling_bytes(class_bytes: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Byte positions, each with a table from (guess, byte) to the first class that still fits."""
    steps = []
    guess, groups = np.zeros(len(class_bytes), np.intp), 1
    for position in np.flatnonzero((class_bytes != class_bytes[0]).any(axis=0)):
        keys = (guess << 8) + class_bytes[:, position]
        distinct, first = np.unique(keys, return_index=True)
        if len(distinct) > groups:
            table = np.zeros(len(class_bytes) << 8, np.intp)
            table[distinct] = first
            steps.append((int(position), table))
            guess, groups = table[keys], len(distinct)
        if groups == len(class_bytes):
            break
    return steps


def _encode_objects(labels: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    values = labels.tolist()
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError as error:
        raise InputError(f"{name} must hold one number or text a row ({error}).") from None
    for label in distinct:
        # pandas' NA compares to itself as NA, which is neither true nor false.
        if label is None or str(label == label) != "True":
            raise _missing(name, _position(values, label))
        if _kind(label) is not _kind(distinct[0]):
            raise InputError(
                f"{name} mixes kinds of label: {distinct[0]!r} at position 0 and {label!r} at "
                f"position {_position(values, label)}. Make them all numbers or all text."
            )
    code_of = {label: code for code, label in enumerate(sorted(distinct))}
    codes = np.fromiter(map(code_of.__getitem__, values), code_type(len(code_of)), len(values))
    return np.fromiter(code_of, object, len(code_of)).astype(labels.dtype), codes


def _kind(label: object) -> type:
    if isinstance(label, Number | np.bool_):
        return Number
    return next((kind for kind in (str, bytes) if isinstance(label, kind)), type(label))


def _position(values: list[object], label: object) -> int:
    return next(position for position, value in enumerate(values) if value is label)
