"""robustreg predict"""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from robustreg.cli import groups
from robustreg.cli import options as o
from robustreg.cli.console import emit, progress_bar, warn
from robustreg.io.files import check_outputs, replacing
from robustreg.io.predictions import Predictions
from robustreg.io.spelling import printable
from robustreg.io.tables import find_parts
from robustreg.model import load_model


@groups.taking(groups.reading)
def predict(
    given: dict[str, Any],
    model: Annotated[Path, Argument(help="A file written by fit --save.")],
    data: Annotated[str, Argument(help="The rows to predict, in any form that fit reads.")],
    keep: Annotated[list[str] | None, Option(metavar="A,B", help="Copy these columns to the output.")] = None,
    interval: Annotated[bool, Option("--interval", help="Add the ends of a prediction interval.")] = False,
    delta: o.Delta = 0.05,
    output: Annotated[Path | None, Option("--output", "-o", help="Write here, not to standard output.")] = None,
    strict: o.Strict = False,
) -> None:
    """Write CSV with a prediction for each row.

    Example: robustreg predict model.json new.csv --keep id --interval
    """
    parts = find_parts(data)
    check_outputs([output], [model, *parts])
    kept = [name for names in keep or () for name in names.split(",")]
    predictions = Predictions(load_model(model), kept, delta if interval else None)
    on_screen = output is None and sys.stdout.isatty()
    with nullcontext() if on_screen else progress_bar(), replacing(output) if output else nullcontext() as file:
        for text in predictions.csv(parts, o.read_options(given)):
            if file:
                file.write(text.encode())
            else:
                emit(printable(text) if on_screen else text)
    warn(notices := predictions.notices())
    raise Exit(1 if strict and notices else 0)
