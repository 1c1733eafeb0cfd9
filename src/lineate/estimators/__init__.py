"""scikit-learn's interface: its parameters turned into problems, and solutions into attributes."""

from lineate.estimators.descent import GradientDescentClassifier, GradientDescentRegressor
from lineate.estimators.inference import infer
from lineate.estimators.lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV
from lineate.estimators.least_squares import LinearRegression, Ridge
from lineate.estimators.logistic import LogisticRegression, SoftmaxRegression
from lineate.estimators.logistic_cv import LogisticRegressionCV
from lineate.estimators.ridge_cv import RidgeCV

__all__ = [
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
]
