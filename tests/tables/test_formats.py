import datetime
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from lineate.errors import InputError
from lineate.tables import ReadOptions, open_table, resolve

FRAME = pl.DataFrame(
    {
        "x": [0.1234567890123456, 1e-12, None],
        "code": [10, None, 2],
        "city": ["Zürich", None, "None"],
        "paid": [True, False, None],
        "day": [datetime.datetime(1970, 1, 2), None, datetime.datetime(1970, 1, 3, 12)],
    }
)
VALUES = {
    "x": [0.1234567890123456, 1e-12, None],
    "code": ["10", None, "2"],
    "city": ["Zürich", None, "None"],
    "paid": ["true", "false", None],
    "day": [1, None, 2.5],
}


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number + 1, 1, row)
        return path

    return workbook


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_excel"])
def test_every_format_gives_the_same_values_whatever_the_file_is_called(read, tmp_path, writer):
    getattr(FRAME, writer)(path := tmp_path / "table[1].dat")
    assert read(path, categorical=["code"], piece_bytes=50).values == VALUES


def test_frames_give_the_same_values(read):
    pandas = pd.DataFrame(FRAME.to_dict(as_series=False), index=[7, 7, 1])
    for frame in (FRAME, FRAME.lazy(), pandas, pandas.convert_dtypes(), pandas.astype(object)):
        assert read(frame, categorical=["code"], piece_bytes=50).values == VALUES


def test_pandas_types_keep_their_meaning(read):
    frame = pd.DataFrame(
        {
            0: pd.Categorical([3, 10, None]),
            "wait": pd.to_timedelta(["12h", None, "2D"]),
            "zoned": pd.to_datetime(["1970-01-02 02:00+02:00", None, None]),
            "whole": pd.array([1, None, 3], dtype="Int64"),
        }
    )
    assert read(frame).values == {
        "0": ["3", "10", None],
        "wait": [0.5, None, 2],
        "zoned": [1, None, None],
        "whole": [1, None, 3],
    }


def test_pandas_needs_no_pyarrow():
    program = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from lineate.tables import ReadOptions, open_table, resolve
frame = pd.DataFrame({"g": ["b", "a", None], "c": pd.Categorical(["u", "v", "u"])})
with open_table(frame, ReadOptions(), piece_bytes=999) as table:
    schema = resolve(table.pieces[0].read({"g": "auto", "c": "auto"}).profile())
assert [column.levels for column in schema.columns.values()] == [["a", "b"], ["u", "v"]]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_what_is_not_a_table_is_refused(read):
    for data, message in [({"x": [1]}, "not dict"), ([], "paths"), ([[1, 2]], "paths")]:
        with pytest.raises(InputError, match=message):
            read(data)
    with pytest.raises(InputError, match=r"'x'.*--ignore"):
        read(pl.DataFrame({"x": [[1], [2]]}))


def test_a_sheet_may_have_a_title_gaps_and_totals(read, workbook):
    rows = [["Sales"], [], ["g", None, "x"], ["a", None, 1], [], ["b", None, 2], ["Total", None, 3]]
    assert read(workbook(data=rows)).values == {"g": ["a", "b"], "x": [1, 2]}


def test_late_text_in_a_sheet_is_reported(read, workbook):
    with pytest.raises(InputError, match="'oops' in data row 1201"):
        read(workbook(data=[["x"], *[[1.5]] * 1200, ["oops"]]))


def test_stored_numbers_are_untouched_by_typed_decimal_commas(read, workbook):
    path = workbook(data=[["x", "y", "z"], [1.234, 1.234, "1.234"], ["2,5", 2, "2,5"]])
    assert read(path).values == {"x": [1.234, 2.5], "y": [1.234, 2], "z": [1234, 2.5]}


def test_the_sheet_is_found_or_named(read, workbook):
    path = workbook(Notes=[["Read me"]], Old=[["a", "b"], [1, 2]], New=[["x", "y"], [3, 4]])
    assert "'New'" in read(path).notices["sheet"]
    assert read(path).values == {"a": [1], "b": [2]}
    for choice in ({"expected": ["y"]}, {"sheet": "new"}, {"sheet": "3"}):
        assert read(path, **choice).values == {"x": [3], "y": [4]}
    with pytest.raises(InputError, match="'Notes', 'Old', 'New'"):
        read(path, sheet="other")


def sparse_rows(path, piece_bytes=1000, **keywords):
    with open_table(path, ReadOptions(), piece_bytes=piece_bytes, **keywords) as table:
        assert table.sparse
        chunks = [piece.read({"label": "auto"}) for piece in table.pieces]
    return [row for chunk in chunks for row in chunk.sparse.toarray().tolist()]


def test_libsvm_is_sparse(read, write):
    path = write("# made up\n+1 qid:3 3:0.5 1:2 \r\n-1\n\n-1 2:-1e-3 # note\n")
    assert sparse_rows(path) == [[2, 0, 0.5], [0, 0, 0], [0, -0.001, 0]]
    result = read(path, piece_bytes=1)
    assert (result.values, result.schema.sparse_width) == ({"label": [1, -1, -1]}, 3)


def test_libsvm_may_count_from_zero(write):
    assert sparse_rows(write("1 1:5\n0 0:7\n")) == [[0, 5], [7, 0]]
    assert sparse_rows(write("1 1:5\n"), first_index=0) == [[0, 5]]


@pytest.mark.parametrize("feature", ["2:x", "2:nan", "99999999999:1"])
def test_bad_libsvm_features_are_named(read, feature):
    with pytest.raises(InputError, match=feature):
        read(f"1 1:1\n0 {feature}\n")


def test_twenty_thousand_columns(write):
    names = [f"c{number}" for number in range(20_000)]
    path = write(",".join(names) + "\n" + (",".join(["0.5"] * 20_000) + "\n") * 2)
    with open_table(path, ReadOptions(), piece_bytes=1 << 20) as table:
        chunk = table.pieces[0].read(dict.fromkeys(names, "auto"))
    assert chunk.column(resolve(chunk.profile()).columns["c19999"]).tolist() == [0.5, 0.5]
