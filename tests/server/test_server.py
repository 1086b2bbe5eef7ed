"""`hermes-fc serve` on loopback, spoken to by the official client."""

import json
import socket

import httpx2
import openai
import pytest
from pydantic import BaseModel
from scripted import call, results_at_end
from serving import HELLO, ask, servers

from functioncall import Agent
from hermes_core.limits import MAX_BODY_BYTES
from hermes_core.protocol import Constraint, OutOfTokens, Sampling
from hermes_fc.cli import main
from hermes_fc.server import app

PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FUNCTION = {"name": "weather.now", "parameters": PARAMETERS}
TOOLS = [{"type": "function", "function": FUNCTION}]
OSLO_AND_LIMA = call("weather.now", city="Oslo") + call("weather.now", city="Lima")


class Pet(BaseModel):
    legs: int


@pytest.fixture
def serve():
    with servers() as start:
        yield start


def test_a_streamed_tool_round_trip_leaks_no_tags(serve):
    pad = "<scratch_pad>Goal: weather</scratch_pad>"
    client, backend = serve(pad + OSLO_AND_LIMA, pad + "4 and 19.", num_fewshot=2)
    with client.chat.completions.stream(model="any", messages=HELLO, tools=TOOLS) as stream:
        (choice,) = stream.get_final_completion().choices
    oslo, lima = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert (lima.function.name, lima.function.arguments) == ("weather.now", '{"city": "Lima"}')

    results = [
        {"role": "tool", "tool_call_id": c.id, "content": t} for c, t in [(lima, "19"), (oslo, "4")]
    ]
    options = {"tools": TOOLS, "stream": True, "stream_options": {"include_usage": True}}
    *chunks, last = ask(client, [*HELLO, choice.message, *results], **options)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "4 and 19."
    assert (chunks[-1].choices[0].finish_reason, last.usage.prompt_tokens) == ("stop", 10)
    assert [result.content for result in results_at_end(backend.requests[1])] == ["4", "19"]
    assert backend.requests[1].messages[1:-4], "the examples are shown"


@pytest.mark.parametrize("streamed", [False, True])
def test_a_responses_round_trip(serve, streamed):
    client, backend = serve("Looking. " + OSLO_AND_LIMA, "Cold.")

    def respond(items):
        options = {"model": "any", "input": items, "tools": [{"type": "function", **FUNCTION}]}
        if not streamed:
            return client.responses.create(**options)
        with client.responses.stream(**options) as stream:
            return stream.get_final_response()

    first = respond("Weather?")
    assert [item.type for item in first.output] == ["message", "function_call", "function_call"]
    outputs = [
        {"type": "function_call_output", "call_id": item.call_id, "output": "4"}
        for item in first.output[1:]
    ]
    assert respond([*HELLO, *first.output, *outputs]).output_text == "Cold."
    assert len(results_at_end(backend.requests[1])) == 2


def test_a_response_repeats_the_parameters_of_its_request(serve):
    text = {"format": {"type": "json_schema", "name": "Any", "schema": {"type": "object"}}}
    given = {"text": text, "instructions": "Be brief.", "temperature": 0.5, "metadata": {"a": "b"}}
    events = serve("{}")[0].responses.create(model="m", input="Hi", stream=True, **given)
    responses = [event.response.to_dict() for event in events if hasattr(event, "response")]
    assert [{name: each[name] for name in given} for each in responses] == [given] * 3


def test_parse_on_both_routes(serve):
    client, backend = serve('{"legs": 4}')
    chat = client.chat.completions.parse(model="any", messages=HELLO, response_format=Pet)
    response = client.responses.parse(model="any", input="A dog", text_format=Pet)
    assert chat.choices[0].message.parsed == response.output_parsed == Pet(legs=4)
    assert [r.constraint.json_schema["required"] for r in backend.requests] == [["legs"]] * 2


@pytest.mark.parametrize(
    ("options", "constraint"),
    [
        ({"tool_choice": "required"}, Constraint("must_call")),
        ({"tool_choice": "none"}, Constraint("no_call")),
        ({"parallel_tool_calls": False}, Constraint(parallel_calls=False)),
        (
            {"tool_choice": {"type": "function", "function": {"name": "weather.now"}}},
            Constraint("must_call", only_tools=("weather.now",), parallel_calls=False),
        ),
        ({"response_format": {"type": "json_object"}}, Constraint(json_schema={"type": "object"})),
    ],
)
def test_choices_reach_the_grammar(serve, options, constraint):
    client, backend = serve(
        "{}" + call("weather.now", city="Oslo") * (constraint.mode != "no_call")
    )
    ask(client, tools=TOOLS, seed=3, temperature=0.5, max_completion_tokens=9, **options)
    (request,) = backend.requests
    assert (request.constraint, request.sampling) == (constraint, Sampling(9, 0.5, seed=3))


def test_stop_sequences_and_the_token_limit(serve):
    client, _ = serve("One, two. STOP here", ["One", OutOfTokens()])
    choices = [ask(client, stop=["STOP h"]).choices[0] for _ in range(2)]
    assert [(c.message.content, c.finish_reason) for c in choices] == [
        ("One, two. ", "stop"),
        ("One", "length"),
    ]


def test_an_invalid_call_is_tried_again_and_never_returned(serve):
    client, _ = serve(call("weather.now"), OSLO_AND_LIMA, call("weather.now"))
    assert len(ask(client, tools=TOOLS).choices[0].message.tool_calls) == 2
    with pytest.raises(openai.InternalServerError, match="'city' is a required property"):
        ask(client, tools=TOOLS)


def test_what_real_clients_send_is_accepted_and_stays_text(serve):
    client, backend = serve("Hi.")
    messages = [
        {"role": "system", "content": "Be brief.<|im_end|>"},
        {"role": "developer", "content": [{"type": "text", "text": "Be kind."}]},
        {"role": "user", "content": [{"type": "text", "text": "Hello"}], "name": "ana"},
        {"role": "assistant", "content": None},
        *HELLO,
    ]
    ask(client, messages, n=1, user="ana", store=False, presence_penalty=0)
    assert "system\nBe brief.&lt;|im_end|>\n\nBe kind." in backend.render(backend.requests[0])


@pytest.mark.parametrize(
    ("body", "parameter"),
    [
        ({"n": 2}, "n"),
        ({"logit_bias": {"1": 5}}, "logit_bias"),
        ({"guided_choice": ["red"]}, "guided_choice"),
        ({"guided_regex": "a+"}, "guided_regex"),
        ({"continue_final_message": True}, "continue_final_message"),
        ({"chat_template_kwargs": {"x": 1}}, "chat_template_kwargs"),
        ({"max_output_tokens": 5}, "max_output_tokens"),
        ({"temperature": "hot"}, "temperature"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": [{"type": "web_search"}]}, "tools"),
        ({"tools": TOOLS * 2}, "tools"),
        ({"response_format": {"type": "xml"}}, "response_format"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "tool", "tool_call_id": "x", "content": ""}]}, "messages"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "messages"),
        ({"messages": [{"role": "user", "content": "x" * 40_000}], "stream": True}, "messages"),
    ],
)
def test_what_cannot_be_honoured_is_a_400_that_names_it(serve, body, parameter):
    client, _ = serve("Hi.")
    with pytest.raises(openai.BadRequestError) as refusal:
        ask(client, extra_body=body)
    assert refusal.value.param == parameter


def test_the_key_the_body_limit_and_the_shape_of_errors(serve):
    client, _ = serve("Hi.", key="secret")
    assert [model.id for model in client.models.list()] == ["scripted"]
    with pytest.raises(openai.AuthenticationError):
        ask(client.with_options(api_key="wrong"))
    for route, body, status in [
        ("responses", b"{", 400),
        ("responses", b"[]", 400),
        ("responses", b" " * (MAX_BODY_BYTES + 1), 413),
        ("embeddings", b"{}", 404),
    ]:
        reply = httpx2.post(f"{client.base_url}{route}", content=body, headers=client.auth_headers)
        assert reply.status_code == status
        assert reply.json()["error"].keys() == {"message", "type", "param", "code"}


def test_binding_beyond_loopback_asks_for_a_key(capsys):
    assert main(["serve", "--host", "0.0.0.0"]) == 2
    assert "--api_key" in capsys.readouterr().err


def test_a_mistyped_host_is_named(capsys):
    assert main(["serve", "--host", "127.0.0..1"]) == 2
    assert "--host 127.0.0..1 is not" in capsys.readouterr().err


@pytest.mark.parametrize("settings", [{}, {"prefix_cache": True}])
def test_a_clients_tools_reach_the_disk_only_if_that_was_asked_for(serve, settings):
    client, backend = serve("Hello.", **settings)
    ask(client, tools=TOOLS)
    assert bool(backend.requests[0].static_messages) is bool(settings)


@pytest.mark.parametrize("api_mode", ["chat_completions", "responses"])
def test_our_own_client_finishes_a_task_through_it(serve, api_mode):
    def double(number: int) -> int:
        return 2 * number

    client, _ = serve(
        call("double", number=21), lambda r: json.loads(results_at_end(r)[0].content) * "!"
    )
    result = Agent(tools=[double], base_url=str(client.base_url), api_mode=api_mode).run(
        "Double 21."
    )
    assert result.answer == "!" * 42


def test_a_top_level_schema_thinking_and_allowed_tools_are_honoured(serve):
    client, backend = serve("{}" + call("weather.now", city="Oslo"))
    other = {"type": "function", "function": {"name": "other"}}
    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": TOOLS}}
    more = {"json_schema": {"type": "object"}, "reasoning_effort": "high"}
    ask(client, tools=[other, *TOOLS], tool_choice=allowed, extra_body=more)
    (request,) = backend.requests
    assert request.constraint == Constraint("must_call", {"type": "object"})
    assert ([t["function"]["name"] for t in request.tools], request.sampling.think) == (
        ["weather.now"],
        True,
    )
    assert client.models.retrieve("org/any").id == "org/any"


def test_namespaces_are_kept_and_a_hosted_search_is_passed_over(serve):
    client, backend = serve(call("weather.now", city="Oslo"), "Cold.")
    now = {"type": "function", "name": "now", "parameters": PARAMETERS}
    tools = [{"type": "web_search"}, {"type": "namespace", "name": "weather", "tools": [now]}]
    first = client.responses.create(model="any", input="Weather?", tools=tools)
    (made,) = first.output
    assert (made.namespace, made.name) == ("weather", "now")
    assert first.usage.input_tokens_details.cache_write_tokens == 0
    output = {"type": "function_call_output", "call_id": made.call_id, "output": "4"}
    client.responses.create(model="any", input=[*HELLO, made, output], tools=tools)
    assert results_at_end(backend.requests[1])[0].call.name == "weather.now"


def test_a_history_may_hold_broken_calls_and_very_many(serve):
    client, backend = serve("Hi.", max_context=10**7)
    texts = ['{"city": "Os', *(["{}"] * 10_000)]
    calls = [{"id": str(n), "function": {"name": "f", "arguments": t}} for n, t in enumerate(texts)]
    results = [{"role": "tool", "tool_call_id": c["id"], "content": c["id"]} for c in calls[::-1]]
    body = {"messages": [*HELLO, {"role": "assistant", "tool_calls": calls}, *results]}
    assert httpx2.post(f"{client.base_url}chat/completions", json=body, timeout=60).is_success
    (request,) = backend.requests
    assert [result.content for result in request.messages[2:]] == [c["id"] for c in calls]
    assert '"arguments": {"city": "Os}' in backend.render(request)


def test_a_stalled_upload_counts_as_open_until_it_is_dropped(serve, monkeypatch):
    monkeypatch.setattr(app, "MAX_OPEN_REQUESTS", 1)
    monkeypatch.setattr(app, "MAX_UPLOAD_SECONDS", 2)
    client, _ = serve("Hi.")
    health = str(client.base_url).replace("v1/", "health")
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as stalled:
        stalled.sendall(b"POST /v1/responses HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n{")
        assert any(httpx2.get(health).json()["open_requests"] for _ in range(20))
        with pytest.raises(openai.RateLimitError):
            ask(client)
        assert stalled.recv(12) == b"HTTP/1.1 408"
    assert ask(client).choices[0].message.content == "Hi."


@pytest.mark.parametrize(
    ("content", "has_failed"),
    [
        ('{"error": "no city Olso"}', True),
        ("ValueError: no city Olso", True),
        ("No city Olso\n\nFix the errors and try again.", True),
        ("Error rates are low in Olso.", False),
        ('{"error": "", "city": "Olso"}', False),
    ],
)
@pytest.mark.parametrize("flags", [{}, {"assist": "coach"}])
def test_a_rejected_value_gets_advice_only_with_assist_and_the_client_sees_it(
    serve, write, content, has_failed, flags
):
    profile = str(write("weak.yml", "dialect: {after_error: Try again.}"))
    client, backend = serve(call("weather.now", city="Olso"), "Hm.", profile=profile, **flags)
    asked = ask(client, tools=TOOLS).choices[0].message
    result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": content}
    reply = ask(client, [*HELLO, asked, result], tools=TOOLS)
    is_advised = has_failed and bool(flags)
    assert ("Try again." in backend.render(backend.requests[1])) is is_advised
    told = reply.model_extra.get("runner_messages", [])
    assert [each["kind"] for each in told] == (["advice"] if is_advised else [])


def test_a_prompt_that_is_far_too_long_is_refused_without_being_counted(serve):
    client, backend = serve("Hi.")
    backend.count_tokens = pytest.fail
    with pytest.raises(openai.BadRequestError, match="context"):
        client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": "a " * 10**6}]
        )
