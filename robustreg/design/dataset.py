"""Rows with the names that go with them: what a fit starts from, whether they came from arrays or from files."""

from dataclasses import dataclass, field

from robustreg.core.errors import Notice
from robustreg.core.rows import Rows
from robustreg.core.rows.census import Census, take_census
from robustreg.design.spec import ModelSpec, check_width


@dataclass(frozen=True)
class Dataset:
    rows: Rows
    spec: ModelSpec
    weights: str = "sample_weight"  # their name, for messages
    clustered: bool = False
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_width(self.spec.names)

    def census(self, missing: str | None, seed: int) -> Census:
        return take_census(self.rows, [*self.spec.sources, self.spec.target, self.weights], missing, seed)
