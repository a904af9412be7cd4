"""Standard error: notes, warnings and progress."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import typer

from robustreg.cli.flags import in_flags
from robustreg.core.errors import Notice
from robustreg.core.progress import listener
from robustreg.core.text import printable

PATIENCE = 0.7  # seconds of work before a progress bar appears


def say(kind: str, message: str) -> None:
    print(f"{kind}: {printable(in_flags(message))}", file=sys.stderr)


def emit(text: str, styled: bool = False) -> None:
    """Writes a result. A reader that has seen enough, such as head, ends the command quietly.

    `styled` text has had its users' words made printable already, and its control characters are its own.
    """
    try:
        sys.stdout.write(printable(text) if sys.stdout.isatty() and not styled else text)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would flush again as it exits
        if isinstance(error, BrokenPipeError):
            raise typer.Exit from None
        raise


def warn(notices: Iterable[Notice]) -> None:
    for notice in notices:
        say(f"warning [{notice.code}]", notice.message)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Shows long work on a terminal, and nothing anywhere else."""
    started = time.monotonic()
    shown: dict[str, Any] = {}
    with ExitStack() as stack:

        def draw(label: str, done: int, total: int | None) -> None:
            if not shown and time.monotonic() - started > PATIENCE:
                shown["bar"] = stack.enter_context(_bar())
            if shown:
                if shown.get("step") != (label, total):
                    for task in shown["bar"].task_ids:
                        shown["bar"].remove_task(task)
                    shown["step"], shown["task"] = (label, total), shown["bar"].add_task(label, total=total)
                shown["bar"].update(shown["task"], completed=done)

        stack.callback(listener.reset, listener.set(draw if sys.stderr.isatty() else None))
        yield


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
