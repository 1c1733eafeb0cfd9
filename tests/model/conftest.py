import numpy as np
import polars as pl
import pytest
from oracles import draw_labels


@pytest.fixture(scope="session")
def table():
    """Two numbers in unlike units, a category, and a target for each kind of model."""
    random = np.random.default_rng(0)
    a, b, group = random.normal(size=150), random.normal(500, 100, 150), np.arange(150) % 3
    signal = a + (b - 500) / 200 + 0.5 * (group == 1)
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "group": np.array(["p", "q", "r"])[group],
            "linear": 3 + signal + random.normal(size=150),
            "logistic": np.array(["no", "yes"])[draw_labels(random, signal)],
            "softmax": np.array(["u", "v", "w"])[draw_labels(random, np.c_[signal, -a])],
        }
    )


@pytest.fixture(params=["linear", "logistic", "softmax"])
def target(request):
    return request.param


@pytest.fixture
def data(table, target):
    return table.select("a", "b", "group", target)


@pytest.fixture(scope="session")
def design(table):
    """The columns of `table` as R would code them."""
    return np.c_[np.ones(150), table["a"], table["b"], table["group"] == "q", table["group"] == "r"]


@pytest.fixture(scope="session")
def figures():
    def of(model, name="estimate"):
        return np.array([getattr(term, name) for term in model.results.coefficients], float)

    return of


@pytest.fixture(scope="session")
def warned():
    def of(model):
        return {notice.kind: notice.columns for notice in model.results.warnings}

    return of
