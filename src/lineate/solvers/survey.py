"""A first look at the columns: where they lie, how they spread, and how best to store them."""

from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np

from lineate.blocks import Block, ColumnSummary, DenseBlock, SparseBlock
from lineate.runtime.classes import frozen
from lineate.sources import Rows, Source

_PROBE_ROWS = 4096
_PROBE_BYTES = 4 << 20
_SPIKY = 50.0  # the largest squared deviation in variances; a normal column stays under 30
_FAR = 1e4  # the squared mean in variances, from which products lose digits unless X is shifted
_MOSTLY_ZERO = 0.08


class MissedRowsError(Exception):
    """There are extreme rows that the probe did not see."""


@frozen
class Survey:
    """Without an intercept nothing may be centred, so the means are zero and the rest follows."""

    source: Source  # the same rows, perhaps stored in a better way
    probe: Rows  # a small sample, weighted to stand for all the rows
    mean: np.ndarray
    variance: np.ndarray
    reach: np.ndarray
    exact: bool  # whether the figures come from every row, not just from the probe

    def with_dense(self, wanted: np.ndarray) -> Source:
        """The source with these columns stored densely, so that they can really be centred."""
        already = stored_densely(self.probe.features)
        if already[wanted].all():
            return self.source
        dense = np.flatnonzero(wanted | already)
        return self.source.view(partial(_repack, dense)).stored()

    def confirm(
        self, squares: np.ndarray, weights: np.ndarray, columns: np.ndarray | None = None
    ) -> None:
        """Compare with weighted sums of squares over other rows, as columns × sets."""
        variance = self.variance if columns is None else self.variance[columns]
        if not self.exact and (squares > _SPIKY * variance[:, None] * weights.max()).any():
            raise MissedRowsError

    @cached_property
    def spiky(self) -> np.ndarray:
        """Columns in which a few rows hold most of the information: flags and heavy tails."""
        return self.reach * self.reach > _SPIKY * self.variance

    @cached_property
    def units(self) -> np.ndarray:
        """A typical change in each column, in the rows where it changes at all."""
        return np.where(self.spiky, self.reach, np.sqrt(self.variance))

    @cached_property
    def uncorrelated(self) -> bool:
        """Whether dense columns are nearly so: their correlations then stretch no vector much."""
        if self.source.sparse_entries or self.spiky.any() or self.far.any():
            return False
        block, width = self.probe.features, len(self.mean)
        scales = 1 / np.sqrt(self.variance + 1e-300)[:, None]
        signs = np.sign(np.sin(np.arange(1, 4 * width + 1) ** 2)).reshape(width, 4)
        slopes = signs * scales
        raw = self.probe.weigh(block.host_raw(np.vstack([slopes, -self.mean @ slopes])))
        products = block.transposed_product(raw) - self.mean[:, None] * raw.sum(axis=1)
        stretch = np.square(products * scales / self.probe.total_weight()).mean()
        return bool(stretch < 1.3 + width / len(self.probe))  # Chance alone gives the last term.

    @cached_property
    def far(self) -> np.ndarray:
        return self.mean * self.mean > _FAR * self.variance

    @cached_property
    def shift(self) -> np.ndarray | None:
        """What must really be subtracted from each block. Usually nothing."""
        far = self.far & (self.variance > 0)
        return np.where(far, self.mean, 0.0) if far.any() else None


def stored_densely(block: Block) -> np.ndarray:
    dense = np.full(block.shape[1], not isinstance(block, SparseBlock))
    if isinstance(block, SparseBlock):
        dense[block.positions] = True
    return dense


def draw_probe(source: Source, size: int = _PROBE_BYTES) -> Rows:
    count = int(min(_PROBE_ROWS, max(size // max(source.row_bytes, 1), 100)))
    if source.n_rows <= 2 * count:
        return source.collect()
    count = min(count, max(source.n_rows // 8, 500))
    positions = (_spots(count) * source.n_rows).astype(np.intp)
    probe = source.gather(partial(_rows_at, positions), whole=True)
    if probe.total_weight() == 0:
        probe.weights = None
    probe.weights = probe.weigh(np.full(count, source.n_rows / count))
    return probe


@lru_cache(16)
def _spots(count: int) -> np.ndarray:
    """Spread evenly over [0, 1), but with no period that a table could share."""
    return np.sort(np.arange(count) * 0.6180339887498949 % 1.0)


def _rows_at(positions: np.ndarray, rows: Rows) -> Rows:
    first, last = np.searchsorted(positions, [rows.start, rows.start + len(rows)])
    return rows.take(positions[first:last] - rows.start)


def rough_centre(probe: Rows) -> np.ndarray:
    block = probe.features
    shares = probe.weigh(np.full((1, len(probe)), 1.0 / probe.total_weight()))
    with np.errstate(all="ignore"):
        return block.transposed_product(shares)[:, 0]


def take_survey(source: Source, intercept: bool, exact: bool = False) -> Survey:
    """Survey from the probe where that is enough, and otherwise from one pass."""
    probe = draw_probe(source)
    centre = rough_centre(probe) if intercept else np.zeros(source.n_columns)
    whole = len(probe) == source.n_rows

    def survey_of(rows: Source) -> Survey:
        summary = rows.reduce(partial(_summarise, centre), summary_bytes=24 * len(centre))
        if not np.isfinite(summary.squares.sum()):
            raise source.refuse_non_finite()
        spread = summary.scatter if intercept else summary.squares
        mean = centre + summary.offsets[:, 0] if intercept else centre
        variance = spread[:, 0] / summary.weight
        return Survey(source, probe, mean, variance, summary.reach, exact=rows is source)

    if not (exact or whole or source.sparse_entries):
        survey = survey_of(Source.of(probe))
        if survey.variance.all() and not survey.spiky.any():
            return survey
    survey = survey_of(source)
    repacked = survey.with_dense(survey.far) if source.sparse_entries else source
    return survey if repacked is source else take_survey(repacked, intercept, exact)


def compress_if_mostly_zero(source: Source) -> Source:
    """One-hot columns in a dense array: after one read, every pass skips their zeros."""
    if not source.in_memory or source.dense_entries < 24 or source.n_rows * source.n_columns < 2e6:
        return source
    probe = draw_probe(source, _PROBE_BYTES // 8).features
    if not isinstance(probe, DenseBlock):
        return source
    filled = np.count_nonzero(probe.values, axis=0) / probe.shape[0]
    if filled.mean() > _MOSTLY_ZERO:
        return source
    return Source.of(source.gather(partial(_repack, np.flatnonzero(filled > 0.5))))


def _summarise(centre: np.ndarray, rows: Rows) -> ColumnSummary:
    return rows.features.summarise(rows.weight_sets(), centre)


def _repack(dense: np.ndarray, rows: Rows) -> Rows:
    return replace(rows, features=SparseBlock.repack(rows.features, dense))
