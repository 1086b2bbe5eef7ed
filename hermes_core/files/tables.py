"""The one reader of tables: it finds the headings, and gives each row's cells by them."""

import re
from collections.abc import Collection
from pathlib import Path

from hermes_core.errors import UsageError
from hermes_core.files.reading import read_text
from hermes_core.files.sheets import WORKBOOKS, Sheet, text_sheet, workbook_sheets

Table = dict[int, dict[str, str]]  # by line
_MOST_TITLE_ROWS = 20
_FIGURE = re.compile(r"\W*\d[\d\W]*")
_DATA = re.compile(rf"{_FIGURE.pattern}|.*(\w@\w|://).*|.*\s.*\s.*[.!]|.{{60,}}[^?]", re.S)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS)


def heading_key(heading: str) -> str:
    """Case and spacing do not tell headings apart."""
    return " ".join(heading.split()).casefold()


def read_table(path: Path, known: Collection[str], text: str | None = None) -> Table:
    """`known` are headings to look for, in any case. With none, they must be plain to see."""
    if path.suffix.lower() in WORKBOOKS:
        sheet = _the_sheet(path, workbook_sheets(path), known)
    else:
        text = read_text(path) if text is None else text
        sheet = text_sheet(path, text, lambda sample: max(_counts(known, _filled(sample))))
    if not (rows := _filled(sheet)):
        return {}
    counts = _counts(known, rows)
    start = counts.index(max(counts)) if known else _unnamed_headings(path, rows)
    (line, cells), *body = rows[start:]
    headings = [" ".join(cell.split()) for cell in cells]
    named = [heading.casefold() for heading in headings if heading]
    if len(set(named)) < len(named):
        raise UsageError(f"{path}, line {line}: two columns have the same heading")
    return {line: _by_heading(headings, cells, f"{path}, line {line}") for line, cells in body}


def _filled(sheet: Sheet) -> Sheet:
    rows = ((line, [cell.strip() for cell in cells]) for line, cells in sheet)
    return [(line, cells) for line, cells in rows if any(cells)]


def _the_sheet(path: Path, sheets: dict[str, Sheet], known: Collection[str]) -> Sheet:
    filled = {name: rows for name, sheet in sheets.items() if (rows := _filled(sheet))}
    merits = {name: max(_counts(known, rows)) for name, rows in filled.items()}
    found = {name: rows for name, rows in filled.items() if merits[name] == max(merits.values())}
    if len(found) > 1:
        raise UsageError(f"{path} has the sheets {', '.join(found)}; save the one you mean as CSV")
    return next(iter(found.values()), [])


def _counts(known: Collection[str], rows: Sheet) -> list[int]:
    """How many of these headings each of the first rows has."""
    wanted, first = set(map(heading_key, known)), rows[:_MOST_TITLE_ROWS]
    return [len(wanted.intersection(map(heading_key, cells))) for _, cells in first] or [0]


def _unnamed_headings(path: Path, rows: Sheet) -> int:
    """The first row below any title, unless it may be data, or itself a title."""
    sizes = [sum(map(bool, cells)) for _, cells in rows[:_MOST_TITLE_ROWS]]
    start = next((n for n, size in enumerate(sizes) if size > 1), 0)
    (line, first), *body = rows[start:]
    columns = [[cells[n] for _, cells in body if n < len(cells)] for n in range(len(first))]
    may_be_data = any(
        heading and (_DATA.fullmatch(heading) or heading in column)
        for heading, column in zip(first, columns, strict=True)
    )
    # Then the next row is the headings: it is words all through, above a column of figures.
    may_be_title = len(body) > 1 and all(c and not _DATA.fullmatch(c) for c in body[0][1])
    may_be_title &= any(len(c) > 1 and all(map(_FIGURE.fullmatch, c[1:])) for c in columns)
    if may_be_data or may_be_title:
        other = "the first row" if may_be_data else "a title"
        raise UsageError(
            f"{path}, line {line}: is {', '.join(first)[:40]!r} a heading or {other}? "
            "Start with a heading, and name it in --query, as in {text}"
        )
    return start


def _by_heading(headings: list[str], cells: list[str], place: str) -> dict[str, str]:
    for column, cell in enumerate(cells):
        is_a_row_number = column == 0 and cell.isdigit()  # pandas and R give those no heading.
        if cell and not (any(headings[column : column + 1]) or is_a_row_number):
            fix = "give its column one, or in a CSV file quote text that holds commas"
            raise UsageError(f"{place}: a cell has no heading; {fix}")
    padded = [*cells, *[""] * len(headings)]
    return {heading: cell for heading, cell in zip(headings, padded, strict=False) if heading}
