"""From a call to its handler: order, approval, concurrency, time limits and interruption."""

import _thread
import itertools
import os
import pty
import select
import sys
import threading
import time
from dataclasses import replace

import psutil
import pytest
from scripted import Scripted, call

from functioncall import Agent
from functions import terminal
from hermes_core import tool
from hermes_core.events import CallStarted, MessageAdded, Notice, TextDelta
from hermes_core.limits import MAX_CALLS_PER_ROUND
from hermes_core.messages import Assistant, ToolCall, ToolResult
from hermes_core.terminal.console import Console


def run(tools, calls, **options):
    return Agent(tools=tools, backend=Scripted(calls, "Done."), **options).run(
        "Go, with 0, 1 and 2."
    )


def outcomes(result):
    return [(call.status, call.result) for call in result.calls]


@pytest.fixture
def log():
    return []


@pytest.fixture
def erase(log):
    @tool(dangerous=True)
    def erase(count: int) -> str:
        log.append("handler")
        return "erased"

    return erase


def test_the_order_is_validate_pre_hook_approval_handler_post_hook(erase, log):
    result = run(
        [erase],
        call("erase", count=1) + call("erase", count="many"),
        before_call=lambda call: log.append("pre"),
        approve=lambda call: log.append("approval") or True,
        after_call=lambda result: log.append("post") or replace(result, content="hidden"),
    )
    assert log == ["pre", "approval", "handler", "post"]
    assert outcomes(result)[0] == ("ok", "hidden")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "did not approve"),
        ({"approve": lambda call: False}, "did not approve"),
        ({"allow": ["erase"], "before_call": lambda call: "not today"}, "not today"),
        ({"allow": ["erase"], "before_call": lambda call: 1 / 0}, "a hook failed"),
    ],
)
def test_a_denied_or_vetoed_call_never_runs(erase, log, options, reason):
    ((status, text),) = outcomes(run([erase], call("erase", count=1), **options))
    assert (status, log) == ("denied", [])
    assert reason in text


def test_a_call_is_committed_before_its_handler_starts(sql):
    def look() -> int:
        return len(sql("SELECT 1 FROM messages WHERE tool_calls LIKE '%look%'"))

    assert outcomes(run([look], call("look"))) == [("ok", 1)]


def test_reads_run_together_and_results_keep_their_order():
    everyone = threading.Barrier(3, timeout=10)

    @tool(read_only=True)
    def meet(number: int) -> int:
        everyone.wait()
        time.sleep(0.03 * (3 - number))
        return number

    result = run([meet], "".join(call("meet", number=n) for n in range(3)))
    assert outcomes(result) == [("ok", 0), ("ok", 1), ("ok", 2)]


@pytest.mark.parametrize("kind", ["dangerous", "interactive"])
def test_dangerous_and_interactive_tools_run_alone(kind, log):
    @tool(read_only=True)
    def plain() -> None:
        log.append("in")
        time.sleep(0.03)
        log.append("out")

    @tool(**{kind: True}, read_only=True)
    def alone() -> None:
        plain()

    run([plain, alone], call("plain") + call("alone") * 2 + call("plain"), allow=["alone"])
    assert log == ["in", "out"] * 4


def test_async_tools_exceptions_and_exits_all_give_a_result():
    async def later() -> str:
        return "awaited"

    def divide() -> float:
        return 1 / 0

    @tool(read_only=True)
    def leave() -> None:
        sys.exit(4)

    assert outcomes(
        run([later, divide, leave], call("later") + call("divide") + call("leave"))
    ) == [
        ("ok", "awaited"),
        ("error", "ZeroDivisionError: division by zero"),
        ("error", "SystemExit: 4"),
    ]


def test_a_long_result_says_that_it_was_cut():
    def talk() -> str:
        return "x" * 50

    result = run([talk], call("talk"), max_result_chars=5)
    assert outcomes(result) == [("ok", "xxxxx [cut: 5 of 50 characters shown]")]


def test_the_session_id_reaches_the_tool_but_not_the_model():
    @tool(session_parameter="session")
    def whoami(session: str) -> str:
        return session

    result = run([whoami], call("whoami") + call("whoami", session="another"))
    assert outcomes(result)[0] == ("ok", result.session_id)
    assert result.calls[1].status == "invalid"


def test_a_tool_that_hangs_is_given_up_on_and_the_turn_goes_on():
    release = threading.Event()

    @tool(timeout=0.1)
    def hang() -> None:
        release.wait()

    result = run([hang], call("hang"))
    release.set()
    assert (result.status, outcomes(result)) == (
        "done",
        [("timeout", "hang ran past its 0.1 s limit.")],
    )


SLEEP = call("terminal", command="sleep 300 & echo $! > pid; wait")


def assert_sleeper_ended(tmp_path):
    try:
        psutil.Process(pid := int((tmp_path / "pid").read_text())).wait(1)
    except psutil.TimeoutExpired:
        assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        pass


def test_the_turns_timeout_ends_a_command_and_its_children(tmp_path):
    result = run([terminal], SLEEP * 2, allow=["terminal"], timeout=1)
    assert (result.status, [c.status for c in result.calls]) == ("timeout", ["timeout"] * 2)
    assert_sleeper_ended(tmp_path)


def test_the_turns_timeout_ends_a_reply_that_never_does():
    backend = Scripted(lambda request: itertools.repeat("la "))
    assert Agent(tools=[], backend=backend, timeout=0.1).run("Sing.").status == "timeout"


def test_ctrl_c_in_a_command_ends_its_children(tmp_path):
    def press_when_started():
        while not ((tmp_path / "pid").exists() and (tmp_path / "pid").read_text()):
            time.sleep(0.01)
        _thread.interrupt_main()

    threading.Thread(target=press_when_started, daemon=True).start()
    result = run([terminal], SLEEP, allow=["terminal"])
    assert (result.status, result.calls[0].status) == ("interrupted", "interrupted")
    assert_sleeper_ended(tmp_path)


STAGES = ["prefill", "decoding", "calls", "pre", "approval", "started", "post", "result", "answer"]


@pytest.mark.parametrize("stage", STAGES)
def test_ctrl_c_at_any_stage_leaves_a_session_that_resumes(stage, erase, log, sql):
    pressed = []

    def at(now):
        if now == stage and not pressed:
            pressed.append(now)
            raise KeyboardInterrupt

    def listen(event):
        match event:
            case TextDelta():
                at("decoding")
            case CallStarted():
                at("started")
            case MessageAdded(Assistant(calls=calls)):
                at("calls" if calls else "answer")
            case MessageAdded(ToolResult()):
                at("result")

    backend = Scripted(lambda _: at("prefill") or "Now. " + call("erase", count=1) * 2, "Done.")
    result = Agent(
        tools=[erase],
        backend=backend,
        on_event=listen,
        before_call=lambda call: at("pre"),
        approve=lambda call: at("approval") or True,
        after_call=lambda result: at("post"),
    ).run("Go, with 0, 1 and 2.")
    assert result.status == "interrupted"

    runs_before, backend = len(log), Scripted("Still here.")
    resumed = Agent(tools=[erase], backend=backend).run("Well?", resume=result.session_id)
    assert (resumed.answer, len(log)) == ("Still here.", runs_before)
    (calls,) = sql("SELECT total(json_array_length(tool_calls)) FROM messages")
    assert sql("SELECT count(*) FROM messages WHERE role = 'tool'") == [calls]
    (request,) = backend.requests
    turns = request.format.turns(request.messages)[1:]
    assert [t["role"] == "assistant" for t in turns] == [n % 2 == 1 for n in range(len(turns))]


def test_control_characters_cannot_alter_the_terminal(capsys):
    trick = "a\x1b[2Jb\rc\x08\x9b\u202e"
    for event in (TextDelta(trick), Notice(trick), CallStarted(ToolCall(trick, {"x": trick}))):
        Console()(event)
    assert capsys.readouterr().err.replace("\n", "").isprintable()


@pytest.mark.parametrize(("typed", "approved"), [("y\n", True), ("\n", False), ("", False)])
def test_the_approval_prompt_shows_the_whole_command(monkeypatch, capsys, typed, approved):
    console = Console()
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdin, "readline", lambda: typed)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    command = "touch hidden\r\x1b[K" + " " * 500 + "ls"
    assert console.approve(ToolCall("terminal", {"command": command})) is approved
    assert r"touch hidden\r\x1b[K[500 spaces]ls" in capsys.readouterr().err


def test_a_yes_typed_before_the_question_approves_nothing(monkeypatch):
    keyboard, terminal_end = pty.openpty()
    os.write(keyboard, b"y\n")
    select.select([terminal_end], [], [], 10)
    console = Console()
    monkeypatch.setattr(sys, "stdin", os.fdopen(terminal_end))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    asked = lambda text, **_: text.startswith("Run it?") and os.write(keyboard, b"n\n")  # noqa: E731
    monkeypatch.setattr(console._stderr, "out", asked)
    assert console.approve(ToolCall("terminal", {"command": "ls"})) is False


def test_calls_past_the_limit_of_a_round_are_refused():
    result = run(
        [tool(lambda: 1, name="one", read_only=True)], call("one") * (MAX_CALLS_PER_ROUND + 1)
    )
    assert [each.status for each in result.calls] == ["ok"] * MAX_CALLS_PER_ROUND + ["invalid"]


def test_a_post_hook_can_neither_change_the_call_nor_leak_by_failing(erase):
    def with_hook(hook):
        (made,) = run([erase], call("erase", count=1), allow=["erase"], after_call=hook).calls
        return made

    assert with_hook(lambda result: ToolResult(ToolCall("other", {}), "new")).name == "erase"
    failed = with_hook(lambda result: 1 / 0)
    assert (failed.status, "erased" in failed.result) == ("error", False)


def test_an_approval_that_comes_after_the_time_limit_starts_nothing(erase):
    events, late = [], {"approve": lambda call: time.sleep(0.6) or True, "timeout": 0.5}
    assert run([erase], call("erase", count=1), on_event=events.append, **late).status == "timeout"
    assert not any(isinstance(event, CallStarted) for event in events)
