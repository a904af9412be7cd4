"""Files that are still being written, and a way to end the process that leaves none of them."""

import os
from pathlib import Path
from typing import NoReturn

drafts: set[Path] = set()


def abandon(code: int) -> NoReturn:
    """Ends at once, from any thread. An exception would surface as a traceback in whichever library was running."""
    for draft in list(drafts):
        draft.unlink(missing_ok=True)
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
    os._exit(code)
