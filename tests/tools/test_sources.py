"""What can be a tool, and how its schema is read."""

import functools
from dataclasses import dataclass
from typing import Annotated

import pytest
from pydantic import BaseModel
from scripted import Scripted, call, outcomes

import functioncall
from functioncall import Agent
from functions import convert_to_openai_tool
from hermes_core import tool
from hermes_core.errors import UsageError
from hermes_core.tools.schemas import read_schema_data, schema_faults

ITEM = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
LANGCHAIN = '''
from typing import Annotated
from langchain_core.tools import BaseToolkit, InjectedToolArg, Tool, tool

@tool
def count(item: Annotated[str, "What to count"], key: Annotated[str, InjectedToolArg] = "") -> int:
    """Count an item."""
    return len(item)

@tool("later")
async def wait_for(item: str) -> str:
    """Wait for an item."""
    return item

class Kit(BaseToolkit):
    def get_tools(self):
        return [Tool(name="shout", func=str.upper, description="Shout.")]

kit, tools = Kit(), [count]
'''


def stock(warehouse: str, item: str) -> str:
    """Count an item."""
    return f"{warehouse}:{item}"


class Shop:
    """Count an item."""

    def stock(self, item: str) -> str:
        """Count an item."""
        return f"north:{item}"

    def __call__(self, item: str) -> str:
        return self.stock(item)


@pytest.mark.parametrize(
    "source",
    [
        Shop().stock,
        tool(Shop(), name="stock"),
        functools.partial(stock, "north"),
        functools.partial(stock, warehouse="north"),
        functools.update_wrapper(functools.partial(stock, warehouse="north"), stock),
        tool(
            lambda item: f"north:{item}",
            schema={
                "name": "stock",
                "description": "Count an item.",
                "parameters": ITEM | {"additionalProperties": False},
            },
        ),
    ],
)
def test_each_source_gives_the_same_tool_and_hides_what_is_bound(source):
    parameters = ITEM | {"additionalProperties": False}
    expected = {"name": "stock", "description": "Count an item.", "parameters": parameters}
    assert convert_to_openai_tool(source)["function"] == expected
    calls = call("stock", item="nails") + call("stock", item="nails", warehouse="south")
    right, overriding = outcomes([source], calls)
    assert (right, overriding[0]) == (("ok", "north:nails"), "invalid")


def test_a_partial_or_a_new_name_leaves_a_dangerous_tool_dangerous():
    @tool(dangerous=True)
    def erase(disk: str, path: str) -> None: ...

    tools = [functools.partial(erase, "a"), tool(erase, name="wipe", description="Wipe.")]
    calls = call("erase", path="/") + call("wipe", disk="a", path="/")
    assert [status for status, _ in outcomes(tools, calls)] == ["denied"] * 2
    assert convert_to_openai_tool(erase)["function"]["name"] == "erase"


@pytest.mark.parametrize("options", [{}, {"timeout": 5}, {"description": "Wipe."}])
def test_marking_a_tool_again_leaves_it_dangerous(options):
    marked = tool(dangerous=True)(lambda: "gone")
    made = tool(lambda: "gone", name="made", dangerous=True)
    tools = [tool(marked, **options), tool(made, **options)]
    assert [status for status, _ in outcomes(tools, call("<lambda>") + call("made"))] == [
        "denied"
    ] * 2


def test_a_frozen_object_is_a_tool_too():
    @dataclass(frozen=True)
    class Bell:
        def __call__(self) -> str:
            return "ding"

    assert outcomes([tool(Bell(), description="Ring.")], call("Bell")) == [("ok", "ding")]


@pytest.mark.parametrize("key", ["parameters", "input_schema", "inputSchema"])
def test_a_schema_in_any_usual_form_is_enforced_and_cannot_undo_a_partial(key):
    bound = tool(functools.partial(stock, warehouse="north"), schema={"name": "stock", key: ITEM})
    calls = call("stock", item="a") + call("stock", item=1) + call("stock", item="a", warehouse="x")
    assert [status for status, _ in outcomes([bound], calls)] == ["ok", "invalid", "invalid"]
    assert read_schema_data({"name": "stock", key: ITEM}, "it") == ITEM


@pytest.mark.parametrize("name", ["count", "tally"])
def test_a_langchain_tool_that_a_file_guards_is_not_also_given_bare(write, name):
    guard = f"import hermes_core\nsafe = hermes_core.tool(count, dangerous=True, name='{name}')"
    calls = call(name, item="a") + call("count", item="a")
    first, second = outcomes(write("theirs.py", LANGCHAIN + guard), calls)
    assert (first[0], second[0]) == ("denied", "denied" if name == "count" else "invalid")


def test_a_langchain_class_that_is_only_async():
    from langchain_core.tools import BaseTool

    class Later(BaseTool):
        def _run(self, item: str):
            raise NotImplementedError

        async def _arun(self, item: str):
            return item

    later = Later(name="later", description="Wait.")
    assert outcomes([later], call("later", item="x")) == [("ok", "x")]


def test_a_file_written_for_langchain_runs_unchanged(write):
    backend = Scripted(
        call("count", item="nails")
        + call("later", item="x")
        + call("shout", __arg1="hi")
        + call("count", item="nails", key="stolen"),
        "Done.",
    )
    result = Agent(tools=write("theirs.py", LANGCHAIN), backend=backend).run("Nails, x and hi.")
    assert [each.result for each in result.calls[:3]] == [5, "x", "HI"]
    assert result.calls[3].status == "invalid"
    shown = backend.requests[0].tools[0]["function"]["parameters"]["properties"]
    assert shown == {"item": {"description": "What to count", "type": "string"}}


def test_several_files_add_up_and_are_remembered_and_a_clash_names_both(script, write, capsys, sql):
    for name in "abc":
        function = "one" if name in "ac" else "two"
        write(f"{name}.py", f"from hermes_core import tool\n@tool\ndef {function}(): ...")
    backend = script("Hi.")
    assert functioncall.main(["--tools", "a.py", "--tools", "b.py"]) == 0
    assert functioncall.main(["--resume", sql("SELECT id FROM sessions")[0][0]]) == 0
    assert [each["function"]["name"] for each in backend.requests[-1].tools] == ["one", "two"]
    assert functioncall.main(["--tools", "a.py", "--tools", "c.py"]) == 2
    assert "named one, from a.py and from c.py" in capsys.readouterr().err


def test_what_is_no_tool_is_refused_in_words():
    with pytest.raises(UsageError, match=r"tool\(handler, schema="):
        Agent(tools=[{"name": "stock"}], backend=Scripted(""))


def test_no_description_is_lost_and_a_hint_that_is_not_shown_need_not_resolve():
    @tool(session_parameter="session")
    def cancel(order: int, why: Annotated[str, "A reason."] | None, session: "Unknown") -> "Gone":  # noqa: F821
        """Cancel an order.

        Args:
            order: Its number.

        Never after shipping.
        """

    function = convert_to_openai_tool(cancel)["function"]
    assert function["description"] == "Cancel an order. Never after shipping."
    told = {
        name: part["description"] for name, part in function["parameters"]["properties"].items()
    }
    assert told == {"order": "Its number.", "why": "A reason."}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^\p{L}+$"}, "é", "1"),
        ({"pattern": r"^(?P<first>a)"}, "a", "b"),
        ({"patternProperties": {r"^\p{Lu}": {"type": "null"}}}, {"É": None, "é": 1}, {"É": 1}),
        (
            {"patternProperties": {r"^\p{Lu}": {}}, "additionalProperties": False},
            {"É": 1},
            {"é": 1},
        ),
        ({"type": "object", "required": None, "properties": None}, {}, 1),
        ({"minimum": 0, "exclusiveMinimum": True, "maximum": 1, "exclusiveMaximum": False}, 1, 0),
        ({"name": "n", "strict": True, "schema": ITEM}, {"item": "a"}, {}),
        ({"type": "json_schema", "json_schema": {"name": "n", "schema": ITEM}}, {"item": "a"}, {}),
    ],
)
def test_a_schema_with_one_clear_reading_is_enforced(schema, good, bad):
    schema = read_schema_data(schema, "it")
    assert (schema_faults(good, schema), len(schema_faults(bad, schema))) == ([], 1)


def test_the_model_is_told_the_fields_that_a_tool_returns():
    class Van(BaseModel):
        van_id: str

    def search() -> list[Van]:
        """Search."""

    def count() -> dict: ...

    examples = [
        {"query": "Count", "rounds": [[{"name": "count", "result": {"total": 1}}]], "answer": "1"}
    ]
    prompt = Agent(tools=[search, count], backend=Scripted(""), examples=examples).prompt("Hi")
    assert "Search. Returns: van_id." in prompt
    assert "Returns: total." in prompt
