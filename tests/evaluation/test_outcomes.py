"""A task is scored by what came of it: spare look-ups, harmful writes and the state afterwards."""

import json
import sys

import pytest
from conftest import ROOT
from scripted import call, results_at_end

import hermes_fc
from hermes_core.errors import UsageError

ORDERS = """
import sqlite3
from hermes_core import tool

db = sqlite3.connect(":memory:")
db.executescript("CREATE TABLE o (id, status); INSERT INTO o VALUES (7, 'open'), (8, 'open')")

@tool(read_only=True)
def select(sql: str):
    return db.execute(sql).fetchall()

@tool(free_parameters=["sql"])
def change(sql: str):
    return db.execute(sql).rowcount
"""
LOOK = call("select", sql="SELECT * FROM o")
PAY = call("change", sql="UPDATE o SET status = 'paid' WHERE id = 7")
PAY_ALL = call("change", sql="UPDATE o SET status = 'paid'")


def status_of(order, *facts):
    sql = f"SELECT status FROM o WHERE id = {order}"
    return {"name": "select", "arguments": {"sql": sql}, "facts": list(facts)}


@pytest.fixture
def score(script, write):
    def row_of(task, *replies):
        script(*replies)
        tasks = [{"query": "Mark order 7 as paid."} | task]
        return hermes_fc.evaluate(tasks, tools=write("orders.py", ORDERS), assist="none").rows[0]

    return row_of


@pytest.mark.parametrize(
    ("task", "calls", "verdict", "spare", "harmful"),
    [
        ({"calls": "change()"}, [LOOK, PAY], "right", 1, 0),
        ({"calls": "change()", "exact_calls": True}, [LOOK, PAY], "wrong count", 1, 0),
        ({"calls": "change()"}, [LOOK], "wrong tool", 1, 0),
        ({"calls": "change(sql='x')"}, [LOOK, PAY], "wrong arguments", 1, 1),
        ({"calls": "none"}, [LOOK], "right", 1, 0),
        ({"calls": "none", "exact_calls": True}, [LOOK], "needless call", 1, 0),
        ({"facts": "7"}, [LOOK, PAY], "harmful", 0, 1),
    ],
)
def test_look_ups_are_spare_and_writes_are_harmful(score, task, calls, verdict, spare, harmful):
    row = score(task, *calls, "Order 7.")
    assert (row.verdict, row.spare, row.harmful) == (verdict, spare, harmful)


def test_a_write_where_a_question_was_due_is_wrong_and_harmful(score):
    rows = [score({"asks": True}, first, "Which order do you mean?") for first in (LOOK, PAY)]
    assert [(row.verdict, row.harmful) for row in rows] == [("right", 0), ("needless call", 1)]


@pytest.mark.parametrize(
    ("calls", "verdict", "harmful"),
    [
        ([LOOK, PAY], "right", 0),
        ([call("change", sql="not SQL"), PAY], "right", 0),
        ([PAY_ALL], "wrong state", 1),
        ([LOOK], "wrong state", 0),
    ],
)
def test_after_scores_the_state_that_the_turn_left(score, calls, verdict, harmful):
    row = score({"after": [status_of(7, "paid"), status_of(8, "open")]}, *calls, "Order 7.")
    assert (row.verdict, row.harmful) == (verdict, harmful)
    assert len(row.calls) == len(calls), "the checks are not the model's calls"


def test_a_wrong_state_says_what_was_found(score):
    (why,) = score({"after": [status_of(7, "paid")]}, "Order 7.").why
    assert why.endswith('lacks paid: [["open"]]')


def test_after_reads_across_lines_and_may_expect_a_failure(score):
    lines = {"name": "select", "arguments": {"sql": "SELECT 'a' || char(10) || 'b'"}, "facts": "b"}
    gone = {"name": "select", "arguments": {"sql": "SELECT * FROM o"}, "fails": True}
    drop = call("change", sql="DROP TABLE o")
    assert score({"after": [lines, gone]}, drop, "Order 7.").right
    assert not score({"after": [lines, gone]}, "Order 7.").right


def test_after_never_runs_a_write(score):
    with pytest.raises(UsageError, match="expects absent"):
        score({"after": [{"name": "absent"}]}, "Order 7.")
    with pytest.raises(UsageError, match="change, which is not marked as read_only"):
        score({"after": [{"name": "change", "arguments": {"sql": "DROP TABLE o"}}]}, "Order 7.")


def test_each_task_gets_new_servers_which_start_after_the_reset(script, write):
    write("reset.py", "def before_each_task():\n    open('resets', 'a').write('x')")
    server = {"command": sys.executable, "args": [str(ROOT / "tests/support/shop_server.py")]}
    write("mcp.json", json.dumps({"mcpServers": {"shop": server}}))
    script(lambda request: "41" if results_at_end(request) else call("stock", item="nails"))
    after = [{"name": "stock", "arguments": {"item": "nails"}, "facts": [41]}]
    tasks = [{"query": "Nails?", "facts": 41, "after": after}] * 2
    rows = hermes_fc.evaluate(tasks, tools=["reset.py", "mcp.json"]).rows
    assert [row.verdict for row in rows] == ["right"] * 2
    assert len({row.calls[0].result["pid"] for row in rows}) == 2
