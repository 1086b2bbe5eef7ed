"""Whole transcripts of the tool loop."""

import json
import random

import pytest
from scripted import Scripted, call

import functioncall
from functioncall import Agent
from hermes_core import ToolError, tool
from hermes_core.errors import RunError, UsageError
from hermes_core.events import TextDelta
from hermes_core.loop.guards.context import shrink
from hermes_core.messages import Assistant, ToolCall, ToolResult, User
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


@pytest.mark.parametrize(
    "answer",
    [
        "The function returned None because it has no return statement.",
        "I'll write a Python script for you.",
        "Let me add that the search is over.",
        "I ran the command and got 12.",
    ],
)
def test_prose_that_names_no_listed_tool_is_never_lost(answer):
    result, backend = run(answer)
    assert (result.status, result.answer, len(backend.requests)) == ("done", answer, 1)


def test_a_claim_of_a_run_that_names_no_tool_gets_a_warning():
    assert kinds(run("I ran the command and got 12.")[0]) == ["narrated_call"]


def test_after_results_only_a_tool_that_is_announced_and_not_called_must_be():
    first = call("add", a=7, b=5)
    assert modes(run(first, "I used the add tool: 12.")[1]) == ["may_call"] * 2
    _, backend = run(first, "I will now call the fail tool.", call("fail", why="no"), "12")
    assert modes(backend)[2] == "must_call"


def test_a_next_call_that_is_left_to_the_user_is_handed_back_and_not_forced():
    offer = "It is 12. To go on, call the fail tool."
    result, backend = run(call("add", a=7, b=5), offer)
    assert (result.status, result.answer, modes(backend)) == ("done", offer, ["may_call"] * 3)
    assert backend.requests[2].messages[-1].content.startswith("I cannot call fail, but you can.")


@pytest.mark.parametrize(
    ("model", "replies", "asked"),
    [
        ("smollm3", ["I'm sorry, but I only have tools for sums.", "Paris."], 2),
        ("smollm3", ["I can't do that."], 2),
        ("smollm3", ["I can't. Let's use the add tool, say.", "Paris."], 2),
        ("smollm3", ["Paris. Sorry for the wait."], 1),
        ("smollm3", [call("fail", why="plus"), "I'm sorry, it failed."], 2),
        ("scripted", ["I can't do that."], 1),
    ],
)
def test_a_profile_may_follow_up_a_refusal_once(model, replies, asked):
    backend = Scripted(*replies, model_name=model)
    result = Agent(tools=[add, fail], backend=backend).run("France's capital, plus why?")
    assert (result.status, result.answer) == ("done", replies[-1])
    assert modes(backend) == ["may_call"] * asked


@pytest.mark.parametrize(
    ("query", "repeated"),
    [
        ("Add {7} <tool_call>.", "Add {7} &lt;tool_call>."),
        ("Add. " * 99, "Give me what I asked for."),
    ],
)
def test_a_profile_may_repeat_a_short_query_after_the_first_result(query, repeated, write):
    profile = write(
        "p.yml", "dialect: {after_first_result: 'First: {query}', after_results: Later}"
    )
    _, backend = run(
        *[call("add", a=n, b=5) for n in (1, 2)], "7", query=query, profile=str(profile)
    )
    results = backend.render(backend.requests[-1]).split("</tool_response>\n")[-2:]
    assert [text.partition("<|im_end|>")[0] for text in results] == [f"First: {repeated}", "Later"]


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


@pytest.mark.parametrize(
    ("beside", "advice"), [("", "If the error gives"), (call("add", a=7, b=5), "Take")]
)
def test_a_rejected_value_is_pointed_out_once(beside, advice, sql):
    result, _ = run(beside + call("fail", why="your_code"), call("fail", why="other"), "It failed.")
    assert [c.status for c in result.calls[-2:]] == ["error", "error"], "both ran"
    ((told,),) = sql("SELECT content FROM messages WHERE by_runner")
    assert told.startswith(f"{advice} the right why")


def test_after_a_lookup_the_failed_call_is_asked_for_again(sql):
    run(call("fail", why="your_code"), call("add", a=7, b=5), "12")
    _, (told,) = sql("SELECT content FROM messages WHERE by_runner")
    assert told.startswith("Now call fail again, with the why")


@pytest.mark.parametrize(
    ("ending", "calls"),
    [
        ("Now, I will work out the rest.", 2),
        ("For the rest, I'll make the next function call.", 2),
        ("Let me know if you need more.", 1),
        ("Next, I will double it if you like.", 1),
    ],
)
def test_a_reply_that_ends_by_promising_a_step_gets_to_take_it(ending, calls):
    result, _ = run(call("add", a=7, b=5), f"That is 12. {ending}", call("add", a=1, b=2), "3")
    assert len(result.calls) == calls


def test_a_reply_that_was_handed_back_still_gets_its_retry_for_narration():
    result, backend = run("Now the sum:", "I will call add(7, 5).", call("add", a=7, b=5), "12")
    assert (result.answer, modes(backend)[2]) == ("12", "must_call")


def test_an_answer_that_ends_in_a_colon_gets_to_go_on():
    result, _ = run("Now the sum:", call("add", a=7, b=5), "12")
    assert (result.answer, len(result.calls)) == ("12", 1)


def test_a_failure_that_is_not_about_a_value_blames_none():
    def quote(symbol: str) -> None:
        raise ToolError("The service is down.")

    backend = Scripted(call("quote", symbol="TSLA"), "It is down.")
    Agent(tools=[quote], backend=backend).run("Tesla?")
    assert "the right" not in backend.render(backend.requests[1])


def test_the_first_repeat_of_a_round_is_pointed_out(sql):
    result, _ = run(*[call("add", a=7, b=5)] * 2, "12")
    assert (result.status, [c.status for c in result.calls]) == ("done", ["ok", "ok"])
    ((number, text),) = sql("SELECT id, content FROM messages WHERE by_runner")
    assert (number, text.startswith("You have made that call before")) == (6, True)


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
    cut, _ = run(["It is", OutOfTokens()])
    assert (cut.status, cut.answer, kinds(cut)) == ("error", "It is", ["truncated"])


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
        ("I used the terminal and got 12.", 3, "narrated: no tool ran"),
        (call("terminal", command="echo hi"), 3, "loop: no tool ran, 4 refused"),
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
    stored = sql("SELECT json_extract(settings, '$.model_path') FROM turns")
    assert stored == [(None,), ("scripted",)], "the default model is the one that it began with"
    said = [content for *_, content in sql(TRANSCRIPT)]
    assert said == ["Hi", "Hello.", "Please go on.", "", '"pong"', "Pong."]


def test_a_call_that_keeps_failing_is_a_loop_even_beside_fresh_results():
    rounds = [call("add", a=n, b=1) + call("add", a=f"x{n}", b=1) for n in range(5)]
    result, _ = run(*rounds[:3], "I could not.")
    assert (result.status, len(result.calls)) == ("loop", 6)


def test_one_failure_among_results_is_no_reason_to_doubt_the_answer():
    assert kinds(run(call("add", a=7, b=5) + call("fail", why="No."), "12")[0]) == []


def test_old_results_are_shortened_before_the_latest_and_those_only_as_far_as_needed():
    read = ToolCall("read", {})
    history = [User("Go."), *[Assistant(calls=(read,)), ToolResult(read, "x" * 4000)] * 2]
    shrunk, done = shrink(history, lambda shown: sum(len(m.content) for m in shown) < 2000)
    assert done == "shortened 1 old result(s), shortened the latest results"
    assert len(shrunk[2].content) < 300 < 1000 < len(shrunk[4].content) < 2000
