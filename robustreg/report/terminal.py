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
    parts = ([[row[j] for j in (0, *block)] for row in cells] for block in _blocks(cells, console.width))
    tables = [_table(part, console.width) for part in parts]
    lines = Table.grid(padding=(0, 2))
    lines.add_column(style="bold", no_wrap=True)
    lines.add_column(overflow="fold")
    for label, text in notes.items():
        lines.add_row(Text(label), Text(printable(text)))
    with console.capture() as captured:
        console.print(Text(printable(title), style="bold"), *tables, *[""] * (not tables), lines, sep="\n")
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def _blocks(cells: list[list[str]], width: int) -> list[list[int]]:
    """The columns after the first, in runs that fit the width. A table of few columns is folded instead."""
    widths = _widths(cells)
    blocks: list[list[int]] = []
    for j in range(1, len(widths) if len(cells) > 1 else 0):
        if not blocks or (len(widths) > FEW_COLUMNS and sum(widths[k] for k in (0, *blocks[-1], j)) > width):
            blocks.append([])
        blocks[-1].append(j)
    return blocks


def _widths(cells: list[list[str]]) -> list[int]:
    return [max(map(cell_len, column)) + 3 for column in zip(*cells)]


def _table(cells: list[list[str]], width: int) -> Table | Text:
    """A long table that needs no folding is only padded: rich takes a tenth of a millisecond for each cell."""
    if len(cells) > MANY_ROWS and sum(widths := _widths(cells)) <= width:
        head, *body = (_padded(row, widths) for row in cells)
        rule = " " + box.SIMPLE_HEAD.head_row_horizontal * (sum(widths) - 3)
        return Text("\n".join(["", head, rule, *body, ""]), no_wrap=True)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, name in enumerate(cells[0]):
        table.add_column(Text(name), justify="right" if position else "left", overflow="fold")
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    return table


def _padded(row: list[str], widths: list[int]) -> str:
    gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths)]
    return " " + row[0] + gaps[0][3:] + "".join(gap + cell for gap, cell in zip(gaps[1:], row[1:]))


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return printable(value).replace("\n", " ")
    return "" if value is None else rounded(value, 5)
