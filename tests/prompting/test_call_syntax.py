"""For each syntax of calls, what is rendered is in the grammar, and is parsed back the same."""

import json
import random
from typing import Any, Literal

import pytest
from pydantic import BaseModel
from scripted import Scripted

from functioncall import Agent
from hermes_core.engine.runtime.matcher import Matcher
from hermes_core.engine.tokenizer import Tokenizer
from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.engine.weights.hub import model_folder
from hermes_core.messages import Assistant, ToolCall, User
from hermes_core.parser.completion import TAGS
from hermes_core.protocol import Request
from hermes_core.settings import Settings
from hermes_core.tools.schemas import call_faults
from hermes_core.tools.sources import as_tool
from prompter import Prompter

CALLS = {
    "hermes": '<tool_call>\n{"name": "{{ c.function.name }}"}</tool_call>',
    "xml": "<tool_call>\n<function={{ c.function.name }}></function></tool_call>",
    "gemma": "<|tool_call>call:{{ c.function.name }}{}<tool_call|>{# <|channel>thought #}",
}
TEMPLATE = (
    "{{ 'Tools: ' ~ (tools | tojson) if tools }}{{ 'Think.' if enable_thinking }}"
    "{% for m in messages %}"
    "<|im_start|>{{ m.role }}\n{{ m.content }}{% for c in m.tool_calls or [] %}CALL{% endfor %}"
    "<|im_end|>{% endfor %}<|im_start|>assistant\n"
)
PIECES = [
    *TAGS,
    "</parameter>",
    "\n",
    " ",
    "007",
    '<|"|>',
    "<tool_call|>",
    "&lt;/parameter>",
    "&lt;",
]
PIECES += ["&amp;lt;think>", '"', "\\", "{a:1}", "é", "true", "<function=x>", "&#91;INST]", ","]


class Spot(BaseModel):
    row: int
    label: str = ""


def sow(
    note: str,
    seed: Literal["pea", "7"],
    at: list[Spot],
    wet: bool = False,
    grams: float | None = None,
    extra: dict[str, Any] | None = None,
): ...


def sow_all(): ...


TOOLS = [as_tool(sow).schema, as_tool(sow_all).schema]


@pytest.fixture(scope="module")
def checkpoint(tiny):
    return Checkpoint(model_folder(tiny), False)


@pytest.fixture
def tokens(checkpoint, write, syntax):
    return Tokenizer(checkpoint, write("t.j2", TEMPLATE.replace("CALL", CALLS[syntax])))


def chat(tokens, **settings):
    return Prompter(Settings(profile="default", **settings), Scripted(template=tokens)).format


def random_call(dice):
    def text():
        return "".join(dice.choices(PIECES, k=dice.randrange(4)))

    given = {"note": text(), "seed": dice.choice(["pea", "7"])}
    given["at"] = [{"row": dice.randint(-9, 99), "label": text()} for _ in range(dice.randrange(3))]
    optional = {"wet": True, "grams": dice.choice([None, 2, -0.5]), "extra": {"k": [text(), 1, {}]}}
    given |= dict(dice.sample(list(optional.items()), dice.randrange(4)))
    shuffled = dict(dice.sample(list(given.items()), len(given)))
    return ToolCall("sow", shuffled) if dice.random() < 0.9 else ToolCall("sow_all", {})


def parsed(form, text, step=3):
    reader, shown = form.reader(TOOLS), []
    for start in range(0, len(text), step):
        shown += reader.feed(text[start : start + step])
    rest, reply = reader.finish()
    assert "".join(d.text for d in [*shown, *rest] if not d.is_reasoning) == reply.message.content
    return reply.message


@pytest.mark.parametrize("syntax", CALLS)
def test_what_is_rendered_is_allowed_and_read_back(tokens, syntax):
    dice, form = random.Random(0), chat(tokens)
    grammar = form.grammar(Request(form, [], TOOLS))
    for _ in range(60):
        reply = Assistant(dice.choice(["", "Well."]), tuple(random_call(dice) for _ in "ab"))
        text = form.turns([reply])[0]["content"]
        assert Matcher(tokens.vocabulary, grammar).allows(
            *tokens.fragment(text), tokens.stop_ids[0]
        ), text
        assert parsed(form, text, dice.randint(1, 9)) == reply, text


@pytest.mark.parametrize("syntax", ["xml", "gemma"])
def test_whatever_the_grammar_allows_is_a_valid_call(tokens, syntax):
    dice, form, made = random.Random(0), chat(tokens), 0
    grammar = form.grammar(Request(form, [], TOOLS))
    for _ in range(150):
        text = form.turns([Assistant(calls=(random_call(dice),))])[0]["content"]
        cut = dice.randrange(len(text))
        text = text[:cut] + dice.choice(["", *PIECES]) + text[cut + dice.randrange(9) :]
        calls = parsed(form, text).calls  # Whatever the text, this does not raise.
        if Matcher(tokens.vocabulary, grammar).allows(*tokens.fragment(text), tokens.stop_ids[0]):
            made += len(calls)
            assert not any(each.fault for each in calls), text
            assert not any(
                call_faults(c, TOOLS)
                for c in calls
                if "extra" not in c.arguments and "grams" not in c.arguments
            ), text
    assert made > 3


@pytest.mark.parametrize("syntax", ["gemma"])
def test_gemmas_results_stay_in_its_turn_and_its_thoughts_are_no_answer(tokens):
    def weigh(item: str) -> dict:
        return {"grams": 5, "a": '<|"|>'}

    call = '<|channel>thought\nHm.<channel|><|tool_call>call:weigh{item:<|"|>pea<|"|>}<tool_call|>'
    backend = Scripted(call, "Five.", template=tokens)
    result = Agent(tools=[weigh], backend=backend, think=True, assist="none").run("Weigh a pea.")
    result_text = '<|tool_response>response:weigh{a:<|"|>&lt;|"|><|"|>,grams:5}<tool_response|>'
    assert result.answer == "Five."
    assert backend.render(backend.requests[1]).endswith(f"<tool_call|>{result_text}")


@pytest.mark.parametrize("syntax", ["gemma"])
@pytest.mark.parametrize("key", ["green-pears", "green pears", "a.txt", "Åsa's", '<|"|>12:30<|"|>'])
def test_gemma_may_write_any_key_of_a_dict(tokens, key):
    form = chat(tokens)
    parameters = {"type": "object", "properties": {"counts": {"type": "object"}}}
    tools = [{"type": "function", "function": {"name": "stock", "parameters": parameters}}]
    text = f"<|tool_call>call:stock{{counts:{{{key}:4}}}}<tool_call|>"
    matcher = Matcher(tokens.vocabulary, form.grammar(Request(form, [], tools)))
    assert matcher.allows(*tokens.fragment(text), tokens.stop_ids[0])
    assert parsed(form, text).calls[0].arguments == {"counts": {key.replace('<|"|>', ""): 4}}


@pytest.mark.parametrize("syntax", ["xml"])
def test_hermes_calls_can_be_chosen_and_a_server_gets_its_own_tools(tokens):
    call = Assistant(calls=(ToolCall("sow_all", {}),))
    own, hermes = (
        chat(tokens, call_format=each).turns([User("Go."), call])[1]["content"]
        for each in ("own", "hermes")
    )
    assert "<function=sow_all>" in own and json.loads(hermes.split("\n")[1])["name"] == "sow_all"
    assert Settings(call_format="own", base_url="http://127.0.0.1:1").api_mode == "chat_completions"


def test_a_template_that_lists_tools_as_xml_keeps_its_listing(checkpoint, write):
    listing = (
        "<tools>{% for t in tools or [] %}<name>{{ t.function.name }}</name>{% endfor %}</tools>"
    )
    source = listing + TEMPLATE.partition("}}")[2].replace("CALL", CALLS["xml"])
    form = chat(Tokenizer(checkpoint, write("t.j2", source)))
    assert "<name>sow</name><name>sow_all</name>" in form.render(
        Request(form, [User("Go.")], TOOLS)
    )
