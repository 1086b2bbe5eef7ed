"""Whole transcripts of the tool loop."""

import json
import random

import pytest
from scripted import call
from sums import kinds, modes, run

import functioncall
from hermes_core.errors import RunError
from hermes_core.events import TextDelta
from hermes_core.protocol import OutOfTokens

TRANSCRIPT = "SELECT role, tool_name, content FROM messages ORDER BY id"


def test_a_chain_is_run_recorded_and_answered(sql):
    result, _ = run(call("add", a=7, b=5), call("add", a=12, b=12), "Twice that is 24.")
    assert (result.status, result.answer, result.warnings) == ("done", "Twice that is 24.", [])
    assert sql(TRANSCRIPT) == [
        ("user", None, "Add 7 and 5."),
        ("assistant", None, ""),
        ("tool", "add", "12"),
        ("assistant", None, ""),
        ("tool", "add", "24"),
        ("assistant", None, "Twice that is 24."),
    ]
    assert result.usage.prompt_tokens == 30


def test_parallel_results_share_one_turn_in_call_order():
    _, backend = run(call("add", a=1, b=2) + call("add", a=3, b=4), "3")
    assert backend.render(backend.requests[1]).endswith(
        '<|im_start|>tool\n<tool_response>\n{"name": "add", "content": 3}\n</tool_response>\n'
        '<tool_response>\n{"name": "add", "content": 7}\n</tool_response>'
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
    assert (result.status, result.answer) == ("max_depth", "That is all.")
    assert [c.status for c in result.calls] == ["ok"] * depth + ["invalid"]
    assert modes(backend) == ["may_call"] * depth + ["no_call"]
    assert len(sql("SELECT 1 FROM messages WHERE tool_calls IS NOT NULL")) == depth + 1


def test_invalid_calls_go_back_to_the_model_as_their_results():
    wrong = call("plus", a=7) + call("add", a="seven", b=5)
    result, _ = run(wrong, call("add", a=7, b=5), "12")
    assert [c.status for c in result.calls] == ["invalid", "invalid", "ok"]
    assert result.calls[0].result == "There is no tool plus. Tools: add, fail."
    assert result.calls[1].result.startswith("Invalid arguments: a: Input should be a valid int")


def test_an_unreadable_call_is_explained_and_costs_a_round():
    result, backend = run('<tool_call>{"name": add}</tool_call>', "No idea.", max_depth=1)
    assert (result.status, kinds(result)) == ("max_depth", ["malformed_call", "no_successful_call"])
    (refused,) = result.calls
    assert (refused.status, refused.arguments["text"]) == ("invalid", '{"name": add}')
    prompt = backend.render(backend.requests[1])
    assert '<tool_call>\n{"name": add}\n</tool_call>' in prompt
    assert "This call was not run, because it is not valid JSON" in prompt


def test_a_model_that_declines_to_call_is_asked_for_its_answer():
    result, backend = run("<tool_call>[]</tool_call>", "Twelve.")
    assert (result.status, result.answer) == ("done", "Twelve.")
    assert modes(backend) == ["may_call", "no_call"]


@pytest.mark.parametrize(
    "empty", ["", "<scratch_pad>Actions: add</scratch_pad>", ["<think>First", OutOfTokens()]]
)
def test_a_reply_that_is_only_reasoning_still_gets_to_call(empty):
    result, backend = run(empty, call("add", a=7, b=5), "12")
    assert (result.status, result.answer, result.calls[0].result) == ("done", "12", 12)
    assert modes(backend) == ["may_call"] * 3


def test_every_call_that_the_model_wrote_is_on_record_with_one_result(sql):
    rng, written = random.Random(0), []
    shapes = [
        lambda n: call("add", a=n, b=0),
        lambda n: call("add", a=f"x{n}"),
        lambda n: call("fail", why=str(n)),
        lambda n: call("absent", n=n),
        lambda n: f"<tool_call>\n{{name: {n}\n</tool_call>\n",
        lambda n: f'<tool_call>\n[{{"arguments": {{"n": {n}}}}}]\n</tool_call>\n',
    ]
    prose = ["", "", "Fine.\n", "I ran add.\n", "<think>Hm.</think>", "<tool_response>1\n"]

    def reply(request):
        text = rng.choice(prose)
        for _ in range(rng.choice([0, 1, 1, 2, 40])):
            is_repeat = written and rng.random() < 0.3
            written.append(written[-1] if is_repeat else (rng.choice(shapes), 9000 + len(written)))
            text += written[-1][0](written[-1][1])
        return text

    for _ in range(40):
        run(reply, max_depth=rng.randrange(4), max_context=10**6)
    replies = sql("SELECT tool_calls FROM messages WHERE tool_calls IS NOT NULL ORDER BY id")
    recorded = [made for (calls,) in replies for made in json.loads(calls)]
    assert len(written) > 300
    for (_, number), made in zip(written, recorded, strict=True):
        assert str(number) in json.dumps(made["arguments"])
    results = sql("SELECT tool_call_id FROM messages WHERE role = 'tool' ORDER BY id")
    assert results == [(made["id"],) for made in recorded]


def test_a_backend_error_ends_the_turn_and_keeps_what_ran():
    result, _ = run(call("add", a=7, b=5), RunError("out of memory"))
    assert (result.status, result.warnings[0].message) == ("error", "out of memory")
    assert result.calls[0].result == 12


def test_stdout_gets_only_the_answer_and_stderr_the_record(script, yahoo, capsys):
    script("Checking. " + call("get_current_stock_price", symbol="TSLA"), "It is $251.37.")
    assert functioncall.main([]) == 0
    out, err = capsys.readouterr()
    assert out == "It is $251.37.\n"
    assert err.splitlines()[-1].startswith("done: 1 call ran (1 read, 0 writes), 0 failed")


def test_json_flag_prints_the_result_object(script, capsys):
    script(call("terminal", command="echo $((7 + 5))"), "12")
    assert functioncall.main(["--query", "Add 7 and 5", "--allow", "terminal", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert " ".join(printed) == "status answer session_id calls warnings usage reads writes"
    assert printed["calls"] == [
        {
            "name": "terminal",
            "arguments": {"command": "echo $((7 + 5))"},
            "status": "ok",
            "result": {"output": "12"},
            "rule": "",
        }
    ]


@pytest.mark.parametrize(
    ("reply", "code", "last_line"),
    [
        ("Hello.", 0, "done: no tool ran"),
        ('{"name": "terminal", "arguments": {"command": "ls"}}', 3, "narrated: no tool ran"),
        (call("terminal", command="echo hi"), 4, "needs_input: no tool ran, 1 refused"),
        (call("unknown"), 3, "loop: no tool ran, 4 refused"),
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
    assert functioncall.main(["--resume", session, "--allow", "ping"]) == 0
    assert backend.requests[-1].sampling.temperature == 0.5
    stored = sql("SELECT json_extract(settings, '$.model_path') FROM turns")
    assert stored == [(None,), ("scripted",)], "the default model is the one that it began with"
    said = [content for *_, content in sql(TRANSCRIPT)]
    assert said == ["Hi", "Hello.", "Please go on.", "", '"pong"', "Pong."]
