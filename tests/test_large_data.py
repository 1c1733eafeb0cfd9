"""Memory, streamed files, a Dask cluster and other array libraries give one answer."""

import errno
import os
import socket
import sys
import tempfile

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw_labels, make_problem

import lineate
from lineate import LassoCV, LinearRegression, LogisticRegression, Ridge, infer
from lineate.blocks import DenseBlock, SparseBlock
from lineate.sources import Rows, Source
from lineate.sources.cluster import DaskStore
from lineate.sources.disk import DiskStore

TARGETS = ["amount", "flag", "kind"]
STREAMED = {"memory": "200KB"}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as running:
        yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Sorted by a target, with a level and a class only in the last file, and columns reordered."""
    random, rows = np.random.default_rng(0), 9000
    frame = pd.DataFrame({"x": random.normal(size=rows), "when": random.normal(1.7e9, 1e4, rows)})
    frame["group"], frame["count"] = (
        random.choice(list("abcdef"), rows),
        random.integers(1, 4, rows),
    )
    signal = frame["x"] + (frame["when"] - 1.7e9) / 2e4 + (frame["group"] == "b")
    frame["amount"] = signal + random.normal(size=rows)
    frame["flag"] = np.array(["no", "yes"])[draw_labels(random, signal)]
    frame["kind"] = np.array(list("pqr"))[draw_labels(random, np.c_[signal, -signal - 1])]
    frame.loc[::50, "x"] = np.nan
    late = frame.index < 300
    frame.loc[late, "group"] = "z"
    frame = pd.concat([frame[~late].sort_values("kind"), frame[late]]).reset_index(drop=True)
    folder = tmp_path_factory.mktemp("parts")
    paths = [folder / "1.csv", folder / "2.parquet", folder / "3.csv"]
    frame[:3000].to_csv(paths[0], index=False)
    pytest.importorskip("polars").DataFrame(frame[3000:6000].to_dict("list")).write_parquet(
        paths[1]
    )
    frame[6000:].iloc[:, ::-1].to_csv(paths[2], index=False)
    return frame, paths


def fit(data, target, **options):
    return lineate.fit(data, target, features="x,when,group", weights="count", **options)


def figures(model):
    result = model.to_dict()
    terms = [[term["estimate"], term["std_error"] or 0] for term in result["coefficients"]]
    return np.r_[
        np.ravel(terms), list(result["metrics"].values()), list(result["baseline"].values())
    ]


@pytest.mark.parametrize(
    ("target", "options"),
    [(target, {"errors": "hc3"}) for target in TARGETS]
    + [("amount", {"penalty": "lasso", "missing": "impute", "cv": 2})],
    ids=str,
)
def test_memory_files_and_dask_agree(files, cluster, target, options):
    frame, paths = files
    expected = figures(fit(frame, target, **options))
    for place in ({}, STREAMED, STREAMED | {"scheduler": cluster.scheduler_address}):
        assert_allclose(figures(fit(paths, target, **options, **place)), expected, rtol=1e-6)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_predict_evaluate_and_report_stream(files, scratch):
    frame, paths = files
    model = fit(paths, "flag", **STREAMED)
    streamed = model.predict(paths, **STREAMED)["probability_yes"].to_numpy()
    assert_allclose(streamed, model.predict(frame)["probability_yes"], rtol=1e-9)
    expected = model.evaluate(frame)["metrics"]
    assert model.evaluate(paths, **STREAMED)["metrics"] == pytest.approx(expected)
    assert "<svg" in model.report()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("trouble", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), lineate.InputError, "No space left"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_spilled_files_are_removed_after_trouble(
    files, scratch, monkeypatch, trouble, raised, message
):
    write = DiskStore._write

    def failing(store, number, partition):
        if number == 2:
            assert len(list(scratch.glob("*/*/*"))) == 2
            raise trouble
        return write(store, number, partition)

    monkeypatch.setattr(DiskStore, "_write", failing)
    with pytest.raises(raised, match=message):
        fit(files[1], "amount", **STREAMED)
    assert not list(scratch.iterdir())


def test_a_sample_keeps_no_spilled_file_open(tmp_path):
    X, y = make_problem(20_000, 4, 2)
    parts = [
        Rows(SparseBlock.repack(DenseBlock(X), np.arange(2)), y, start=at * 20_000)
        for at in range(9)
    ]
    source = Source.over(DiskStore(parts, tmp_path))
    open_files = source.reduce(lambda rows: [psutil.Process().num_fds()], summary_bytes=np.inf)
    during_sample = []
    source.gather(
        lambda rows: during_sample.append(psutil.Process().num_fds()) or rows.take(np.arange(3))
    )
    assert max(during_sample) <= max(open_files) + 1


def test_a_file_that_changes_while_it_is_read(files, tmp_path, monkeypatch):
    path, write = tmp_path / "growing.csv", DiskStore._write
    files[0].to_csv(path, index=False)

    def meddling(store, number, partition):
        with path.open("a") as file:
            file.write("1,1,a,1,1,no,p\n")
        return write(store, number, partition)

    monkeypatch.setattr(DiskStore, "_write", meddling)
    with pytest.raises(lineate.InputError, match="changed"):
        fit(path, "amount", **STREAMED)


def test_a_local_cluster_starts_and_stops(files):
    frame, paths = files
    found, expected = fit(paths, "amount", scheduler="local", cv=2), fit(frame, "amount", cv=2)
    assert_allclose(figures(found), figures(expected), rtol=1e-6)


def test_an_unreachable_scheduler(files):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(lineate.InputError, match="Cannot reach a Dask scheduler"):
            fit(files[1], "amount", scheduler=address)


def test_a_missing_extra_names_the_install_command(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(lineate.InputError, match=r'pip install ".\[dask\]"'):
        fit(files[1], "amount", scheduler="local")


def model_for(classes):
    return LogisticRegression(C=np.inf) if classes else LinearRegression()


def check_dask_arrays(classes):
    X, y = make_problem(4000, 5, classes)
    X, y = X[y.argsort()], np.sort(y)
    lazy = dask.array.from_array(X, (200, 3)), dask.array.from_array(y, 700)
    found, expected = model_for(classes).fit(*lazy), model_for(classes).fit(X, y)
    assert_allclose(found.coef_, expected.coef_, atol=1e-9)
    assert_allclose(found.predict(lazy[0]).compute(), expected.predict(X), atol=1e-9)
    assert_allclose(infer(found, *lazy).std_errors, infer(expected, X, y).std_errors)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_dask_arrays(client, classes):
    check_dask_arrays(classes)


def test_dask_arrays_without_a_cluster():
    check_dask_arrays(2)


def test_dask_frames_with_text(client, files):
    frame = files[0].dropna()
    lazy, columns = dask.dataframe.from_pandas(frame, npartitions=4), ["x", "group"]
    found = LogisticRegression().fit(lazy[columns], lazy["kind"], lazy["count"])
    expected = LogisticRegression().fit(frame[columns], frame["kind"], frame["count"])
    assert_array_equal(found.term_names_, expected.term_names_)
    assert_allclose(found.coef_, expected.coef_, atol=1e-8)
    assert_array_equal(found.predict(lazy[columns]).compute(), expected.predict(frame[columns]))
    searched = LassoCV().fit(lazy[columns], lazy["amount"]).alpha_
    assert searched == pytest.approx(LassoCV().fit(frame[columns], frame["amount"]).alpha_)


def test_a_worker_that_dies_changes_nothing(client, monkeypatch):
    X, y = make_problem(4000, 5, 2)
    lazy = dask.array.from_array(X, 500), dask.array.from_array(y, 500)
    expected, reduce, passes = LogisticRegression().fit(*lazy).coef_, DaskStore.reduce, []
    before = set(client.run(os.getpid).values())

    def sabotaged(store, summarise):
        passes.append(summarise)
        if len(passes) == 5:
            os.kill(min(before), 9)
        return reduce(store, summarise)

    monkeypatch.setattr(DaskStore, "reduce", sabotaged)
    assert_allclose(LogisticRegression().fit(*lazy).coef_, expected, rtol=1e-14)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before


def test_a_memory_mapped_array(tmp_path):
    X, y = make_problem(50_000, 12, 2)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(*(LogisticRegression().fit(array, y).coef_ for array in (mapped, X)))


@pytest.mark.parametrize(
    "model", [LinearRegression(), Ridge([1.0, 30.0]), Ridge(positive=True)], ids=str
)
@pytest.mark.parametrize("cuts", [[1, 2, 3, 150], [100], range(20, 300, 20)], ids=str)
def test_partial_fit_equals_one_fit(model, cuts):
    X, y = make_problem(300, 6)
    X[:, 0], X[:, 3], X[:150, 4] = 1.75e12 + np.round(1e6 * X[:, 0]), 2 * X[:, 2], 0
    y, weights = np.c_[y, np.sin(y)], np.random.default_rng(0).uniform(0.5, 2, 300)
    whole, pieces = (type(model)(**model.get_params()) for _ in range(2))
    for rows in np.split(np.arange(300), cuts):
        pieces.partial_fit(X[rows], y[rows], weights[rows])
    assert_allclose(pieces.coef_, whole.fit(X, y, weights).coef_, rtol=1e-7, atol=1e-16)
    assert_allclose(pieces.intercept_, whole.intercept_, rtol=1e-7)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("place", [{}, STREAMED], ids=str)
def test_a_table_on_a_device(files, target, place):
    device = "cuda" if pytest.importorskip("torch").cuda.is_available() else "cpu:0"
    found, expected = fit(files[1], target, device=device, **place), fit(files[1], target)
    assert_allclose(figures(found), figures(expected), rtol=1e-6)
