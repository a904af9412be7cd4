"""Groups of options, declared once and added to each command that takes them."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from robustreg.cli import options as o

Command = Callable[..., None]


def sets(
    cov: o.Cov = None,
    kind: o.Kind = None,
    radius: o.Radius = None,
    shape: o.Shape = None,
    lower: o.Lower = None,
    upper: o.Upper = None,
    total: o.Total = None,
    standardize: o.Standardize = None,
    intercept: o.Intercept = True,
) -> None: ...


def columns(
    target: o.Target = None,
    features: o.Features = None,
    drop: o.Drop = None,
    categorical: o.Categorical = None,
    reference: o.Reference = None,
    weights: o.Weights = None,
    missing: o.Missing = None,
) -> None: ...


def reading(
    na: o.Na = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    skip: o.Skip = None,
    encoding: o.Encoding = "utf-8",
) -> None: ...


def taking(*groups: Command) -> Callable[[Command], Command]:
    """Adds the groups' options to a command, whose first parameter then gets every value by name."""

    def decorate(command: Command) -> Command:
        own = list(inspect.signature(command).parameters.values())[1:]
        shared = [each for group in groups for each in inspect.signature(group).parameters.values()]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(given, **{each.name: given[each.name] for each in own})

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own[:1], *shared, *own[1:])]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
