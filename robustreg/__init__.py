"""Linear regression for the mean of heavy-tailed data, with a known covariance."""

from typing import TYPE_CHECKING, Any

from robustreg.chaining import AdmissibleSequence, admissible_sequence, chained_multiplier, chained_product
from robustreg.complexity.rademacher import generalisation_bound, khinchin_bounds, massart_bound, rademacher_complexity
from robustreg.errors import InputError, RobustregError
from robustreg.fitting import fit
from robustreg.means import median_of_means, trimmed_mean
from robustreg.model import Model, load_model
from robustreg.result import FitResult
from robustreg.sets import Box, CvxpySet, Ellipsoid, L1Ball, Simplex

if TYPE_CHECKING:
    from robustreg.estimator import TournamentRegressor as TournamentRegressor

__all__ = [
    "AdmissibleSequence",
    "Box",
    "CvxpySet",
    "Ellipsoid",
    "FitResult",
    "InputError",
    "L1Ball",
    "Model",
    "RobustregError",
    "Simplex",
    "admissible_sequence",
    "chained_multiplier",
    "chained_product",
    "fit",
    "generalisation_bound",
    "khinchin_bounds",
    "load_model",
    "massart_bound",
    "median_of_means",
    "rademacher_complexity",
    "trimmed_mean",
]


def __getattr__(name: str) -> Any:
    """scikit-learn is optional and slow to load, so it is imported only for those who ask for the estimator."""
    if name == "TournamentRegressor":
        from robustreg.estimator import TournamentRegressor

        return TournamentRegressor
    raise AttributeError(f"module 'robustreg' has no attribute {name!r}")
