"""Rows of X in one kind of storage, behind the few products that solvers need."""

from lineate.blocks.base import Block, ColumnSummary
from lineate.blocks.dense import DenseBlock
from lineate.blocks.device import DeviceBlock
from lineate.blocks.layout import Layout
from lineate.blocks.sparse import SparseBlock

__all__ = ["Block", "ColumnSummary", "DenseBlock", "DeviceBlock", "Layout", "SparseBlock"]
