"""Take the sampling noise out of a Hessian whose columns prove to be uncorrelated.

For independent normal columns, Stein's lemma makes the Hessian of one output a diagonal matrix plus
one outer product, along the coefficients. If a sample departs from that form by no more than chance
would, the form is nearer to the Hessian of all the rows than the sample is, and saves a pass.
"""

import numpy as np

_MOST_COLUMNS = 400  # beyond which the eigenvalues cost more than they save


def remove_noise(gram: np.ndarray, slopes: np.ndarray, rows: float) -> None:
    """Change `gram`, the columns' block from a sample of this many `rows`, in place."""
    width, scales = len(gram), np.sqrt(gram.diagonal(), dtype=np.float64)
    along = slopes * scales
    if not (10 <= width <= _MOST_COLUMNS and scales.all() and along.all()):
        return
    along /= np.linalg.norm(along)
    correlations, pattern = gram / np.outer(scales, scales), np.outer(along, along)
    least_curvature = min(along @ correlations @ along, 1.0)
    np.fill_diagonal(correlations, 0.0)
    np.fill_diagonal(pattern, 0.0)
    excess = correlations - pattern * np.vdot(pattern, correlations) / np.vdot(pattern, pattern)
    # By chance each entry is off by 1 / √rows, and no eigenvalue by over twice √(width / rows).
    by_chance, found = width**2 / rows, np.vdot(excess, excess)
    allowed = min(3 * np.sqrt(width / rows), least_curvature / 2)
    if 0 < found < 2 * by_chance and np.abs(np.linalg.eigvalsh(excess)).max() < allowed:
        gram -= min(by_chance / found, 1.0) * excess * np.outer(scales, scales)
