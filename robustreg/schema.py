"""How input columns become features: a number stays one, and a text column becomes indicators."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from robustreg.errors import InputError

MOST_FEATURES = 5_000
MOST_LEVELS = 1_000


@dataclass(frozen=True)
class Column:
    name: str
    levels: tuple[str, ...] | None = None  # None for a number
    reference: str | None = None  # the level with no indicator

    @property
    def terms(self) -> list[str]:
        if self.levels is None:
            return [self.name]
        return [f"{self.name}[{level}]" for level in self.levels if level != self.reference]


def terms_of(columns: Iterable[Column]) -> list[str]:
    return [term for column in columns for term in column.terms]


def levels_in(labels: Sequence[str]) -> dict[str, list[str]]:
    """The levels that labels of the form NAME[LEVEL] give each name. A name may itself hold brackets."""
    found: dict[str, list[str]] = {}
    for label in labels:
        for opening in re.finditer(r"\[", label) if label.endswith("]") else ():
            found.setdefault(label[: opening.start()], []).append(label[opening.end() : -1])
    return found


def check_width(terms: Sequence[str]) -> None:
    if not terms:
        raise InputError("There are no features. Give a column besides the target that is not all one level.")
    if len(terms) > MOST_FEATURES:
        raise InputError(
            f"There are {len(terms):,} features, counting indicators, and the limit is {MOST_FEATURES:,}. Choose fewer "
            "with --features or --drop."
        )
    if len(set(terms)) < len(terms):
        twice = next(term for term in terms if terms.count(term) > 1)
        raise InputError(f"Two features are named {twice}. Rename one of the columns.")
