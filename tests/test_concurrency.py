"""Results must not depend on threads, processes or block sizes."""

import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import make_problem
from threadpoolctl import threadpool_info, threadpool_limits

from lineate import LinearRegression, LogisticRegression, RidgeCV
from lineate.blocks import Block
from lineate.runtime.threads import single_threaded_blas


def coefficients(classes):
    model = LogisticRegression() if classes else LinearRegression()
    return model.fit(*make_problem(90_000, 20, classes)).coef_


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_thread_count_and_block_size(classes, monkeypatch):
    usual = coefficients(classes)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_array_equal(coefficients(classes), usual)
    for size in (100_000, 1 << 30):
        monkeypatch.setattr(Block, "ideal_bytes", size)
        assert_allclose(coefficients(classes), usual, atol=1e-10)


def test_overlapping_fits_agree_and_restore_blas():
    expected, before = [coefficients(classes) for classes in (0, 2, 3)] * 2, threadpool_info()
    with ThreadPoolExecutor(6) as pool:
        for found, wanted in zip(pool.map(coefficients, [0, 2, 3] * 2), expected, strict=True):
            assert_array_equal(found, wanted)
    assert threadpool_info() == before


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def other_thread():
    """Runs a function in one other thread, which stays alive."""
    if min(blas_threads()) == 1:
        pytest.skip("BLAS has one thread already")
    with ThreadPoolExecutor(1) as pool:
        yield lambda function: pool.submit(function).result()


@pytest.mark.parametrize("limit", [lambda: single_threaded_blas, lambda: threadpool_limits(1)])
def test_another_thread_can_limit_blas_after_a_fit(limit, other_thread):
    def limited():
        with limit():
            return blas_threads()

    LinearRegression().fit(*make_problem(50, 2))
    assert other_thread(limited) == {1}


def test_blas_is_restored_by_whichever_fit_ends_last(other_thread):
    before = blas_threads()
    with single_threaded_blas:
        other_thread(single_threaded_blas.__enter__)
    during = blas_threads()
    other_thread(single_threaded_blas.__exit__)
    assert (during, blas_threads()) == ({1}, before)


def test_blas_threads_in_leave_one_out_leave_the_coefficients_alone(monkeypatch):
    (X, y), before = make_problem(450, 600), threadpool_info()
    usual = RidgeCV(np.logspace(-1, 3, 5)).fit(X, y)
    assert threadpool_info() == before
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = RidgeCV(np.logspace(-1, 3, 5)).fit(X, y)
    assert_array_equal(alone.coef_, usual.coef_)
    assert alone.best_score_ == pytest.approx(usual.best_score_, rel=1e-11)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"no {method} here")
    X, y = make_problem(90_000, 20, 2)
    expected = LogisticRegression().fit(X, y).coef_  # and the pool now has threads
    with multiprocessing.get_context(method).Pool(1) as pool:
        model = pool.apply_async(LogisticRegression().fit, (X, y)).get(timeout=120)
    assert_array_equal(model.coef_, expected)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32])
@pytest.mark.parametrize("classes", [0, 2])
def test_x_is_never_copied_whole(classes, form, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    X, y = make_problem(400_000, 60, classes)
    X, model = form(X), LogisticRegression() if classes else LinearRegression()
    model.fit(X, y)  # loads the kernels
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size * 8 / 4


def run(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_importing_the_package_loads_nothing_else():
    assert run("import sys, lineate; print({'numpy', 'sklearn'} & set(sys.modules))") == "set()"


def test_kernels_run_where_nothing_can_be_cached():
    code = """
import numba.core.caching as caching, scipy.sparse, lineate
caching.CacheImpl._locator_classes = []
print(lineate.Ridge(alpha=1, fit_intercept=False).fit(scipy.sparse.eye(2), [2, 4]).coef_.round(9))
"""
    assert run(code) == "[1. 2.]"


def test_tables_can_be_read_before_scipy_and_numba_load():
    code = "import sys, lineate.api; print(*sys.modules)"
    assert not {"scipy.linalg", "scipy.special", "numba"} & set(run(code).split())


def test_polars_has_found_numpy_before_any_thread_reads():
    code = "import polars, numpy, lineate.tables; print(polars._dependencies.numpy is numpy)"
    assert run(code) == "True"
