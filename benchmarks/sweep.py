"""Look for slow corners: other shapes, array types, data and functions than the table's."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks import calls, commands, fits, runner, table
from benchmarks.contest import Case
from benchmarks.datasets import as_csv, converted, predictions, synthetic, zipf_words
from benchmarks.judges import by_objective, squared_loss


def _polars_frame(data):
    import polars

    return polars.from_numpy(data.X)


# Judged by its objective, since float32 coefficients cannot hold eleven digits.
_SQUARES = replace(fits.least_squares(), judge=by_objective(squared_loss), lineate_gap=1e-9)
_LOGISTIC = fits.logistic("newton-cholesky intelex lbfgs newton-cg")
_MANY_TERMS = fits.logistic("newton-cg intelex lbfgs")
_SOFTMAX = fits.logistic("newton-cg intelex lbfgs newton-cholesky", name="SoftmaxRegression")
# On tall data scikit-learn's Gram solver is the likely winner, and skglm is slow to compile.
_LASSO, _NET = (
    replace(contest, peers=[*contest.peers[1:], contest.peers[0]])
    for contest in (fits.elastic_net(0.01), fits.elastic_net(0.01, 0.5))
)
_EXACT = {"solver": "newton-cholesky", "tol": 1e-10}

# A contest, its number of classes, and the shapes at which it runs.
_SHAPES = {
    "squares": (_SQUARES, 0, [(100, 2), (1000, 100), (10_000, 20), (4_000_000, 2), (6000, 2000)]),
    "ridge": (fits.ridge(), 0, [(100, 10), (2_000_000, 10), (500, 5000)]),
    "lasso": (_LASSO, 0, [(100, 10), (10_000, 500), (2000, 2000), (2_000_000, 10)]),
    "elastic-net": (_NET, 0, [(10_000, 100)]),
    "logistic": (_LOGISTIC, 2, [(100, 2), (10_000, 20), (3_000_000, 2), (10_000, 500)]),
    "logistic-wide": (_MANY_TERMS, 2, [(100, 1000), (1000, 1000), (2000, 5000)]),
    "logistic-l1": (fits.logistic("liblinear glum", l1_ratio=1), 2, [(100, 10), (10_000, 100)]),
    "logistic-net": (fits.logistic("glum saga", l1_ratio=0.5), 2, [(10_000, 100)]),
    "softmax-3": (_SOFTMAX, 3, [(100, 4), (1_000_000, 4)]),
    "softmax-10": (_SOFTMAX, 10, [(300, 10)]),
    "softmax-20": (_SOFTMAX, 20, [(10_000, 50)]),
    "softmax-200": (_SOFTMAX, 200, [(10_000, 20)]),
    "softmax-l1": (fits.logistic("saga", l1_ratio=1), 5, [(10_000, 20)]),
    "ridge-cv": (fits.cross_validated("RidgeCV"), 0, [(100, 10), (500, 2000)]),
    "lasso-cv": (fits.cross_validated("LassoCV"), 0, [(100, 10)]),
    "elastic-net-cv": (fits.cross_validated("ElasticNetCV"), 0, [(10_000, 100)]),
    "logistic-cv": (fits.logistic_cross_validated(), 2, [(10_000, 20)]),
    "sgd-regressor": (
        fits.scikit_learn_epoch("Regressor"),
        0,
        [(100, 10), (3000, 100), (2_000_000, 10)],
    ),
    "sgd-classifier": (fits.scikit_learn_epoch(), 2, [(10_000, 500)]),
    "predict": (calls.prediction("LinearRegression"), 0, [(2_000_000, 10)]),
    "predict-class": (calls.prediction("LogisticRegression", **_EXACT), 2, [(10_000, 20)]),
    "predict-proba": (
        calls.prediction("LogisticRegression", "predict_proba", **_EXACT),
        5,
        [(100, 4), (300_000, 10)],
    ),
    "errors-linear": (calls.standard_errors("OLS"), 0, [(100, 4)]),
    "errors-hc3": (calls.standard_errors("OLS", "hc3"), 0, [(200_000, 20)]),
    "errors-logistic": (calls.standard_errors("Logit"), 2, [(200_000, 20)]),
    "errors-softmax": (calls.standard_errors("MNLogit"), 4, [(10_000, 10)]),
}

# Uncorrelated columns, on which first-order peers are at their best.
_INDEPENDENT = {
    "logistic": (_MANY_TERMS, 2, [(2000, 50), (5000, 200), (5000, 500), (900, 1200)]),
    "softmax-4": (_SOFTMAX, 4, [(2000, 20)]),
    "lasso": (_LASSO, 0, [(2000, 2000)]),
}

# Options of `synthetic`, and conversions, each tried for least squares and logistic regression.
_VARIANTS = {
    "float32": ({"form": np.float32}, None),
    "fortran": ({"form": np.asfortranarray}, None),
    "integer": ({"form": lambda X: (10 * X).astype(np.int32)}, None),
    "boolean": ({"form": lambda X: X > 0}, None),
    "heavy-tails": ({"form": lambda X: np.sinh(2 * X)}, None),
    "weights": ({"weighted": True}, None),
    "strong-signal": ({"signal": 100}, None),  # nearly separable classes
    "pandas": ({}, lambda data: pd.DataFrame(data.X)),
    "polars": ({}, _polars_frame),
}

_METRICS = {
    "labels": "confusion_matrix accuracy_score balanced_accuracy_score precision_score "
    "recall_score f1_score",
    "scores": "log_loss brier_score_loss average_precision_score roc_curve precision_recall_curve",
    "values": "r2_score",
}

_SAVE = "fit DATA --target y --cv 0 --out model.json"
_COMMANDS = {
    "fit": commands.command("fit DATA --target y", "cross_validate.py"),
    "score": commands.command("score DATA --actual y --predicted x0", "score.py"),
    "report": commands.command("fit DATA --target y --report report.html"),
    "predict": commands.command("predict model.json DATA --out out.csv", before=_SAVE),
    "evaluate": commands.command("evaluate model.json DATA", before=_SAVE),
    "show": commands.command("show model.json", before=_SAVE),
}


def _corners():
    for name, (contest, classes, shapes) in _SHAPES.items():
        for rows, columns in shapes:
            yield f"{name}-{rows}x{columns}", synthetic(rows, columns, classes), contest
    for name, contest, classes in (("squares", _SQUARES, 0), ("logistic", _LOGISTIC, 2)):
        for variant, (options, convert) in _VARIANTS.items():
            make = synthetic(200_000, 30, classes, **options)
            yield f"{name}-{variant}", converted(make, convert) if convert else make, contest
    yield "logistic-csc", converted(zipf_words(20_000, 5000), _by_columns), _MANY_TERMS
    iterative = replace(fits.ridge(), peers=fits.ridge().peers[2:])
    yield "ridge-sparse", zipf_words(20_000, 5000, classes=0), iterative
    yield "ridge-sparse-wide", zipf_words(3000, 30_000, classes=0), iterative
    for name, (contest, classes, shapes) in _INDEPENDENT.items():
        for rows, columns in shapes:
            make = synthetic(rows, columns, classes, correlation=0)
            yield f"{name}-independent-{rows}x{columns}", make, contest
    for kind, names in _METRICS.items():
        for name in names.split():
            contest = calls.curve(name) if name.endswith("curve") else calls.metric(name)
            yield f"metric-{name}", predictions(2_000_000, kind), contest
    yield "metric-f1_score-100", predictions(100, "labels"), calls.metric("f1_score")
    yield "metric-roc_auc_score-10000", predictions(10_000, "scores"), calls.metric("roc_auc_score")
    for name, contest in _COMMANDS.items():
        yield f"command-{name}", converted(synthetic(100_000, 10), as_csv), contest
    yield "command-fit-logistic", converted(synthetic(10_000, 10, 2), as_csv), _COMMANDS["fit"]


def _by_columns(data):
    return sparse.csc_array(data.X)


if __name__ == "__main__":
    cases = [Case(*corner, favourites=3) for corner in _corners()]
    print(table.slowest_corners(runner.main(cases, __doc__, time_limit=10)))
