import json

import pytest

from lineate.errors import InputError
from lineate.tables import ReadOptions, open_table


@pytest.fixture
def wild(outside_data):
    return outside_data / "wild"


def test_csv_spectrum(wild):
    paths = sorted((wild / "csv-spectrum" / "csvs").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        records = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
        with open_table(path, ReadOptions(), piece_bytes=1 << 20) as table:
            chunk = table.pieces[0].read(dict.fromkeys(table.names, "text"))
        columns = {name: chunk.text(name).to_list() for name in table.names}
        assert columns == {name: [record[name] for record in records] for name in records[0]}


def test_wine(read, wild):
    values = read(wild / "winequality-red.csv").values
    assert (len(values["quality"]), values["fixed acidity"][0]) == (1599, 7.4)


def test_adult(read, wild):
    with pytest.raises(InputError, match="--no-header"):
        read(wild / "adult.data", expected=["15"])
    model = read(wild / "adult.data", no_header=True)
    assert sum(None in row for row in zip(*model.values.values(), strict=True)) == 491
    test = read(wild / "adult.test", no_header=True, like=model).values
    assert (len(test["15"]), set(test["15"])) == (3000, {"<=50K", ">50K"})
    assert "(unseen)" in test["14"]


def test_auto_mpg(read, wild):
    result = read(wild / "auto-mpg.data", no_header=True)
    assert result.schema.left_out == {"9": "identifier"}
    assert (result.values["4"].index(None), result.values["5"][0]) == (32, 3504)


def test_heart_scale(read, wild):
    result = read(wild / "heart_scale")
    assert (result.schema.sparse_width, result.values["label"].count(1)) == (13, 120)


def test_energy(read, wild):
    result = read(wild / "ENB2012_data.xlsx")
    assert (result.schema.rows, len(result.values), result.notices) == (768, 10, {})


def test_watermelon(read, wild):
    assert read(wild / "西瓜数据集3.0.csv", encoding="gbk").values["好瓜"].count("是") == 8


@pytest.mark.parametrize(
    ("name", "target", "used"),
    [("cars93", "Price", 91), ("survey", "Sex", 206), ("chile", "vote", 2431)],
)
def test_the_complete_rows_are_those_of_r(read, outside_data, name, target, used):
    reference = json.loads((outside_data / "reference" / f"{name}.json").read_bytes())
    path = outside_data / "reference" / f"{name}.csv"
    values = read(path, only=[target, *reference["features"]]).values
    assert sum(None not in row for row in zip(*values.values(), strict=True)) == used
