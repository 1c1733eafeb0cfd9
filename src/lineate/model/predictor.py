"""All that is needed to turn new rows into predictions."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lineate.inference.estimates import quantile
from lineate.model.cases import Cases, filled
from lineate.model.census import Census
from lineate.model.design import Design
from lineate.model.outcome import Outcome
from lineate.tables import ColumnType

_INTERVAL_CELLS = 1 << 21  # worked on at a time


class Feature(Struct, frozen=True):
    column: ColumnType
    weights: list[list[float]]  # [level][output]; a number has one row
    terms: list[bool]  # whether each row was fitted, rather than fixed as the reference
    fill: int | float | None = None  # for a missing value: a number, or a level's position


class SparseFeatures(Struct, frozen=True):
    first_index: int
    width: int
    columns: list[int]  # counted from 0
    weights: list[list[float]]


class Noise(Struct, frozen=True):
    """A new row's error has the variance sd² (1 + |[terms − centre, 1] · root|²)."""

    sd: float
    degrees_of_freedom: float
    centre: list[float]
    root: list[list[float]]  # upper triangular: each row starts on the diagonal


class Predictor(Struct, frozen=True):
    outcome: Outcome
    intercepts: list[float]
    features: list[Feature]
    sparse: SparseFeatures | None
    baseline: list[float]  # the training rows' mean, or their share of each class
    impute: bool
    threshold: float = 0.5
    noise: Noise | None = None

    @classmethod
    def of(
        cls, outcome: Outcome, design: Design, census: Census, coefficients: np.ndarray, width: int
    ) -> "Predictor":
        *parts, rest = design.split(coefficients[:-1])
        features = []
        for at, (column, mask) in enumerate(zip(design.features, design.chosen, strict=True)):
            weights = np.zeros((len(mask), coefficients.shape[1]))
            weights[mask] = parts[at]
            fill = None if design.fills is None else design.fills[at]
            features.append(Feature(column, weights.tolist(), mask.tolist(), fill))
        sparse = None
        if design.first_index is not None:
            sparse = SparseFeatures(
                design.first_index, width, design.sparse_columns.tolist(), rest.tolist()
            )
        intercepts, baseline = coefficients[-1].tolist(), census.mean_target.tolist()
        return cls(outcome, intercepts, features, sparse, baseline, design.fills is not None)

    def trimmed(self, census: Census) -> "Predictor":
        """Without the columns that have no term, and the levels that only unused rows had."""
        features = []
        for feature, table in zip(self.features, census.levels, strict=True):
            if table is not None:
                seen = np.flatnonzero(table.any(axis=1)).tolist()
                feature = Feature(
                    replace(feature.column, levels=[feature.column.levels[at] for at in seen]),
                    [feature.weights[at] for at in seen],
                    [feature.terms[at] for at in seen],
                    None if feature.fill is None else seen.index(int(feature.fill)),
                )
            features += [feature] * any(feature.terms)
        levels = self.outcome.classes if self.outcome.column.levels else []
        outcome = replace(self.outcome, column=replace(self.outcome.column, levels=levels))
        return replace(self, features=features, outcome=outcome)

    def raw(self, cases: Cases) -> np.ndarray:
        """Outputs × rows. Sums run column by column, so no row depends on its neighbours."""
        raw = np.repeat(np.array(self.intercepts)[:, None], len(cases), axis=1)
        for feature, values in zip(self.features, cases.columns, strict=True):
            weights = np.array(feature.weights).T
            values = values if feature.fill is None else filled(values, feature.fill)
            raw += (
                weights.take(values, axis=1, mode="clip")
                if feature.column.levels
                else weights * values
            )
        if self.sparse and self.sparse.columns:
            raw += (cases.sparse[:, self.sparse.columns] @ np.array(self.sparse.weights)).T
        return raw

    def classify(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class, and the probabilities as classes × rows."""
        loss, positive = self.outcome.loss, self.outcome.positive
        if positive is None:
            return raw.argmax(axis=0), loss.mean(raw)
        probabilities = loss.mean(np.concatenate([-raw, raw] if positive else [raw, -raw]))
        chosen = probabilities[positive] >= self.threshold
        return np.where(chosen, positive, 1 - positive), probabilities

    def half_widths(self, cases: Cases, noise: Noise, level: float) -> np.ndarray:
        """Of the intervals that hold a new value with probability `level`."""
        design = Design(
            [feature.column for feature in self.features],
            [np.array(feature.terms) for feature in self.features],
            [feature.fill for feature in self.features] if self.impute else None,
            np.array(self.sparse.columns if self.sparse else [], np.intp),
            None,
        )
        size = len(noise.root[0])
        root = np.array([[0.0] * (size - len(row)) + row for row in noise.root])
        leverages = np.empty(len(cases))
        for rows in np.array_split(np.arange(len(cases)), 1 + len(cases) * size // _INTERVAL_CELLS):
            terms = design.block(cases.take(rows), 0).to_dense() - noise.centre
            leverages[rows] = np.square(terms @ root[:-1] + root[-1]).sum(axis=1)
        return quantile(level, noise.degrees_of_freedom) * noise.sd * np.sqrt(1 + leverages)
