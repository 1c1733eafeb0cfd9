"""What every kind of block can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from lineate.runtime.arrays import Array, to_host
from lineate.runtime.classes import frozen

GOLDEN_STEP = 0x9E3779B9


@frozen
class ColumnSummary:
    """Weighted sums about a centre, for each of several sets of weights."""

    weight: np.ndarray  # sets
    sums: np.ndarray  # columns × sets
    squares: np.ndarray  # columns × sets
    reach: np.ndarray  # columns: the largest distance from the centre, however light the row

    def __add__(self, other: "ColumnSummary") -> "ColumnSummary":
        return ColumnSummary(
            self.weight + other.weight,
            self.sums + other.sums,
            self.squares + other.squares,
            np.maximum(self.reach, other.reach),
        )

    @property
    def offsets(self) -> np.ndarray:
        """The means, less the centre."""
        return self.sums / np.maximum(self.weight, 1e-300)

    @property
    def scatter(self) -> np.ndarray:
        """Sums of squares about the means: exactly zero where rounding is all that is left."""
        scatter = self.squares - self.sums * self.offsets
        return np.where(scatter <= 1e-14 * self.squares, 0.0, scatter)


class Block(ABC):
    """A matrix of rows × columns that is never changed.

    Coefficients are columns × outputs and per-row values are outputs × rows. Results by row stay on
    the block's device, and arguments by row may be there already. All else is on the host.
    """

    shape: tuple[int, int]
    dense_entries: float  # stored values in an average row
    sparse_entries: float = 0.0
    compiled = True  # whether the whole input is large enough to repay loading Numba
    ideal_bytes = 4 << 20  # stays in the shared cache between the two products of a pass
    threaded = True  # whether a pass gains from the thread pool

    @abstractmethod
    def take(self, rows: slice | np.ndarray) -> Self:
        """Some rows: a view for a slice, a copy for positions."""

    @abstractmethod
    def select(self, columns: np.ndarray) -> Self:
        """A copy of the columns at these ascending positions."""

    @abstractmethod
    def stack(self, others: Sequence[Self]) -> Self:
        """These rows followed by those of `others`."""

    @abstractmethod
    def shifted(self, shift: np.ndarray | None) -> Self:
        """X − shift in float64, ready for several products. Sparse columns are not shifted."""

    @abstractmethod
    def map_values(self, function: Callable[[np.ndarray, Any], np.ndarray]) -> "Block":
        """Replace the stored values by `function(values, columns)`, which must keep zeros."""

    @abstractmethod
    def product(self, coefficients: np.ndarray) -> Array:
        """(X @ coefficients)ᵀ."""

    @abstractmethod
    def transposed_product(self, values: Array) -> np.ndarray:
        """Xᵀ @ valuesᵀ."""

    @abstractmethod
    def grams(
        self,
        weights: Array | None,
        centre: np.ndarray,
        targets: np.ndarray | None = None,
        precision: type = np.float64,
    ) -> np.ndarray:
        """Zᵀ diag(w) Z with Z = [X − centre, targetsᵀ, 1], for each row w ≥ 0 of `weights`."""

    @abstractmethod
    def summarise(self, weights: Array | None, centre: np.ndarray) -> ColumnSummary:
        """Column sums about `centre`, for each row of `weights`."""

    @abstractmethod
    def distances(self, centre: np.ndarray, scales: np.ndarray) -> Array:
        """Σ scales × (x − centre)² for each row. Sparse columns are measured from zero."""

    @abstractmethod
    def to_dense(self) -> np.ndarray:
        """A float64 host array, which may share memory with the block."""

    def to_sparse(self) -> Any:
        """A SciPy sparse array."""
        from scipy.sparse import csr_array

        return csr_array(self.to_dense())

    def place(self, values: Array) -> Array:
        """`values` on the block's device."""
        return values

    def lots(self, start: int) -> Array:
        """The fractions of (start + 1) × the golden ratio, (start + 2) × it, ... to 32 bits."""
        steps = np.arange(self.shape[0], dtype=np.uint32)
        steps += np.uint32((start + 1) % 2**32)
        steps *= np.uint32(GOLDEN_STEP)
        return steps * 2.0**-32

    def raw(self, coefficients: np.ndarray) -> Array:
        """Raw predictions, for coefficients whose last row is the intercept."""
        intercepts = self.place(coefficients[-1][:, None])  # now, or it waits for the product
        raw = self.product(coefficients[:-1])
        raw += intercepts
        return raw

    def host_raw(self, coefficients: np.ndarray) -> np.ndarray:
        return to_host(self.raw(coefficients))
