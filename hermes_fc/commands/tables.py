"""Tables on standard output."""

import sys
from collections.abc import Mapping, Sequence

import rich.box
import rich.console
from rich.table import Column, Table
from rich.text import Text

from hermes_core.terminal.console import harmless

_PIPE_WIDTH = 240


def print_table(lines: Sequence[Mapping[str, object]], if_empty: str = "") -> None:
    """The keys of the lines are the headings. Values are shown as text, never as markup."""
    if not lines:
        print(if_empty)
        return
    columns = [Column(Text(heading), overflow="fold") for heading in lines[0]]
    table = Table(*columns, box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for line in lines:
        table.add_row(*(Text(harmless(str(value))) for value in line.values()))
    rich.console.Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)
