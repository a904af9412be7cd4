"""The set that a caller means."""

from collections.abc import Sequence
from typing import Any

from robustreg.core.errors import InputError
from robustreg.sets.base import ConvexSet
from robustreg.sets.custom import CvxpySet
from robustreg.sets.free import Unconstrained


def set_over(constraint: Any, names: Sequence[str]) -> ConvexSet:
    """`constraint` is None, a set, a list of cvxpy constraints or a function that returns one."""
    if constraint is None:
        return Unconstrained()
    if not isinstance(constraint, type):
        if isinstance(constraint, ConvexSet):
            return constraint.over(names)
        if isinstance(constraint, list | tuple) or callable(constraint):
            return CvxpySet(constraint).over(names)
    raise InputError(f"constraint is {constraint!r}. Give a set, such as L1Ball(3.0), or a list of cvxpy constraints.")
