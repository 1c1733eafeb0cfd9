import json
from functools import reduce
from operator import getitem
from pathlib import Path

import polars as pl
import pytest

import lineate
from lineate.errors import InputError

VERSION_1 = Path(__file__).with_name("version_1")


@pytest.mark.parametrize("options", [{}, {"penalty": "ridge", "missing": "impute"}], ids=str)
def test_a_reloaded_model_predicts_the_same_bits(data, target, tmp_path, options):
    model = lineate.fit(data, target, **options)
    model.save(tmp_path / "model.json")
    loaded, holed = lineate.load(tmp_path / "model.json"), data.shift(1)
    assert loaded.predict(holed).equals(model.predict(holed))
    assert loaded.predict(data[7:8]).equals(model.predict(data)[7:8])
    assert loaded.to_dict() == model.to_dict()


def test_the_file_holds_no_training_rows(table, tmp_path):
    marked = table.select("a", "linear", name=pl.format("MARKER-{}", pl.int_range(150)))
    lineate.fit(marked, "linear").save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert "MARKER" not in text
    assert not [x for x in [*table["a"], *table["linear"]] if f"{x:.12f}"[:9] in text]


def test_version_1_files_still_predict():
    """The linear table is y = 1 + 2x + 3 for level b, and the logistic one is saturated."""
    new = pl.DataFrame({"x": [10.0, None], "g": ["b", "a"]})
    linear, logistic = (lineate.load(VERSION_1 / f"{name}.json") for name in ("linear", "logistic"))
    assert linear.predict(new, interval=0.95).rows() == [
        pytest.approx((24, 12.9285783405, 35.0714216595, None)),
        (None, None, None, "missing value in x"),
    ]
    assert logistic.predict(new)["probability_yes"].to_list() == pytest.approx([0.75, 0.25])
    assert logistic.predict(new)["prediction"].to_list() == ["yes", "no"]


@pytest.mark.parametrize(
    "contents",
    [b"", b"x,y\n1,2\n", b"\x80\x04K\x01.", b'{"a": 1}', b'{"format": "other", "version": 1}'],
)
def test_foreign_files_are_refused(tmp_path, contents):
    (tmp_path / "model.json").write_bytes(contents)
    with pytest.raises(InputError, match="not a lineate model"):
        lineate.load(tmp_path / "model.json")


def test_a_cut_file_is_refused(tmp_path):
    whole = (VERSION_1 / "linear.json").read_bytes().rstrip()
    for length in range(len(whole) - 1, 0, -97):
        (tmp_path / "model.json").write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut short"):
            lineate.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("linear", ["version"], 2),
        ("linear", ["predictor", "intercepts"], []),
        ("linear", ["predictor", "features", 0, "weights"], [[1.0, 2.0]]),
        ("linear", ["predictor", "features", 1, "column", "levels"], ["a", "b", "b"]),
        ("linear", ["predictor", "noise", "root"], [[1.0]]),
        ("linear", ["predictor", "noise", "degrees_of_freedom"], 0),
        ("linear", ["predictor", "outcome", "column", "kind"], "category"),
        ("logistic", ["predictor", "features", 0, "fill"], 2),
        ("logistic", ["predictor", "threshold"], 1.5),
        ("logistic", ["predictor", "outcome", "positive"], None),
        ("logistic", ["predictor", "outcome", "column"], {"name": "y", "kind": "number"}),
        ("logistic", ["results", "evaluation", "confusion"], [[1, 2], [3]]),
    ],
)
def test_newer_and_inconsistent_files_are_refused(tmp_path, name, place, value):
    record = json.loads((VERSION_1 / f"{name}.json").read_bytes())
    reduce(getitem, place[:-1], record)[place[-1]] = value
    (tmp_path / "model.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="newer" if place == ["version"] else "do not fit"):
        lineate.load(tmp_path / "model.json")


def test_outputs_never_replace_the_training_or_test_table(table, tmp_path):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    for path in (train, test):
        table.write_csv(path)
    model = lineate.fit(train, "linear", test=test)
    for write, path in [(model.save, train), (model.report, test)]:
        with pytest.raises(InputError, match="one of the inputs"):
            write(path)
        assert path.read_text() == table.write_csv()
