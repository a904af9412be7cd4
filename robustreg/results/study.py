"""A fit as a study of its population, for planning and for the complexities that depend on the rows."""

from robustreg.complexity.empirical import Oscillations
from robustreg.complexity.fixed_points import Geometry
from robustreg.complexity.planning import pilot_unevenness
from robustreg.estimators import Fit


class Study:
    def __init__(self, fit: Fit, geometry: Geometry) -> None:
        self._fit, self.geometry = fit, geometry

    def unevenness(self) -> float:
        """The factor by which the noise's tails and uneven spread raise a fit's variance."""
        return pilot_unevenness(self._fit.problem.design, self._fit.held_out_residuals, self.geometry.sigma)

    def oscillations(self) -> Oscillations:
        problem = self._fit.problem
        return Oscillations.measure(problem.design, self._fit.outcome.point, self.geometry, problem.settings.seed)
