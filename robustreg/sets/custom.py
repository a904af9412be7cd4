"""Any convex set, written as cvxpy constraints."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from robustreg.core.errors import InputError
from robustreg.core.numerics import Array, deviations, root
from robustreg.sets.base import ConvexSet, Minimiser
from robustreg.sets.conic import solve_in_any_units


@dataclass(frozen=True, eq=False)
class CvxpySet(ConvexSet):
    """`constraints` maps a cvxpy vector t to a list of constraints, or is such a list over one variable."""

    costly = True

    constraints: Callable[[Any], Sequence[Any]] | Sequence[Any]
    units: Any = field(default=1.0, repr=False, kw_only=True)  # what each coefficient is measured in
    doubled: bool = field(default=False, repr=False, kw_only=True)  # the set is T - T

    def over(self, names: Sequence[str]) -> Self:
        import cvxpy as cp

        rule = self.constraints if callable(self.constraints) else _as_rule(self.constraints, len(names))
        coef = cp.Variable(len(names))
        problem = cp.Problem(cp.Minimize(0 * cp.sum(coef)), list(rule(coef)))
        _refuse_whole_numbers(problem.variables())
        if not problem.is_dcp():
            raise InputError("cvxpy cannot show that the constraints are convex. Write them by its DCP rules.")
        solve_in_any_units(problem, [])
        return replace(self, constraints=rule, units=np.full(len(names), self.units))

    def rescaled(self, factors: Array) -> Self:
        return replace(self, units=self.units * factors)

    def minimiser(self, curvature: Array, rough: bool = False) -> Minimiser:
        import cvxpy as cp

        diagonal = curvature if curvature.ndim == 1 else np.diag(curvature)
        scales = deviations(diagonal)
        factor = np.diag(np.sqrt(curvature)) if curvature.ndim == 1 else root(curvature)

        @cache
        def program(count: int, size: float) -> tuple[Any, Any, Any]:
            """One problem for all the rows, compiled once. Its variables are about 1, whatever the units."""
            assert callable(self.constraints)
            copies = [cp.Variable((count, len(diagonal))) for _ in range(1 + self.doubled)]
            points = copies[0] - copies[1] if self.doubled else copies[0]
            pulls, to_coef = cp.Parameter(points.shape), size / scales / self.units
            loss = cp.sum_squares(points @ (factor / scales).T) / 2 - cp.sum(cp.multiply(pulls, points))
            rows = (cp.multiply(to_coef, copy[row]) for copy in copies for row in range(count))
            return (
                cp.Problem(cp.Minimize(loss), [rule for row in rows for rule in self.constraints(row)]),
                pulls,
                points,
            )

        def minimise(pulls: Array) -> Array:
            size = 10.0 ** math.floor(math.log10(np.abs(pulls / scales).max() or scales.max()))
            problem, parameter, points = program(len(pulls), size)
            parameter.value = pulls / scales / size
            solve_in_any_units(problem, points.variables())
            return points.value * size / scales

        return minimise

    def differences(self) -> Self:
        return replace(self, doubled=True)

    def describe(self) -> dict[str, Any]:
        return {"kind": "cvxpy"}


def _as_rule(constraints: Sequence[Any], size: int) -> Callable[[Any], Sequence[Any]]:
    """A deep copy of a list, such as scikit-learn makes, holds several copies of its variable. They share its name."""
    if not all(hasattr(rule, "variables") for rule in constraints):
        raise InputError("A list of constraints must hold only cvxpy's constraints.")
    variables = [each for rule in constraints for each in rule.variables()]
    if len({each.name() for each in variables}) != 1 or variables[0].shape != (size,):
        raise InputError(
            f"A list of constraints must use one cvxpy variable of length {size}. With more variables, give a "
            "function from the coefficients to the list."
        )
    _refuse_whole_numbers(variables)
    return partial(_substituted, [*constraints, *variables[0].domain])


def _substituted(constraints: Sequence[Any], coef: Any) -> list[Any]:
    copies = [rule.tree_copy({id(each): coef for each in rule.variables()}) for rule in constraints]
    return [type(copy)(*copy.args, *copy.get_data()[:-1]) for copy in copies]  # the last datum is its id


def _refuse_whole_numbers(variables: Sequence[Any]) -> None:
    if any(each.attributes["integer"] or each.attributes["boolean"] for each in variables):
        raise InputError("The constraints use an integer or boolean variable, so the set is not convex. Relax it.")
