"""What can go wrong: errors that stop a command, and notices that do not."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice


class RobustregError(Exception):
    """The base of every error that robustreg raises on purpose."""


class InputError(RobustregError, ValueError):
    """Bad data or options. The message gives the cause, then the fix."""


@dataclass(frozen=True)
class Notice:
    """A warning about a result. Programs may rely on `code`; the wording of `message` may change."""

    code: str
    message: str


def listing(items: Iterable[object], total: int | None = None, most: int = 8) -> str:
    """The first few of `items` for a message, as in "a, b, c and 4 more"."""
    if total is None:
        items = list(items)
        total = len(items)
    shown = [str(item) for item in islice(items, most)]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def rounded(value: float, digits: int = 3) -> str:
    """A number for people: 41,700, not 4.17e+04. Nothing for NaN."""
    if 1000 <= abs(value) < 1e12:
        return f"{float(f'{value:.{digits}g}'):,.0f}"
    return "" if value != value else f"{value:.{digits}g}"
