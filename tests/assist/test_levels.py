"""--assist: what the runner says at each level, and that all of it is on record."""

import json

import pytest
from scripted import Scripted, call
from sums import add, fail, kinds, modes, run

from functioncall import Agent
from hermes_core.events import MessageAdded
from hermes_fc.cli import main

ADD = call("add", a=7, b=5)
TOLD = "SELECT kind FROM messages WHERE by_runner AND content != '' ORDER BY id"
# An empty reply, narration, a rejected value, a repeat, and then too many rounds.
UNTAGGED = '{"name": "add", "arguments": {"a": 7, "b": 5}}'
TROUBLE = ["", UNTAGGED, call("fail", why="x1"), ADD, ADD, "It is 12."]


@pytest.mark.parametrize(
    ("assist", "told"),
    [
        ("repair", ["empty", "narrated"]),
        ("coach", ["empty", "narrated", "look_around", "back_to_goal", "answer_now"]),
    ],
)
def test_each_sentence_has_a_kind_in_the_record_the_events_and_the_transcript(
    assist, told, sql, capsys
):
    events = []
    result, _ = run(*TROUBLE, assist=assist, max_depth=3, on_event=events.append)
    assert [kind for (kind,) in sql(TOLD)] == told
    added = [event.message for event in events if isinstance(event, MessageAdded)]
    assert [m.kind for m in added if getattr(m, "by_runner", False)] == told
    main(["sessions", "show", result.session_id])
    assert "runner (narrated): No tool ran" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("replies", "status", "warned"),
    [
        ([""], "error", ["no_answer"]),
        ([UNTAGGED], "narrated", ["narrated_call"]),
        (["I'm sorry, I can't."], "done", []),
        ([call("add", a="x"), call("fail", why="x1"), "No."], "done", ["no_successful_call"]),
        ([ADD, ADD, ADD, "It is 4,310."], "loop", ["unsupported_number"]),
    ],
)
def test_with_none_the_model_is_told_nothing_and_the_user_is_still_warned(
    replies, status, warned, sql
):
    result, backend = run(*replies, assist="none", profile="smollm3")
    assert (result.status, kinds(result), sql(TOLD)) == (status, warned, [])
    assert len(modes(backend)) == len(replies)


def test_repair_points_out_a_repeat(sql):
    run(ADD, ADD, "12", assist="repair")
    assert sql(TOLD) == [("repeated",)]


def test_examples_read_the_same_at_every_level():
    prompts = {
        Agent(
            tools=[add], backend=Scripted(""), profile="smollm3", num_fewshot=4, assist=level
        ).prompt("Hi")
        for level in ("none", "repair", "coach")
    }
    (prompt,) = prompts
    assert prompt.count("</tool_response><|im_end|>") == 4


def rebuilt_prompts(session):
    """ChatML by hand, from nothing but an exported session."""
    for number, reply in enumerate(session["messages"]):
        if reply["role"] != "assistant" or reply["by_runner"]:
            continue
        cuts = reply["context"] or {"dropped": 0, "shortened": {}}
        (opening,) = [t["prompt"] for t in session["turns"] if t["id"] == reply["turn_id"]]
        prompt, speaker = opening.removesuffix("<|im_end|>\n<|im_start|>assistant\n"), "assistant"
        for index in range(cuts["dropped"], number):
            message = session["messages"][index]
            role, text = message["role"], cuts["shortened"].get(str(index), message["content"])
            if role == "tool":
                content = text if message["status"] == "ok" else {"error": text}
                body = json.dumps({"name": message["tool_name"], "content": content})
                text = f"<tool_response>\n{body}\n</tool_response>"
            for made in message["tool_calls"] or []:
                text += call(made["name"], **made["arguments"]).strip()
            if speaker == "tool" and role != "assistant":
                prompt += f"\n{text}"
            else:
                prompt += "\n\n" if role == speaker else f"<|im_end|>\n<|im_start|>{role}\n"
                prompt, speaker = prompt + text, role
        yield prompt + "<|im_end|>\n<|im_start|>assistant\n"


@pytest.mark.parametrize("assist", ["none", "repair", "coach"])
def test_each_prompt_is_rebuilt_from_the_record_alone(assist, capsys, write):
    def read(page: int) -> str:
        return str(page) * 1500

    pages = [reply for n in range(6) for reply in (call("read", page=n), "Read.")]
    backend = Scripted(*TROUBLE, KeyboardInterrupt(), *pages)
    profile = str(write("p.yml", "dialect: {after_results: Go on., after_error: It failed.}"))
    options = {"profile": profile, "num_fewshot": 2, "max_context": 1800, "assist": assist}
    agent, session = Agent(tools=[add, fail, read], backend=backend, **options), None
    while len(backend.replies) > 1:
        session = agent.run("Go on, with 7 and 5.", resume=session).session_id
    main(["sessions", "export", session])
    exported = json.loads(capsys.readouterr().out)
    answered = backend.requests[: len(TROUBLE)] + backend.requests[len(TROUBLE) + 1 :]
    for rebuilt, request in zip(rebuilt_prompts(exported), answered, strict=True):
        assert rebuilt == backend.render(request)
    assert any(message["context"] for message in exported["messages"])


@pytest.mark.parametrize(
    "replies", [[UNTAGGED], [ADD], [ADD, "It is 4,310."], ["I ran the command."]]
)
@pytest.mark.parametrize("form", ["bank", "openai", "sharegpt"])
def test_a_session_that_went_wrong_is_no_training_data(replies, form, capsys):
    result, _ = run(*replies)
    assert main(["sessions", "export", result.session_id, "--format", form]) == 2
    assert "would make a bad example" in capsys.readouterr().err
