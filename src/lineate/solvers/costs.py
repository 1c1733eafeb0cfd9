"""Rough times in nanoseconds on one core, for choosing among routes that give the same answer."""

from lineate.sources import Source

NEGLIGIBLE = 3e5
_PYTHON = 8e4  # the interpreter's share of an iteration


def pass_cost(source: Source, outputs: int) -> float:
    """One gradient."""
    dense = source.dense_entries * (0.4 + 0.05 * outputs)
    sparse = source.sparse_entries * (1.5 + 0.3 * outputs)
    per_coefficient = 10 * source.n_columns * outputs
    return _PYTHON + source.n_rows * (dense + sparse + 6 * outputs) + per_coefficient


def gram_row_cost(source: Source) -> float:
    """One row's share of a Gram matrix."""
    dense, sparse = source.dense_entries + 1, source.sparse_entries
    return 8 + dense * (1 + 0.006 * dense) + sparse * (0.6 * sparse + 0.5 * dense)


def factor_cost(size: int) -> float:
    """Assembling and factorising a symmetric matrix."""
    return size * size * (8 + 0.004 * size)
