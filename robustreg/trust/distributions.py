"""Two quantiles in closed form, which spare the command line the half second that scipy takes to load."""

import math
from statistics import NormalDist


def student_quantile(share: float, freedom: float) -> float:
    """Student's t: exact for 1 and 2 degrees of freedom, and Fisher's series beyond."""
    if freedom < 2:
        return math.tan(math.pi * (share - 0.5))
    if freedom < 3:
        return (2 * share - 1) / math.sqrt(2 * share * (1 - share))
    z = NormalDist().inv_cdf(share)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def chi_square_quantile(share: float, freedom: float) -> float:
    """Wilson and Hilferty's approximation, divided by the degrees of freedom."""
    variance = 2 / (9 * freedom)
    return max(1 - variance + NormalDist().inv_cdf(share) * math.sqrt(variance), 0.0) ** 3
