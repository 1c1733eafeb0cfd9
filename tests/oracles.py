"""Answers worked out the slow, plain way, and the data that they are checked on."""

import importlib.util

import numpy as np
from scipy.special import log_softmax, softmax


def load_hard_cases(outside_data):
    """The seeded cases, with 60-digit answers, that lie beside the outside data."""
    spec = importlib.util.spec_from_file_location("cases", outside_data.parent / "hard_cases.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.CASES


def draw_labels(random, logits):
    """Labels for rows × (classes − 1) log odds against class 0."""
    logits = np.c_[np.zeros(len(logits)), logits]
    return (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def make_problem(rows, columns, classes=0, seed=0):
    """Mildly correlated columns, and a numeric target or labels."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    signal = X @ random.normal(size=(columns, max(classes - 1, 1))) / np.sqrt(columns)
    if classes:
        return X, draw_labels(random, 1.5 * signal)
    return X, 2 + signal[:, 0] + 0.5 * random.normal(size=rows)


def newton(X, y, weights=None):
    """Maximum likelihood against class 0 and its covariance, intercept first, by plain Newton."""
    weights = np.ones(len(y)) if weights is None else weights
    mean, scale = X.mean(axis=0), X.std(axis=0)
    design, classes = np.c_[np.ones(len(X)), (X - mean) / scale], y.max()
    size, targets = design.shape[1], np.eye(classes + 1)[y]

    def logits(coefficients):
        return np.c_[np.zeros(len(y)), design @ coefficients.T]

    def loss(coefficients):
        return -weights @ (targets * log_softmax(logits(coefficients), axis=1)).sum(axis=1)

    coefficients = np.zeros((classes, size))
    for _ in range(100):
        p = softmax(logits(coefficients), axis=1)[:, 1:]
        gradient = ((p - targets[:, 1:]).T * weights) @ design
        blocks = [
            [(design.T * weights * p[:, k] * ((k == m) - p[:, m])) @ design for m in range(classes)]
            for k in range(classes)
        ]
        step = np.linalg.solve(np.block(blocks), gradient.ravel()).reshape(classes, size)
        while loss(coefficients - step) > loss(coefficients) * (1 + 1e-12):
            step /= 2
        coefficients -= step
        if np.abs(step).max() < 1e-11:
            back = np.diag(np.r_[1, 1 / scale])
            back[0, 1:] = -mean / scale
            whole = np.kron(np.eye(classes), back)
            return coefficients @ back.T, whole @ np.linalg.inv(np.block(blocks)) @ whole.T
    raise ArithmeticError("the oracle did not converge")


def contrasts(estimator):
    """An estimator's coefficients in the oracle's form."""
    rows = np.c_[np.atleast_1d(estimator.intercept_), np.atleast_2d(estimator.coef_)]
    return rows if len(rows) == 1 else rows[1:] - rows[0]
