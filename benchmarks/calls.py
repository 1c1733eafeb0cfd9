"""Contests in which both sides must give the same figures: metrics, predictions and errors."""

from importlib import import_module

import numpy as np

from benchmarks import fits
from benchmarks.contest import Contest, Entrant
from benchmarks.judges import by_agreement

_ERRORS = {
    "mae": "mean_absolute_error",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "mape": "mean_absolute_percentage_error",
}


def _metrics(module, names, read=np.array, **options):
    def prepare(data):
        functions = [getattr(import_module(f"{module}.metrics"), name) for name in names]
        return lambda _: [function(data.y, data.X, **options) for function in functions]

    return Entrant("scikit-learn" if module == "sklearn" else module, prepare, read)


def metric(name, read=np.array, **options):
    own, peer = (_metrics(module, [name], read, **options) for module in ("lineate", "sklearn"))
    return Contest(own, [peer], by_agreement)


def curve(name):
    """Judged by its area, which does not depend on the redundant points that it keeps."""
    return metric(name, lambda curves: np.trapezoid(curves[0][0], curves[0][1]))


def classification_report():
    def read(reports):
        return [reports[0]["macro avg"][key] for key in ("precision", "recall", "f1-score")]

    return metric("classification_report", read, output_dict=True)


def regression_errors():
    def read(figures):
        return [figures[0][key] for key in _ERRORS]

    own = _metrics("lineate", ["regression_metrics"], read)
    return Contest(own, [_metrics("sklearn", _ERRORS.values())], by_agreement)


def prediction(name, method="predict", rows=None, **peer_options):
    """`peer_options` make the peer's untimed fit exact, so that its predictions can agree."""

    def entrant(library, **options):
        def prepare(data):
            predict = getattr(fits.estimator(library, name, **options).prepare(data)(None), method)
            X = data.given()[:rows]
            return lambda _: predict(X)

        return Entrant(library, prepare)

    peers = [entrant("scikit-learn", **peer_options)]
    return Contest(entrant("lineate"), peers, by_agreement, peer_gap=1e-4)


def standard_errors(model, errors="classical"):
    """A fit and its standard errors. `model` is statsmodels' name for it."""

    def prepare_lineate(data):
        import lineate

        def infer(_tolerance):
            linear = model == "OLS"
            estimator = (
                lineate.LinearRegression() if linear else lineate.LogisticRegression(C=np.inf)
            )
            return lineate.infer(estimator.fit(data.X, data.y), data.X, data.y, errors=errors)

        return infer

    def prepare_statsmodels(data):
        import statsmodels.api as sm

        kind = "nonrobust" if errors == "classical" else errors.upper()
        return lambda _: getattr(sm, model)(data.y, sm.add_constant(data.X)).fit(cov_type=kind).bse

    own = Entrant("lineate", prepare_lineate, lambda inference: inference.std_errors)
    peer = Entrant(f"statsmodels {model}", prepare_statsmodels, np.transpose)
    return Contest(own, [peer], by_agreement)
