"""Tables for a terminal. Users' text is never read as markup, and never carries a control character."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from robustreg.core.text import printable, rounded

REDIRECTED_WIDTH = 120


def table_text(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str | float | None]], notes: Mapping[str, str]
) -> str:
    """A title, a table whose first column is text, and labelled lines below."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = REDIRECTED_WIDTH
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(Text(name), justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    lines = Table.grid(padding=(0, 2))
    lines.add_column(style="bold", no_wrap=True)
    lines.add_column(overflow="fold")
    for label, text in notes.items():
        lines.add_row(Text(label), Text(printable(text)))
    with console.capture() as captured:
        console.print(Text(printable(title), style="bold"), table if table.rows else "", lines, sep="\n")
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return printable(value).replace("\n", " ")
    return "" if value is None else rounded(value, 5)
