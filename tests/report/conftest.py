"""Realistic results, fitted to the penguins by scikit-learn so that only rendering is on trial."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats
from sklearn import calibration, linear_model, metrics

from lineate.metrics.evaluation import (
    ClassCurves,
    ClassFigures,
    Evaluation,
    Notice,
    RegressionCurves,
)
from lineate.model.results import Coefficient, Penalty, PenaltyPath, Results, RowCounts, Statistics

COMMON = {
    "converged": True,
    "rows": RowCounts(344, 333, {"sex": 11, "body_mass_g": 2}),
    "left_out": {"tag": "an identifier: nearly every row has its own value"},
    "warnings": [Notice("dropped_rows", ["sex"], "11 of 344 rows lack a value and were dropped.")],
}


@pytest.fixture(scope="session")
def table(penguins):
    return pd.read_csv(penguins).dropna()


def design(table, target):
    return pd.get_dummies(table.drop(columns=target), prefix_sep="|", drop_first=True, dtype=float)


def terms(X, estimates, information=None, label=None):
    names = [(None, None)] + [(*name.split("|"), None)[:2] for name in X]
    plain = [
        Coefficient(column=column, level=level, label=label, estimate=float(estimate))
        for (column, level), estimate in zip(names, estimates, strict=True)
    ]
    if information is None:
        return plain
    rows = np.c_[np.ones(len(X)), X]
    errors = np.sqrt(np.diag(np.linalg.inv(rows.T * information @ rows)))
    return [with_error(term, error) for term, error in zip(plain, errors.tolist(), strict=True)]


def with_error(term, error):
    statistic = term.estimate / error
    return replace(
        term,
        std_error=error,
        statistic=statistic,
        p_value=2 * stats.norm.sf(abs(statistic)),
        lower=term.estimate - 1.96 * error,
        upper=term.estimate + 1.96 * error,
    )


def regression_metrics(actual, predicted):
    return {
        "mae": metrics.mean_absolute_error(actual, predicted),
        "rmse": metrics.root_mean_squared_error(actual, predicted),
        "mape": metrics.mean_absolute_percentage_error(actual, predicted),
        "r2": metrics.r2_score(actual, predicted),
    }


def class_metrics(codes, probabilities):
    return {
        "accuracy": metrics.accuracy_score(codes, probabilities.argmax(axis=1)),
        "f1": metrics.f1_score(codes, probabilities.argmax(axis=1), average="macro"),
        "log_loss": metrics.log_loss(codes, probabilities),
    }


def class_curves(label, actual, probability):
    false_positive_rate, recall, thresholds = metrics.roc_curve(actual, probability)
    precision = np.array([actual[probability >= cut].mean() for cut in thresholds[1:]])
    observed, mean = calibration.calibration_curve(actual, probability, n_bins=10)
    weights = np.histogram(probability, 10, (0, 1))[0]
    rates = thresholds[1:], recall[1:], precision, false_positive_rate[1:]
    return ClassCurves(label, *rates, actual.mean(), mean, observed, weights[weights > 0])


def evaluate_classes(classes, codes, probabilities):
    predicted = probabilities.argmax(axis=1)
    cells = metrics.multilabel_confusion_matrix(codes, predicted).reshape(-1, 4).tolist()
    scores = np.array(metrics.precision_recall_fscore_support(codes, predicted)[:3]).T.tolist()
    measured = class_metrics(codes, probabilities)
    frequencies = np.tile(np.bincount(codes) / len(codes), (len(codes), 1))
    evaluation = Evaluation(
        method="the training rows",
        rows=len(codes),
        metrics=measured,
        baseline=class_metrics(codes, frequencies),
        intervals={"accuracy": (measured["accuracy"] - 0.03, measured["accuracy"] + 0.03)},
        classes=classes,
        positive=classes[1] if len(classes) == 2 else None,
        confusion=metrics.confusion_matrix(codes, predicted).tolist(),
        by_class=[
            ClassFigures(label, tp, fp, fn, tn, *score)
            for label, (tn, fp, fn, tp), score in zip(classes, cells, scores, strict=True)
        ],
    )
    return evaluation, [
        class_curves(label, codes == code, probabilities[:, code])
        for code, label in enumerate(classes)
    ]


@pytest.fixture(scope="session")
def linear(table):
    X, y = design(table, "body_mass_g"), table["body_mass_g"].to_numpy()
    fit = linear_model.LinearRegression(tol=0).fit(X, y)
    predicted = fit.predict(X)
    measured = regression_metrics(y, predicted)
    results = Results(
        model="linear",
        target="body_mass_g",
        reference_levels={"species": "Adelie", "island": "Biscoe", "sex": "female"},
        coefficients=terms(X, [fit.intercept_, *fit.coef_], measured["rmse"] ** -2),
        statistics=Statistics(
            errors="hc3",
            log_likelihood=-2351.96,
            aic=4725.92,
            bic=4767.81,
            df_model=9,
            df_residual=323,
            test="F",
            test_statistic=255.4,
            test_p_value=1e-140,
            residual_sd=286.5,
            r2=0.8768,
            adjusted_r2=0.8734,
        ),
        evaluation=Evaluation(
            method="the training rows",
            rows=len(y),
            metrics=measured,
            baseline=regression_metrics(y, np.full(len(y), y.mean())),
            intervals={"mae": (208.2, 245.1), "rmse": (259.3, 304.9)},
        ),
        **COMMON,
    )
    return results, RegressionCurves(y, predicted)


@pytest.fixture(scope="session")
def logistic(table):
    X = design(table.drop(columns="year"), "sex")
    classes, codes = np.unique(table["sex"], return_inverse=True)
    fit = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky").fit(X, codes)
    probabilities = fit.predict_proba(X)
    evaluation, curves = evaluate_classes(list(classes), codes, probabilities)
    coefficients = terms(X, np.r_[fit.intercept_, fit.coef_[0]], probabilities.prod(axis=1))
    results = Results(
        model="logistic",
        target="sex",
        classes=list(classes),
        positive="male",
        threshold=0.5,
        reference_levels={"species": "Adelie", "island": "Biscoe"},
        coefficients=[replace(term, odds_ratio=np.exp(term.estimate)) for term in coefficients],
        evaluation=evaluation,
        **COMMON,
    )
    return results, curves[1:]


@pytest.fixture(scope="session")
def softmax(table):
    X = design(table.drop(columns="year"), "island")
    standardised = (X - X.mean()) / X.std()
    classes, codes = np.unique(table["island"], return_inverse=True)
    alphas = np.geomspace(10, 1e-4, 12).tolist()
    fits = [
        linear_model.LogisticRegression(C=1 / (alpha * len(X))).fit(standardised, codes)
        for alpha in alphas
    ]
    losses = [metrics.log_loss(codes, fit.predict_proba(standardised)) for fit in fits]
    path = PenaltyPath(alphas, losses, np.transpose([fit.coef_[0] for fit in fits]).tolist(), [*X])
    evaluation, curves = evaluate_classes(list(classes), codes, fits[8].predict_proba(standardised))
    slopes = fits[8].coef_ / X.std().to_numpy()
    weights = np.c_[fits[8].intercept_ - slopes @ X.mean(), slopes]
    results = Results(
        model="softmax",
        target="island",
        classes=list(classes),
        solver="sgd",
        penalty=Penalty("ridge", alphas[8], path=path),
        coefficients=[
            term
            for label, row in zip(classes, weights, strict=True)
            for term in terms(X, row, label=label)
        ],
        evaluation=evaluation,
        loss_curve=losses,
        **COMMON,
    )
    return results, curves


@pytest.fixture(params=["linear", "logistic", "softmax"])
def fitted(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def huge():
    """200 classes of 50 terms each."""
    random = np.random.default_rng(0)
    classes = [f"class {index}" for index in range(200)]
    codes = np.arange(4000) % 200
    scores = random.exponential(size=(4000, 200)) + 4 * np.eye(200)[codes]
    evaluation, curves = evaluate_classes(classes, codes, scores / scores.sum(axis=1)[:, None])
    coefficients = [
        Coefficient(column=f"x{index}", label=label, estimate=random.normal())
        for label in classes
        for index in range(50)
    ]
    results = Results(
        model="softmax",
        target="topic",
        classes=classes,
        coefficients=coefficients,
        evaluation=evaluation,
        **COMMON,
    )
    return results, curves


@pytest.fixture
def renamed(softmax):
    """Give the softmax results one name wherever the user's text can appear."""

    def rename(name):
        results, curves = softmax
        classes = [name, *results.classes[1:]]
        first, *others = results.evaluation.by_class
        path = replace(results.penalty.path, names=[name, *results.penalty.path.names[1:]])
        results = replace(
            results,
            target=name,
            classes=classes,
            reference_class=name,
            reference_levels={name: name},
            penalty=replace(results.penalty, path=path),
            rows=RowCounts(344, 333, {name: 11}),
            left_out={name: f"the same as {name}"},
            coefficients=[
                Coefficient(column=name, label=name, estimate=1.5),
                Coefficient(column="x", level=name, label=name, estimate=-20.0),
            ],
            evaluation=replace(
                results.evaluation,
                method=name,
                classes=classes,
                by_class=[replace(first, label=name), *others],
            ),
            warnings=[Notice("collinear", [name], f"{name} was dropped.")],
        )
        return results, [ClassCurves(**vars(curves[0]) | {"label": name}), *curves[1:]]

    return rename
