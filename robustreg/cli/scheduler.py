"""The connection to a Dask scheduler."""

from collections.abc import Iterator
from contextlib import contextmanager

from robustreg.core.errors import InputError


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install robustreg with its [dask] extra.") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address, and that it runs.") from error
    with client:
        if not client.nthreads():
            raise InputError(f"The scheduler at {scheduler} has no workers. Start some with dask worker.")
        yield
