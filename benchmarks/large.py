"""Fit a CSV file ten times the memory budget, and a tenth of it, with the command."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.isolation import isolated

_BUDGET_MEGABYTES = 500
_MOST_TIME_RATIO = 12
_BLOCK_ROWS = 20_000


def _write_table(path, size):
    """Write fresh blocks until the file has `size` bytes, and return the number of rows."""
    import numpy as np
    import polars as pl

    random, rows = np.random.default_rng(0), 0
    weights, regions = random.normal(0, 0.45, 20), pl.Series([f"region {i}" for i in range(30)])
    with path.open("wb", buffering=0) as file:
        while path.stat().st_size < size:
            X, codes = random.standard_normal((_BLOCK_ROWS, 20)), random.choice(30, _BLOCK_ROWS)
            scores = X @ weights + codes / 30 + random.logistic(size=_BLOCK_ROWS)
            block = pl.from_numpy(X).with_columns(region=regions[codes], y=1 * (scores > 0))
            block.write_csv(file, include_header=not rows, float_precision=5)
            rows += _BLOCK_ROWS
    return rows


def _fit(path):
    """The command's seconds and peak resident bytes.

    A child's peak starts at its parent's, which is why this process never imports NumPy.
    """
    command = [Path(sys.executable).with_name("lineate"), "fit", path, "--target", "y"]
    command += ["--memory", f"{_BUDGET_MEGABYTES}MB"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=path.parent) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"lineate ended with status {os.waitstatus_to_exitcode(status)}")
    return time.perf_counter() - start, 1024 * usage.ru_maxrss


def _measure(size, *, warm_up=False):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        rows = isolated(_write_table, path, size)
        if warm_up:
            _fit(path)  # compilation would flatter the ratio by slowing the small fit
        seconds, peak = _fit(path)
        gigabytes = path.stat().st_size / 1e9
    print(f"| {gigabytes:.2f} GB | {rows:,} | {seconds:.1f} s | {peak / 1e6:.0f} MB |", flush=True)
    return seconds, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the share of 5 GB to write")
    size = 5e9 * parser.parse_args().scale
    print("| File | Rows | Time | Peak resident memory |\n|--:|--:|--:|--:|", flush=True)
    small_seconds, small_peak = _measure(size / 10, warm_up=True)
    seconds, peak = _measure(size)
    print(f"\nPeak memory: {max(small_peak, peak) / 1e6:.0f} MB (budget {_BUDGET_MEGABYTES} MB).")
    print(f"Time ratio: {seconds / small_seconds:.1f} (at most {_MOST_TIME_RATIO}).")


if __name__ == "__main__":
    main()
