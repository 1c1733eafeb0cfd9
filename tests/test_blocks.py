"""Every kind of block against plain NumPy on the same matrix."""

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from lineate.blocks import DenseBlock, DeviceBlock, Layout, SparseBlock
from lineate.runtime.arrays import to_host


def from_codes(matrix):
    width = matrix.shape[1]
    coded = [(np.array([at]), np.where(matrix[:, at] != 0, 0, -1)) for at in (width - 2, width - 1)]
    return SparseBlock.from_codes(DenseBlock(matrix[:, :-2]), np.arange(width - 2), coded, width)


def on_device(matrix):
    return DeviceBlock(array_api_strict.asarray(matrix, device=array_api_strict.Device("device1")))


KINDS = {
    "plain": DenseBlock,
    "compiled": lambda matrix: DenseBlock(matrix, compiled=True),
    "fortran": lambda matrix: DenseBlock(np.asfortranarray(matrix), compiled=True),
    "float32": lambda matrix: DenseBlock(matrix.astype(np.float32), compiled=True),
    "integer": lambda matrix: DenseBlock(matrix.astype(np.int8), compiled=True),
    "fortran32": lambda matrix: DenseBlock(np.asfortranarray(matrix, np.float32), compiled=True),
    "later rows": lambda matrix: DenseBlock(np.r_[matrix, matrix].copy("F")[len(matrix) :], True),
    "other rows": lambda matrix: DenseBlock(matrix.repeat(2, axis=0).copy("F")[::2], True),
    "csc": lambda matrix: SparseBlock.from_scipy(sparse.csc_array(matrix)),
    "codes": from_codes,
    "compressed": lambda matrix: SparseBlock.repack(DenseBlock(matrix), np.array([1])),
    "split": lambda matrix: SparseBlock.repack(KINDS["csc"](matrix), np.array([0, 2])),
    "device": on_device,
}


@pytest.fixture(params=[(7, 3), (300, 29), (129, 70)], ids=str)
def matrix(request):
    random = np.random.default_rng(0)
    values = random.integers(-9, 9, request.param) * (random.random(request.param) < 0.5)
    values[:, -2:] = values[:, -2:] != 0
    return values.astype(float)


@pytest.fixture(params=KINDS)
def block(request, matrix):
    return KINDS[request.param](matrix)


@pytest.mark.parametrize("outputs", [1, 3])
def test_products(block, matrix, outputs):
    random = np.random.default_rng(1)
    coefficients = random.normal(size=(matrix.shape[1], outputs))
    values = random.normal(size=(outputs, len(matrix)))
    assert_allclose(to_host(block.product(coefficients)), (matrix @ coefficients).T, atol=1e-12)
    assert_allclose(block.transposed_product(block.place(values)), matrix.T @ values.T, atol=1e-11)


@pytest.mark.parametrize(("precision", "tolerance"), [(np.float64, 1e-10), (np.float32, 0.05)])
def test_grams_and_summaries(block, matrix, precision, tolerance):
    random = np.random.default_rng(2)
    weights = random.random((2, len(matrix))) * (random.random((2, len(matrix))) < 0.7)
    centre, targets = random.normal(size=matrix.shape[1]), random.normal(size=(2, len(matrix)))
    rows = np.c_[matrix - centre, targets.T, np.ones(len(matrix))]
    expected = np.einsum("gi,ij,ik->gjk", weights, rows, rows)
    assert_allclose(block.grams(weights, centre, targets, precision), expected, atol=tolerance)
    assert_allclose(block.grams(None, centre, targets, precision)[0], rows.T @ rows, atol=tolerance)
    summary = block.summarise(weights[:1], centre)
    assert_allclose(summary.sums, (matrix - centre).T @ weights[:1].T, atol=1e-10)
    assert_allclose(summary.squares, np.square(matrix - centre).T @ weights[:1].T)
    origin = np.zeros_like(centre)
    assert_allclose(block.summarise(None, origin).reach, np.abs(matrix).max(axis=0))
    assert_allclose(to_host(block.distances(origin, centre)), np.square(matrix) @ centre)


def test_rows_and_columns(block, matrix):
    rows, columns = np.array([5, 0, 3]), np.array([0, matrix.shape[1] - 1])
    stacked = block.take(slice(2, 6)).stack([block.take(rows)])
    assert_allclose(stacked.to_dense(), np.r_[matrix[2:6], matrix[rows]])
    assert_allclose(block.select(columns).to_sparse().toarray(), matrix[:, columns])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("least_weight", [None, 0.0, 0.5])
def test_grams_of_long_rows(order, precision, least_weight):
    random = np.random.default_rng(0)
    X, targets = np.asarray(random.normal(1e4, size=(70, 1600)), order=order), np.ones((1, 70))
    weights = None if least_weight is None else np.linspace(least_weight, 2, 70)[None]
    design = np.c_[X - 1e4, np.ones((70, 2))]
    expected = (design.T if weights is None else design.T * weights) @ design
    [found] = DenseBlock(X).grams(weights, np.full(1600, 1e4), targets, precision)
    assert np.abs(found - expected).max() < 1e3 * np.finfo(precision).eps


@pytest.mark.parametrize("compiled", [False, True])
def test_a_layout_gives_each_chosen_level_a_column_and_negative_codes_none(compiled):
    rng = np.random.default_rng(0)
    masks = [np.arange(levels) % 3 != 1 for levels in (9, 300, 2, 7)]
    codes = [rng.integers(-2, len(mask), 2000) for mask in masks]
    codes = [column.astype(np.int16 if column.max() > 127 else np.int8) for column in codes]
    number = rng.normal(size=2000)
    block = Layout([*masks, None]).block([*codes, number], 2000, compiled)
    flags = [c[:, None] == np.flatnonzero(mask) for c, mask in zip(codes, masks, strict=True)]
    np.testing.assert_array_equal(block.to_dense(), np.column_stack([*flags, number]))
