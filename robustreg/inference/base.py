"""What an estimator says about its own error."""

from collections.abc import Callable
from dataclasses import dataclass

from robustreg.inference.normal import Normal


@dataclass(frozen=True)
class Inference:
    """Both parts are computed on demand. Where the coefficients have no distribution, a reason stands in for it."""

    coefficients: Callable[[], Normal] | str
    error_radius: Callable[[float], float]  # from delta, a bound on the root mean square gap to the best predictor
