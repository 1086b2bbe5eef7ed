"""The spreadsheet workbook of a community theatre. The data is made up."""

import operator
from typing import Any, Literal

from hermes_core import ToolError, tool

Cell = str | int | float

# The first row of each sheet holds its headers.
SHEETS: dict[str, list[list[Cell]]] = {
    "Members": [
        ["Name", "Role", "Phone", "Joined", "Dues Owed"],
        ["Harriet Okafor", "Director", "555-0142", 2011, 0],
        ["Tom Lindqvist", "Actor", "555-0177", 2019, 45],
        ["Priya Raman", "Treasurer", "555-0119", 2015, 0],
        ["Tom Baptiste", "Lighting", "555-0163", 2022, 30],
        ["Celia Marsh", "Wardrobe", "555-0128", 2008, 0],
        ["Dev Whitlock", "Actor", "555-0195", 2024, 60],
        ["Noor Haddad", "Director", "555-0151", 2017, 18],
    ],
    "Shows": [
        ["Title", "Director", "Venue", "Opens", "Budget"],
        ["The Tempest", "Harriet Okafor", "Corn Exchange", "2026-02-12", 1800],
        ["Hay Fever", "Noor Haddad", "Mill Studio", "2026-05-07", 950],
        ["Uncle Vanya", "Harriet Okafor", "Mill Studio", "2026-09-17", 1150],
        ["Cinderella", "Noor Haddad", "Parish Hall", "2026-12-04", 2400],
    ],
    "Ticket Sales": [
        ["Show", "Channel", "Tickets", "Revenue"],
        ["The Tempest", "Online", 214, 2996],
        ["The Tempest", "Door", 63, 1008],
        ["Hay Fever", "Online", 131, 1572],
        ["Hay Fever", "Door", 38, 532],
        ["Uncle Vanya", "Online", 87, 1131],
    ],
    "Expenses": [
        ["Item", "Show", "Category", "Amount", "Paid By", "Status"],
        ["Timber", "The Tempest", "Set", 412.5, "Harriet Okafor", "Reimbursed"],
        ["Fog machine hire", "The Tempest", "Tech", 135, "Tom Baptiste", "Reimbursed"],
        ["Evening gowns", "Hay Fever", "Costumes", 268, "Celia Marsh", "Pending"],
        ["Posters", "Hay Fever", "Publicity", 74.25, "Priya Raman", "Reimbursed"],
        ["Samovar", "Uncle Vanya", "Set", 56, "Dev Whitlock", "Pending"],
        ["Wigs", "Cinderella", "Costumes", 189, "Celia Marsh", "Reimbursed"],
    ],
    "Venues": [
        ["Venue", "Seats", "Nightly Rate", "Contact", "Phone"],
        ["Corn Exchange", 240, 310, "Alan Pruitt", "555-0304"],
        ["Mill Studio", 85, 120, "Greta Solberg", "555-0356"],
        ["Parish Hall", 150, 95, "Owen Tierney", "555-0381"],
    ],
}
COMPARISONS = {"=": operator.eq, "!=": operator.ne, ">": operator.gt, "<": operator.lt}


def _sheet(name: str) -> list[list[Cell]]:
    for title, rows in SHEETS.items():
        if title.lower() == name.lower():
            return rows
    raise ToolError(f"Sheet '{name}' not found")


def _index(sheet: str, column: str) -> int:
    headers = [str(header).lower() for header in _sheet(sheet)[0]]
    if column.lower() not in headers:
        raise ToolError(f"Column '{column}' not found in sheet '{sheet}'")
    return headers.index(column.lower())


def _parse(value: Cell) -> Cell:
    try:
        number = float(value)
    except ValueError:
        return value
    return int(number) if number.is_integer() else number


def _matches(cell: Cell, op: str, value: Cell) -> bool:
    if op == "contains":
        return str(value).lower() in str(cell).lower()
    value = _parse(value)
    if isinstance(cell, str) or isinstance(value, str):
        cell, value = str(cell).lower(), str(value).lower()
    return bool(COMPARISONS[op](cell, value))


def _select(sheet: str, column: str | None, value: Cell | None, op: str = "=") -> list[list[Cell]]:
    rows = _sheet(sheet)[1:]
    if not column and value in (None, ""):
        return rows
    if not column or value is None:
        raise ToolError("A filter needs both a column and a value")
    index = _index(sheet, column)
    return [row for row in rows if _matches(row[index], op, value)]


@tool(read_only=True)
def list_sheets() -> Any:
    """List the names of the sheets in the workbook."""
    return list(SHEETS)


@tool(read_only=True)
def get_headers(sheet: str) -> Any:
    """Get the column headers of a sheet."""
    return list(_sheet(sheet)[0])


@tool(read_only=True)
def filter_rows(
    sheet: str,
    column: str | None = None,
    value: Cell | None = None,
    op: Literal["=", "!=", ">", "<", "contains"] = "=",
) -> Any:
    """Get the rows of a sheet where a column matches a value, or all rows if there is no filter."""
    headers = _sheet(sheet)[0]
    return [dict(zip(headers, row, strict=True)) for row in _select(sheet, column, value, op)]


@tool(read_only=True)
def sum_column(
    sheet: str, column: str, where_column: str | None = None, where_value: Cell | None = None
) -> Any:
    """Total a numeric column, optionally only for rows where where_column equals where_value."""
    index = _index(sheet, column)
    cells = [row[index] for row in _select(sheet, where_column, where_value)]
    numbers = [cell for cell in cells if not isinstance(cell, str)]
    if any(cells) and not numbers:
        raise ToolError(f"Column '{column}' is not numeric")
    return {"total": round(sum(numbers), 2), "rows": len(cells)}


@tool
def set_cell(sheet: str, where_column: str, where_value: Cell, column: str, value: Cell) -> Any:
    """Set a column's value in the one row where where_column equals where_value."""
    index = _index(sheet, column)
    rows = _select(sheet, where_column, where_value)
    if len(rows) != 1:
        raise ToolError(f"Expected 1 row with {where_column} = '{where_value}', found {len(rows)}")
    old, rows[0][index] = rows[0][index], _parse(value)
    return {"column": column, "old": old, "new": rows[0][index]}


@tool
def append_row(sheet: str, values: dict[str, Cell]) -> Any:
    """Add a row to a sheet. values maps column headers to cells; other columns are left blank."""
    rows = _sheet(sheet)
    row: list[Cell] = [""] * len(rows[0])
    for column, value in values.items():
        row[_index(sheet, column)] = _parse(value)
    rows.append(row)
    return dict(zip(rows[0], row, strict=True))
