"""Everything that can be a tool, and what becomes of its results."""

import asyncio
import functools
import json
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pandas as pd
import psutil
import pytest
from conftest import ROOT
from scripted import Scripted, call

import functioncall
from functioncall import Agent
from functions import code_interpreter, convert_to_openai_tool
from hermes_core import ToolError, tool
from hermes_core.errors import UsageError
from hermes_core.tools import definition
from hermes_core.tools.schemas import read_schema_data, schema_faults
from hermes_core.tools.values import as_json_data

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


def outcomes(tools, calls, **options):
    result = Agent(tools=tools, backend=Scripted(calls, "Done."), **options).run("Go.")
    return [(each.status, each.result) for each in result.calls]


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
    result = Agent(tools=write("theirs.py", LANGCHAIN), backend=backend).run("Go.")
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


@dataclass
class Reading:
    when: object


def test_a_result_loses_nothing():
    with sqlite3.connect(":memory:") as db:
        db.row_factory = sqlite3.Row
        rows = db.execute("SELECT 1 AS a, 'x' AS b").fetchall()
    for value, data in [
        (pd.DataFrame({"n": [1, 2]}, index=["a", "a"]), {"n": [["a", 1], ["a", 2]]}),
        (pd.DataFrame({"n": [1.5, None]}), {"n": {"0": 1.5, "1": None}}),
        (pd.Series([1], [pd.Timestamp("2026-03-03")]), {"2026-03-03T00:00:00": 1}),
        (rows, [{"a": 1, "b": "x"}]),
        ([Reading(pd.NaT), b"\xffok", "\ud83d"], [{"when": None}, r"\xffok", r"\ud83d"]),
    ]:
        assert as_json_data(value) == data


def test_async_tools_share_one_loop_and_a_generator_gives_its_items():
    loops = []

    async def lines(count: int):
        loops.append(asyncio.get_running_loop())
        for number in range(count):
            yield number

    assert [outcomes([lines], call("lines", count=2)) for _ in "ab"] == [[("ok", [0, 1])]] * 2
    assert loops[0] is loops[1]


def test_an_async_tool_that_overruns_is_cancelled():
    cancelled = threading.Event()

    @tool(timeout=0.1)
    async def hang() -> None:
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    assert outcomes([hang], call("hang"))[0][0] == "timeout"
    assert cancelled.wait(10)


def test_a_lone_call_may_use_what_belongs_to_the_thread_and_still_has_a_limit(monkeypatch):
    db = sqlite3.connect(":memory:")

    def ask(seconds: int) -> int:
        time.sleep(seconds)
        return db.execute("SELECT 7").fetchone()[0]

    assert outcomes([ask], call("ask", seconds=0)) == [("ok", 7)]
    monkeypatch.setattr(definition, "DEFAULT_TIMEOUT_SECONDS", 0.1)
    assert outcomes([ask], call("ask", seconds=600)) == [
        ("timeout", "ask ran past its 0.1 s limit.")
    ]
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_a_timeout_ends_its_own_child_and_spares_another_conversations():
    children, started, over = {}, threading.Event(), threading.Event()

    def sound() -> bool:
        started.wait(10)
        children["sound"] = subprocess.Popen(["sleep", "60"])
        over.wait(10)
        return children["sound"].poll() is None

    @tool(timeout=0.5)
    def hang() -> None:
        child = children["hung"] = subprocess.Popen(["sleep", "60"])
        started.set()
        child.wait()

    with ThreadPoolExecutor() as pool:
        other = pool.submit(outcomes, [sound], call("sound"))
        assert outcomes([hang], call("hang"))[0][0] == "timeout"
        assert children["hung"].wait(10) == -signal.SIGKILL
        over.set()
        assert other.result() == [("ok", True)]
    children["sound"].kill()


def script_with(write, tools, calls):
    """The command line of functioncall.py, with a scripted model."""
    write("t.py", f"from hermes_core import tool\n{tools}")
    code = f"""
import runpy, sys
sys.path[:0] = {[str(ROOT), str(ROOT / "tests")]}
import prompter, scripted
prompter.open_backend = lambda *_: scripted.Scripted({calls!r}, "Done.")
runpy.run_module("functioncall", run_name="__main__")
"""
    return [sys.executable, "-c", code, "--tools", "t.py", "--json"]


def test_stdout_is_only_the_result_and_a_hung_pool_does_not_hold_the_exit(write, sql):
    tools = """
import os, time, concurrent.futures
print("imported")
@tool(timeout=0.5)
def noisy():
    print("mine")
    os.system("echo my child")
    concurrent.futures.ThreadPoolExecutor().submit(time.sleep, 600).result()
"""
    command = script_with(write, tools, call("noisy"))
    done = subprocess.run(command, input="Piped é.\n", capture_output=True, text=True, timeout=60)
    assert (done.returncode, json.loads(done.stdout)["calls"][0]["status"]) == (0, "timeout")
    assert all(text in done.stderr for text in ("imported", "mine", "my child"))
    assert sql("SELECT content FROM messages LIMIT 1") == [("Piped é.",)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_running_command(write, sql, number):
    sleep = call("terminal", command="echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600")
    command = [*script_with(write, "from functions import terminal", sleep), "--allow", "terminal"]
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    while process.poll() is None and not Path("pid").exists():
        time.sleep(0.02)
    sleeper = psutil.Process(int(Path("pid").read_text()))
    process.send_signal(number)
    assert process.wait(30) == 128 + number
    assert not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE
    assert sql("SELECT status FROM turns") == [("interrupted",)]


def test_the_sandbox_refuses_a_value_that_is_huge_when_written_out():
    with pytest.raises(ToolError, match="too large"):
        code_interpreter("[[[0]*1000]*1000]*100")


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
