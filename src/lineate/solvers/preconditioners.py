"""Three approximate inverses of the Hessian, from the cheapest to the best."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import scipy

from lineate.runtime.threads import ordered_map
from lineate.solvers.cholesky import cholesky, solve_factored
from lineate.solvers.costs import factor_cost, gram_row_cost, pass_cost
from lineate.solvers.hessian import Hessian
from lineate.solvers.objective import Objective
from lineate.solvers.shrinkage import remove_noise

Inverse = Callable[[np.ndarray], np.ndarray]

_BYTES_PER_PASS = 10 << 20
_CELLS_WORTH_SAMPLING = 200_000


class TooCoarseError(Exception):
    """The Hessian is too ill-conditioned for float32, or out of its range."""


class Preconditioner(ABC):
    """A way to build an inverse for one objective, and what that costs."""

    coupled = False  # whether it would be the true inverse, given every row

    def __init__(self, objective: Objective) -> None:
        self.objective, self.source = objective, objective.source
        self.terms, self.outputs = self.source.n_columns + 1, objective.loss.outputs
        # Adding a constant to every class changes nothing, so softmax has one direction less.
        self.directions = max(self.outputs - 1, 1)
        self.pass_cost = pass_cost(self.source, self.outputs)
        self.flat_direction: np.ndarray | None = None  # one that the last inverse leaves out

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """How many matrices there are, and their size."""

    @abstractmethod
    def build(self, hessian: Hessian, gradient: np.ndarray) -> Inverse: ...

    @property
    def population(self) -> float:
        """What a sample for one matrix is drawn from."""
        return self.source.n_rows

    @property
    def memory(self) -> float:
        count, size = self.shape
        return 8.0 * (count + 2) * size * size

    def usual_sample(self) -> float:
        """Each tenfold rise in the sample gains a digit every two passes, so spend a pass on it."""
        count, size = self.shape
        # Only compiled loops skip the rows that a sample leaves out.
        compiled = self.objective.survey.probe.features.compiled
        if not compiled and self.source.n_rows * self.terms < _CELLS_WORTH_SAMPLING:
            return np.inf
        affordable = self.pass_cost / (count * gram_row_cost(self.source))
        return max(affordable, 20 * size)

    def cost(self, sample: float) -> float:
        count, size = self.shape
        rows = min(sample, self.population)
        return self.pass_cost / 2 + count * (rows * gram_row_cost(self.source) + factor_cost(size))


class Diagonal(Preconditioner):
    """Each column's variance about its mean, both weighted by curvature."""

    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        self._last: np.ndarray | None = None
        # With one output, curvature changes all the ordinary dense columns alike.
        plain = not (self.source.sparse_entries or objective.survey.spiky.any())
        self._reluctance = 4 if plain and self.outputs == 1 else 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.terms * self.outputs, 1

    def cost(self, sample: float) -> float:
        return 9 * self._reluctance * self.pass_cost  # two passes, and it outdates the history

    def _compare_with_last(self, inverse: np.ndarray) -> None:
        """L-BFGS corrects the overall scale itself, so a build that changes only that is wasted."""
        last, self._last = self._last, inverse[:-1]
        if last is not None:
            ratios = (inverse[:-1] + 1e-300) / (last + 1e-300)
            alike = ratios.max() < 3 * ratios.min()
            self._reluctance = min(4 * self._reluctance, 16) if alike else 1

    def build(self, hessian: Hessian, gradient: np.ndarray) -> Inverse:
        objective, summary = self.objective, hessian.diagonal()
        intercept = objective.problem.intercept
        offsets = summary.offsets if intercept else np.zeros_like(summary.sums)
        scatter = summary.scatter if intercept else summary.squares
        diagonal = np.vstack([scatter, summary.weight]) + objective.l2
        inverse = np.divide(1.0, diagonal, out=np.zeros_like(diagonal), where=diagonal > 1e-300)
        inverse[~objective.free] = 0.0
        self._compare_with_last(inverse)

        def solve(vector: np.ndarray) -> np.ndarray:
            step = vector.copy()
            step[:-1] -= offsets * vector[-1]
            step *= inverse
            step[-1] -= np.einsum("jk,jk->k", offsets, step[:-1])
            # Under an L1 penalty only the intercepts are free to share a constant.
            _sum_to_zero(step if objective.problem.penalty.smooth else step[-1:])
            return step

        return solve


class ByClass(Preconditioner):
    """One matrix over the columns for each class, with nothing between classes."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.outputs, self.terms

    def build(self, hessian: Hessian, gradient: np.ndarray) -> Inverse:
        def invert(gram_and_slopes: tuple[np.ndarray, np.ndarray]) -> Inverse:
            gram, slopes = gram_and_slopes
            return _invert(gram, hessian, slopes)[0]

        inverses: list[Inverse] = []
        passes = min(-(-self.outputs * 4 * self.terms**2 // _BYTES_PER_PASS), self.outputs)
        for classes in np.array_split(np.arange(self.outputs), passes):
            pairs = zip(hessian.by_class(classes), gradient.T[classes], strict=True)
            inverses += ordered_map(invert, list(pairs))

        def solve(vector: np.ndarray) -> np.ndarray:
            parts = zip(inverses, vector.T, strict=True)
            return _sum_to_zero(np.column_stack([inverse(part) for inverse, part in parts]))

        return solve


class Full(Preconditioner):
    """The whole Hessian, with softmax's first class held still."""

    coupled = True

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.directions * self.terms

    @property
    def _pairs(self) -> int:
        return max(self.outputs * (self.outputs - 1) // 2, 1)

    @property
    def population(self) -> float:
        return self.source.n_rows * self._pairs

    def cost(self, sample: float) -> float:
        return super().cost(sample) + 3 * min(self.population, sample * self._pairs)

    def build(self, hessian: Hessian, gradient: np.ndarray) -> Inverse:
        blocks = hessian.full()
        if self.outputs == 1:
            if hessian.sampled:
                rows = min(hessian.sample, hessian.objective.source.n_rows)
                remove_noise(blocks[0, :-1, 0, :-1], hessian.coefficients[:-1, 0], rows)
            inverse, flat = _invert(blocks[0, :, 0], hessian, gradient[:, 0])
        else:
            # The penalty is on the classes' differences from their mean.
            coupling = np.eye(self.directions) - 1.0 / self.outputs
            matrix = blocks[1:, :, 1:].reshape(self.shape[1], -1)
            inverse, flat = _invert(matrix, hessian, self._stacked(gradient), coupling)
        self.flat_direction = None if flat is None else self._unstacked(flat)
        return lambda vector: self._unstacked(inverse(self._stacked(vector)))

    def _stacked(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients.T[-self.directions :].ravel()

    def _unstacked(self, vector: np.ndarray) -> np.ndarray:
        if self.outputs == 1:
            return vector[:, None]
        coefficients = np.zeros((self.terms, self.outputs))
        coefficients[:, 1:] = vector.reshape(-1, self.terms).T
        return _sum_to_zero(coefficients)


def _sum_to_zero(step: np.ndarray) -> np.ndarray:
    if (outputs := step.shape[1]) > 1:
        # NumPy is slow to broadcast along a short row, so a few outputs each get their own copy.
        step -= step @ np.full((outputs, outputs if outputs <= 16 else 1), 1.0 / outputs)
    return step


@np.errstate(over="ignore")
def _invert(
    gram: np.ndarray, hessian: Hessian, gradient: np.ndarray, coupling: np.ndarray | None = None
) -> tuple[Inverse, np.ndarray | None]:
    """The inverse of gram + coupling ⊗ diag(l2) on the free terms, and any direction left out."""
    objective, terms = hessian.objective, len(hessian.objective.l2)
    matrix: np.ndarray = gram.astype(hessian.precision, order="C")
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1].reshape(-1, terms)
    if coupling is None:
        diagonal += objective.l2[:, 0]
    else:
        blocks = matrix.reshape(len(coupling), terms, len(coupling), terms)
        np.einsum("kjlj->klj", blocks)[...] += coupling[:, :, None] * objective.l2[:, 0]
    if hessian.sampled:
        # A column that the sample missed altogether still has some curvature.
        missed = diagonal[:, :-1] == 0
        diagonal[:, :-1] += missed * 1e-5 * diagonal[:, -1:] * objective.survey.variance
    scales = (objective.free / np.sqrt(diagonal.astype(np.float64) + 1e-300)).ravel()
    coarse, used = hessian.precision is np.float32, diagonal[:, objective.free]
    if coarse and not ((used > 1e-25) & (used < 1e35)).all():
        raise TooCoarseError
    matrix *= (rounded := scales.astype(matrix.dtype))
    matrix *= rounded[:, None]
    diagonal[...] = 1.0
    factor = cholesky(matrix, overwrite=coarse)  # Only float64 has a use for a singular one.
    pivot = 0.0 if factor is None else factor.diagonal().min() ** 2
    if coarse and not pivot > 1e-4:
        raise TooCoarseError
    if factor is not None and pivot > 1e-11:
        return lambda vector: scales * solve_factored(factor, scales * vector), None
    return _invert_singular(matrix, scales, gradient, 1e-6 if hessian.sampled else 1e-14)


def _invert_singular(
    matrix: np.ndarray, scales: np.ndarray, gradient: np.ndarray, floor: float
) -> tuple[Inverse, np.ndarray | None]:
    """Leave out the flat directions, but not one in which the objective still has a slope."""
    values, vectors = scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
    vectors *= scales[:, None]
    slopes = np.abs(gradient @ vectors)
    vanishing = values < 1e-14 * len(values)
    flat = vanishing & (slopes < 1e-11 * (1 + slopes.max()))
    inverses = np.where(flat, 0.0, 1.0 / np.where(vanishing, np.maximum(values, floor), values))
    left_out = vectors[:, flat].sum(axis=1) if flat.any() else None
    return lambda vector: vectors @ (inverses * (vector @ vectors)), left_out
