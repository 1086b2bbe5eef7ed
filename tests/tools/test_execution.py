"""Running a handler: its result, its threads and loop, its time limit and its processes."""

import asyncio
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

import pandas as pd
import psutil
import pytest
from conftest import ROOT
from scripted import Scripted, call, outcomes

from functioncall import Agent
from functions import code_interpreter
from hermes_core import ToolError, tool
from hermes_core.tools import definition
from hermes_core.tools.values import as_json_data


@dataclass
class Reading:
    when: object


def test_a_result_loses_nothing():
    with sqlite3.connect(":memory:") as db:
        db.row_factory = sqlite3.Row
        rows = db.execute("SELECT 1 AS a, 'x' AS b").fetchall()
    for value, data in [
        (
            pd.DataFrame({"n": [1, 2]}, index=["a", "a"]),
            [{"index": "a", "n": 1}, {"index": "a", "n": 2}],
        ),
        (pd.DataFrame({"n": [1.5, None]}), [{"n": 1.5}, {"n": None}]),
        (pd.DataFrame([[2**60 + 1, 0.5]], columns=["n", "n"]), [[["n", 2**60 + 1], ["n", 0.5]]]),
        (pd.DataFrame({"id": [0], "n": [5]}).groupby("id").sum(), [{"id": 0, "n": 5}]),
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
sys.path[:0] = {[str(ROOT), str(ROOT / "tests/support")]}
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
    command = [*script_with(write, tools, call("noisy")), "--allow", "noisy"]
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


def test_a_modules_sqlite_connection_works_for_writes_and_for_reads_of_one_round():
    db = sqlite3.connect(":memory:")

    def write(again: bool = False) -> int:
        return db.execute("SELECT 7").fetchone()[0]

    tools = [write, tool(lambda: write(), name="read", read_only=True)]
    calls = call("write") + call("write", again=True) + call("read") * 2
    assert outcomes(tools, calls, read_only=()) == [("ok", 7)] * 4
    ((status, text),) = outcomes(tools, call("write"), read_only=(), timeout=30)
    assert (status, "check_same_thread=False" in text) == ("error", True)


@pytest.mark.parametrize("is_awaited", [False, True])
def test_reads_overlap_whatever_their_code_names(is_awaited):
    together = threading.Barrier(2, timeout=10)

    @tool(read_only=True)
    def meet() -> str:
        together.wait()
        return sqlite3.connect(":memory:").execute("SELECT 'met'").fetchone()[0]

    agent = Agent(tools=[meet], backend=Scripted(call("meet") * 2, "Done."))
    result = asyncio.run(agent.arun("Go.")) if is_awaited else agent.run("Go.")
    assert [each.result for each in result.calls] == ["met"] * 2
