"""Contests between estimators that minimise the same objective."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from benchmarks import datasets
from benchmarks.contest import Contest, Entrant, Fit
from benchmarks.judges import by_coefficients, by_objective, log_loss, squared_loss, total_weight

TOLERANCES = [10.0**-power for power in range(1, 13)]
UNLIMITED = 100_000  # iterations; the time limit stops a peer instead

_MODULES = {
    "lineate": "lineate",
    "scikit-learn": "sklearn.linear_model",
    "intelex": "sklearnex.linear_model",
    "daal4py": "daal4py.sklearn.linear_model",  # the part of intelex that has its lasso
    "glum": "glum",
    "skglm": "skglm",
    "dask-ml": "dask_ml.linear_model",
}


def estimator(library, name, tuned=None, *, encode=None, **options):
    """An estimator's `fit`, with the parameter named by `tuned` set to each tolerance.

    An option that is a function is called with the data. `encode` is timed with the fit.
    """

    def prepare(data):
        build, X = resolve_name(f"{_MODULES[library]}:{name}"), data.given()
        settings = {
            key: value(data) if callable(value) else value for key, value in options.items()
        }
        weights = {} if data.weights is None else {"sample_weight": data.weights}

        def fit(tolerance):
            model = build(**settings, **({tuned: tolerance} if tuned else {}))
            return model.fit(encode(X) if encode else X, data.y, **weights)

        return fit

    label = f"{library} {options.get('solver', name)}"
    return Entrant(label, prepare, _read_fit, TOLERANCES if tuned else [None])


def _read_fit(model):
    return Fit(model.coef_, model.intercept_, getattr(model, "alpha_", None))


def _statsmodels(name, **options):
    def prepare(data):
        import statsmodels.api as sm

        build = getattr(sm, name)
        return lambda _: build(data.y, sm.add_constant(data.X, False, "add")).fit(**options).params

    return Entrant(f"statsmodels {name}", prepare, lambda values: Fit(values[:-1], values[-1]))


def _glum(family, solver, **options):
    settings = {"family": family, "solver": solver, "max_iter": UNLIMITED} | options
    return estimator("glum", "GeneralizedLinearRegressor", "gradient_tol", **settings)


def _per_row(data):
    return 1 / total_weight(data)


def _ridge_peers(alpha):
    """Ridge with no penalty is how scikit-learn offers its faster least squares solvers."""
    return [
        estimator("scikit-learn", "Ridge", alpha=alpha, solver="cholesky"),
        *(
            estimator("scikit-learn", "Ridge", "tol", alpha=alpha, solver=solver)
            for solver in ("sparse_cg", "lsqr")
        ),
        _glum("normal", "irls-ls", alpha=lambda data: alpha * _per_row(data)),
    ]


def least_squares():
    peers = [
        estimator("intelex", "LinearRegression"),
        *_ridge_peers(0),
        estimator("scikit-learn", "LinearRegression"),
        _statsmodels("OLS"),
    ]
    return Contest(estimator("lineate", "LinearRegression"), peers, by_coefficients, 1e-11)


def ridge():
    judge = by_objective(squared_loss, lambda data, _: (0, _per_row(data)))
    peers = [estimator("intelex", "Ridge"), *_ridge_peers(1)]
    return Contest(estimator("lineate", "Ridge"), peers, judge)


def elastic_net(alpha, l1_ratio=1.0):
    name = "Lasso" if l1_ratio == 1 else "ElasticNet"
    options = {"alpha": alpha} | ({} if l1_ratio == 1 else {"l1_ratio": l1_ratio})
    peer = {"max_iter": UNLIMITED} | options
    peers = [
        estimator("skglm", name, "tol", **peer),
        estimator("scikit-learn", name, "tol", precompute=lambda data: _is_tall(data.X), **peer),
        estimator("daal4py", name, "tol", **peer),
        _glum("normal", "irls-cd", alpha=alpha, l1_ratio=l1_ratio),
    ]
    judge = by_objective(squared_loss, lambda *_: (alpha * l1_ratio, alpha * (1 - l1_ratio)))
    return Contest(estimator("lineate", name, **options), peers, judge)


def _is_tall(X):
    return isinstance(X, np.ndarray) and X.shape[0] > X.shape[1]


def cross_validated(name):
    """Judged at the alpha that lineate chose, so a peer must choose one as good."""

    def penalty(data, fit):
        if name == "RidgeCV":
            return 0, fit.alpha * _per_row(data)
        return (fit.alpha, 0) if name == "LassoCV" else (fit.alpha / 2, fit.alpha / 2)

    if name == "RidgeCV":
        options = {"alphas": np.logspace(-3, 5, 30)}
        peer = estimator("scikit-learn", name, **options)
    else:
        options = {}
        peer = estimator("scikit-learn", name, "tol", max_iter=UNLIMITED)
    judge = by_objective(squared_loss, penalty)
    return Contest(estimator("lineate", name, **options), [peer], judge)


def logistic_cross_validated():
    options = {"scoring": "neg_log_loss", "l1_ratios": (0,), "use_legacy_attributes": False}

    def entrant(library, *tuned, **more):
        fit = estimator(library, "LogisticRegressionCV", *tuned, **options, **more)
        return replace(fit, read=lambda model: Fit(model.coef_, model.intercept_, 1 / model.C_))

    peers = [entrant("scikit-learn", "tol", solver=name) for name in ("newton-cholesky", "lbfgs")]
    judge = by_objective(log_loss, lambda data, fit: (0, fit.alpha * _per_row(data)))
    return Contest(entrant("lineate"), peers, judge)


def _logistic_peers(l1_ratio, encode):
    def solved_by(solver, library="scikit-learn", **more):
        options = {"l1_ratio": l1_ratio, "max_iter": UNLIMITED, "encode": encode} | more
        return estimator(library, "LogisticRegression", "tol", solver=solver, **options)

    penalty = {"alpha": _per_row, "l1_ratio": l1_ratio}
    return {
        **{name: solved_by(name) for name in ("newton-cholesky", "newton-cg", "lbfgs")},
        # Its tolerance bounds the gradient of the summed loss, so far looser ones can do.
        "intelex": replace(
            solved_by("lbfgs", "intelex"), tolerances=[1e3, 100, 10, 1, *TOLERANCES]
        ),
        "intelex-cg": solved_by("newton-cg", "intelex"),
        "glum": _glum("binomial", "irls-cd" if l1_ratio else "irls-ls", **penalty),
        "glum-lbfgs": _glum("binomial", "lbfgs", **penalty),
        # liblinear penalises the intercept, and a hundred times less at this scaling.
        "liblinear": solved_by("liblinear", intercept_scaling=10),
        "skglm": estimator(
            "skglm", "SparseLogisticRegression", "tol", encode=encode, max_iter=1000, **penalty
        ),
        **{name: solved_by(name) for name in ("saga", "sag")},
        # It has no L2 penalty, but with many rows it may still come close enough.
        "statsmodels": _statsmodels("Logit", disp=False),
    }


def logistic(peers, *, l1_ratio=0, encode=None, name="LogisticRegression"):
    """Logistic or softmax regression at C=1. `peers` names them in order, parted by spaces."""

    def penalty(data, _fit):
        return l1_ratio * _per_row(data), (1 - l1_ratio) * _per_row(data)

    known = _logistic_peers(l1_ratio, encode)
    own = estimator("lineate", name, l1_ratio=l1_ratio)
    return Contest(own, [known[peer] for peer in peers.split()], by_objective(log_loss, penalty))


def logistic_on_categories():
    """Peers that take no categories pay for their encoding."""
    peers = "glum newton-cholesky newton-cg liblinear lbfgs glum-lbfgs intelex saga sag"
    return logistic(peers, encode=datasets.encode)


def one_epoch(peer, kind="Classifier"):
    """One epoch converges for nobody: the gaps are shown, and any finite one counts."""
    own = estimator("lineate", f"GradientDescent{kind}", batch_size=32, epochs=1, tol=None)
    judge = by_objective(log_loss if kind == "Classifier" else squared_loss)
    return Contest(own, [peer], judge, lineate_gap=np.inf, peer_gap=np.inf)


def scikit_learn_epoch(kind="Classifier"):
    loss = "log_loss" if kind == "Classifier" else "squared_error"
    options = {"penalty": None, "learning_rate": "constant", "eta0": 1e-3, "random_state": 0}
    peer = estimator("scikit-learn", f"SGD{kind}", loss=loss, max_iter=1, tol=None, **options)
    return one_epoch(peer, kind)
