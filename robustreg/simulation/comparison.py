"""The methods side by side on repeated draws of a scenario."""

from collections.abc import Sequence

from robustreg.api.fitting import fit
from robustreg.core.errors import InputError
from robustreg.core.progress import listener, tracked
from robustreg.simulation.scenarios import Scenario


def confidences(draws: int) -> list[float]:
    """The levels that this many draws can show."""
    return [level for level in (0.5, 0.8, 0.9, 0.95, 0.99, 0.999) if level == 0.5 or (1 - level) * draws >= 0.99]


def errors_by_method(
    scenario: Scenario, methods: Sequence[str], draws: int, seed: int, rows: int | None, features: int | None
) -> tuple[dict[str, list[float]], dict[str, str]]:
    """Each method's error on the same draws; and, for a method that refuses them, its reason."""
    errors: dict[str, list[float]] = {method: [] for method in methods}
    refusals: dict[str, str] = {}
    for index in tracked(range(draws), "Comparing", draws):
        draw, quiet = scenario.draw(seed * draws + index, rows, features), listener.set(None)
        for method in list(errors):
            try:
                result = fit(draw.X, draw.y, cov=draw.cov, constraint=draw.constraint, method=method, shrink=True)
                errors[method].append(draw.error(result.coef, result.intercept))
            except InputError as error:
                refusals[method] = error.message
                del errors[method]
        listener.reset(quiet)
    if not errors:
        raise InputError(next(iter(refusals.values())))
    return errors, refusals
