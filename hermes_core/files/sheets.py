"""The cells of a spreadsheet, whether it was saved as text or as a workbook."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from itertools import islice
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


def text_sheet(path: Path, text: str, merit: Callable[[Sheet], int]) -> Sheet:
    """Of the ways to cut it into cells, the one whose start has most `merit` is preferred."""
    csv.field_size_limit(MAX_FILE_BYTES)
    if declared := re.match(r'"?sep=(.)"?[^\w\n]*\n', text):  # Excel's way to name the delimiter
        text, delimiter = "\n" + text[declared.end() :], declared[1]
    else:
        samples = {
            each: list(islice(_rows(text, each, strict=False), _SAMPLED_ROWS))
            for each in _ONE_COLUMN + _DELIMITERS
        }
        delimiter = max(samples, key=lambda d: (merit(samples[d]), _evenness(text, d, samples[d])))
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
    """How many rows it cuts into the same number of cells, and whether it cuts the first."""
    widths = [len(cells) for _, cells in sample if cells]
    if delimiter == _ONE_COLUMN:  # A lone heading, right above a line that reads as prose.
        return len(widths) * bool(re.match(r"\s*[^\t;,\n]+\n(?!.*[\t;,]\S).", text)), False
    return max(Counter(n for n in widths if n > 1).values(), default=0), widths[:1] > [1]


def workbook_sheets(path: Path) -> dict[str, Sheet]:
    """Those that are visible, by name. A formula gives the value that was saved with it."""
    import openpyxl

    if path.suffix.lower() not in WORKBOOKS[:2]:
        raise UsageError(f"{path}: save it as .xlsx or .csv")
    data = io.BytesIO(read_bytes(path))
    try:
        if sum(part.file_size for part in ZipFile(data).infolist()) > MAX_FILE_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {MAX_FILE_BYTES // 1_000_000} MB")
        with (
            warnings.catch_warnings(action="ignore"),  # They are about styles.
            closing(openpyxl.load_workbook(data, read_only=True, data_only=True)) as saved,
            closing(openpyxl.load_workbook(data, read_only=True)) as typed,
        ):
            visible = [sheet for sheet in saved.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: list(_cells(sheet, typed[sheet.title])) for sheet in visible}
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


def _shown(cell: Any) -> str:
    """Dates are given as ISO 8601, and numbers with the digits that the sheet shows."""
    value = cell.value
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if type(value) not in (int, float):
        return "" if value is None else str(value).replace("_x000D_", "")
    style = re.sub(r'_.|\[.*?\]|["\\]', "", cell.number_format.partition(";")[0])
    number = Decimal(value if type(value) is int else f"{value:.15g}") * (
        100 if "%" in style else 1
    )
    digits = f"{number.normalize():f}"
    if re.fullmatch("[^#.?%]*00[^#.?%]*", style) and digits.isdigit():  # such as INV-0000
        padded, later = digits.zfill(style.count("0")), style.count("0") - 1
        return style.replace("0", "{}").format(padded[:-later], *padded[-later:])
    if places := re.search(r"0(?:\.(0+))?(?![.#\dE])", style):
        digits = f"{number.quantize(Decimal(10) ** -len(places[1] or ''), ROUND_HALF_UP):f}"
    return digits + "%" * ("%" in style)
