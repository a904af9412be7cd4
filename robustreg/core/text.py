"""Lists, numbers and users' text, as messages and tables show them."""

import re
from collections.abc import Iterable
from itertools import islice

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot command a terminal."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
