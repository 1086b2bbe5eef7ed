"""`--base_url`, against a server on loopback that replays scripted replies."""

import json
import re
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from api_replies import NATIVE_MODES, REPLY, SILENCE, chat_completions, messages, responses
from conftest import ROOT
from scripted import call

from functioncall import Agent
from hermes_core.events import ModelSwitched, TextDelta, ignore
from hermes_core.loop.step import step
from hermes_core.messages import ToolCall, User
from hermes_core.protocol import Constraint
from hermes_core.settings import Settings
from hermes_core.tools.schemas import read_tool_schema
from hermes_fc import cli
from hermes_fc.cli import main
from jsonmode import generate_json
from prompter import open_model


@pytest.fixture
def server(serve_http):
    """A reply is events, a status code, the text of a 400, SILENCE, or a function of the body.

    The last one repeats.
    """
    over = threading.Event()

    def start(*replies):
        seen = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                seen.append(body | {"key": self.headers["authorization"]})
                reply = replies[min(len(seen), len(replies)) - 1]
                reply = reply(body) if callable(reply) else reply
                if reply is SILENCE:
                    over.wait()
                    return
                self.send_response({int: reply, str: 400}.get(type(reply), 200))
                self.send_header("retry-after-ms", "1")
                self.send_header("content-type", "application/json")
                self.end_headers()
                if isinstance(reply, int | str):
                    error = {"message": f"{reply} {self.headers['authorization']}"}
                    self.wfile.write(json.dumps({"error": error}).encode())
                    return
                for event in reply:
                    name = f"event: {event['type']}\n" if "type" in event else ""
                    self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        return serve_http(Handler), seen

    yield start
    over.set()


def run(url, **options):
    def double(number: int) -> int:
        with Path("runs").open("a") as runs:
            runs.write("x")
        return 2 * number

    return Agent(tools=[double], base_url=url, **options).run("Double 21.")


def test_by_default_our_prompt_is_sent_and_the_text_is_parsed(server):
    url, seen = server(chat_completions(call("double", number=21)), chat_completions("42"))
    result = run(url, model_path="my-model", num_fewshot=1)
    assert (result.answer, result.calls[0].result) == ("42", 42)
    assert (seen[1]["model"], "tools" in seen[1]) == ("my-model", False)
    assert [m["role"] for m in seen[1]["messages"]] == [
        "system",
        *["user", "assistant"] * 3,
        "user",
    ]
    assert '{"name": "double", "content": 42}' in seen[1]["messages"][-1]["content"]


@pytest.mark.parametrize("mode", NATIVE_MODES)
def test_native_calls_and_arguments_that_are_not_json(server, mode):
    reply = REPLY[mode]
    url, seen = server(reply("", "{number: oops"), reply("", '{"number": 21}'), reply("42"))
    result = run(url, api_mode=mode)
    assert (result.answer, [c.status for c in result.calls]) == ("42", ["invalid", "ok"])
    assert [warning.kind for warning in result.warnings] == ["malformed_call"]
    assert "double" in json.dumps(seen[0]["tools"])
    assert "<tool" not in json.dumps(seen[2])
    assert '"42"' in json.dumps(seen[2])


@pytest.mark.parametrize("mode", NATIVE_MODES)
def test_a_stream_that_breaks_runs_nothing(server, mode):
    result = run(server(REPLY[mode]("", '{"number": 21}')[:-1])[0], api_mode=mode)
    assert (result.status, result.calls) == ("error", [])
    assert "broke off" in result.warnings[0].message


@pytest.mark.parametrize("mode", NATIVE_MODES)
def test_an_empty_reply_and_a_429_are_asked_again(server, mode):
    url, _ = server(REPLY[mode](""), 429, REPLY[mode]("42"))
    assert run(url, api_mode=mode).answer == "42"


def test_a_silent_server_cannot_outlast_the_timeout(server):
    assert run(server(SILENCE)[0], timeout=0.3).status == "timeout"


@pytest.mark.parametrize("failure", [429, 503, chat_completions("It is 9")[:1]])
def test_the_fallback_takes_over_and_no_tool_runs_twice(server, failure, monkeypatch, sql):
    monkeypatch.setenv("OPENAI_API_KEY", "first-key")
    first, _ = server(chat_completions(call("double", number=21)), failure)
    second, seen = server(chat_completions("42"))
    events = []
    result = run(first, fallback=f"spare@{second}", on_event=events.append)
    assert (result.answer, Path("runs").read_text()) == ("42", "x")
    assert (seen[0]["model"], seen[0]["key"]) == ("spare", "Bearer none")
    (switch,) = [event for event in events if isinstance(event, ModelSwitched)]
    assert sql("SELECT switched_to FROM turns") == [(switch.to,)]


def test_a_refused_key_is_no_reason_to_fall_back_and_is_never_stored(server, monkeypatch, home):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    url, seen = server(401)
    result = run(url, fallback="spare")
    assert (result.status, [request["key"] for request in seen]) == ("error", ["Bearer sk-private"])
    assert re.search(r"Bearer \[key\].*; set OPENAI_API_KEY$", result.warnings[0].message)
    assert b"sk-private" not in b"".join(file.read_bytes() for file in home.iterdir())


SWITCHES = ("enable_thinking", "thinking")


@pytest.mark.parametrize(
    ("mode", "key", "on", "off"),
    [
        ("chat_completions", "reasoning_effort", "medium", "none"),
        ("responses", "reasoning", {"effort": "medium"}, {"effort": "none"}),
        ("anthropic", "thinking", {"type": "enabled", "budget_tokens": 1024}, {"type": "disabled"}),
        ("hermes", "chat_template_kwargs", *(dict.fromkeys(SWITCHES, on) for on in (True, False))),
    ],
)
def test_think_reaches_the_server_and_is_off_for_our_own_prompt(server, mode, key, on, off):
    url, seen = server(REPLY.get(mode, chat_completions)("42"))
    for think in (True, False, None):
        run(url, api_mode=mode, think=think)
    assert [request.get(key) for request in seen] == [on, off, off if mode == "hermes" else None]


def test_a_model_that_refuses_a_thinking_budget_gets_adaptive_thinking(server):
    url, seen = server("use thinking.type.adaptive", REPLY["anthropic"]("42"))
    assert run(url, api_mode="anthropic", think=True).answer == "42"
    assert seen[0]["thinking"]["budget_tokens"] < seen[0]["max_tokens"]
    assert seen[1]["thinking"] == {"type": "adaptive"}


def test_reasoning_that_the_servers_template_opened_is_not_the_answer(server):
    assert run(server(chat_completions("Twice 21.\n</think>\n\n42"))[0]).answer == "42"


def test_a_model_that_repeats_an_invalid_call_ends_as_a_loop(server):
    result = run(server(chat_completions(call("double", number="x")))[0], model_path="smollm2")
    assert (result.status, {c.status for c in result.calls}) == ("loop", {"invalid"})


def test_json_mode_passes_its_schema_on(server):
    url, seen = server(chat_completions('{"legs": 4}'))
    assert generate_json("A dog", {"required": ["legs"]}, base_url=url) == {"legs": 4}
    assert seen[0]["response_format"]["json_schema"]["schema"] == {"required": ["legs"]}


def test_eval_runs_tasks_at_once_and_keeps_their_transcripts_apart(server):
    url, _ = server(chat_completions("Hm."))
    assert main(["eval", "--data", "tuning", "--base_url", url, "--concurrency", "8"]) == 0
    rows = list(map(json.loads, Path("eval-results/results.jsonl").read_text().splitlines()))
    assert [[entry["content"] for entry in row["transcript"]] for row in rows] == [
        [row["query"], "Hm."] for row in rows
    ]


def test_torch_is_never_imported(server):
    url, _ = server(chat_completions("Hello."))
    command = [sys.executable, "-X", "importtime", ROOT / "functioncall.py", "--base_url", url]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == "Hello.\n"
    assert " torch" not in done.stderr


def stopping(mode, reason, text="It is"):
    events = REPLY[mode](text)
    if mode == "chat_completions":
        events[-1]["choices"][0]["finish_reason"] = reason
    elif mode == "anthropic":
        events[-1]["delta"]["stop_reason"] = reason
    else:
        details = {"status": "incomplete", "incomplete_details": {"reason": reason}}
        cut_unsaid = {"status": "completed", "usage": {"input_tokens": 1, "output_tokens": 1500}}
        events[-1]["response"] = details if reason else cut_unsaid
    return events


@pytest.mark.parametrize(
    ("mode", "reason", "kind"),
    [
        *[("chat_completions", each, "error") for each in ("abort", "error", "content_filter")],
        *[("chat_completions", each, "truncated") for each in ("length", "repetition")],
        ("anthropic", "refusal", "error"),
        ("anthropic", "model_context_window_exceeded", "truncated"),
        ("responses", "content_filter", "error"),
        ("responses", "max_output_tokens", "truncated"),
        ("responses", None, "truncated"),
    ],
)
def test_a_reply_that_was_cut_aborted_or_refused_is_never_done(server, mode, reason, kind):
    result = run(server(stopping(mode, reason))[0], api_mode=mode)
    assert (result.status, [warning.kind for warning in result.warnings]) == ("error", [kind])
    assert result.answer == "It is" if kind == "truncated" else reason in result.warnings[0].message


def test_a_refusals_text_is_kept_and_an_emoji_may_be_split(server):
    refusing = chat_completions("")
    refusing[0]["choices"][0]["delta"]["refusal"] = "Not that."
    assert "Not that." in run(server(refusing)[0]).warnings[0].message
    halves = [*responses("\ud83d")[:1], *responses("\ude42 \ude42")]
    assert run(server(halves)[0], api_mode="responses").answer == "🙂 \ufffd"


def test_what_a_service_refuses_is_no_longer_sent(server):
    refusals = ["'max_tokens' is not supported; use 'max_completion_tokens'", "no temperature"]
    url, seen = server(
        *refusals, chat_completions(call("double", number=21)), chat_completions("42")
    )
    events = []
    assert run(url, on_event=events.append).answer == "42"
    assert (seen[0]["temperature"], seen[0]["skip_special_tokens"], len(seen)) == (0, False, 4)
    assert seen[3].keys() & {"temperature", "max_tokens"} == set()
    assert seen[3]["max_completion_tokens"] == 1500
    assert sum("refuses temperature" in getattr(event, "text", "") for event in events) == 1
    assert run(server("temperature is fine, but you are not")[0]).status == "error"


def force_a_call(url, api_mode, **options):
    backend, prompter = open_model(Settings(base_url=url, api_mode=api_mode), ignore)
    tool = read_tool_schema({"name": "double"})
    request = prompter.request("", [tool]).followed_by([User("Double 21.")])
    reply = step(backend, replace(request, constraint=Constraint("must_call", **options)), ignore)
    assert reply.message.calls == (ToolCall("double", {"number": 21}),)


def test_a_forced_call_falls_back_to_a_free_choice(server):
    url, seen = server("tool_choice: any", messages("", '{"number": 21}'))
    force_a_call(url, "anthropic")
    assert [body.get("tool_choice") for body in seen] == [{"type": "any"}, None]


def test_the_other_modes_pass_the_schema_on(server):
    schema = {"required": ["legs"]}
    for mode, key in [("anthropic", "output_config"), ("responses", "text")]:
        url, seen = server(REPLY[mode]('{"legs": 4}'))
        generate_json("A dog", schema, base_url=url, api_mode=mode)
        assert seen[0][key]["format"]["schema"] == schema


@pytest.mark.parametrize(
    ("counts", "status"),
    [
        ([2048, 2048], "error"),  # The second count is of the same prompt with more words.
        ([2051, 2051], "error"),
        ([2502, 2502], "error"),
        ([4000, 4100], "done"),
        ([4000, 3645], "error"),
        ([0, 0], "done"),
    ],
)
def test_a_server_that_dropped_part_of_the_prompt_gives_no_answer(server, counts, status):
    usages = [
        {"choices": [], "usage": {"prompt_tokens": n, "completion_tokens": 1}} for n in counts
    ]
    texts = ['<tool_call>{"name": "none", "arguments": {}}</tool_call>', "42"]
    replies = [[*chat_completions(text), usage] for text, usage in zip(texts, usages, strict=False)]
    result = run(server(*replies)[0], instructions="Be. " * 4000)
    assert result.status == status
    assert any("OLLAMA_CONTEXT_LENGTH" in w.message for w in result.warnings) == (status == "error")


@pytest.mark.parametrize("mode", ["hermes", "chat_completions"])
def test_tune_works_over_a_server_and_its_config_leads_back_there(server, write, mode):
    def learner(body):
        """Knows only from an example that the number must be negated."""
        *earlier, last = (str(message["content"]) for message in body["messages"])
        if not (asked := re.search(r"Task (\d+)$", last)):
            return chat_completions(f"It is {re.findall(r'-?[0-9]+', last)[0]}.")
        number = int(asked[1]) * (-1 if "number -" in "".join(earlier) else 1)
        if mode == "hermes":
            return chat_completions(call("double", number=number))
        return chat_completions("", json.dumps({"number": number}))

    url, _ = server(learner)
    write("t.py", "from hermes_core import tool\n@tool\ndef double(number: int): return 2 * number")
    rows = "".join(f"Task {n},double(number={-n}),{-2 * n}\n" for n in range(1, 10))
    flags = ["--data", str(write("t.csv", "query,calls,facts\n" + rows)), "--tools", "t.py"]
    assert main(["tune", *flags, "--base_url", url, "--api_mode", mode, "--concurrency=4"]) == 0
    assert Agent(config="best.yml").run("Task 21").answer == "It is -42."


@pytest.mark.parametrize(
    ("flags", "refusal", "fix"),
    [
        (["--seed", "1"], "no seed", "leave out --seed"),
        ([], "no temperature", "give the --temperature"),
        (["--seed", "1", "--api_mode", "responses"], "unused", "takes no seed"),
    ],
)
def test_an_experiment_stops_if_the_server_cannot_honour_a_setting(
    server, capsys, flags, refusal, fix
):
    url, _ = server(refusal, chat_completions("42"))
    assert cli.main(["eval", "--data", "tuning", "--base_url", url, *flags]) == 2
    assert fix in capsys.readouterr().err


def test_a_call_of_one_tool_is_forced_by_its_name(server):
    url, seen = server(chat_completions("", '{"number": 21}'))
    force_a_call(url, "chat_completions", only_tools=("double",))
    assert seen[0]["tool_choice"] == {"type": "function", "function": {"name": "double"}}


def chunk(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


@pytest.mark.parametrize(
    ("mode", "event", "text"),
    [
        ("chat_completions", chunk(reasoning="Hm."), "Hm."),
        ("chat_completions", chunk(reasoning_content="Hm."), "Hm."),
        ("chat_completions", {"usage": {"completion_tokens_details": {"reasoning_tokens": 9}}}, ""),
        (
            "responses",
            {
                "type": "response.output_item.done",
                "item": {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
            },
            "Hm.",
        ),
        (
            "anthropic",
            {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Hm."}},
            "Hm.",
        ),
    ],
)
def test_reasoning_that_a_server_sends_apart_is_reported_and_is_no_answer(
    server, mode, event, text
):
    url, _ = server([event, *REPLY[mode]("42")])
    backend, prompter = open_model(Settings(base_url=url, api_mode=mode), ignore)
    request = prompter.request("").followed_by([User("Well?")])
    thoughts = [piece for piece in backend.generate(request) if isinstance(piece, TextDelta)]
    assert thoughts == [TextDelta(text, is_reasoning=True)]
    assert step(backend, request, ignore).message.content == "42"
