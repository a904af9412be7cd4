"""The connection to a Dask scheduler, watched so that no failure of the cluster can hang the command."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from robustreg.cli.console import say
from robustreg.core.drafts import abandon
from robustreg.core.errors import InputError

PATIENCE = 20.0  # seconds without an answer, or without a worker; enough for a worker to restart


class _Watchdog(threading.Thread):
    """Ends the command unless it is fed. Dask itself waits for ever, even to close."""

    def __init__(self, address: str) -> None:
        super().__init__(daemon=True)
        self.fed, self.done = time.monotonic(), threading.Event()
        self.complaint = f"The scheduler at {address} does not answer, or has lost all its workers. Check the cluster."

    def run(self) -> None:
        while not self.done.wait(0.5):
            if time.monotonic() - self.fed > PATIENCE:
                say("error", self.complaint)
                abandon(2)

    def feed_from(self, client: Any) -> None:
        while not self.done.wait(1):
            with suppress(Exception):  # whatever went wrong, it was no answer
                if client.nthreads():
                    self.fed = time.monotonic()


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install robustreg with its [dask] extra.") from error
    logging.disable()  # Dask's logs repeat our message, with tracebacks
    watchdog = _Watchdog(scheduler)
    watchdog.start()
    try:
        try:
            client = Client(scheduler, timeout=PATIENCE / 2)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler}. Check the address, and that it runs."
            ) from error
        with client:
            if not client.nthreads():
                raise InputError(f"The scheduler at {scheduler} has no workers. Start some with dask worker.")
            threading.Thread(target=watchdog.feed_from, args=[client], daemon=True).start()
            try:
                yield
            except Exception as error:
                if client.status != "running" or isinstance(error, CancelledError | KilledWorker | CommClosedError):
                    raise InputError(watchdog.complaint) from error
                raise
    finally:
        watchdog.done.set()
        logging.disable(logging.NOTSET)
