"""Holds parsed rows for the later passes: in memory while they are few, then in a file with no name."""

import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import IO

import numpy as np

from robustreg.core.numerics import Array

MEMORY_BYTES = 200 * 2**20


class Spool:
    """The system deletes the file when the process ends, however it ends."""

    def __init__(self) -> None:
        self.held, self.lock = 0, threading.Lock()
        self.file: IO[bytes] | None = None

    def put(self, values: Array) -> Callable[[slice], Array]:
        """A function that gives back any run of these rows."""
        with self.lock:
            return self._put(values)

    def _put(self, values: Array) -> Callable[[slice], Array]:
        self.held += values.nbytes
        if self.held <= MEMORY_BYTES:
            return values.__getitem__
        if self.file is None:
            self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as the spool)
            weakref.finalize(self, self.file.close)
        offset, rest = self.file.seek(0, 2), np.ascontiguousarray(values).data.cast("B")
        while rest:
            rest = rest[self.file.write(rest) :]
        return partial(self._read, offset, *values.shape)

    def _read(self, offset: int, size: int, width: int, rows: slice) -> Array:
        assert self.file is not None
        start, stop, _ = rows.indices(size)
        with self.lock:
            self.file.seek(offset + 8 * start * width)
            return np.fromfile(self.file, count=(stop - start) * width).reshape(-1, width)
