"""Passes over the rows. A pass maps each chunk to sums and picked rows, and merges them; see `Rows.fold`."""

from robustreg.core.rows.chunks import Chunk, Picked, Rows
from robustreg.core.rows.local import LocalRows, in_memory

__all__ = ["Chunk", "LocalRows", "Picked", "Rows", "in_memory"]
