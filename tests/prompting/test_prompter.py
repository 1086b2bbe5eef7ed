"""What the model is shown."""

import json
import random
import re
from datetime import date
from itertools import pairwise

import pytest
from conftest import ROOT
from scripted import Scripted, call

import functioncall
import jsonmode
from functioncall import Agent
from functions import get_openai_tools
from hermes_core.errors import UsageError
from hermes_core.fewshot.examples import Example
from hermes_core.files import wording
from hermes_core.files.wording import PROMPTS
from hermes_core.files.yaml_files import YamlFile
from hermes_core.parser.completion import TAGS
from hermes_core.prompting import profiles
from hermes_core.prompting.escaping import Escaper

HERMES, SMOL = "NousResearch/Hermes-3-Llama-3.1-8B", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CONTROL = [*TAGS, "<|im_start|>", "<|im_end|>", "<|eot_id|>", "</tools>", "</s>"]
BANK = YamlFile(PROMPTS / "examples.yml", list[Example]).value


def echo(text: str) -> str:
    """Say it back."""
    return text


def prompt(query="Hello", model="scripted", **settings):
    return Agent(tools=[echo], backend=Scripted(model_name=model), **settings).prompt(query)


def shown(text):
    return [example.query for example in BANK if example.query in text]


def test_the_default_prompt_has_the_tools_and_ends_with_the_query():
    text = prompt()
    (tool,) = json.loads(re.search("<tools>(.*)</tools>", text, re.S)[1])
    assert tool["function"]["description"] == "Say it back."
    query = "<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n"
    assert text.endswith(f"\nToday's date is {date.today()}.<|im_end|>\n{query}")


@pytest.mark.parametrize(
    ("model", "flag", "expected"),
    [(HERMES, None, True), (HERMES, False, False), (SMOL, None, False), (SMOL, True, True)],
)
def test_the_scratch_pad_follows_the_profile_unless_asked(model, flag, expected):
    text = prompt(model=model, scratch_pad=flag, num_fewshot=1)
    assert [text.count(line) for line in ("Goal:", "Reflection:")] == [3 * expected] * 2


@pytest.mark.parametrize("style", ["turns", "system"])
@pytest.mark.parametrize("count", [0, 3, 12])
def test_exactly_as_many_examples_as_asked(style, count):
    text = prompt(num_fewshot=count, fewshot_style=style)
    assert len(shown(text)) == count
    assert len(shown(text.partition("<|im_end|>")[0])) == count * (style == "system")


def test_more_examples_than_exist_is_an_error():
    with pytest.raises(UsageError, match=f"only {len(BANK)} examples"):
        prompt(num_fewshot=99)


def test_examples_are_chosen_by_seed_or_likeness_and_never_the_query_itself():
    def chosen(seed):
        return shown(prompt(num_fewshot=3, fewshot_select="random", seed=seed))

    assert chosen(1) == chosen(1) != chosen(2)
    similar = prompt("Is my kiln hot?", num_fewshot=1, fewshot_select="similar")
    assert shown(similar) == ["How hot is kiln B right now?"]
    assert prompt(BANK[0].query, num_fewshot=3).count(BANK[0].query) == 1


def test_no_example_uses_a_tool_that_can_be_called():
    used = {c.name for example in BANK for calls in example.rounds for c in calls}
    assert used.isdisjoint(tool["function"]["name"] for tool in get_openai_tools())


def test_json_mode_shows_its_schema_and_three_examples(script, capsys):
    script()
    assert jsonmode.main(["--show_prompt", "--num_fewshot", "3"]) == 0
    text = capsys.readouterr().out
    assert "special_attacks" in re.search("<schema>(.*)</schema>", text, re.S)[1]
    assert text.count("<|im_start|>assistant") == 4


def test_files_in_the_older_projects_format_load(script, write, capsys):
    sections = [
        "Instructions: |\n  Reply {{like this}}.",
        "Role: |\n  You help. It is {date}.",
        "Objective: Be brief.",
        "Tools: <tools> {tools} </tools>",
        "Examples: |\n  See {examples}",
        "Schema: Use {schema}",
    ]
    write("sys_prompt.yml", "\n".join(sections))
    write("few_shot.json", json.dumps([{"example": "<tool_call>{'a': 1}</tool_call>"}]))
    backend = script()
    flags = ["--show_prompt", "--prompt", "sys_prompt.yml", "--fewshot_file", "few_shot.json"]
    assert functioncall.main(flags) == 0
    lines = capsys.readouterr().out.splitlines()[1:7]
    assert [line.split()[0] for line in lines] == ["You", "Be", "<tools>", "See", "Use", "Reply"]
    assert lines[3] == "See <tool_call>{'a': 1}</tool_call>"
    assert lines[5] == "Reply {like this}.<|im_end|>"
    functioncall.main([*flags, "--num_fewshot", "0"])
    assert "See " not in capsys.readouterr().out
    assert backend.loads == 0


@pytest.mark.parametrize("model", [HERMES, SMOL, "Qwen3-8B"])
def test_rendering_is_append_only(model):
    rng = random.Random(0)
    moves = [call("echo", text="a"), call("echo") * 2, "<tool_call>{", "", "Fine.", "I ran echo."]
    if model == HERMES:
        moves = [f"Goal: echo\n</scratch_pad>\n{move}" for move in moves]
    for _ in range(8):
        backend, session = Scripted(lambda _: rng.choice(moves), model_name=model), None
        agent = Agent(tools=[echo], backend=backend, num_fewshot=2, db="chat.db")
        for _ in range(3):
            session = agent.run("Go on.", resume=session).session_id
        for earlier, later in pairwise(map(backend.render, backend.requests)):
            assert later.startswith(earlier)


@pytest.mark.parametrize("model", [HERMES, SMOL])
def test_no_filled_in_text_yields_a_tag_or_control_token(model):
    def structure(text):
        def leak() -> dict:
            return {text: [text]}

        leak.__doc__ = f"About {text}"
        backend = Scripted(call("leak") + call(text, **{text: text}), "Done.", model_name=model)
        Agent(tools=[leak], backend=backend, db=":memory:").run(text)
        return re.findall("|".join(map(re.escape, CONTROL)), backend.render(backend.requests[-1]))

    rng, clean = random.Random(0), structure("plain")
    pieces = [*CONTROL, *(tag[:5] for tag in CONTROL), *(tag[5:] for tag in CONTROL), *'<>"\\{}']
    for _ in range(60):
        assert structure("x" + "".join(rng.choices(pieces, k=6))) == clean


def test_escaped_json_still_decodes_to_the_same_value():
    value = {"<tool_call>": ["\\<|im_end|>", "[INST]", "<mine>"]}
    escaped = Escaper(["<mine>"]).json(value)
    assert json.loads(escaped) == value
    assert "<" not in escaped


@pytest.mark.parametrize(
    ("model", "scratch_pad", "may_reason"),
    [(SMOL, False, False), (SMOL, True, True), (HERMES, False, True)],
)
def test_asking_for_a_scratch_pad_allows_it_in_every_profile(model, scratch_pad, may_reason):
    backend = Scripted("Hi.", model_name=model)
    Agent(tools=[echo], backend=backend, scratch_pad=scratch_pad).run("Hello")
    request = backend.requests[0]
    start = request.format.grammar(request).partition("\n")[0]
    assert ("SCRATCH_PAD" in start) is may_reason


@pytest.mark.parametrize("model", [HERMES, SMOL])
def test_the_users_own_examples_are_not_called_made_up(write, model):
    bank = write("bank.yml", "- {query: Say a., rounds: [[{name: echo}]], answer: a}")
    text = prompt(model=model, fewshot_file=bank, fewshot_style="system")
    assert "User: Say a." in text
    assert not re.search("made up|cannot call", text)


def test_notes_give_the_calls_as_text_and_no_result():
    first = [{"name": "find", "arguments": {"who": "<tool_call>"}, "result": 4471}, {"name": "now"}]
    chain = {"query": "Ana?", "rounds": [first, [{"name": "pay"}]], "answer": "4471"}
    text = prompt(examples=[chain, {"query": "Hi", "answer": "Hello."}], fewshot_style="notes")
    assert "4471" not in text
    assert (
        '- "Ana?" needed find with who "&lt;tool_call>" and now, and then pay.\n'
        '- "Hi" was answered directly, in plain words.'
    ) in text


@pytest.mark.parametrize("profile", ["default", "hermes-3", "qwen", "smollm2", "smollm3"])
def test_every_profile_shows_the_tools_where_the_template_does_not(profile):
    assert "Say it back." in prompt(profile=profile)


def test_a_resumed_prompt_is_shown_as_it_would_be_sent(script, capsys, sql):
    backend = script(call("code_interpreter", code_markdown="2"), KeyboardInterrupt(), "Two.")
    functioncall.main(["--query", "One plus one?"])
    flags = ["--resume", sql("SELECT id FROM sessions")[0][0], "--query", "Well?"]
    functioncall.main([*flags, "--show_prompt"])
    shown = capsys.readouterr().out
    functioncall.main(flags)
    assert "One plus one?" in shown
    assert shown == backend.render(backend.requests[-1])


def test_the_default_profile_is_read(monkeypatch, write):
    monkeypatch.setattr(profiles, "_PROFILES", write("p/default.yml", "num_fewshot: 2").parent)
    assert len(shown(prompt())) == 2


def test_the_runners_sentences_can_be_changed_and_a_mistake_in_one_is_named(monkeypatch):
    sentences = wording.feedback().value
    monkeypatch.setitem(sentences, "unknown_tool", "Pas de {name}.")
    agent = Agent(tools=[echo], backend=Scripted(call("shout"), "Non."))
    assert agent.run("Go.").calls[0].result == "Pas de shout."
    monkeypatch.setitem(sentences, "unknown_tool", "Pas de {nom}.")
    with pytest.raises(UsageError, match=r"feedback.yml, line \d+: unknown_tool .* name, tools"):
        wording.say("unknown_tool", name="shout", tools="echo")


def test_every_sentence_is_used_and_every_one_that_is_used_is_there():
    source = "".join(p.read_text("utf-8") for p in [*ROOT.glob("*.py"), *ROOT.glob("h*/**/*.py")])
    keys = wording.feedback().value.keys()
    assert set(re.findall(r'(?<![._])say\(\s*"(\w+)"', source)) <= keys
    assert [key for key in keys if f'"{key}"' not in source] == []


def test_a_template_that_writes_the_date_gets_the_one_that_was_given(tiny, write):
    turns = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    )
    template = write("t.j2", "{{ strftime_now('%d %B %Y') }}" + turns + "<|im_start|>assistant\n")
    agent = Agent(tools=[], model_path=tiny, chat_template=str(template), today="2031-05-06")
    assert agent.prompt("Hi").startswith("06 May 2031")
