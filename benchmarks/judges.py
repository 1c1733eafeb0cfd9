"""How far an answer is from the right one, in NumPy and SciPy alone.

A judge takes the data and lineate's answer, and returns a function that gives any answer's gap.
"""

import numpy as np
from scipy import optimize, sparse, special

_POLISHING_STEPS = 40


def squared_loss(scores, y):
    """Each row's loss, and its derivative in the scores."""
    residuals = scores - y[:, None]
    return residuals[:, 0] ** 2 / 2, residuals


def log_loss(scores, y):
    if scores.shape[1] == 1:
        return np.logaddexp(0, scores[:, 0]) - y * scores[:, 0], special.expit(scores) - y[:, None]
    logs, actual = special.log_softmax(scores, axis=1), (np.arange(len(y)), y)
    derivatives = np.exp(logs)
    derivatives[actual] -= 1
    return -logs[actual], derivatives


def total_weight(data):
    return len(data.y) if data.weights is None else data.weights.sum()


class Objective:
    """Mean loss + l1 |w| + l2 |w|² / 2, of a matrix whose last row holds the intercepts."""

    def __init__(self, data, loss, l1=0.0, l2=0.0):
        self.X, self.y = data.X.astype(float, copy=False), data.y
        weights = np.ones(len(data.y)) if data.weights is None else data.weights
        self.shares = weights / total_weight(data)
        self.loss, self.l1, self.l2 = loss, l1, l2

    def evaluate(self, parameters, signs):
        """The value and gradient among parameters of these signs, where L1 is smooth."""
        weights, signs = parameters[:-1], signs[:-1]
        losses, derivatives = self.loss(self.X @ weights + parameters[-1], self.y)
        derivatives *= self.shares[:, None]
        penalty = self.l1 * np.sum(signs * weights) + self.l2 * np.sum(weights**2) / 2
        gradient = (derivatives.T @ self.X).T + self.l1 * signs + self.l2 * weights
        return np.sum(self.shares * losses) + penalty, np.vstack(
            [gradient, derivatives.sum(axis=0)]
        )

    def value(self, fit):
        parameters = _parameters(fit)
        return self.evaluate(parameters, np.sign(parameters))[0]

    def polish(self, fit):
        """The value that L-BFGS reaches from a fit, so that no fit is its own standard."""
        start, units = _parameters(fit), self._units()
        signs = np.sign(start)
        signs = np.where(signs, signs, -np.sign(self.evaluate(start, signs)[1]))

        def in_units(point):
            value, gradient = self.evaluate(point.reshape(start.shape) / units, signs)
            return value, (gradient / units).ravel()

        return optimize.minimize(
            in_units,
            (start * units).ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=_keeping(signs) if self.l1 else None,
            options={"maxfun": _POLISHING_STEPS, "ftol": 0, "gtol": 0},
        ).fun

    def _units(self):
        X = self.X
        squares = X.power(2).sum(axis=0) if sparse.issparse(X) else np.einsum("ij,ij->j", X, X)
        sizes = np.sqrt(np.ravel(squares) / X.shape[0] + self.l2)
        return np.append(np.where(sizes > 0, sizes, 1), 1)[:, None]


def _parameters(fit):
    return np.vstack([np.atleast_2d(fit.weights).T, np.ravel(fit.intercepts)]).astype(float)


def _keeping(signs):
    lower, upper = np.where(signs < 0, -np.inf, 0), np.where(signs > 0, np.inf, 0)
    lower[-1], upper[-1] = -np.inf, np.inf
    return optimize.Bounds(lower.ravel(), upper.ravel())


def by_objective(loss, penalty=lambda data, fit: (0, 0)):
    """The relative excess over the best value known. `penalty` gives l1 and l2."""

    def judge(data, own):
        objective = Objective(data, loss, *penalty(data, own))
        best = objective.polish(own)
        return lambda fit: objective.value(fit) / best - 1

    return judge


def by_coefficients(data, _own):
    """The largest error beside the largest coefficient of a refined least squares solution."""
    means = data.X.mean(axis=0)
    X, y = data.X - means, data.y - data.y.mean()
    gram, weights = X.T @ X, np.zeros(len(means))
    for _ in range(3):
        weights += np.linalg.solve(gram, X.T @ (y - X @ weights))
    exact = np.append(weights, data.y.mean() - means @ weights)
    return lambda fit: _difference(_parameters(fit), exact)


def by_agreement(_data, own):
    """Where nothing is optimised, a peer counts if it gives lineate's figures."""
    return lambda figures: _difference(figures, own)


def _difference(figures, standard):
    figures, standard = np.ravel(figures), np.ravel(standard)
    return np.abs(figures - standard).max() / (np.abs(standard).max() or 1)
