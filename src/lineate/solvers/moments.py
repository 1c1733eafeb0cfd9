"""The means and centred cross-products of [X, y]: all that a squared loss needs from the rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy

from lineate.blocks import DeviceBlock
from lineate.runtime.classes import frozen
from lineate.runtime.memory import require_memory
from lineate.solvers.survey import draw_probe, rough_centre, stored_densely, take_survey
from lineate.sources import Rows, Source

WeightSets = Callable[[Rows], np.ndarray | None]

_SMALL_CELLS = 100_000


@frozen
class Moments:
    """Without an intercept the means count as zero, so that the products are the raw ones."""

    columns: int
    weight: float
    means: np.ndarray  # of the columns and then the targets
    products: np.ndarray

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        share, gap = other.weight / (weight or 1.0), other.means - self.means
        products = self.products + other.products + np.outer(gap, gap * (self.weight * share))
        return Moments(self.columns, weight, self.means + share * gap, products)

    @property
    def centre(self) -> np.ndarray:
        return self.means[: self.columns]

    @property
    def gram(self) -> np.ndarray:
        return self.products[: self.columns, : self.columns]

    @property
    def cross(self) -> np.ndarray:
        return self.products[: self.columns, self.columns :]

    def with_intercept(self, slopes: np.ndarray) -> np.ndarray:
        intercepts = self.means[self.columns :] - self.centre.dot(slopes)
        return np.concatenate([slopes, intercepts[None]])

    def squared_errors(self, coefficients: np.ndarray) -> np.ndarray:
        """Σ weight × (y − prediction)², for coefficients as fits × (columns + 1) × targets."""
        slopes = coefficients[:, :-1]
        bias = self.means[self.columns :] - self.centre @ slopes - coefficients[:, -1]
        explained = (slopes * (2 * self.cross - self.gram @ slopes)).sum(axis=1)
        spread = self.products.diagonal()[self.columns :] - explained
        return np.maximum(spread, 0.0) + self.weight * bias * bias

    def loss_and_gradient(self, coefficients: np.ndarray) -> tuple[float, np.ndarray] | None:
        """For one target. None if the fit is so close that this would lose over two digits."""
        factors = coefficients[:, 0].copy()
        level, factors[-1] = factors[-1], -1.0  # so that a row's error is [x, y] · factors + level
        products, bias = self.products @ factors, self.means @ factors + level
        squares = factors @ products + self.weight * bias * bias
        terms = self.products.diagonal() + 1e-14 * self.weight * self.means**2
        if not terms @ factors**2 < 100 * squares:
            return None
        products += self.weight * bias * self.means
        products[-1] = self.weight * bias
        return squares / 2, products[:, None]


def gather_moments(
    source: Source,
    intercept: bool,
    weight_sets: WeightSets = Rows.weight_sets,
    sets: int = 1,
    precision: type = np.float64,
    probe: Rows | None = None,
) -> list[Moments]:
    """One pass, for each set of weights, such as the folds. Class codes are not targets."""
    usual = weight_sets is Rows.weight_sets and precision is np.float64
    if usual and (rows := rows_if_small(source)) and (moments := small_moments(rows, intercept)):
        return [moments]
    size = sets * (source.n_columns + 2) ** 2 * np.dtype(precision).itemsize
    require_memory(6 * size, f"The Gram matrix of {source.n_columns:,} columns")
    # Summing about a point near the means keeps the products from cancelling.
    probe = draw_probe(source) if probe is None else probe
    targets = _targets(probe)
    origin = np.zeros(source.n_columns + len(targets))
    if intercept:
        origin[: source.n_columns] = rough_centre(probe)
        if source.sparse_entries and _may_be_far(probe, origin[: source.n_columns]):
            source = take_survey(source, intercept).source
        origin[source.n_columns :] = probe.weigh(targets).sum(axis=1) / probe.total_weight()
    # In float32 a block takes half the time and room, so it can be twice as long.
    worth = size * 8 / np.dtype(precision).itemsize
    grams = source.reduce(partial(_grams, weight_sets, origin, precision), sets // 4, worth)
    if precision is np.float64 and not np.isfinite(grams.trace(axis1=1, axis2=2).sum()):
        raise source.refuse_non_finite()
    return [_centre(gram, origin, source.n_columns, intercept) for gram in grams]


def rows_if_small(source: Source) -> Rows | None:
    """The rows, if they are so few that the Python of a pass would outweigh its arithmetic."""
    if not (source.in_memory and 0 < source.n_columns * max(source.n_rows, 1000) <= _SMALL_CELLS):
        return None
    rows = source.collect()
    return None if isinstance(rows.features, DeviceBlock) else rows


@np.errstate(all="ignore")
def small_moments(rows: Rows, intercept: bool) -> Moments | None:
    """None where the rounding of a mean would show: for a constant, or a column far from zero."""
    width, weight, targets = rows.features.shape[1], rows.total_weight(), _targets(rows)
    columns = np.empty((width + len(targets), len(rows)))
    columns[:width], columns[width:] = rows.features.to_dense().T, targets
    means = rows.weigh(columns).sum(axis=1) * (intercept / (weight or np.nan))
    columns -= means[:, None]
    if rows.weights is not None:
        columns *= np.sqrt(rows.weights)
    products = inner_products(columns)
    spreads = (products.diagonal() / (means * means + 1e-100)).tolist()
    ordinary = 1e-6 * weight < min(spreads) and sum(spreads) < np.inf
    return Moments(width, weight, means, products) if ordinary else None


def inner_products(vectors: np.ndarray) -> np.ndarray:
    """Of each row with every other."""
    if len(vectors) > 17:
        return vectors @ vectors.T  # which exploits the symmetry, but is slow to start
    return scipy.linalg.blas.dgemm(1.0, vectors.T, vectors.T, trans_a=True).T


@np.errstate(all="ignore")
def _may_be_far(probe: Rows, centre: np.ndarray) -> bool:
    """Whether some compressed column would lose digits unless it were really centred."""
    summary = probe.features.summarise(probe.weight_sets(), centre)
    far = centre**2 * summary.weight > 100 * summary.squares[:, 0]
    return bool((far & ~stored_densely(probe.features)).any())


def _targets(rows: Rows) -> np.ndarray:
    return rows.targets if rows.targets.ndim == 2 else np.empty((0, len(rows)))


def _grams(weight_sets: WeightSets, origin: np.ndarray, precision: type, rows: Rows) -> np.ndarray:
    columns = rows.features.shape[1]
    targets = _targets(rows) - origin[columns:, None]
    return rows.features.grams(weight_sets(rows), origin[:columns], targets, precision)


def _centre(gram: np.ndarray, origin: np.ndarray, columns: int, intercept: bool) -> Moments:
    weight, products = float(gram[-1, -1]), gram[:-1, :-1].astype(np.float64)
    if not intercept or weight == 0:
        return Moments(columns, weight, origin, products)
    sums = gram[-1, :-1].astype(np.float64)
    offsets = sums / weight
    if products.size:  # In place, since fresh memory would cost more than the arithmetic.
        products = scipy.linalg.blas.dger(-1.0, offsets, sums, a=products.T, overwrite_a=True).T
    constant = products.diagonal() <= 1e-14 * gram.diagonal()[:-1]
    if constant.any():
        products[constant] = products[:, constant] = 0.0
    return Moments(columns, weight, origin + offsets, products)
