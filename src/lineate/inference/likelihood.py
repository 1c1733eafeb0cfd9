"""How well a model fits its own training rows, counted as R counts it."""

import math
from functools import partial
from typing import Literal

import numpy as np
import scipy
from msgspec import Struct

from lineate.losses import Squared
from lineate.solvers import Problem
from lineate.solvers.moments import Moments
from lineate.solvers.objective import mean_target, total_loss
from lineate.solvers.residuals import PreciseRows
from lineate.sources import Rows

ErrorKind = Literal["classical", "hc1", "hc3", "cluster"]


class Statistics(Struct, kw_only=True):
    """Undefined figures are None."""

    errors: ErrorKind
    log_likelihood: float | None
    aic: float | None
    bic: float | None
    df_model: float
    df_residual: float
    test: Literal["F", "likelihood ratio"]  # against the model with no features
    test_statistic: float | None
    test_p_value: float | None
    residual_sd: float | None = None  # these three are for linear models
    r2: float | None = None
    adjusted_r2: float | None = None


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def describe_fit(
    problem: Problem,
    coefficients: np.ndarray,
    rank: int,
    errors: ErrorKind,
    moments: Moments | None,
    known_loss: float | None,
) -> Statistics:
    """`rank` counts the free coefficients, intercepts included. A linear model needs `moments`."""
    source, loss = problem.source, problem.loss
    count = np.float64(moments.weight if moments else source.total_weight())
    df_model = rank - problem.intercept * max(loss.outputs - 1, 1)
    df_residual = np.maximum(count - rank, 0.0)
    with np.errstate(all="ignore"):
        if isinstance(loss, Squared):
            assert moments is not None
            summarise, per_row = partial(_squares, coefficients), 3 + int(source.row_bytes) // 16
            residual = 2 * known_loss if known_loss else source.reduce(summarise, per_row)
            total = moments.products[-1, -1]
            variance = residual / df_residual
            likelihood = -count / 2 * (np.log(2 * np.pi * residual / count) + 1)
            statistic = max(total - residual, 0) / (variance * df_model)
            p_value, parameters = scipy.special.fdtrc(df_model, df_residual, statistic), rank + 1
            particular = {
                "residual_sd": defined(np.sqrt(variance)),
                "r2": defined(1 - residual / total),
                "adjusted_r2": defined(1 - variance * (count - problem.intercept) / total),
            }
        else:
            likelihood = -(known_loss or total_loss(source, loss, coefficients))
            mean = mean_target(source, loss)
            shares = mean if problem.intercept else 1 / len(mean)
            statistic = max(2 * (likelihood - count * scipy.special.xlogy(mean, shares).sum()), 0.0)
            p_value, parameters, particular = scipy.special.chdtrc(df_model, statistic), rank, {}
    return Statistics(
        errors=errors,
        log_likelihood=defined(likelihood),
        aic=defined(2 * parameters - 2 * likelihood),
        bic=defined(np.log(count) * parameters - 2 * likelihood),
        df_model=float(df_model),
        df_residual=float(df_residual),
        test="F" if isinstance(loss, Squared) else "likelihood ratio",
        test_statistic=defined(statistic) if df_model else None,
        test_p_value=defined(p_value) if df_model else None,
        **particular,
    )


def _squares(coefficients: np.ndarray, rows: Rows) -> float:
    residual = rows.weigh((rows.targets - rows.features.host_raw(coefficients)) ** 2).sum()
    sizes = rows.features.map_values(lambda values, _: abs(values)).host_raw(abs(coefficients))
    if residual < 1e-4 * rows.weigh(sizes**2).sum():  # The subtraction cost over two digits.
        residual = rows.weigh(PreciseRows(rows).residuals(coefficients).high ** 2).sum()
    return residual
