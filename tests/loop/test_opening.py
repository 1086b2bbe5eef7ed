"""Opening calls: the model sees its world before the first query."""

import pytest
from scripted import Scripted, call, results_at_end

import hermes_fc
from functioncall import Agent
from hermes_core import ToolError, tool
from hermes_core.errors import UsageError
from hermes_core.limits import MAX_OPENING_CHARS
from hermes_core.loop.opening import as_open_with, read_opening_calls
from hermes_core.messages import ToolCall, ToolResult, to_json


@tool(read_only=True)
def tables() -> list:
    return ["orders_2027"]


@tool(read_only=True)
def describe(table: str, rows: int = 1) -> list:
    if table != "orders_2027":
        raise ToolError("no such table")
    return [f"column {number}" for number in range(rows)]


@tool
def drop(table: str) -> str:
    return "dropped"


TOOLS, OPENING = [tables, describe, drop], 'tables; describe(table="orders_2027")'


def agent(*replies, open_with=OPENING, **options):
    return Agent(tools=TOOLS, backend=Scripted(*replies), open_with=open_with, **options)


def test_they_come_once_before_the_first_query_and_are_on_record():
    opened = agent("Hello.")
    first = opened.run("Hi.")
    shown = opened.backend.render(opened.backend.requests[-1])
    assert shown == opened.prompt("Hi.")
    assert shown.index("orders_2027") < shown.index("column 0") < shown.index("Hi.")
    opened.run("Again.", resume=first.session_id)
    recorded = [m.call.name for m in opened.messages(first.session_id) if type(m) is ToolResult]
    assert (first.calls, recorded) == ([], ["tables", "describe"])


def test_sessions_share_their_prompt_up_to_the_query():
    opened = agent("Hello.")
    assert opened.prompt("One?").partition("One?")[0] == opened.prompt("Two?").partition("Two?")[0]


@pytest.mark.parametrize(("open_with", "runs"), [(OPENING, True), (None, False)])
def test_their_results_are_a_source_for_a_write(open_with, runs):
    opened = agent(call("drop", table="orders_2027"), "Done.", open_with=open_with)
    assert (opened.run("Drop the orders.").calls[0].status == "ok") == runs


@pytest.mark.parametrize(
    ("open_with", "cause"),
    [
        ('drop(table="orders_2027")', "it may write"),
        ("tabels", "no such tool among tables"),
        ("describe", "table"),
        ("describe(", "write calls as"),
    ],
)
def test_a_call_that_may_write_or_is_not_valid_is_refused_at_once(open_with, cause):
    with pytest.raises(UsageError, match=f"--open_with.*{cause}"):
        agent("", open_with=open_with)


def test_long_results_are_cut_and_short_ones_stay_whole():
    opened = agent("Hello.", open_with="tables" + '; describe(table="orders_2027", rows=900)' * 2)
    messages = opened.messages(opened.run("Hi.").session_id)
    short, *long = (m.content for m in messages if type(m) is ToolResult)
    assert short == ["orders_2027"]
    assert 0.9 * MAX_OPENING_CHARS < sum(len(to_json(each)) for each in long) <= MAX_OPENING_CHARS


def test_a_call_that_fails_is_warned_of_and_the_turn_goes_on():
    result = agent("Hello.", open_with='describe(table="x")').run("Hi.")
    assert (result.status, [w.kind for w in result.warnings]) == ("done", ["opening_failed"])
    assert "describe failed: no such table" in result.warnings[0].message


def test_any_arguments_can_be_written_and_read_again():
    @tool(read_only=True, schema={"name": "get-all", "parameters": {"type": "object"}})
    def get_all(**_): ...

    arguments = {"from": 'a\'; "b"\n\\', "a-b": [1.5, None], "$top": {"x": True}, "é": "ü"}
    calls = [ToolCall("get-all", {name: value}) for name, value in arguments.items()]
    tools = {each.name: each for each in Agent(tools=[get_all], backend=Scripted("")).tools}
    assert read_opening_calls(as_open_with(calls), tools) == calls


def test_it_can_be_swept_and_its_calls_are_not_scored(script):
    def reader(request):
        if results_at_end(request):
            return "Done."
        has_looked = any(type(message) is ToolResult for message in request.messages)
        return call("describe", table="orders_2027" if has_looked else "orders")

    script(reader)
    task = {"query": "Describe it.", "calls": 'describe(table="orders_2027")', "exact_calls": True}
    scored = hermes_fc.evaluate([task], tools=TOOLS, open_with=["none", OPENING], assist="none")
    assert [row.right for row in scored.rows] == [False, True]
