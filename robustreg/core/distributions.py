"""Quantiles and tails. scipy is loaded only once one is needed."""

from typing import Any


def student_quantile(share: float, df: Any) -> Any:
    from scipy.special import stdtrit

    return stdtrit(df, share)


def chi_square_quantile(share: float, df: float) -> float:
    """Divided by the degrees of freedom."""
    from scipy.special import gammaincinv

    return float(2 * gammaincinv(df / 2, share) / df)


def f_quantile(share: float, numerator: float, denominator: float) -> float:
    from scipy.special import fdtri

    return float(fdtri(numerator, denominator, share))


def f_tail(statistic: Any, numerator: Any, denominator: Any) -> Any:
    from scipy.special import fdtrc

    return fdtrc(numerator, denominator, statistic)
