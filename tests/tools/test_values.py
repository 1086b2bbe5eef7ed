"""A result that is too long loses whole rows, whatever its shape."""

import pandas as pd
import pytest

from hermes_core.messages import to_json
from hermes_core.tools.values import as_json_data, shorten

SALES = pd.DataFrame({"customer": [f"Customer {n}" for n in range(500)], "total": range(500)})


def shortened(value, limits):
    value = as_json_data(value)
    for limit in limits:
        value = shorten(value, limit)
    assert limit * 0.9 < len(to_json(value)) <= limit
    return value


def first(rows, count):
    mark = {"rows_left_out": len(rows) - count}
    return [*rows[:count], mark] if isinstance(rows, list) else dict([*rows.items()][:count]) | mark


@pytest.fixture(params=[[1000], [4000, 1000]], ids=["once", "twice"])
def limits(request):
    return request.param


@pytest.mark.parametrize("table", [SALES, SALES.to_dict("index"), SALES.customer])
def test_a_table_of_rows_keeps_its_first_ones(table, limits):
    shown = shortened(table, limits)
    assert shown == first(as_json_data(table), len(shown) - 1)


@pytest.mark.parametrize("shape", ["dict", "list"])
def test_a_table_of_columns_keeps_the_same_rows_of_each(shape, limits):
    table = as_json_data(SALES.to_dict(shape))
    shown = shortened(table, limits)
    assert shown == {name: first(rows, len(shown["total"]) - 1) for name, rows in table.items()}


def test_two_long_lists_are_both_shown(limits):
    result = {"open": list(range(1000, 1900)), "closed": list(range(2000, 2800)), "page": 1}
    shown = shortened(result, limits)
    count = len(shown["open"]) - 1
    assert shown == result | {name: first(result[name], count) for name in ("open", "closed")}


def test_the_headings_beside_long_rows_stay_whole():
    result = {"headings": list("abcdefgh"), "rows": [["x" * 30] * 8] * 8}
    assert shorten(result, 800) == result | {"rows": first(result["rows"], 2)}
