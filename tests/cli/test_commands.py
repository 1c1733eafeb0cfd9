import csv
import io

import polars as pl
import pytest

import lineate

FIT = "fit penguins.csv --target body_mass_g"


def test_the_commands_agree_with_python(run, folder):
    model = lineate.fit("penguins.csv", "sex", positive="female", threshold=0.4, cv=3)
    options = "--positive female --threshold 0.4 --cv 3 --json --out model.json"
    fitted = run(f"fit penguins.csv --target sex {options}")
    assert fitted.json == model.to_dict() == run("show model.json --json").json
    assert fitted.json["rows"].items() >= {"read": 344, "used": 333}.items()
    assert fitted.json["coefficients"][0].items() >= {"column": None, "class": "female"}.items()
    assert fitted.err.startswith("Warning: 11 of 344 rows") and fitted.err.count("\n") == 1
    assert model.summary().startswith(run("show model.json").out)
    evaluated = run("evaluate model.json penguins.csv --json --report page.html")
    assert evaluated.json == model.evaluate("penguins.csv")
    assert "ROC curve" in (folder / "page.html").read_text(encoding="utf-8")
    predicted = pl.read_csv(run("predict model.json penguins.csv --keep sex").out.encode())
    assert predicted.equals(model.predict("penguins.csv", keep="sex"))
    assert predicted.columns[1:] == ["prediction", "probability_female", "probability_male", "note"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit penguins.csv", "--target"),
        ("fit absent.csv --target y", "absent.csv"),
        ("fit . --target y", "Cannot read"),
        ("fit penguins.csv --target body_mas", "body_mass_g"),
        ("fit penguins.csv --target year", "--model softmax"),
        ("fit penguins.csv --target species --model linear", "needs numbers"),
        ("fit penguins.csv --target species --model logistic", "two classes"),
        ("fit penguins.csv --target bill_length_mm --model logistic", "two classes"),
        ("fit penguins.csv --target sex --positive other", "'female' or 'male'"),
        ("fit penguins.csv --target sex --threshold nan", "probability"),
        (f"{FIT} --threshold 0.3", "logistic"),
        (f"{FIT} --features body_mass_g", "cannot also be"),
        (f"{FIT} --ignore colour", "colour"),
        (f"{FIT} --weights island", "must be numbers"),
        (f"{FIT} --penalty l2", "ridge"),
        (f"{FIT} --alpha 1", "--penalty"),
        (f"{FIT} --cv 1", "--cv"),
        (f"{FIT} --cv many", "--cv"),
        (f"{FIT} --memory lots", "2GB"),
        (f"{FIT} --test absent.csv", "absent.csv"),
        (f"{FIT} --solver gd --learning-rate 1", "diverged in epoch 1"),
        (f"{FIT} --solver sgd --learning-rate 1", "diverged in epoch 1"),
        (f"{FIT} --out penguins.csv", "one of the inputs"),
        (f"{FIT} --out absent/model.json", "does not exist"),
        (f"{FIT} --out same --report ./same", "different files"),
        ("show penguins.csv", "not a lineate model"),
        ("show absent.json", "Cannot read"),
        ("predict model.json penguins.csv --out model.json", "one of the inputs"),
        ("predict model.json penguins.csv --interval 95", "between 0 and 1"),
        ("predict model.json penguins.csv --keep colour", "colour"),
        ("predict model.json other.csv --out new.csv", "bill_length_mm"),
        ("evaluate model.json other.csv", "body_mass_g"),
        ("evaluate model.json penguins.csv --weights count", "count"),
        ("score penguins.csv --actual species --predicted year", "both hold"),
        ("score penguins.csv --actual sex --predicted sex --threshold 0.2", "probabilities"),
        ("score other.csv --actual a --predicted b --positive 1", "logistic"),
    ],
)
def test_user_errors_exit_with_2_and_change_no_file(run, folder, line, words):
    lineate.fit("penguins.csv", "body_mass_g", features="bill_length_mm", cv=0).save("model.json")
    (folder / "other.csv").write_text("a,b\n1.5,2\n2.5,3\n4,1\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    ended = run(line)
    assert (ended.status, ended.out) == (2, "") and words in ended.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_predict_keeps_every_row_and_matches_columns_by_name(run, folder):
    (folder / "train.csv").write_text("x,g,y\n0,a,1\n1,a,3\n2,b,-5\n3,b,-3\n5,b,1\n")
    (folder / "new.csv").write_text("g;id;x\nb;007;0,5\nc;008;1\n;009;\na;010;2\n")
    run("fit train.csv --target y --out model.json")
    ended = run("predict model.json new.csv --keep id")
    rows = list(csv.reader(io.StringIO(ended.out)))
    assert [row[0] for row in rows] == ["id", "007", "008", "009", "010"]
    assert [float(rows[at][1]) for at in (1, 4)] == pytest.approx([-8, 5])
    assert rows[2][1:] == ["", "unseen level in g"]
    assert rows[3][1:] == ["", "missing value in x; missing value in g"]
    assert "2 of 4 rows have no prediction" in ended.err


@pytest.mark.parametrize(
    "name", ["<script>alert(1)</script>", "[bold]x[/]", "=1+$x$", "\x1b[2J含糖"]
)
def test_hostile_names_stay_text(run, folder, name):
    labels = [name, "plain"]
    columns = {
        name: [labels[at % 2] for at in range(12)],
        "y": [labels[at // 6] for at in range(12)],
    }
    pl.DataFrame(columns).write_csv("odd.csv")
    shown = name.replace("\x1b", "\\x1b")
    fitted = run("fit odd.csv --target y --out model.json --report page.html --positive", name)
    assert f"log odds of {shown}" in fitted.out and "\x1b" not in fitted.out + fitted.err
    assert "<script" not in (folder / "page.html").read_text(encoding="utf-8")
    assert shown + "!" in run("fit odd.csv --target", name + "!").err
    cells = {
        c
        for row in csv.reader(io.StringIO(run("predict model.json odd.csv --keep", name).out))
        for c in row
    }
    assert ("'" + name if name[0] == "=" else name) in cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_score_takes_amounts(run, folder):
    (folder / "s.csv").write_text("y,p,w\n0,1,1\n10,11,1\n20,18,1\n40,44,5\n7,,1\n")
    scored = run("score s.csv --actual y --predicted p --json").json
    assert scored["rows"] == {"read": 5, "used": 4}
    expected = {"mae": 2, "mse": 5.5, "rmse": 5.5**0.5, "mape": None, "r2": 1 - 22 / 875}
    assert scored["metrics"] == pytest.approx(expected | {"wape": 8 / 70})
    assert (
        run("score s.csv --actual y --predicted p --weights w --json").json["metrics"]["mae"] == 3
    )


def test_score_takes_labels(run, folder):
    (folder / "s.csv").write_text("y,p\ncat,cat\ncat,dog\ndog,dog\ndog,eel\ndog,dog\n")
    scored = run("score s.csv --actual y --predicted p --json").json
    assert scored["classes"] == ["cat", "dog", "eel"] and scored["metrics"]["accuracy"] == 0.6
    assert scored["confusion"] == [[1, 1, 0], [0, 2, 1], [0, 0, 0]]
    assert "TP  FP  FN  TN" in run("score s.csv --actual y --predicted p").out


@pytest.mark.parametrize("choice", ["probability_yes", "probability_no", "against --positive no"])
def test_score_takes_either_class_s_probability(run, folder, choice):
    chances = pl.Series([0.1, 0.65, 0.6, 0.9])
    columns = {"probability_yes": chances, "probability_no": 1 - chances, "against": 1 - chances}
    pl.DataFrame({"y": ["no", "no", "yes", "yes"], **columns}).write_csv("s.csv")
    scored = run(f"score s.csv --json --actual y --predicted {choice}").json
    assert scored["confusion"] == [[1, 1], [0, 2]] and scored["metrics"]["roc_auc"] == 0.75
    stricter = run(f"score s.csv --json --threshold 0.95 --actual y --predicted {choice}").json
    assert stricter["metrics"]["recall"] == 0


@pytest.mark.parametrize(
    ("target", "predicted", "options"),
    [
        ("sex", "prediction", ""),
        ("sex", "probability_male", ""),
        ("body_mass_g", "prediction", "--na 3750"),
    ],
)
def test_scoring_the_predictions_agrees_with_evaluate(run, target, predicted, options):
    run(f"fit penguins.csv --target {target} --cv 0 --out model.json {options}")
    run(f"predict model.json penguins.csv --keep {target} --out new.csv")
    scored = run(f"score new.csv --actual {target} --predicted {predicted} --json").json
    evaluated = run("evaluate model.json penguins.csv --json").json
    assert scored["rows"] == evaluated["rows"]
    key = "accuracy" if target == "sex" else "rmse"
    assert scored["metrics"][key] == pytest.approx(evaluated["metrics"][key])
