import operator
import pickle
from dataclasses import dataclass
from functools import reduce
from itertools import count

import numpy as np
import pytest

from lineate.tables import MISSING, UNSEEN, ReadOptions, Schema, conform, open_table, resolve


@dataclass
class Result:
    schema: Schema
    values: dict
    notices: dict

    @property
    def types(self):
        return list(self.schema.columns.values())


def plain_values(column, array):
    if column.kind != "category":
        return [None if np.isnan(value) else value for value in array.tolist()]
    levels = dict(enumerate(column.levels)) | {MISSING: None, UNSEEN: "(unseen)"}
    return [levels[code] for code in array.tolist()]


def travel(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture
def write(tmp_path):
    numbers = count(1)

    def write(content, name=None):
        path = tmp_path / (name or f"table{next(numbers)}.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Read a whole table as a fit would, or with `like` as a prediction would.

    A string with a line end is the content of a file.
    """

    def read(
        data,
        *,
        piece_bytes=1 << 20,
        expected=(),
        only=None,
        categorical=(),
        protected=(),
        like=None,
        **options,
    ):
        if isinstance(data, bytes) or (isinstance(data, str) and "\n" in data):
            data = write(data)
        options = ReadOptions(**options)
        with open_table(data, options, piece_bytes=piece_bytes, expected=expected) as table:
            kinds = dict.fromkeys(only or table.names, "auto")
            kinds |= dict.fromkeys(categorical, "category")
            if like:
                kinds = {column.name: column.kind for column in like.types}
            for _ in range(2):
                chunks = [travel(travel(piece).read(kinds)) for piece in table.pieces]
                profile = reduce(operator.add, (travel(chunk.profile()) for chunk in chunks))
                if like:
                    schema = conform(profile, like.types)
                else:
                    schema = resolve(profile, categorical=categorical, protected=protected)
                if not schema.reread:
                    break
                kinds |= schema.reread
        assert not schema.reread
        values = {
            name: plain_values(column, np.concatenate([chunk.column(column) for chunk in chunks]))
            for name, column in schema.columns.items()
        }
        notices = {notice.kind: notice.message for notice in table.notices + schema.notices}
        return Result(schema, values, notices)

    return read
