"""The contest on a Dask cluster of two worker processes."""

from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks import fits
from benchmarks.contest import Contest, Data
from benchmarks.judges import by_objective, log_loss

_PARTITIONS = 8


@cache
def _client():
    from distributed import Client, LocalCluster

    return Client(
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    )


def _distributed(array):
    import dask.array as da

    parts = np.array_split(array, _PARTITIONS)
    futures = _client().scatter(parts, hash=False)
    blocks = [
        da.from_delayed(future, part.shape, part.dtype)
        for future, part in zip(futures, parts, strict=True)
    ]
    return da.concatenate(blocks).persist()


def _on_cluster(entrant):
    def prepare(data):
        from distributed import wait

        X, y = _distributed(data.X), _distributed(data.y)
        wait([X, y])
        return entrant.prepare(Data(X, y))

    return replace(entrant, prepare=prepare)


def logistic():
    """Without a penalty, because dask-ml puts its own on rescaled columns and the intercept."""
    peers = [
        fits.estimator("dask-ml", "LogisticRegression", "tol", solver=name, C=1e12, max_iter=1000)
        for name in ("newton", "lbfgs", "gradient_descent", "proximal_grad")
    ]
    peers.append(fits.estimator("dask-ml", "LogisticRegression", solver="admm", C=1e12))
    own = _on_cluster(fits.estimator("lineate", "LogisticRegression", C=np.inf))
    return Contest(own, [*map(_on_cluster, peers)], by_objective(log_loss), in_process=False)
