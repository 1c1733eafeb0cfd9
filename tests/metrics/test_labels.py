import numpy as np
import pandas as pd
import pytest

from lineate.errors import InputError
from lineate.runtime.labels import encode_labels

CLASSES = {
    "bool": np.array([False, True]),
    "one": np.array(["only"]),
    "consecutive": np.array([-1, 0, 1, 2]),
    "gaps": np.array([-(2**62), 3, 256, 259]),
    "all of int8": np.arange(-128, 128).astype("i1"),
    "top of uint64": np.array([2**64 - 3, 2**64 - 2, 2**64 - 1], "u8"),
    "big-endian": np.array([1, 5, 300], ">i4"),
    "many": np.arange(1000) * 7,
    "float": np.array([-1.0, -0.0, 0.0, 2.0, 3.0], "f4"),
    "text": np.array(["", "a", "ab", "b", "bb", "猫"]),
    "bytes": np.array([b"no", b"not", b"yes"]),
    "objects": np.array(["cat", "dog", "hen"], object),
    "object numbers": np.array([1, 2.0, np.int8(3)], object),
    "variable-width text": np.array(["cat", "dog"], "T"),
}


@pytest.mark.parametrize("rows", [0, 50, 5000, 300_000])
@pytest.mark.parametrize("rare", [None, 0, -1])
@pytest.mark.parametrize("kind", CLASSES)
def test_encoding_equals_unique(kind, rare, rows):
    classes = CLASSES[kind]
    pool = classes if rare is None or len(classes) == 1 else np.delete(classes, rare)
    picks = np.random.default_rng(0).integers(len(pool), size=rows)
    labels = np.repeat(pool[picks], 2)[::2]
    if rare is not None and rows:
        labels[-2] = classes[rare]
    found, codes = encode_labels(labels)
    assert found.dtype == labels.dtype
    assert found.tolist() == sorted(set(labels.tolist()))
    assert codes.dtype == (np.int8 if len(found) <= 128 else np.int16)
    assert (found[codes] == labels).all()


@pytest.mark.parametrize("rows", [10, 5000])
@pytest.mark.parametrize(
    ("fill", "dtype", "missing"),
    [(1, float, np.nan), ("a", object, None), ("a", object, np.nan), ("a", object, pd.NA)],
)
def test_missing_label_is_located(fill, dtype, missing, rows):
    labels = np.full(rows, fill, dtype)
    labels[7] = missing
    with pytest.raises(InputError, match="missing label at position 7"):
        encode_labels(labels)


def test_mixed_labels_are_located():
    with pytest.raises(InputError, match="'a' at position 0 and 3 at position 2"):
        encode_labels(np.array(["a", "b", 3], object))
