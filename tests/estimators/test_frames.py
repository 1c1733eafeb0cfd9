"""pandas and Polars frames as X."""

import pickle
import tracemalloc
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import lineate
from lineate.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
libraries = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])

RANDOM = np.random.default_rng(0)
CODES = RANDOM.integers(0, 3, 90)
SIZE = RANDOM.normal(size=90)
Y = SIZE + CODES**2 + RANDOM.normal(size=90)
CITY = np.array(["Oslo", "Zug", "aix"])[CODES].tolist()
DATES = [date(1970, 1, 1) + timedelta(code) for code in CODES.tolist()]
TABLE = {"city": CITY, "size": SIZE.tolist()}
ONE_HOT = np.c_[np.eye(3)[CODES], SIZE]


def beside_size(column):
    frame = pd.DataFrame if isinstance(column, pd.Series) else pl.DataFrame
    return frame({"column": column, "size": SIZE})


def kind(column):
    return f"{type(column).__module__[:6]}-{column.dtype}"


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(CITY),
        pd.Series(CITY, dtype=object),
        pd.Series(CITY, dtype="string"),
        pd.Series(pd.Categorical(CITY, ["aix", "unused", "Zug", "Oslo"], ordered=True)),
        pd.Series(pd.Categorical(CODES * 5, [10, 7, 5, 0])),
        pd.Series(pd.cut(CODES, 3)),
        pl.Series(CITY),
        pl.Series(CITY, dtype=pl.Categorical),
        pl.Series(CITY, dtype=pl.Enum(["aix", "unused", "Zug", "Oslo"])),
    ],
    ids=kind,
)
def test_a_category_is_its_indicator_columns(column):
    X = beside_size(column)
    for model, design in [(lineate.Ridge, ONE_HOT), (lineate.LinearRegression, ONE_HOT[:, 1:])]:
        ours, expected = model().fit(X, Y), model().fit(design, Y)
        assert_allclose(ours.coef_, expected.coef_)
        assert_allclose(ours.predict(X[:2]), expected.predict(design[:2]))


@pytest.mark.parametrize(
    ("column", "numbers"),
    [
        (pd.Series(CODES > 0), CODES > 0),
        (pd.Series(CODES > 0, dtype="boolean"), CODES > 0),
        (pd.Series(CODES > 0, dtype=object), CODES > 0),
        (pl.Series(CODES > 0), CODES > 0),
        (pd.Series(CODES, dtype="Int8"), CODES),
        (pd.Series(CODES, dtype="Float32"), CODES),
        (pd.Series(CODES, dtype=object), CODES),
        (pd.Series(CODES, dtype="Sparse[int]"), CODES),
        (pd.Series(map(Decimal, CODES.tolist())), CODES),
        (pl.Series(CODES).cast(pl.Decimal(9, 2)), CODES),
        (pd.Series(DATES), CODES),
        (pd.Series(pd.to_datetime(DATES)), CODES),
        (pd.Series(pd.to_datetime(DATES, utc=True).tz_convert("Asia/Tokyo")), CODES),
        (pd.Series(pd.to_timedelta(CODES, "D")), CODES),
        (pl.Series(DATES), CODES),
        (pl.Series(DATES).cast(pl.Datetime("ms", "UTC")), CODES),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else kind(value),
)
def test_other_columns_are_numbers(column, numbers):
    ours = lineate.LinearRegression().fit(beside_size(column), Y)
    expected = lineate.LinearRegression().fit(np.c_[numbers, SIZE], Y)
    assert_allclose([ours.intercept_, *ours.coef_], [expected.intercept_, *expected.coef_])


@libraries
def test_term_names(frame):
    def terms(model):
        return model.fit(frame(TABLE), Y).term_names_.tolist()

    every = ["city=Oslo", "city=Zug", "city=aix", "size"]
    assert terms(lineate.Lasso()) == terms(lineate.LinearRegression(fit_intercept=False)) == every
    assert terms(lineate.LinearRegression()) == every[1:]


@libraries
def test_a_category_of_one_level_leaves_the_mean(frame):
    X = frame({"city": ["Oslo"] * 90})
    assert_allclose(lineate.LinearRegression().fit(X, Y).predict(X), Y.mean())


@libraries
def test_other_columns_are_refused(frame):
    model = lineate.Ridge().fit(frame({"a": SIZE, "b": SIZE**2}), Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame({"b": SIZE**2, "a": SIZE}))
    with pytest.raises(ValueError, match="unseen at fit time:\n- c"):
        model.predict(frame({"a": SIZE, "c": SIZE}))
    with pytest.raises(InputError, match="'b' holds text"):
        model.predict(frame({"a": SIZE, "b": CITY}))


def test_numbered_columns_in_another_order_are_refused():
    X = pd.DataFrame(ONE_HOT)
    with pytest.raises(InputError, match=r"fitted on \[0, 1, 2, 3\]"):
        lineate.Ridge().fit(X, Y).predict(X[[3, 2, 1, 0]])


def test_a_pickled_fit_serves_the_other_library():
    model = lineate.LogisticRegression().fit(pd.DataFrame({"size": SIZE, "y": Y}), pd.Series(CITY))
    copy = pickle.loads(pickle.dumps(model))
    other = pl.DataFrame({"size": SIZE, "y": Y})
    assert_allclose(copy.coef_, copy.fit(other, pl.Series(CITY)).coef_)
    assert model.predict(other).tolist() == copy.predict(other).tolist()
    assert copy.classes_.tolist() == ["Oslo", "Zug", "aix"]


@libraries
def test_an_unseen_level(frame):
    new = frame({"city": ["Bern"], "size": [0.0]})
    ridge = lineate.Ridge().fit(frame(TABLE), Y)
    with pytest.warns(UserWarning, match="'city'.*'Bern'"):
        assert_allclose(ridge.predict(new), ridge.intercept_)
    with pytest.raises(InputError, match=r"'city'.*'Bern'"):
        lineate.LinearRegression().fit(frame(TABLE), Y).predict(new)
    with pytest.raises(InputError, match=r"'city'.*'Bern'"):
        ridge.partial_fit(new, [1.0])


@libraries
def test_partial_fit_on_frames_is_one_fit(frame):
    X = frame(TABLE)
    model = lineate.Ridge().partial_fit(X[:88], Y[:88]).partial_fit(X[88:], Y[88:])
    assert_allclose(model.coef_, lineate.Ridge().fit(X, Y).coef_)


@libraries
@pytest.mark.parametrize(
    "model", [lineate.LassoCV(alphas=3), lineate.LogisticRegression()], ids=str
)
@pytest.mark.parametrize(
    "values", [CITY, SIZE.tolist(), CODES.tolist(), (CODES > 0).tolist(), DATES], ids=lambda v: v[0]
)
@pytest.mark.parametrize("first", [CITY, SIZE], ids=["after text", "after numbers"])
def test_a_missing_cell_is_named(frame, model, values, first):
    bad = frame({"first": first, "second": [*values[:7], None, *values[8:]]})
    message = "Column 'second' of X contains NaN or a missing value at row 7"
    with pytest.raises(InputError, match=message):
        model.fit(bad, Y > 1)
    with pytest.raises(InputError, match=message):
        model.fit(frame({"first": first, "second": values}), Y > 1).predict(bad)


def test_a_pandas_row_goes_by_its_index_too():
    X = pd.DataFrame(TABLE, index=[f"order {at}" for at in range(90)])
    X.loc["order 4", "size"] = np.inf
    with pytest.raises(
        InputError, match=r"'size' of X contains infinity at row 4 \(index 'order 4"
    ):
        lineate.Ridge().fit(X, Y)


def test_a_missing_number_is_no_level_of_an_integer_category():
    model = lineate.Ridge().fit(pd.DataFrame({"code": pd.Categorical(CODES)}), Y)
    assert_allclose(model.predict(pd.DataFrame({"code": [2]})), model.intercept_ + model.coef_[2])
    with pytest.raises(InputError, match=r"'code'.*missing value at row 1"):
        model.predict(pd.DataFrame({"code": [2, None]}))


@pytest.mark.parametrize(
    "column",
    [pd.Series([[1, 2]] * 90), pl.Series([[1, 2]] * 90), pl.Series([{"a": 1}] * 90)],
    ids=kind,
)
def test_a_column_of_collections_is_named(column):
    with pytest.raises(InputError, match="Column 'column' of X must hold"):
        lineate.Ridge().fit(beside_size(column), Y)


@libraries
def test_frames_in_model_selection(frame):
    X, labels = frame(TABLE), Y > 1
    assert_allclose(*(cross_val_score(lineate.Ridge(), data, Y) for data in (X, ONE_HOT)))
    search = GridSearchCV(
        make_pipeline(lineate.LogisticRegression()), {"logisticregression__C": [0.01, 1]}, cv=3
    )
    scores = [search.fit(data, labels).cv_results_["mean_test_score"] for data in (X, ONE_HOT)]
    assert_allclose(*scores)
    model = lineate.LogisticRegressionCV(Cs=2, cv=3, scoring="roc_auc")
    assert_allclose(*(model.fit(data, labels).scores_ for data in (X, ONE_HOT)))


@libraries
def test_many_levels_need_no_one_hot_matrix(frame):
    rows, levels = 1_000_000, 5000
    codes = np.random.default_rng(1).integers(0, levels, rows)
    names, y = [f"{level:04}" for level in range(levels)], np.sin(codes)
    if frame is pd.DataFrame:
        X = frame({"shop": pd.Categorical.from_codes(codes, names)})
    else:
        X = frame({"shop": pl.Series(names).gather(codes)})
    model = lineate.Ridge(fit_intercept=False).fit(X[:50_000], y[:50_000])  # loads the kernels
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * rows
    assert_allclose(model.coef_, np.bincount(codes, y) / (np.bincount(codes) + 1), atol=1e-8)
