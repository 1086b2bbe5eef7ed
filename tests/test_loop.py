"""Whole transcripts of the tool loop."""

import json

import pytest
from scripted import Scripted, call

import functioncall
from functioncall import Agent
from hermes_core import ToolError, tool
from hermes_core.errors import RunError, UsageError
from hermes_core.events import TextDelta
from hermes_core.prompting import feedback
from hermes_core.protocol import OutOfTokens

TRANSCRIPT = "SELECT role, tool_name, content FROM messages ORDER BY id"


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def fail(why: str) -> None:
    """Fail."""
    raise ToolError(why)


def run(*replies, query="What is 7 plus 5?", **options):
    backend = Scripted(*replies)
    return Agent(tools=[add, fail], backend=backend, **options).run(query), backend


def kinds(result):
    return [warning.kind for warning in result.warnings]


def modes(backend):
    return [request.constraint.mode for request in backend.requests]


def test_a_chain_is_run_recorded_and_answered(sql):
    result, _ = run(call("add", a=7, b=5), call("add", a=12, b=12), "Twice that is 24.")
    assert (result.status, result.answer, result.warnings) == ("done", "Twice that is 24.", [])
    assert sql(TRANSCRIPT) == [
        ("user", None, "What is 7 plus 5?"),
        ("assistant", None, ""),
        ("tool", "add", "12"),
        ("assistant", None, ""),
        ("tool", "add", "24"),
        ("assistant", None, "Twice that is 24."),
    ]
    assert result.usage.prompt_tokens == 30


def test_parallel_results_share_one_turn_in_call_order():
    _, backend = run(call("add", a=1, b=2) + call("fail", why="no"), "3")
    assert backend.render(backend.requests[1]).endswith(
        '<|im_start|>tool\n<tool_response>\n{"name": "add", "content": 3}\n</tool_response>\n'
        '<tool_response>\n{"name": "fail", "content": {"error": "no"}}\n</tool_response>'
        "<|im_end|>\n<|im_start|>assistant\n"
    )


def test_the_scratch_pad_is_shown_and_kept_but_is_not_the_answer():
    events = []
    pad = "<scratch_pad>\nGoal: add\n</scratch_pad>\n"
    result, backend = run(pad + call("add", a=7, b=5), pad + "12", on_event=events.append)
    shown = "".join(e.text for e in events if isinstance(e, TextDelta) and e.is_reasoning)
    assert (result.answer, shown) == ("12", "Goal: add" * 2)
    assert pad in backend.render(backend.requests[1])


@pytest.mark.parametrize("depth", [0, 1, 3])
def test_after_max_depth_the_model_must_answer_and_its_call_never_runs(depth, sql):
    rounds = [call("add", a=n, b=0) for n in range(depth)]
    result, backend = run(*rounds, "That is all." + call("add", a=9, b=9), max_depth=depth)
    assert (result.status, result.answer, len(result.calls)) == ("max_depth", "That is all.", depth)
    assert modes(backend) == ["may_call"] * depth + ["no_call"]
    assert len(sql("SELECT 1 FROM messages WHERE tool_calls IS NOT NULL")) == depth


def test_invalid_calls_go_back_to_the_model_as_their_results():
    wrong = call("plus", a=7) + call("add", a="seven", b=5)
    result, _ = run(wrong, call("add", a=7, b=5), "12")
    assert [c.status for c in result.calls] == ["invalid", "invalid", "ok"]
    assert result.calls[0].result == "There is no tool plus. Tools: add, fail."
    assert result.calls[1].result.startswith("Invalid arguments: a: Input should be a valid int")


def test_an_unreadable_call_is_explained_and_costs_a_round():
    result, backend = run('<tool_call>{"name": add}</tool_call>', "No idea.", max_depth=1)
    assert (result.status, result.calls, kinds(result)) == ("max_depth", [], ["malformed_call"])
    assert "A tool call was not run" in backend.render(backend.requests[1])


@pytest.mark.parametrize("empty", ["", "<tool_call>[]</tool_call>", "<think>Hm.</think>"])
def test_an_empty_reply_gets_one_more_step_without_calls(empty):
    result, backend = run(empty, "Twelve.")
    assert (result.status, result.answer) == ("done", "Twelve.")
    assert modes(backend) == ["may_call", "no_call"]


def test_a_model_that_stays_silent_is_an_error():
    result, _ = run("")
    assert (result.status, result.answer, kinds(result)) == ("error", None, ["no_answer"])


NARRATIONS = [
    '{"name": "add", "arguments": {"a": 7, "b": 5}}',
    "I ran the add tool and got 12.",
    "Let me use the add function.",
]


@pytest.mark.parametrize("narration", NARRATIONS)
def test_narration_gets_one_retry_in_which_the_model_must_call(narration, sql):
    result, backend = run(narration, call("add", a=7, b=5), "12")
    assert (result.status, result.answer, kinds(result)) == ("done", "12", ["narrated_call"])
    assert modes(backend) == ["may_call", "must_call", "may_call"]
    assert sql("SELECT tool_calls FROM messages WHERE id = 2") == [(None,)]


@pytest.mark.parametrize("narration", NARRATIONS)
def test_narrating_twice_ends_the_turn_with_no_answer(narration):
    result, backend = run(narration)
    assert (result.status, result.answer, len(backend.requests)) == ("narrated", None, 2)


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("Show me the JSON for a call to add.", NARRATIONS[0]),
        ("What can you do?", "The add tool adds two numbers."),
    ],
)
def test_asked_for_json_and_descriptions_are_not_narration(query, answer):
    result, _ = run(answer, query=query)
    assert (result.status, result.answer, result.warnings) == ("done", answer, [])


def test_an_invented_figure_is_flagged_and_not_rewritten():
    result, _ = run(call("add", a=7, b=5), "It is 4,310.")
    assert (result.answer, kinds(result)) == ("It is 4,310.", ["unsupported_number"])


def test_figures_are_not_checked_when_no_call_was_made():
    assert run("Everest is 8,849 m high.")[0].warnings == []


def test_an_answer_after_only_failures_is_flagged():
    assert kinds(run(call("fail", why="down"), "It is down.")[0]) == ["no_successful_call"]


def test_a_repeated_failure_gets_the_schema_and_the_third_ends_the_turn():
    result, backend = run(*[call("add", a="x", b=5)] * 3, "I could not.", max_depth=20)
    assert (result.status, result.answer) == ("loop", "I could not.")
    assert ["must fit this schema" in c.result for c in result.calls] == [False, True, True]
    assert modes(backend)[-1] == "no_call"


def test_a_cycle_of_successful_calls_is_a_loop():
    cycle = [call("add", a=1, b=1), call("add", a=2, b=2)]
    result, _ = run(*cycle * 2, "2 and 4.", max_depth=20)
    assert (result.status, len(result.calls)) == ("loop", 4)


def test_a_repeated_call_whose_result_changes_is_no_loop():
    ticks = iter(range(9))

    def poll() -> int:
        return next(ticks)

    backend = Scripted(*[call("poll")] * 5, "Done.")
    result = Agent(tools=[poll], backend=backend, max_depth=9).run("Wait.")
    assert (result.status, len(result.calls)) == ("done", 5)


def test_a_reply_cut_at_the_token_limit_is_flagged():
    assert kinds(run(["It is", OutOfTokens()])[0]) == ["truncated"]


def test_a_backend_error_ends_the_turn_and_keeps_what_ran():
    result, _ = run(call("add", a=7, b=5), RunError("out of memory"))
    assert (result.status, result.warnings[0].message) == ("error", "out of memory")
    assert result.calls[0].result == 12


def test_context_shortens_old_results_then_drops_old_turns(sql):
    def read(page: int) -> str:
        return str(page) * 1500

    backend = Scripted(*[reply for n in range(9) for reply in (call("read", page=n), "Read.")])
    agent = Agent(tools=[read], backend=backend, max_context=1200)
    session, notes = None, []
    for n in range(9):
        result = agent.run(f"Read page {n}.", resume=session)
        session = result.session_id
        notes += [warning.message for warning in result.warnings]
    assert "shortened 1 old result" in notes[0]
    assert "dropped" not in notes[0]
    assert "dropped" in notes[-1]
    for request in backend.requests:
        prompt = backend.render(request).partition("<|im_end|>")[2]
        assert prompt.count("<tool_call>") == prompt.count("<tool_response>")
        assert backend.count_tokens(request) + request.sampling.max_new_tokens <= 1200
    assert sql("SELECT DISTINCT length(content) FROM messages WHERE role = 'tool'") == [(1502,)]


def test_a_prompt_that_cannot_fit_is_refused_before_loading():
    backend = Scripted("Hi.")
    with pytest.raises(UsageError, match=r"needs \d+ tokens and --max_context is 50"):
        Agent(tools=[add], backend=backend, max_context=50).run("Hello")
    assert backend.loads == 0


def test_stdout_gets_only_the_answer_and_stderr_the_record(script, yahoo, capsys):
    script("Checking. " + call("get_current_stock_price", symbol="TSLA"), "It is $251.37.")
    assert functioncall.main([]) == 0
    out, err = capsys.readouterr()
    assert out == "It is $251.37.\n"
    assert err.splitlines()[-1].startswith("done: 1 call ran, 0 failed")


def test_json_flag_prints_the_result_object(script, capsys):
    script(call("terminal", command="echo $((7 + 5))"), "12")
    assert functioncall.main(["--query", "Add 7 and 5", "--allow", "terminal", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert list(printed) == ["status", "answer", "session_id", "calls", "warnings", "usage"]
    assert printed["calls"] == [
        {
            "name": "terminal",
            "arguments": {"command": "echo $((7 + 5))"},
            "status": "ok",
            "result": {"output": "12"},
        }
    ]


@pytest.mark.parametrize(
    ("reply", "code", "last_line"),
    [
        ("Hello.", 0, "done: no tool ran"),
        ("I ran the command and got 12.", 3, "narrated: no tool ran"),
        (call("terminal", command="echo hi"), 3, "loop: no tool ran, 3 refused"),
        (RunError("broken"), 1, "error: no tool ran"),
        (KeyboardInterrupt(), 130, "interrupted: no tool ran"),
    ],
)
def test_exit_code_and_last_line(script, capsys, reply, code, last_line):
    script(reply)
    assert functioncall.main(["--query", "Hi"]) == code
    assert capsys.readouterr().err.splitlines()[-1].startswith(last_line)


def test_resume_keeps_the_sessions_tools_and_settings(script, write, capsys, sql):
    tools = write("t.py", "from hermes_core import tool\n@tool\ndef ping(): return 'pong'")
    backend = script("Hello.", call("ping"), "Pong.")
    functioncall.main(["--query", "Hi", "--tools", str(tools), "--temperature", "0.5"])
    ((session,),) = sql("SELECT id FROM sessions")
    assert functioncall.main(["--resume", session]) == 0
    assert backend.requests[-1].sampling.temperature == 0.5
    said = [content for *_, content in sql(TRANSCRIPT)]
    assert said == ["Hi", "Hello.", feedback.GO_ON, "", '"pong"', "Pong."]
