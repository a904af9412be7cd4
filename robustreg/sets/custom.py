"""Any convex set, written as cvxpy constraints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from robustreg.core.errors import InputError
from robustreg.core.numerics import Array, deviations, root
from robustreg.sets.base import ConvexSet, Minimiser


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
        problem = cp.Problem(cp.Minimize(0), list(rule(cp.Variable(len(names)))))
        if not problem.is_dcp():
            raise InputError("cvxpy cannot show that the constraints are convex. Write them by its DCP rules.")
        _solve(problem)
        return replace(self, constraints=rule, units=np.full(len(names), self.units))

    def rescaled(self, factors: Array) -> Self:
        return replace(self, units=self.units * factors)

    def minimiser(self, curvature: Array, rough: bool = False) -> Minimiser:
        import cvxpy as cp

        diagonal = curvature if curvature.ndim == 1 else np.diag(curvature)
        size = float(np.mean(deviations(diagonal * self.units**2) ** 2))
        factor = np.diag(np.sqrt(curvature)) if curvature.ndim == 1 else root(curvature)

        @cache
        def program(count: int) -> tuple[Any, Any, Any]:
            """One problem for all the rows, compiled once."""
            assert callable(self.constraints)
            copies = [cp.Variable((count, len(diagonal))) for _ in range(1 + self.doubled)]
            points = copies[0] - copies[1] if self.doubled else copies[0]
            pulls = cp.Parameter(points.shape)
            loss = cp.sum_squares(points @ (factor * self.units).T) / (2 * size) - cp.sum(cp.multiply(pulls, points))
            rules = [rule for copy in copies for row in range(count) for rule in self.constraints(copy[row])]
            return cp.Problem(cp.Minimize(loss), rules), pulls, points

        def minimise(pulls: Array) -> Array:
            problem, parameter, points = program(len(pulls))
            parameter.value = pulls * self.units / size
            _solve(problem)
            return points.value * self.units

        return minimise

    def differences(self) -> Self:
        return replace(self, doubled=True)

    def describe(self) -> dict[str, Any]:
        return {"kind": "cvxpy"}


def _as_rule(constraints: Sequence[Any], size: int) -> Callable[[Any], Sequence[Any]]:
    variables = list({id(each): each for rule in constraints for each in rule.variables()}.values())
    if len(variables) != 1 or variables[0].shape != (size,):
        raise InputError(
            f"A list of constraints must use one cvxpy variable of length {size}. With more variables, give a "
            "function from the coefficients to the list."
        )
    return partial(_substituted, [*constraints, *variables[0].domain], variables[0])


def _substituted(constraints: Sequence[Any], variable: Any, coef: Any) -> list[Any]:
    copies = [rule.tree_copy({id(variable): coef}) for rule in constraints]
    return [type(copy)(*copy.args, *copy.get_data()[:-1]) for copy in copies]  # the last datum is its id


def _solve(problem: Any) -> None:
    problem.solve(solver="CLARABEL")
    if not problem.status.startswith("optimal"):
        raise InputError(f"cvxpy finds the constraints {problem.status}. Check that some point meets them all.")
