import csv
import errno
import gzip
import io
import sys
import tempfile
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineate.errors import InputError
from lineate.tables import ReadOptions, open_table

CLEAN = "city,size,price\nZürich,1,2.5\n北京,20,0.75\nZürich,3,\n"
VALUES = {"city": ["Zürich", "北京", "Zürich"], "size": [1, 20, 3], "price": [2.5, 0.75, None]}
SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": CLEAN.replace(",\n", ",?\n").replace(",", "   "),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "no last line end": CLEAN.strip(),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": 'city, size, price\n "Zürich" , 1, "2.5"\n北京, 20, 0.75\n"Zürich" , 3, ""\n',
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "title": "Prices, by city\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "comments": "# one, two, three\n# four\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("2.5\n", "2.5\n\n   \n,,\n") + "\n,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": CLEAN.replace("5\n", "5,\n"),
    "short row": CLEAN.replace("3,\n", "3\n"),
    "pandas index": ",city,size,price\n0,Zürich,1,2.5\n1,北京,20,0.75\n2,Zürich,3,\n",
    "r row names": '"city" "size" "price"\n"1" Zürich 1 2.5\n"2" 北京 20 .75\n"3" Zürich 3 NA\n',
    "totals": CLEAN + "Total,24,3.25\n\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("piece_bytes", [1, 1000])
@pytest.mark.parametrize("variant", SAME_TABLE)
def test_saved_another_way_it_is_the_same_table(read, variant, piece_bytes):
    assert read(SAME_TABLE[variant], piece_bytes=piece_bytes).values == VALUES


def test_what_is_skipped_is_named(read):
    assert "'Prices'" in read(SAME_TABLE["title"]).notices["skipped_rows"]
    assert "'Total'" in read(SAME_TABLE["totals"]).notices["skipped_rows"]
    assert "number 1" in read(SAME_TABLE["pandas index"]).notices["unnamed_columns"]
    assert read(CLEAN).notices == {}


def test_total_is_data_when_other_rows_have_it(read):
    assert read("sex,n\nmale,1\nTotal,3\nmale,2\nTotal,4\n").schema.rows == 4


def test_expected_names_tell_the_header_from_details_of_the_same_width(read):
    result = read("Exported,today\nBy,me\nx,y\n1,2\n3,5\n", expected=["Y"])
    assert result.values == {"x": [1, 3], "y": [2, 5]}


def test_a_title_may_be_the_name_of_a_column(read):
    assert read("Price\n" + CLEAN, expected=["price"]).values == VALUES


def test_one_column_may_hold_spaces_and_commas(read):
    assert read("x\n1,5\n2,25\n", expected=["x"]).values == {"x": [1.5, 2.25]}
    assert read("city\nNew York\nSan Jose\n").values == {"city": ["New York", "San Jose"]}


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_option(read, encoding):
    with pytest.raises(InputError, match=r"--encoding.*gbk, cp1252 and utf-16"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).values == VALUES


def test_bad_bytes_far_from_the_head_name_the_option(read):
    with pytest.raises(InputError, match="--encoding"):
        read(b"a,b\n" + b"x,1\n" * 20_000 + b"\xe9,2\n")


def test_a_first_row_of_data_names_the_option(read):
    text = "1,a,2.5\n3,b,4.5\n"
    with pytest.raises(InputError, match="--no-header"):
        read(text, expected=["1"])
    assert read(text, no_header=True).values == {"1": [1, 3], "2": ["a", "b"], "3": [2.5, 4.5]}


def test_numbers_can_be_names(read):
    assert list(read("0,1,2\n5,6,7\n8,1,1\n").values) == ["0", "1", "2"]
    assert list(read("1990,2000\n5,6\n8,1\n", expected=["2000"]).values) == ["1990", "2000"]


def test_repeated_names_are_numbered(read):
    result = read("x,x,x_2\n1,2,3\n")
    assert result.values == {"x": [1], "x_3": [2], "x_2": [3]}
    assert "repeated_names" in result.notices


def test_names_are_found_in_another_case_or_suggested(write):
    with open_table(write("Größe,ab,AB\n1,2,3\n"), ReadOptions(), piece_bytes=99) as table:
        assert table.find(" gro\u0308ße") == "Größe"
        assert table.find("AB") == "AB"
        for name, hint in [("Ab", "'ab', 'AB'"), ("Gröse", "mean 'Größe'"), ("2", "--no-header")]:
            with pytest.raises(InputError, match=hint):
                table.find(name)


def test_a_row_that_is_empty_only_in_the_wanted_column_stays(read):
    assert read("a,b\n1,x\n,y\n\n3,z\n", only=["a"]).values == {"a": [1, None, 3]}


@pytest.mark.parametrize("piece_bytes", [8, 1000])
def test_a_surplus_cell_is_refused_even_when_its_column_is_not_wanted(read, piece_bytes):
    with pytest.raises(InputError, match=r"Line 5 of .* has 3 cells"):
        read("a,b\n1,2\n3,4\n5,6\n7,8,9\n", only=["a"], piece_bytes=piece_bytes)


def test_a_quote_that_never_closes_is_refused(read):
    with pytest.raises(InputError, match=r"Line 3 of .* quoted cell"):
        read('a,b\n1,x\n2,"y\n3,z\n4,x\n')


@pytest.mark.parametrize("piece_bytes", [1, 12, 1000])
def test_inch_signs_are_not_quotes(read, piece_bytes):
    result = read('a,b\n1,5" nail\n2,"x\ny"\n3,5" nail\n', piece_bytes=piece_bytes)
    assert result.values["b"] == ['5" nail', "x\ny", '5" nail']


@given(
    cells=st.lists(st.text('ab,"\n', max_size=6), min_size=1, max_size=12),
    piece_bytes=st.integers(1, 40),
)
def test_pieces_end_between_records(tmp_path_factory, cells, piece_bytes):
    path = tmp_path_factory.mktemp("quotes") / "table.csv"
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("row", "text"), *enumerate(cells)])
    with open_table(path, ReadOptions(), piece_bytes=piece_bytes) as table:
        texts = [piece.read({"text": "text"}).text("text") for piece in table.pieces]
    assert [cell or "" for text in texts for cell in text] == cells


def test_text_stays_as_written(write):
    with open_table(write("id,x\n007,1\nNA,2\n1.50,3\n"), ReadOptions(), piece_bytes=99) as table:
        assert table.pieces[0].read({"id": "text"}).text("id").to_list() == ["007", "NA", "1.50"]


def test_files_may_order_their_columns_differently(read, write):
    first = write("x,g\n1,b\n2,b\n")
    assert read([first, write("G;x\na;3,5\n")]).values == {"x": [1, 2, 3.5], "g": ["b", "b", "a"]}
    with pytest.raises(InputError, match=r"no column 'g' in .*other\.csv"):
        read([first, write("x,z\n1,2\n", "other.csv")])


def test_standard_input_leaves_no_copy_even_when_interrupted(read, monkeypatch, tmp_path):
    def pipe():
        stream = io.BytesIO(gzip.compress(CLEAN.encode()))
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pipe()
    assert read("-").values == VALUES
    pipe()
    with pytest.raises(KeyboardInterrupt), open_table("-", ReadOptions(), piece_bytes=99):
        assert list(tmp_path.iterdir())
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_reported(read, monkeypatch):
    def full(**keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("lineate.tables.files.TemporaryDirectory", full)
    with pytest.raises(InputError, match=r"disk is full.*TMPDIR"):
        read(gzip.compress(CLEAN.encode()))


def test_a_changed_file_is_refused(write):
    path = write(CLEAN)
    with open_table(path, ReadOptions(), piece_bytes=99) as table:
        path.write_bytes(CLEAN.encode() * 2)
        with pytest.raises(InputError, match="changed while"):
            table.pieces[0].read({"size": "auto"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a,b\n", "no data rows"),
        (gzip.compress(CLEAN.encode())[:-12], "incomplete gzip"),
        (b"PAR1 cut short", "Parquet"),
        (b"PK\x03\x04 cut short", "Excel"),
        (b"a,b\n1," + b"x" * 1_000_001 + b"\n", "limit of 1,000,000"),
        (b",".join(b"c%d" % number for number in range(100_001)) + b"\n", "limit is 100,000"),
    ],
    ids=range(7),
)
def test_unusable_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_or_a_folder_is_refused(read, tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read(path)


@pytest.mark.parametrize("option", ["encoding", "separator", "decimal", "format", "date_order"])
def test_unknown_option_values_are_refused(option):
    with pytest.raises(InputError, match="--" + option.replace("_", "-")):
        ReadOptions(**{option: "nonsense"})
