"""The cells of a spreadsheet, whether it was saved as text or as a workbook."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime, time
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from itertools import islice, takewhile
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from hermes_core.errors import UsageError
from hermes_core.files.reading import read_bytes
from hermes_core.limits import MAX_FILE_BYTES

Sheet = list[tuple[int, list[str]]]  # each row's line, and its cells
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_DELIMITERS = "\t;,"  # In a tie the first wins, since cells hold the later ones more often.
_ONE_COLUMN = "\x1f"
_SAMPLED_ROWS = 200
# A number format's parts: quoted or escaped text, what shows nothing, or one character of code.
_FORMAT_PART = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|[_*].|\[.*?\]|(?P<code>.)')


class MergedCell(str):
    """The text of a cell that is merged downwards, as it is repeated in a later row."""


def text_sheet(path: Path, text: str, count_headings: Callable[[Sheet], int]) -> Sheet:
    """Read CSV or the like. The delimiter is the one that shows the most expected headings."""
    csv.field_size_limit(MAX_FILE_BYTES)
    if declared := re.match(r'"?sep=(.)"?[^\w\n]*\n', text):  # Excel's way to name the delimiter
        text, delimiter = "\n" + text[declared.end() :], declared[1]
    else:
        samples = {
            each: list(islice(_rows(text, each, strict=False), _SAMPLED_ROWS))
            for each in _ONE_COLUMN + _DELIMITERS
        }
        delimiter = max(
            samples, key=lambda d: (count_headings(samples[d]), _evenness(text, d, samples[d]))
        )
    sheet: Sheet = []
    fault = None
    try:
        sheet += _rows(text, delimiter)
    except csv.Error as error:
        fault = UsageError(f"{path}, {error}")
    # Some programs never quote between tabs, and a cell of theirs may start with a quote.
    unquoted = [(n, line.split("\t")) for n, line in enumerate(text.split("\n"), 1) if line]
    is_even = delimiter == "\t" and len({len(cells) for _, cells in unquoted}) == 1
    if is_even and (fault or sum(bool(cells) for _, cells in sheet) < len(unquoted)):
        return unquoted
    if fault:
        raise fault
    return sheet


def _rows(text: str, delimiter: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, strict=strict), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: {error}") from error


def _evenness(text: str, delimiter: str, sample: Sheet) -> tuple[int, bool]:
    """Score a delimiter: the rows that it splits equally, and whether it splits the first."""
    widths = [len(cells) for _, cells in sample if cells]
    if delimiter == _ONE_COLUMN:
        has_a_lone_heading_above_prose = re.match(r"\s*[^\t;,\n]+\n(?!.*[\t;,]\S).", text)
        return len(widths) if has_a_lone_heading_above_prose else 0, False
    return max(Counter(n for n in widths if n > 1).values(), default=0), widths[:1] > [1]


def workbook_sheets(path: Path) -> dict[str, Sheet]:
    """The visible sheets, by name. A formula gives the value that was saved with it."""
    import openpyxl

    if path.suffix.lower() not in WORKBOOKS[:2]:
        raise UsageError(f"{path}: save it as .xlsx or .csv")
    data = io.BytesIO(read_bytes(path))
    try:
        archive = ZipFile(data)
        if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {MAX_FILE_BYTES // 1_000_000} MB")
        with (
            warnings.catch_warnings(action="ignore"),  # openpyxl warns of styles, which we ignore.
            closing(openpyxl.load_workbook(data, read_only=True, data_only=True)) as saved,
            closing(openpyxl.load_workbook(data, read_only=True)) as typed,
        ):
            visible: list[Any] = [s for s in saved.worksheets if s.sheet_state == "visible"]
            sheets = {sheet.title: list(_cells(sheet, typed[sheet.title])) for sheet in visible}
            for sheet in visible:  # A read-only workbook does not list its merged cells.
                _fill_merged(sheets[sheet.title], archive.read(sheet._worksheet_path))
            return sheets
    except Exception as error:  # A damaged file fails in the zip, the XML or the workbook.
        raise UsageError(f"{path} cannot be read as a workbook: {error}") from error


def _cells(saved: Any, typed: Any) -> Iterator[tuple[int, list[str]]]:
    for sheet in (saved, typed):
        sheet.reset_dimensions()  # Some programs save wrong ones.
    for line, (values, formulas) in enumerate(zip(saved.rows, typed.rows, strict=True), start=1):
        for cell, formula in zip(values, formulas, strict=True):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise ValueError(f"{formula.coordinate} has no value; save it from a spreadsheet")
        yield line, list(map(_shown, values))


def _fill_merged(sheet: Sheet, xml: bytes) -> None:
    """Repeat each cell that is merged downwards, in the rows that have cells of their own."""
    from openpyxl.utils import column_index_from_string

    for letters, first, last in re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', xml):
        column = column_index_from_string(letters.decode()) - 1
        rows = [cells for _, cells in sheet[int(first) - 1 : int(last)]]
        if rows and column < len(rows[0]) and (text := rows[0][column].strip()):
            for cells in filter(any, rows[1:]):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = MergedCell(text)


def _shown(cell: Any) -> str:
    """Dates are given as ISO 8601, and numbers with the digits that the sheet shows."""
    value = cell.value
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if type(value) not in (int, float):
        return "" if value is None else str(value).replace("_x000D_", "")
    return _formatted(Decimal(value if type(value) is int else f"{value:.15g}"), cell.number_format)


def _formatted(number: Decimal, number_format: str) -> str:
    """Apply a format's percent sign, decimals and leading zeros. Any other keeps all digits."""
    parts = [*takewhile(lambda part: part["code"] != ";", _FORMAT_PART.finditer(number_format))]
    texts = [part["code"] or part["quoted"] or part["escaped"] or "" for part in parts]
    code = "".join(part["code"] or "" for part in parts)
    if "%" in code:  # A percent sign in quotes is only text.
        number *= 100
    sign = "%" if "%" in "".join(texts) else ""
    digits = f"{number.normalize():f}"
    if re.search(r"[eE][+-]|/[?#1-9]|[0#?],+(?![0#?])", code):  # scientific, a fraction, thousands
        return digits + sign
    places = [n for n, part in enumerate(parts) if part["code"] == "0"]
    if len(places) > 1 and digits.isdigit() and not re.search(r"[#.?]", code) and not sign:
        padded = digits.zfill(len(places))  # a code, such as INV-0042
        for place in reversed(places[1:]):
            padded, texts[place] = padded[:-1], padded[-1]
        texts[places[0]] = padded
        return "".join(texts)
    if decimals := re.search(r"0(?:\.(0+))?(?![.#?\d])", code):
        step = Decimal(10) ** -len(decimals[1] or "")
        digits = f"{number.quantize(step, ROUND_HALF_UP, Context(prec=MAX_PREC)):f}"
    return digits + sign
