"""Quantiles. scipy is loaded only once one is needed."""


def student_quantile(share: float, df: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, share))


def chi_square_quantile(share: float, df: float) -> float:
    """Divided by the degrees of freedom."""
    from scipy.special import gammaincinv

    return float(2 * gammaincinv(df / 2, share) / df)
