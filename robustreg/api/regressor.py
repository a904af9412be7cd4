"""The scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from robustreg.api.fitting import fit_dataset
from robustreg.core.errors import InputError
from robustreg.core.matrices import Matrix
from robustreg.core.numerics import Array
from robustreg.core.settings import Settings
from robustreg.design.spec import ModelSpec
from robustreg.io.choice import ColumnChoice
from robustreg.io.frames import dataset_of
from robustreg.io.vectors import Vectors

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("TournamentRegressor needs scikit-learn. Install robustreg with its [sklearn] extra.") from error


class TournamentRegressor(RegressorMixin, BaseEstimator):
    """`robustreg.fit` for pipelines and searches. After `fit`: `coef_`, `intercept_`, and the whole `result_`."""

    def __init__(
        self,
        cov: Any = None,
        constraint: Any = None,
        *,
        fit_intercept: bool = True,
        method: str = "adaptive",
        standardize: bool | None = None,
        eta: float | None = None,
        contamination: float | str = "auto",
        mean: str = "trimmed",
        r: float | None = None,
        shrink: bool = True,
        delta: float = 0.05,
        kappa: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.cov, self.constraint, self.fit_intercept, self.method = cov, constraint, fit_intercept, method
        self.standardize, self.eta, self.contamination, self.mean = standardize, eta, contamination, mean
        self.r, self.shrink, self.delta, self.kappa, self.seed = r, shrink, delta, kappa, seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        options = self.get_params(deep=False)
        cov, constraint, intercept = (options.pop(key) for key in ("cov", "constraint", "fit_intercept"))
        X, y = validate_data(self, X, y, y_numeric=True)
        data = dataset_of(X, Vectors.of(y, sample_weight), ColumnChoice())
        if sample_weight is not None and not np.asarray(sample_weight).any():
            raise InputError("Every sample weight is zero. Give some rows a positive weight.")
        if hasattr(self, "feature_names_in_"):
            data = replace(data, spec=ModelSpec.of_numbers(self.feature_names_in_))
        matrix = None if cov is None else Matrix.of(cov)
        self.result_ = fit_dataset(data, matrix, constraint, Settings(intercept=intercept, **options))
        self.coef_, self.intercept_ = self.result_.coef, self.result_.intercept
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.result_.predict(validate_data(self, X, reset=False))
