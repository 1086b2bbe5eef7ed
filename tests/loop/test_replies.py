"""Replies in whole turns: untagged calls, warnings, loops, length and context."""

import pytest
from scripted import Scripted, call
from sums import add, kinds, modes, run

from functioncall import Agent
from hermes_core.errors import UsageError
from hermes_core.loop.context import shrink
from hermes_core.messages import Assistant, ToolCall, ToolResult, User
from hermes_core.protocol import OutOfTokens


def test_a_model_that_stays_silent_is_an_error():
    result, _ = run("")
    assert (result.status, result.answer, kinds(result)) == ("error", None, ["no_answer"])


UNTAGGED = '{"name": "add", "arguments": {"a": 7, "b": 5}}'


def test_a_call_without_tags_gets_one_retry_which_forces_nothing(sql):
    result, backend = run(UNTAGGED, call("add", a=7, b=5), "12")
    assert (result.status, result.answer, kinds(result)) == ("done", "12", ["narrated_call"])
    assert modes(backend) == ["may_call"] * 3
    assert [request.constraint.prose_only for request in backend.requests] == [False, True, False]
    assert sql("SELECT tool_calls FROM messages WHERE id = 2") == [(None,)]


@pytest.mark.parametrize("reply", [UNTAGGED, f"Sorry, no:\n{UNTAGGED}"])
def test_a_call_that_stays_without_tags_ends_as_narrated_with_its_text(reply):
    result, backend = run(reply)
    assert (result.status, result.answer, len(backend.requests)) == ("narrated", reply, 3)


@pytest.mark.parametrize(
    ("answer", "warned"),
    [
        ("The add tool adds two numbers.", []),
        ("I'm sorry, I can't do that.", []),
        ("Let me use the add function:", []),
        ("I ran the add tool and got 12.", ["narrated_call"]),
    ],
)
def test_prose_may_add_a_warning_and_is_never_handed_back(answer, warned):
    result, backend = run(answer)
    assert (result.status, result.answer, kinds(result)) == ("done", answer, warned)
    assert len(backend.requests) == 1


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
    (reminder,) = [m for m in backend.requests[-1].messages if getattr(m, "kind", "") == "repeated"]
    assert "must fit this schema" in reminder.content
    assert len({c.result for c in result.calls}) == 1, "a result holds no words of the runner's"
    assert modes(backend)[-1] == "no_call"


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
    result = Agent(tools=[poll], read_only="poll", backend=backend, max_depth=9).run("Wait.")
    assert (result.status, len(result.calls)) == ("done", 5)


def test_a_reply_cut_at_the_token_limit_is_flagged():
    cut, _ = run(["It is", OutOfTokens()])
    assert (cut.status, cut.answer, kinds(cut)) == ("error", "It is", ["truncated"])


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
