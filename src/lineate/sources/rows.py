"""Some consecutive rows of a problem."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineate.blocks import Block
from lineate.runtime.arrays import Array, beside


@dataclass(slots=True)
class Rows:
    features: Block
    targets: np.ndarray  # class codes, or outputs × rows
    weights: np.ndarray | None = None
    start: int = 0  # the position of the first row in the whole source
    folds: np.ndarray | None = None
    clusters: np.ndarray | None = None

    def __len__(self) -> int:
        return self.features.shape[0]

    def take(self, rows: slice | np.ndarray) -> "Rows":
        return Rows(
            self.features.take(rows),
            self.targets[..., rows],
            None if self.weights is None else self.weights[rows],
            self.start + rows.start if isinstance(rows, slice) else self.start,
            None if self.folds is None else self.folds[rows],
            None if self.clusters is None else self.clusters[rows],
        )

    def weigh(self, values: Array) -> Array:
        return values if self.weights is None else values * beside(self.weights, values)

    def weight_sets(self) -> np.ndarray | None:
        """The weights as the one set that `Block.grams` and `Block.summarise` are to use."""
        return None if self.weights is None else self.weights[None]

    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    def lots(self) -> Array:
        """A number in [0, 1) for each row, for drawing samples.

        It depends on the row's position alone, so a sample is the same however the rows are split.
        Steps of the golden ratio spread it evenly over sorted and periodic tables alike.
        """
        return self.features.lots(self.start)


def stack_rows(parts: Sequence[Rows]) -> Rows:
    first, *others = parts
    if not others:
        return Rows(first.features, first.targets, first.weights, 0, first.folds, first.clusters)

    def joined(name: str) -> np.ndarray | None:
        arrays = [getattr(part, name) for part in parts]
        return None if arrays[0] is None else np.concatenate(arrays)

    features = first.features.stack([part.features for part in others])
    targets = np.concatenate([part.targets for part in parts], axis=-1)
    return Rows(features, targets, joined("weights"), 0, joined("folds"), joined("clusters"))
