"""Who runs a pass: this process over memory or spilled files, or a Dask cluster."""

from lineate.sources.rows import Rows
from lineate.sources.source import Source
from lineate.sources.store import MemoryStore, Store

__all__ = ["MemoryStore", "Rows", "Source", "Store"]
