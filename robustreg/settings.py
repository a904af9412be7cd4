"""The options of a fit, checked once."""

import math
from dataclasses import dataclass
from typing import Any

from robustreg.errors import InputError
from robustreg.means import ESTIMATORS, confidence

METHODS = ("adaptive", "cover", "mom", "erm")
PARTS = ("huber", "score", "weighted anchor", "weighted score", "ridge", "floor", "sparse", "tournament")
MOST_CONTAMINATION = 0.25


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
    shrink: bool = True
    delta: float = 0.05
    kappa: float = 1.0
    seed: int = 0
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_choice("--method", self.method, METHODS)
        require_choice("--mean", self.mean, tuple(ESTIMATORS))
        require_choice("--missing", self.missing or "drop", ("drop", "error"))
        require_choice("--net", self.net or "cover", ("adaptive", "cover"))
        for part in self.without:
            require_choice("without", part, PARTS)
        confidence(self.delta)
        require_positive("--kappa", self.kappa)
        require_positive("--r", self.r)
        if self.net and self.method not in ("mom", self.net):
            raise InputError("--net chooses the net of --method mom. Add that method, or drop --net.")
        if self.eta is not None and not 1 <= self.eta < math.inf:
            raise InputError(f"--eta is {self.eta}. Give 1 for an exact covariance, or more for a crude one.")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"--seed is {self.seed}. Give a whole number, 0 or more.")
        if self.fraction and not self.screens:
            raise InputError("cover and erm use every row, so they take no --contamination. Use --method adaptive.")

    @property
    def fraction(self) -> float:
        """The share of rows that the user declared arbitrary."""
        try:
            share = 0.0 if self.contamination == "auto" else float(self.contamination)
        except ValueError:
            share = math.nan
        if not 0 <= share <= MOST_CONTAMINATION:
            raise InputError(
                f"--contamination is {self.contamination}. Give auto, or a fraction from 0 to {MOST_CONTAMINATION}."
            )
        return share

    @property
    def covers(self) -> bool:
        return "cover" in (self.method, self.net)

    @property
    def screens(self) -> bool:
        return self.method != "erm" and not self.covers and (self.contamination == "auto" or self.fraction > 0)

    def uses(self, part: str) -> bool:
        return part not in self.without and (self.shrink or part not in ("ridge", "floor"))


def require_choice(option: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {value!r}. Choose from {', '.join(choices)}.")


def require_positive(option: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"{option} is {value}. Give a positive number.")
