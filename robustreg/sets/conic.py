"""Solves a cvxpy problem whose constraints are in units far from 1.

A solver balances its matrix, but not against the constants, and its tolerances are in the units that it was given.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from robustreg.core.errors import InputError
from robustreg.core.numerics import Array

ROUNDS = 30
OPTIONS = {  # it aims for a tight gap, and what it calls inaccurate must still be near that
    **dict.fromkeys(["tol_gap_abs", "tol_gap_rel"], 1e-10),
    **dict.fromkeys(["reduced_tol_gap_abs", "reduced_tol_gap_rel", "reduced_tol_feas"], 1e-6),
}


def solve_in_any_units(problem: Any, wanted: Sequence[Any]) -> None:
    """Only the `wanted` variables, which should be about 1, have their true values afterwards."""
    import cvxpy as cp
    from scipy import sparse

    data, chain, inverse = problem.get_problem_data("CLARABEL", solver_opts={})
    free = np.ones(data["A"].shape[1], bool)
    for variable in wanted:
        first = data["param_prob"].var_id_to_col[variable.id]
        free[first : first + variable.size] = False
    if len(data["b"]):
        table = sparse.coo_array(sparse.hstack([data["A"], sparse.coo_array(data["b"][:, None])]))
        rows, columns = _balance(table, _cones(data["dims"], len(data["b"])), np.append(free, False))
        left, right = sparse.diags(rows), sparse.diags(columns[:-1])
        data = data | {"A": (left @ data["A"] @ right).tocsc(), "b": rows * data["b"], "c": columns[:-1] * data["c"]}
        data |= {"P": (right @ data["P"] @ right).tocsc()} if "P" in data else {}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.unpack_results(chain.solve_via_data(problem, data, solver_opts=dict(OPTIONS)), chain, inverse)
    except cp.SolverError as error:
        raise InputError("cvxpy's solver failed on the constraints. Write them with numbers nearer 1.") from error
    if not problem.status.startswith("optimal"):
        raise InputError(f"cvxpy finds the constraints {problem.status}. Check that some point meets them all.")


def _cones(dims: Any, rows: int) -> Array:
    """The number of each row's cone. Rows of one cone must share their scale."""
    sizes = [1] * (dims.zero + dims.nonneg) + [*dims.soc, *(n * (n + 1) // 2 for n in dims.psd)]
    sizes += [3] * (dims.exp + len(dims.p3d))
    return np.repeat(np.arange(len(sizes) + 1), [*sizes, rows - sum(sizes)])


def _balance(table: Any, cones: Array, free: Array) -> tuple[Array, Array]:
    """Scales for the rows and the `free` columns that bring the entries' logarithms nearest 0 (Curtis and Reid)."""
    used = table.data != 0
    cone, column, logs = cones[table.row[used]], table.col[used], np.log(np.abs(table.data[used]))
    count, columns = cones[-1] + 1, np.zeros(len(free))
    for _ in range(ROUNDS):
        rows = -np.bincount(cone, logs + columns[column], count) / np.maximum(np.bincount(cone, minlength=count), 1)
        columns[:] = -np.bincount(column, logs + rows[cone], len(free)) * free
        columns /= np.maximum(np.bincount(column, minlength=len(free)), 1)
    largest = np.full(count, -np.inf)
    np.maximum.at(largest, cone, logs + columns[column])
    return np.exp(-np.where(np.isfinite(largest), largest, 0.0))[cones], np.exp(columns)
