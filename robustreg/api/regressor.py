"""The scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from robustreg.api.fitting import fit
from robustreg.core.errors import InputError
from robustreg.core.numerics import Array
from robustreg.io.frames import holds_text
from robustreg.io.vectors import check_pairing


class TournamentRegressor(RegressorMixin, BaseEstimator):
    """`robustreg.fit` for pipelines and searches. After `fit`: `coef_`, `intercept_`, and the whole `result_`.

    Here `frequency`, `cluster`, `time` and `absorb` name columns of X. As vectors, the first three go to `fit`. A
    `formula` needs no left side, since y is given.
    """

    def __init__(
        self,
        cov: Any = None,
        constraint: Any = None,
        *,
        fit_intercept: bool = True,
        method: str = "adaptive",
        net: str | None = None,
        standardize: bool | None = None,
        eta: float | None = None,
        contamination: float | str = "auto",
        mean: str = "trimmed",
        r: float | None = None,
        missing: str | None = None,
        shrink: bool = True,
        delta: float = 0.05,
        kappa: float = 1.0,
        seed: int = 0,
        without: tuple[str, ...] = (),
        frequency: Any = None,
        cluster: Any = None,
        time: Any = None,
        lags: int | None = None,
        features: Sequence[str] = (),
        drop: Sequence[str] = (),
        categorical: Sequence[str] = (),
        reference: Mapping[str, Any] | None = None,
        na: Sequence[Any] = (),
        formula: str | None = None,
        absorb: Any = None,
        population: Any = None,
    ) -> None:
        self.cov, self.constraint, self.fit_intercept, self.method = cov, constraint, fit_intercept, method
        self.standardize, self.eta, self.contamination, self.mean = standardize, eta, contamination, mean
        self.r, self.shrink, self.delta, self.kappa, self.seed = r, shrink, delta, kappa, seed
        self.net, self.missing, self.without = net, missing, without
        self.frequency, self.cluster, self.time, self.lags = frequency, cluster, time, lags
        self.features, self.drop, self.categorical, self.reference, self.na = features, drop, categorical, reference, na
        self.formula, self.absorb, self.population = formula, absorb, population

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, frequency: Any = None, cluster: Any = None, time: Any = None
    ) -> Self:
        vectors = {"sample_weight": sample_weight, "frequency": frequency, "cluster": cluster, "time": time}
        check_pairing({"X": X, "y": y, **vectors}, reordered_only=True)  # scikit-learn's own steps renumber rows
        options = self.get_params(deep=False) | {
            name: _unlabelled(each) for name, each in vectors.items() if each is not None
        }
        options["intercept"] = options.pop("fit_intercept")
        if self._reads_itself(X):
            validate_data(self, X, y, skip_check_array=True)
        else:
            table, y = validate_data(self, X, y, y_numeric=True, accept_sparse="csr")
            X = X if hasattr(X, "columns") else table
        if sample_weight is not None and not np.asarray(sample_weight).any():
            raise InputError("Every sample weight is zero. Give some rows a positive weight.")
        self.result_ = fit(X, _unlabelled(y), **options)
        self.coef_, self.intercept_ = self.result_.coef, self.result_.intercept
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        table = validate_data(self, X, reset=False, accept_sparse="csr", skip_check_array=self._reads_itself(X))
        return self.result_.predict(X if hasattr(X, "columns") else table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _reads_itself(self, X: Any) -> bool:
        """Whether X may hold what scikit-learn's check refuses: text, or gaps in cells that need not be used."""
        return holds_text(X) or bool(self.missing or self.formula)


def _unlabelled(vector: Any) -> Any:
    return vector.to_numpy() if hasattr(vector, "iloc") else vector
