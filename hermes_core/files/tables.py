"""The one reader of tables: it finds the headings, and gives each row's cells by them."""

import re
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path

from hermes_core.errors import UsageError
from hermes_core.files.reading import read_text
from hermes_core.files.sheets import WORKBOOKS, MergedCell, Sheet, text_sheet, workbook_sheets
from hermes_core.matching.numbers import readings

Table = dict[int, dict[str, str]]  # by line
_MOST_TITLE_ROWS = 20
_FIGURE = re.compile(r"\W*\d[\d\W]*")
_DATA = re.compile(rf"{_FIGURE.pattern}|.*(\w@\w|://).*|.*\s.*\s.*[.!]|.{{60,}}[^?]", re.S)
_USUAL_HEADING = re.compile(
    r"(?:\w+[ _])?(?:id|name|title|text|description|date|e-?mail|message|note|query|question)", re.I
)
_UNIT = re.compile(r"[(\[].*[)\]]|(?!n/?a$)\D{1,6}\d?", re.I)
_TOTAL = re.compile(r"(?:grand |sub-? ?)?(?:totals?|totale|sum|summe|somme|suma|gesamt):?", re.I)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS)


def heading_key(heading: str) -> str:
    """A heading as it is compared, without regard to case and spacing."""
    return " ".join(heading.split()).casefold()


def read_table(
    path: Path, known: Collection[str], text: str | None = None, *, headings: bool | None = None
) -> Table:
    """Read a table whose headings include the `known` ones, in any case.

    With none known, `headings` says whether it has any. If that is None, a doubt is an error.
    The columns of a table without headings are named 1, 2 and so on.
    """
    if path.suffix.lower() in WORKBOOKS:
        sheet = _the_sheet(path, workbook_sheets(path), known)
    else:
        text = read_text(path) if text is None else text
        sheet = text_sheet(path, text, lambda sample: max(_heading_counts(known, _filled(sample))))
    if not (rows := _filled(sheet)):
        return {}
    if headings is False:
        names = [str(number + 1) for number in range(max(len(cells) for _, cells in rows))]
    else:
        (line, cells), *rows = rows[_headings_row(path, rows, known, headings) :]
        names = [" ".join(cell.split()) for cell in cells]
        _check_headings(path, line, names, rows)
    body = _without_totals(rows)
    return {line: _by_heading(names, cells, f"{path}, line {line}") for line, cells in body}


def _filled(sheet: Sheet) -> Sheet:
    """The rows that are not empty, with their cells stripped. Merged cells keep their type."""
    rows = ((line, [type(cell)(cell.strip()) for cell in cells]) for line, cells in sheet)
    return [(line, cells) for line, cells in rows if any(cells)]


def _the_sheet(path: Path, sheets: dict[str, Sheet], known: Collection[str]) -> Sheet:
    filled = {name: rows for name, sheet in sheets.items() if (rows := _filled(sheet))}
    counts = {name: max(_heading_counts(known, rows)) for name, rows in filled.items()}
    found = {name: rows for name, rows in filled.items() if counts[name] == max(counts.values())}
    if len(found) > 1:
        raise UsageError(f"{path} has the sheets {', '.join(found)}; save the one you mean as CSV")
    return next(iter(found.values()), [])


def _heading_counts(known: Collection[str], rows: Sheet) -> list[int]:
    """How many of the known headings each of the first rows has."""
    wanted, first = set(map(heading_key, known)), rows[:_MOST_TITLE_ROWS]
    return [len(wanted.intersection(map(heading_key, cells))) for _, cells in first] or [0]


def _headings_row(path: Path, rows: Sheet, known: Collection[str], is_sure: bool | None) -> int:
    """The index of the row with most known headings, or else of the first one below any title."""
    if known:
        counts = _heading_counts(known, rows)
        return counts.index(max(counts))
    sizes = [sum(map(bool, cells)) for _, cells in rows[:_MOST_TITLE_ROWS]]
    start = next((n for n, size in enumerate(sizes) if size > 1), 0)
    (line, first), *body = rows[start:]
    if is_sure:
        return start
    if _may_be_a_title(body):
        doubt = "a title? Delete the title, or name a heading in --query, as in {text}"
    elif not _looks_like_headings(first, body):
        doubt = "the first row? Give --headings true or false"
    else:
        return start
    raise UsageError(f"{path}, line {line}: is {', '.join(first)[:40]!r} a heading or {doubt}")


def _columns(rows: Sheet) -> list[list[str]]:
    """Each column's cells that are not empty."""
    width = max((len(cells) for _, cells in rows), default=0)
    return [[cells[n] for _, cells in rows if any(cells[n : n + 1])] for n in range(width)]


def _are_figures(cells: list[str]) -> bool:
    return bool(cells) and all(map(_FIGURE.fullmatch, cells))


def _may_be_a_title(below: Sheet) -> bool:
    """Whether the next row is words all through, above a column of figures, as headings are."""
    is_words = bool(below) and all(
        cell[:1].isalpha() and not _DATA.fullmatch(cell) for cell in below[0][1]
    )
    return is_words and any(map(_are_figures, _columns(below[1:])))


def _looks_like_headings(first: list[str], below: Sheet) -> bool:
    """Whether something sets this row apart from those below it, and nothing marks it as data."""
    columns = [(cell, column) for cell, column in zip(first, _columns(below), strict=False) if cell]
    if any(map(_DATA.fullmatch, first)) or any(cell in column for cell, column in columns):
        return False
    is_lower_case = ["".join(cells).islower() for cells in (first, *(row for _, row in below))]
    return (
        any(map(_USUAL_HEADING.fullmatch, first))
        or any(_are_figures(column) for _, column in columns)
        or (is_lower_case[0] and not any(is_lower_case[1:]))
    )


def _check_headings(path: Path, line: int, names: list[str], below: Sheet) -> None:
    named = [name.casefold() for name in names if name]
    if len(set(named)) < len(named):
        raise UsageError(f"{path}, line {line}: two columns have the same heading")
    if not below:
        return
    line, cells = below[0]
    if any(isinstance(cell, MergedCell) for cell in cells):
        raise UsageError(f"{path}, line {line}: the headings take two rows; put them in one")
    if _is_a_line_of_units(cells, below[1:]):
        units = ", ".join(filter(None, cells))[:40]
        raise UsageError(f"{path}, line {line}: are {units!r} units? Move them into the headings")


def _is_a_line_of_units(cells: list[str], below: Sheet) -> bool:
    """Whether it has short words above columns of figures, and at most brackets elsewhere."""
    columns = zip(cells, _columns(below), strict=False)
    written = [(cell, _are_figures(column)) for cell, column in columns if cell.strip("-")]
    return (
        len(cells) > 1
        and any(is_above_figures for _, is_above_figures in written)
        and all(_UNIT.fullmatch(cell) and (above or cell[0] in "([") for cell, above in written)
    )


def _without_totals(rows: Sheet) -> Sheet:
    """Leave out each row that is labelled as a total, and holds the sum of a column above it."""
    kept: Sheet = []
    group_start = 0
    for line, cells in rows:
        words = [cell for cell in cells if cell and not _FIGURE.fullmatch(cell)]
        if not (len(words) == 1 and _TOTAL.fullmatch(words[0])):
            kept.append((line, cells))
            continue
        is_the_grand_total = line == rows[-1][0] and _has_a_sum(cells, kept)
        if not (is_the_grand_total or _has_a_sum(cells, kept[group_start:])):
            kept.append((line, cells))
        group_start = len(kept)
    return kept


def _has_a_sum(cells: list[str], above: Sheet) -> bool:
    """Whether a cell is the sum of its column, allowing for rounding and either sense of 1.500."""
    for cell, column in zip(cells, _columns(above), strict=False):
        for reading in (0, -1):
            total, *figures = (_figure(each, reading) for each in (cell, *column))
            terms = [each for each in figures if each is not None]
            if total is not None and terms:
                rounding = len(terms) * Decimal("0.005") if total % 1 else 0
                if abs(sum(terms) - total) <= rounding:
                    return True
    return False


def _figure(cell: str, reading: int) -> Decimal | None:
    digits = re.fullmatch(r"\W*?(-?)[^\w-]*(\d(?:[\d., ]*\d)?)\W*", cell)
    if not (digits and (values := readings(digits[2]))):
        return None
    return -values[reading] if digits[1] else values[reading]


def _by_heading(headings: list[str], cells: list[str], place: str) -> dict[str, str]:
    for column, cell in enumerate(cells):
        is_a_row_number = column == 0 and cell.isdigit()  # pandas and R give those no heading.
        if cell and not (any(headings[column : column + 1]) or is_a_row_number):
            fix = "give its column one, or in a CSV file quote text that holds commas"
            raise UsageError(f"{place}: a cell has no heading; {fix}")
    padded = [*cells, *[""] * len(headings)]
    return {heading: cell for heading, cell in zip(headings, padded, strict=False) if heading}
