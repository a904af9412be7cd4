"""Rows with the names that go with them: what a fit starts from, whether they came from arrays or from files."""

from dataclasses import dataclass, field

from robustreg.errors import Notice
from robustreg.rows import Rows
from robustreg.schema import Column, check_width, terms_of


@dataclass(frozen=True)
class Dataset:
    rows: Rows
    columns: list[Column]
    target: str = "y"
    weights: str = "weights"
    clustered: bool = False
    named: bool = True  # the user named the columns, so labels can be matched to them
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_width(self.terms)

    @property
    def terms(self) -> list[str]:
        return terms_of(self.columns)

    @property
    def sources(self) -> list[str]:
        """The input column behind each feature, then the target and the weights."""
        return [*(column.name for column in self.columns for _ in column.terms), self.target, self.weights]
