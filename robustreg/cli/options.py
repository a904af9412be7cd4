"""Options that several commands share, and the objects that they stand for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from robustreg.covariance import Matrix
from robustreg.errors import InputError
from robustreg.io.dialect import ReadOptions
from robustreg.io.matrices import read_matrix
from robustreg.sets import Box, ConvexSet, Ellipsoid, L1Ball, Simplex

Cov = Annotated[Path | None, Option(help="A, the covariance of the features: .npy, or CSV with or without labels.")]
Kind = Annotated[
    Literal["none", "l1", "ellipsoid", "box", "simplex"] | None,
    Option("--set", help="The set T of coefficients. Default: none, or box if a bound is given."),
]
Radius = Annotated[
    float | None, Option(help="The size of an l1 ball, ellipsoid or box. Default: chosen from the data.")
]
Shape = Annotated[Path | None, Option(help="The ellipsoid's matrix Q. Default: the identity.")]
Lower = Annotated[list[str] | None, Option(metavar="V|NAME=V", help="A lower bound. Repeatable.")]
Upper = Annotated[list[str] | None, Option(metavar="V|NAME=V", help="An upper bound. Repeatable.")]
Total = Annotated[float | None, Option("--sum", help="The simplex's sum. Default: 1.")]
Standardize = Annotated[
    bool | None,
    Option(
        "--standardize/--no-standardize",
        help="Whether T measures each coefficient times its column's deviation. Default: only if its size is chosen.",
    ),
]
Intercept = Annotated[bool, Option("--intercept/--no-intercept", help="Fit a free intercept.")]
Target = Annotated[str | None, Option(metavar="NAME", help="The column to predict. Default: y, or else the last.")]
Features = Annotated[list[str] | None, Option(metavar="A,B", help="Use only these columns.")]
Drop = Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")]
Categorical = Annotated[list[str] | None, Option(metavar="A,B", help="Treat these columns as levels.")]
Reference = Annotated[list[str] | None, Option(metavar="NAME=LEVEL", help="The level with no indicator. Repeatable.")]
Weights = Annotated[str | None, Option(metavar="NAME", help="A column of weights, such as exposure.")]
Missing = Annotated[
    Literal["drop", "error"] | None, Option(help="Rows with a gap. Default: drop them, unless that is over half.")
]
Na = Annotated[list[str] | None, Option(metavar="WORD", help="Another spelling of missing. Repeatable.")]
Separator = Annotated[str | None, Option(metavar="CHAR", help="Between fields; 'tab' for a tab. Default: detected.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark. Default: detected.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the table has names. Default: detected.")]
Skip = Annotated[int | None, Option(min=0, help="Lines above the table. Default: detected.")]
Encoding = Annotated[str, Option(help="The text encoding of the data.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, whose workers read the parts.")]
Delta = Annotated[float, Option(help="The chance that an interval or a radius fails.")]
Kappa = Annotated[float, Option(help="The constant in the fixed points. It does not change a fit.")]
Seed = Annotated[int, Option(min=0, help="For sampling and Monte Carlo.")]
Strict = Annotated[bool, Option("--strict", help="Exit 1 if there is any warning.")]
Form = Annotated[Literal["table", "json"], Option("--format", help="How to print the result.")]
Plot = Annotated[Path | None, Option(help="Also draw a figure: .png, .svg or .pdf.")]

OPTIONS_OF_SETS = {
    "none": (),
    "l1": ("--radius",),
    "ellipsoid": ("--radius", "--shape"),
    "box": ("--radius", "--lower", "--upper"),
    "simplex": ("--sum", "--lower", "--upper"),
}


def read_options(given: dict[str, Any]) -> ReadOptions:
    """`given` holds a command's parameters by name, here and below."""
    separator = {"tab": "\t", "\\t": "\t"}.get(given["separator"], given["separator"])
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"--separator is {separator!r}. Give one plain character, or the word tab.")
    return ReadOptions(
        separator, given["decimal"], given["header"], given["skip"], given["encoding"], tuple(given["na"] or ())
    )


def matrix_at(path: Path | None, given: dict[str, Any]) -> Matrix | None:
    return read_matrix(path, ReadOptions(encoding=given["encoding"])) if path else None


def constraint_of(given: dict[str, Any]) -> ConvexSet | None:
    lower, upper, radius = _bound("--lower", given["lower"]), _bound("--upper", given["upper"]), given["radius"]
    kind = given["kind"] or ("box" if lower or upper else "none")
    values = {
        "--radius": radius,
        "--shape": given["shape"],
        "--lower": lower,
        "--upper": upper,
        "--sum": given["total"],
    }
    for option, value in values.items():
        if value is not None and option not in OPTIONS_OF_SETS[kind]:
            kinds = " or ".join(name for name, options in OPTIONS_OF_SETS.items() if option in options)
            raise InputError(f"{option} does not apply to the set {kind}. Pass --set {kinds}, or leave it out.")
    if kind == "l1":
        return L1Ball(radius)
    if kind == "ellipsoid":
        return Ellipsoid(radius, matrix_at(given["shape"], given))
    if kind == "simplex":
        return Simplex(1.0 if given["total"] is None else given["total"], lower, upper)
    return Box(lower, upper, radius) if kind == "box" else None


def references_of(given: dict[str, Any]) -> dict[str, str]:
    if bad := [each for each in given["reference"] or () if "=" not in each]:
        raise InputError(f"--reference is {bad[0]!r}. Write it as NAME=LEVEL.")
    return dict(each.split("=", 1) for each in given["reference"] or ())


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install robustreg with its [dask] extra.") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address, and that it runs.") from error
    with client:
        if not client.nthreads():
            raise InputError(f"The scheduler at {scheduler} has no workers. Start some with dask worker.")
        yield


def _bound(option: str, texts: list[str] | None) -> dict[str | None, float] | None:
    bounds = {}
    for text in texts or ():
        name, _, value = text.rpartition("=")
        try:
            bounds[name or None] = float(value)
        except ValueError:
            raise InputError(f"{option} is {text!r}. Give a number, or NAME=number.") from None
    return bounds or None
