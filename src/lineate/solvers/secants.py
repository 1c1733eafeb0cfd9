"""The memory of L-BFGS: recent moves, and the change that each made to the gradient."""

from functools import partial

import numpy as np
import scipy

from lineate.solvers.preconditioners import Inverse


class Secants:
    """Kept as matrices, so that the two-loop recursion is four products and two small solves."""

    def __init__(self, most: int, size: int) -> None:
        self.most = most
        self._moves, self._changes = np.empty((2, most, size))
        self._products = np.zeros((most, most))  # of each move with the same or a later change
        self._order: list[int] = []  # the rows in use, oldest first

    def __len__(self) -> int:
        return len(self._order)

    def clear(self) -> None:
        self._order = []

    def add(self, move: np.ndarray, change: np.ndarray) -> None:
        """In place of the oldest, and only if the curvature along `move` is positive."""
        if not np.vdot(move, change) > 0:
            return
        row = len(self) if len(self) < self.most else self._order.pop(0)
        self._order.append(row)
        self._moves[row], self._changes[row] = move.ravel(), change.ravel()
        self._products[: len(self), row] = self._moves[: len(self)] @ self._changes[row]

    def within(self, free: np.ndarray) -> "Secants":
        """As they apply while only the `free` coefficients move."""
        masked, free = Secants(self.most, free.size), free.ravel()
        for row in self._order:
            masked.add(self._moves[row] * free, self._changes[row] * free)
        return masked

    def latest(self) -> tuple[np.ndarray, float]:
        """The last change, and its product with the last move."""
        row = self._order[-1]
        return self._changes[row], self._products[row, row]

    def solve(self, vector: np.ndarray, inverse: Inverse, scale: float = 1.0) -> np.ndarray:
        """Apply `scale` × a rough `inverse` of the Hessian, corrected to agree with these secants.

        `vector` is overwritten, since copies of a long one would take as long as the products.
        """
        if not self._order:
            return scale * inverse(vector)
        order, divide = np.array(self._order), scipy.linalg.blas.dtrsv
        add_product = partial(scipy.linalg.blas.dgemv, overwrite_y=True)
        moves, changes = self._moves[: len(order)], self._changes[: len(order)]
        upper, shares = self._products[order[:, None], order], np.empty(len(order))
        shares[order] = first = divide(upper, (moves @ vector.ravel())[order])
        reduced = add_product(-1.0, changes.T, shares, 1.0, vector.ravel())
        result = inverse(reduced.reshape(vector.shape)).ravel()
        lacking = upper.diagonal() * first - scale * (changes @ result)[order]
        shares[order] = divide(upper, lacking, trans=True)
        return add_product(1.0, moves.T, shares, scale, result).reshape(vector.shape)
