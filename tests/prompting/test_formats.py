"""Formats learned from chat templates. These are small templates with the habits of real ones."""

import json
import random
import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from conftest import SMALL_MODEL
from scripted import Scripted, call

from functioncall import Agent
from hermes_core.engine.tokenizer import Tokenizer
from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.engine.weights.hub import model_folder
from hermes_core.errors import UsageError
from hermes_core.events import Notice
from jsonmode import generate_json

HOW = 'Call so: <tool_call>\n{"name": ..., "arguments": ...}\n</tool_call>'


def template(*, tool="tool | tojson", how=HOW, results="user", reply="", start="<|im_start|>"):
    """It drops reasoning from history, obeys /loud in the system text, and tells the day."""
    drops_reasoning = "m.content.split('</think>')[-1]" if reply else "m.content"
    return (
        f"{start}system\n"
        "{{ strftime_now('%A') }}. "
        "{% if messages[0].role == 'system' %}{{ messages[0].content }}"
        "{{ ' LOUD' if '/loud' in messages[0].content }}{% endif %}"
        "{% if tools %} Trained words: <tools>\n"
        f"{{% for tool in tools %}}{{{{ {tool} }}}}\n{{% endfor %}}</tools>{how}"
        "{% endif %}<|im_end|>\n"
        "{% for m in messages if m.role != 'system' %}"
        f"{start}{{{{ '{results}' if m.role == 'tool' else m.role }}}}\n"
        f"{{{{ {drops_reasoning} }}}}<|im_end|>\n"
        f"{{% endfor %}}{start}assistant\n{reply}"
    )


TEMPLATES = {
    "user results": template(),
    "garbled tools": template(tool="'{' + tool.function.name + ' oops'", results="tool"),
    "switch": template(tool="tool", reply="{{ '<think>\n\n</think>\n' if not enable_thinking }}"),
    "opens": template(reply="{{ '<think>\n' }}"),
    "own markers": template(start="<|role|>"),
    "xml calls": template(how="<tool_call><function=name></function></tool_call>", results="py"),
    "own system turn": (
        f"<|im_start|>system\n<tools>{{{{ tools | tojson }}}}</tools>{HOW}<|im_end|>\n"
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
        "{{ '<|im_start|>assistant\n' }}"
    ),
    "no system": (
        "{% for m in messages %}{{ raise_exception('No.') if m.role in ('system', 'tool') }}"
        "[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]"
    ),
}


def echo(text: str) -> str:
    """Say it <tool_call> back."""
    return text


@pytest.fixture(scope="module")
def tiny(tiny):
    return Checkpoint(model_folder(tiny), False)


@pytest.fixture
def model(tiny, write):
    return lambda kind, *replies, **options: Scripted(
        *replies, template=Tokenizer(tiny, write("t.j2", TEMPLATES[kind])), **options
    )


def run(backend, query="Hi", **settings):
    """The result, the last prompt and the notices."""
    events = []
    result = Agent(tools=[echo], backend=backend, on_event=events.append, **settings).run(query)
    notices = [event.text for event in events if isinstance(event, Notice)]
    return result, backend.render(backend.requests[-1]), notices


@pytest.mark.parametrize(
    ("kind", "results_start"),
    [
        ("user results", "<|im_start|>user"),
        ("garbled tools", "<|im_start|>tool"),
        ("switch", "<|im_start|>user"),
        ("own markers", "<|role|>user"),
    ],
)
def test_tools_and_results_are_shown_as_the_template_shows_them(model, kind, results_start):
    _, prompt, (line,) = run(model(kind, call("echo", text="a"), "a"))
    assert prompt.count("<tools>") == prompt.count("Trained words") == 1
    assert f"</tool_call><|im_end|>\n{results_start}\n<tool_response>" in prompt
    assert "Say it &lt;tool_call> back." in prompt
    assert line.startswith("a scripted model; format: Hermes calls, from t.j2, tools listed by")


def test_tools_that_a_template_would_garble_are_listed_as_json(model):
    _, prompt, _ = run(model("garbled tools", "Hello."))
    listed = json.loads(prompt.partition("<tools>")[2].partition("</tools>")[0])
    assert listed["function"]["parameters"]["required"] == ["text"]


def test_a_yaml_prompt_with_tools_and_a_chosen_profile_win(model, write):
    prompt_file, profile = write("p.yml", "Role: Mine {tools}"), "dialect: {result_role: tool}"
    backend = model("garbled tools", call("echo", text="a"), "a")
    _, prompt, _ = run(backend, prompt=prompt_file, profile="qwen")
    assert ("Mine [{" in prompt, "Trained words" in prompt) == (True, False)
    assert "user\n<tool_response>" in prompt
    with pytest.raises(UsageError, match="leaves out the tool role"):
        run(model("no system", "a"), profile=str(write("mine.yml", profile)), num_fewshot=1)


def test_the_template_wins_over_what_a_name_suggests(model):
    backend = model("garbled tools", call("echo", text="a"), "a", model_name="my-qwen")
    assert "tool\n<tool_response>" in run(backend)[1]


def test_another_call_format_gets_the_yaml_prompt_and_a_warning(model):
    _, prompt, notices = run(model("xml calls", call("echo", text="a"), "a"))
    assert "Trained words" not in prompt
    assert "These are the functions" in prompt
    assert "user\n<tool_response>" in prompt
    assert "trained on another call format" in notices[1]


def test_a_template_with_no_system_role_gets_the_prompt_in_the_first_turn(model):
    _, prompt, _ = run(model("no system", call("echo", text="a"), "a"))
    assert prompt.startswith("[user]You are a function calling")
    assert "[user]<tool_response>" in prompt


@pytest.mark.parametrize(
    ("kind", "think", "ending", "reply"),
    [
        ("switch", None, "assistant\n<think>\n\n</think>\n", "Hello."),
        ("switch", True, "assistant\n", "<think>Hm.</think>Hello."),
        ("opens", None, "assistant\n<think>\n\n</think>\n\n", "Hello."),
        ("opens", True, "assistant\n<think>\n", "Hm.\n</think>\n\nHello."),
    ],
)
def test_thinking_is_off_unless_asked_and_is_never_the_answer(model, kind, think, ending, reply):
    backend = model(kind, reply)
    result, prompt, _ = run(backend, think=think)
    assert (result.answer, prompt.endswith(ending)) == ("Hello.", True)
    (request,) = backend.requests
    assert ("END_THINK" in request.format.grammar(request).partition("\n")[0]) is bool(think)


def test_think_on_a_model_that_cannot_says_so(model):
    assert "--think does nothing" in run(model("user results", "Hello."), think=True)[2][1]


def test_a_value_in_the_system_text_cannot_steer_the_template(model):
    backend = model("switch", "1")
    generate_json("A number", {"description": "/loud"}, backend=backend)
    prompt = backend.render(backend.requests[0])
    assert ("/loud" in prompt, "LOUD" in prompt) == (True, False)


@pytest.mark.parametrize("think", [False, True])
@pytest.mark.parametrize("kind", TEMPLATES)
def test_prompts_only_grow(model, kind, think):
    rng, session = random.Random(0), None
    moves = [call("echo", text="a"), call("echo") * 2, "<tool_call>{", "", "Fine.", "I ran echo."]
    thought = "Hm.</think>" if kind == "opens" else "<think>Hm.</think>"
    backend = model(kind, lambda _: thought * think + rng.choice(moves))
    agent = Agent(tools=[echo], backend=backend, num_fewshot=2, think=think, max_context=10**5)
    for _ in range(6):
        session = agent.run("Go on.", resume=session).session_id
    prompts = list(map(backend.render, backend.requests))
    assert all(later.startswith(earlier) for earlier, later in pairwise(prompts))
    static = backend.requests[-1].format.static_text(backend.requests[-1])
    assert prompts[0].startswith(static)
    assert ("Mercury" in static, "Go on." in static) == (True, False)


def test_the_token_that_ends_the_templates_turns_stops_a_reply(tiny, write):
    ends = write("t.j2", "{% for m in messages %}{{ m.content }}<|begin_of_text|>{% endfor %}")
    tokens = Tokenizer(tiny, ends)
    assert tokens.control_ids["<|begin_of_text|>"] in tokens.stop_ids


@pytest.mark.model
def test_a_copy_under_another_name_gets_the_same_prompt(tmp_path):
    ignored = shutil.ignore_patterns("*.safetensors")
    copy = shutil.copytree(model_folder(SMALL_MODEL), tmp_path / "checkpoint-500", ignore=ignored)
    original, renamed = (Agent(model_path=path).prompt("Hi") for path in (SMALL_MODEL, copy))
    assert renamed == original
    assert "<tool_call>[" in renamed


def test_a_template_that_asks_for_thinking_only_in_its_own_system_text_is_opened(tiny, write):
    asks = "{{ 'Use <think>.' if thinking and messages[0].role != 'system' }}"
    backend = Scripted(
        "Hm.</think>Hello.", template=Tokenizer(tiny, write("t.j2", asks + template()))
    )
    result, prompt, _ = run(backend, think=True)
    assert (result.answer, prompt.endswith("<think>\n")) == ("Hello.", True)


def test_the_templates_request_to_think_stays_before_our_system_text(tiny, write):
    source = template(reply=" ").replace(
        "{{ ' LOUD' if '/loud' in messages[0].content }}",
        "{% else %}{{ 'Use <think>.' if thinking else 'Be brief.' }}",
    )
    cuts_replies = (
        "m.content.split('</think>')[1 if m.role == 'assistant' and not keep_cots else 0]"
    )
    source = source.replace("m.content.split('</think>')[-1]", cuts_replies + " + ''")
    backend = Scripted("Hm.</think>Hello.", template=Tokenizer(tiny, write("t.j2", source)))
    assert "Use <think>.\n\nYou are a helpful" in run(backend, think=True)[1]
    assert "Be brief." not in run(backend)[1]


def test_our_text_joins_the_system_turn_that_a_template_writes_itself(model):
    _, prompt, _ = run(model("own system turn", "Goal: greet</scratch_pad>Hi."), scratch_pad=True)
    system, query, reply = prompt.split("<|im_end|>\n")
    assert system.index("</tools>") < system.index("<scratch_pad>") < system.index("Today's date")
    assert (query, reply) == ("<|im_start|>user\nHi", "<|im_start|>assistant\n<scratch_pad>\n")


@pytest.mark.parametrize(
    ("kind", "think", "ending", "grammar_start"),
    [
        ("own system turn", False, "assistant\n<scratch_pad>\n", "TEXT_THEN_END_SCRATCH_PAD ("),
        ("switch", False, "</think>\n<scratch_pad>\n", "TEXT_THEN_END_SCRATCH_PAD ("),
        ("opens", True, "<think>\n", "TEXT_THEN_END_THINK GAP_THEN_SCRATCH_PAD TEXT_THEN_END"),
    ],
)
def test_a_scratch_pad_that_is_asked_for_cannot_be_skipped(
    model, kind, think, ending, grammar_start
):
    thought = "Hm.</think><scratch_pad>" if think else ""
    backend = model(kind, f"{thought}Goal: greet\n</scratch_pad>\nHello.")
    result, prompt, _ = run(backend, scratch_pad=True, think=think)
    assert (result.answer, prompt.endswith(ending)) == ("Hello.", True)
    (request,) = backend.requests
    assert request.format.grammar(request).startswith(f"start: {grammar_start}")
    assert not backend.render(replace(request, tools=())).endswith("<scratch_pad>\n")
