"""Schemas, docstrings and results as other people's code makes them."""

import asyncio
from collections import deque
from typing import Annotated

import pytest
from langchain_core.tools import InjectedToolCallId, StructuredTool, ToolException
from scripted import Scripted, call

from functioncall import Agent
from hermes_core import tool
from hermes_core.errors import UsageError
from hermes_core.tools.loading import read_tool_schemas
from hermes_core.tools.schemas import schema_faults
from hermes_core.tools.sources import as_tool


def outcome(given, **arguments):
    backend = Scripted(call("f", **arguments), "Done.")
    made = Agent(tools=[given], backend=backend, read_only=["f"]).run("Go.").calls[0]
    return made.status, made.result


def taking(schema):
    parameters = {"type": "object", "properties": {"a": schema}}
    return tool(lambda a: "ran", schema={"name": "f", "parameters": parameters})


@pytest.mark.parametrize("kind", ["func", "coroutine"])
@pytest.mark.parametrize("handling", [True, "Shipped.", lambda error: "Shipped."])
def test_langchain_gives_a_call_id_and_a_handled_error_is_an_error(kind, handling):
    def func(fail: bool, id: Annotated[str, InjectedToolCallId]):
        if fail:
            raise ToolException("Shipped.")
        return {"has_id": bool(id)}

    async def coroutine(fail: bool, id: Annotated[str, InjectedToolCallId]):
        return func(fail, id)

    given = {kind: locals()[kind], "handle_tool_error": handling}
    theirs = StructuredTool.from_function(name="f", description="F.", **given)
    assert outcome(theirs, fail=False) == ("ok", {"has_id": True})
    assert outcome(theirs, fail=True) == ("error", "Shipped.")


DATE_TIME = {"type": "string", "format": "date-time"}


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        (DATE_TIME, "2031-05-06T14:30:00", "2031-13-06T14:30:00"),
        ({"anyOf": [DATE_TIME, {"type": "null"}]}, "2031-05-06T14:30", "soon"),
        ({"format": "time"}, "14:30", "25:30"),
        ({"items": [{"type": "string"}], "additionalItems": False}, ["x"], ["x", 1]),
        ({"properties": {"b": {"required": True}}}, {"b": 1}, {}),
        ({"dependencies": {"b": ["c"]}}, {"b": 1, "c": 2}, {"b": 1}),
    ],
)
def test_local_times_and_older_drafts_are_taken_and_still_checked(schema, right, wrong):
    assert outcome(taking(schema), a=right) == ("ok", "ran")
    assert outcome(taking(schema), a=wrong)[0] == "invalid"


def test_json_mode_still_needs_the_offset():
    assert schema_faults("2031-05-06T14:30:00", DATE_TIME)


@pytest.mark.parametrize(
    "flat", [{"a": {"type": "string"}}, {"a": "string"}, {"type": "object", "a": {"type": "null"}}]
)
def test_parameters_without_their_wrapper_are_refused(flat):
    with pytest.raises(UsageError, match="put the parameters of f in"):
        read_tool_schemas([{"name": "f", "parameters": flat}])


@pytest.mark.parametrize(
    "entry", ["Parameters\n----------\na, b : int\n    Sides.", "Args:\n    a, b: Sides."]
)
def test_one_entry_of_a_docstring_may_describe_several_parameters(entry):
    def f(a: int, b: int): ...

    f.__doc__ = f"Area.\n\n{entry}"
    described = as_tool(f).parameters["properties"].values()
    assert [each["description"] for each in described] == ["Sides."] * 2


class Pages:
    def __iter__(self):
        return iter([1, 2])


class Stream:
    async def __aiter__(self):
        for item in Pages():
            yield await asyncio.sleep(0, item)


@pytest.mark.parametrize("value", [Stream(), Pages(), range(1, 3), deque([1, 2])])
def test_any_iterable_arrives_as_a_list(value):
    assert outcome(tool(lambda: value, name="f")) == ("ok", [1, 2])
