"""The options of a fit, checked once."""

import math
from dataclasses import dataclass
from numbers import Integral

from robustreg.core.errors import InputError, keyword, require_choice, require_positive
from robustreg.core.means import ESTIMATORS, confidence

PARTS = ("huber", "score", "weighted anchor", "weighted score", "ridge", "floor", "sparse", "tournament")
MOST_CONTAMINATION = 0.25
MOST_FACTOR = 1e6  # for eta and kappa


@dataclass(frozen=True)
class Settings:
    """The keywords of `robustreg.fit`, which mirror the options of the command."""

    method: str = "adaptive"
    net: str | None = None
    intercept: bool = True
    standardize: bool | None = None
    eta: float | None = None
    contamination: float | str = "auto"
    mean: str = "trimmed"
    r: float | None = None
    missing: str | None = None
    shrink: bool | None = None  # aim at predictions; by default, only if the data choose the set's size
    lags: int | None = None
    delta: float = 0.05
    kappa: float = 1.0
    seed: int = 0
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_choice("mean", self.mean, tuple(ESTIMATORS))
        require_choice("missing", self.missing or "drop", ("drop", "error"))
        for part in self.without:
            require_choice("without", part, PARTS)
        confidence(self.delta)
        require_positive("kappa", self.kappa, MOST_FACTOR)
        require_positive("r", self.r)
        if self.eta is not None and not 1 <= self.eta <= MOST_FACTOR:
            raise InputError(
                f"{keyword('eta')} is {self.eta}. Give 1 for an exact covariance, or up to {MOST_FACTOR:g} for a "
                "crude one."
            )
        if self.lags is not None and not (self.lags >= 0 and self.lags % 1 == 0):
            raise InputError(f"{keyword('lags')} is {self.lags}. Give a whole number, 0 or more.")
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**63:
            raise InputError(f"{keyword('seed')} is {self.seed}. Give a whole number, 0 or more.")
        object.__setattr__(self, "seed", int(self.seed))  # numpy's integers overflow
        if not 0 <= self.fraction <= MOST_CONTAMINATION:
            raise InputError(
                f"{keyword('contamination')} is {self.contamination}. Give auto, or a fraction from 0 to "
                f"{MOST_CONTAMINATION}."
            )

    @property
    def fraction(self) -> float:
        """The share of rows that the user declared arbitrary."""
        try:
            return 0.0 if self.contamination == "auto" else float(self.contamination)
        except ValueError:
            return math.nan

    @property
    def keeps_every_row(self) -> bool:
        return self.contamination != "auto" and not self.fraction

    def uses(self, part: str) -> bool:
        return part not in self.without
