"""Tables from files and frames, the types of their columns, and safe output.

A table is opened once and read in independent pieces. Each piece gives a chunk of cells and a
small profile; the merged profiles decide the schema, which turns the chunks into arrays.
"""

from lineate.tables.cells import is_absent
from lineate.tables.chunk import Chunk
from lineate.tables.columns import MISSING, UNSEEN, ColumnType
from lineate.tables.options import Kind, ReadOptions
from lineate.tables.piece import Piece
from lineate.tables.profile import Profile
from lineate.tables.schema import Schema, conform, resolve
from lineate.tables.table import Table, open_table
from lineate.tables.writing import atomic_output, check_output, write_table

__all__ = [
    "MISSING",
    "UNSEEN",
    "Chunk",
    "ColumnType",
    "Kind",
    "Piece",
    "Profile",
    "ReadOptions",
    "Schema",
    "Table",
    "atomic_output",
    "check_output",
    "conform",
    "is_absent",
    "open_table",
    "resolve",
    "write_table",
]
