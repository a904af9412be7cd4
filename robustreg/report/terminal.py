"""Tables for a terminal. Users' text is never read as markup, and never carries a control character."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from robustreg.core.text import printable, rounded

REDIRECTED_WIDTH = 120
FEW_COLUMNS = 8
MANY_ROWS = 100


def table_text(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str | float | None]], notes: Mapping[str, str]
) -> str:
    """A title, a table whose first column is text, and labelled lines below."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = REDIRECTED_WIDTH
    cells = [[_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) + 3 for column in zip(*cells)]
    heading = Text(printable(title), style="bold")
    lines = Table.grid(padding=(0, 2))
    lines.add_column(style="bold", no_wrap=True)
    lines.add_column(overflow="fold")
    for label, text in notes.items():
        lines.add_row(Text(label), Text(printable(text)))

    def drawn(*parts: Text | Table | str) -> str:
        with console.capture() as captured:
            console.print(*parts, sep="\n")
        return captured.get()

    if len(cells) > MANY_ROWS and sum(widths) <= console.width:
        text = drawn(heading) + _padded(cells, widths, box.SIMPLE_HEAD.substitute(console.options)) + drawn(lines)
    else:
        blocks = _blocks(widths, console.width) if len(cells) > 1 else []
        tables = [_table([[row[j] for j in (0, *block)] for row in cells]) for block in blocks]
        text = drawn(heading, *tables, *[""] * (not tables), lines)
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


def _blocks(widths: list[int], width: int) -> list[list[int]]:
    """The columns after the first, in runs that fit the width. A table of few columns is folded instead."""
    blocks: list[list[int]] = []
    for j in range(1, len(widths)):
        if not blocks or (len(widths) > FEW_COLUMNS and sum(widths[k] for k in (0, *blocks[-1], j)) > width):
            blocks.append([])
        blocks[-1].append(j)
    return blocks


def _table(cells: list[list[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, name in enumerate(cells[0]):
        table.add_column(Text(name), justify="right" if position else "left", overflow="fold")
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    return table


def _padded(cells: list[list[str]], widths: list[int], style: box.Box) -> str:
    """A long table that needs no folding, as rich would draw it at a tenth of a millisecond a cell."""

    def line(row: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths)]
        return " " + row[0] + gaps[0][3:] + "".join(gap + cell for gap, cell in zip(gaps[1:], row[1:]))

    rule = " " + style.head_row_horizontal * (sum(widths) - 3)
    return "\n".join(["", line(cells[0]), rule, *map(line, cells[1:]), "", ""])


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return printable(value).replace("\n", " ")
    return "" if value is None else rounded(value, 5)
