"""`--base_url`, against a server on loopback that replays scripted replies."""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import anthropic.types
import pytest
from conftest import ROOT
from openai.types.chat import ChatCompletionChunk
from pydantic import TypeAdapter
from scripted import call

from functioncall import Agent
from hermes_core.events import ModelSwitched
from hermes_fc.cli import main
from jsonmode import generate_json

NATIVE_MODES = ["chat_completions", "responses", "anthropic"]
SILENCE = object()


def chat_completions(text, arguments=None):
    function = {"name": "double", "arguments": arguments}
    calls = [{"index": 0, "id": "same", "function": function}] if arguments else None
    head = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    events = [
        head | {"choices": [{"index": 0, "delta": {"content": text, "tool_calls": calls}}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    return [ChatCompletionChunk.model_validate(event).to_dict() for event in events]


def responses(text, arguments=None):
    item = {"type": "function_call", "call_id": "same", "name": "double", "arguments": arguments}
    return [
        {"type": "response.output_text.delta", "delta": text},
        *([{"type": "response.output_item.done", "item": item}] if arguments else []),
        {"type": "response.completed", "response": {"status": "completed"}},
    ]


def messages(text, arguments=None):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if arguments:
        block = {"type": "tool_use", "id": "same", "name": "double", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": arguments}
    events = [
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 3},
        },
    ]
    adapter = TypeAdapter(anthropic.types.RawMessageStreamEvent)
    return [adapter.validate_python(event).to_dict() for event in events]


REPLY = dict(zip(NATIVE_MODES, [chat_completions, responses, messages], strict=True))


@pytest.fixture
def server(serve_http):
    """Each reply is a list of events, a status code or SILENCE. The last one repeats."""
    over = threading.Event()

    def start(*replies):
        seen = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                seen.append(body | {"key": self.headers["authorization"]})
                reply = replies[min(len(seen), len(replies)) - 1]
                if reply is SILENCE:
                    over.wait()
                    return
                self.send_response(reply if isinstance(reply, int) else 200)
                self.send_header("retry-after-ms", "1")
                self.send_header("content-type", "application/json")
                self.end_headers()
                if isinstance(reply, int):
                    error = {"message": f"refused {self.headers['authorization']}"}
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


@pytest.mark.parametrize(
    ("mode", "key", "on", "off"),
    [
        ("chat_completions", "reasoning_effort", "medium", "none"),
        ("responses", "reasoning", {"effort": "medium"}, {"effort": "none"}),
        ("anthropic", "thinking", {"type": "enabled", "budget_tokens": 1024}, {"type": "disabled"}),
        ("hermes", "chat_template_kwargs", {"enable_thinking": True}, {"enable_thinking": False}),
    ],
)
def test_think_reaches_the_server_only_when_it_is_given(server, mode, key, on, off):
    url, seen = server(REPLY.get(mode, chat_completions)("42"))
    for think in (True, False, None):
        run(url, api_mode=mode, think=think)
    assert [request.get(key) for request in seen] == [on, off, None]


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
