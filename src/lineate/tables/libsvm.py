"""LIBSVM files: on each line a label, then `index:value` for every feature that is not zero."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from lineate.errors import InputError
from lineate.runtime.classes import frozen
from lineate.tables.chunk import Chunk
from lineate.tables.files import File, decode, text_start
from lineate.tables.options import MAX_SPARSE_COLUMNS, Kind, ReadOptions
from lineate.tables.piece import Header, Part, Piece
from lineate.tables.records import WHITESPACE, cut

_LINE = re.compile(rb"[-+.\w]+(?:[ \t]+qid:\d+)?((?:[ \t]+\d+:[-+.\w]+)*)")


@frozen
class LibsvmPiece(Piece):
    file: File
    start: int
    stop: int
    first_index: int = 1

    def read(self, columns: Mapping[str, Kind]) -> Chunk:
        from scipy.sparse import csr_array

        lines = pl.Series([self.text()]).str.split("\n").explode()
        lines = lines.str.replace_all(r"#.*|\sqid:\S+", "").str.strip_chars()
        tokens = lines.filter(lines != "").str.extract_all(r"\S+")
        features = tokens.list.slice(1)
        lengths = features.list.len().to_numpy()
        indices, values = self._pairs(features.explode().drop_nulls())
        starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
        shape = (len(tokens), int(indices.max(initial=-1)) + 1)
        matrix = csr_array((values, indices, starts), shape=shape)
        matrix.sum_duplicates()
        labels = dict.fromkeys(self._positions(columns), tokens.list.first())
        return replace(self._chunk(len(tokens), labels, columns), sparse=matrix)

    def text(self) -> str:
        return decode(self.file.read(self.start, self.stop - self.start), self.file.origin)

    def _pairs(self, tokens: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        index, value = tokens.str.splitn(":", 2).struct.unnest()
        indices = index.cast(pl.Int64, strict=False) - self.first_index
        values = value.cast(pl.Float64, strict=False)
        valid = (indices.is_between(0, MAX_SPARSE_COLUMNS - 1) & values.is_finite()).fill_null(
            False
        )
        if not valid.all():
            raise InputError(
                f"{self.file.origin} has the feature {tokens.filter(~valid)[0][:60]!r}. LIBSVM "
                f"features are index:value, with an index from {self.first_index} up to the limit "
                f"of {MAX_SPARSE_COLUMNS:,} and a finite value."
            )
        return indices.cast(pl.Int32).to_numpy(writable=True), values.to_numpy(writable=True)


def looks_like_libsvm(head: bytes) -> bool:
    lines = [
        line.partition(b"#")[0].strip()
        for line in head.removeprefix(b"\xef\xbb\xbf").split(b"\n")[:20]
    ]
    # The head may stop in the middle of a feature.
    matches = [_LINE.fullmatch(re.sub(rb"\s\d+:?$", b"", line)) for line in lines if line]
    return all(matches) and any(match and match[1] for match in matches)


def open_libsvm(file: File, options: ReadOptions, piece_bytes: int) -> Part:
    header = Header(file.origin, {"label": 0}, replace(options, decimal="."))
    # Parsing makes a string of every feature, so it takes several times the memory that CSV does.
    spans = cut(file, text_start(file), file.size, max(piece_bytes // 4, 1), WHITESPACE)
    return Part([LibsvmPiece(header, file, *span) for span in spans], file.size, [])


def find_first_index(pieces: list[LibsvmPiece]) -> int:
    """LIBSVM counts features from 1, but scikit-learn writes them from 0."""
    texts = (piece.text() for piece in pieces)
    return 0 if any(" 0:" in text or "\t0:" in text for text in texts) else 1
