"""Linear, logistic and softmax regression: exact by default, and fast.

Names are loaded on first use, so that the command never pays for importing scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from lineate import metrics
    from lineate.api import Model, fit, load
    from lineate.errors import DivergenceError, InputError
    from lineate.estimators import *  # noqa: F403
    from lineate.functions import *  # noqa: F403

_NAMES = {
    "api": ["Model", "fit", "load"],
    "errors": ["DivergenceError", "InputError"],
    "estimators": [
        "ElasticNet",
        "ElasticNetCV",
        "GradientDescentClassifier",
        "GradientDescentRegressor",
        "Lasso",
        "LassoCV",
        "LinearRegression",
        "LogisticRegression",
        "LogisticRegressionCV",
        "Ridge",
        "RidgeCV",
        "SoftmaxRegression",
        "infer",
    ],
    "functions": [
        "cross_entropy",
        "gradient_descent",
        "log_softmax",
        "one_hot",
        "sigmoid",
        "softmax",
    ],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = ["DivergenceError", "InputError", "Model", "fit", "load", "metrics"]
__all__ += [*_NAMES["estimators"], *_NAMES["functions"]]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("lineate.metrics")
    if name not in _MODULES:
        raise AttributeError(f"module 'lineate' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"lineate.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
