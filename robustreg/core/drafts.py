"""Files that are still being written, and a way to end the process that leaves none of them."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NoReturn

_drafts: set[Path] = set()
_lock = threading.Lock()


@contextmanager
def drafting(draft: Path) -> Iterator[IO[bytes]]:
    """A new file, which is removed at the end unless it has been renamed."""
    try:
        with _lock:
            _drafts.add(draft)
            file = draft.open("xb")
        with file:
            yield file
    finally:
        draft.unlink(missing_ok=True)
        with _lock:
            _drafts.discard(draft)


def abandon_on_signals() -> None:
    """A thread waits for them. A handler would not do: polars installs its own, under which a read goes on waiting."""
    if hasattr(signal, "sigwait"):
        numbers = {
            each for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN
        }
        signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
        threading.Thread(target=lambda: abandon(128 + signal.sigwait(numbers)), daemon=True).start()


def abandon(code: int) -> NoReturn:
    """Ends at once, from any thread. An exception would surface as a traceback in whichever library was running."""
    _lock.acquire()  # for good, so that no new draft is begun
    for draft in _drafts:
        draft.unlink(missing_ok=True)
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
    os._exit(code)
