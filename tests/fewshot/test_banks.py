"""Examples from tasks, chats, sessions, objects and configs."""

import json

import pytest
from conftest import ROOT
from scripted import Scripted, call

import functioncall
from functioncall import Agent
from hermes_core import tool
from hermes_core.errors import UsageError
from hermes_core.fewshot.banks import read_bank, select_examples
from hermes_fc.cli import main
from jsonmode import generate_json

TOOLS = ROOT / "examples" / "tools.py"
FIND = call("find_customer_id", name="Ana")


def prompt(**options):
    return Agent(tools=TOOLS, backend=Scripted(""), **options).prompt("Hello")


@pytest.mark.parametrize("form", ["bank", "openai", "sharegpt"])
def test_an_exported_session_is_shown_as_it_went(form, write, capsys):
    backend = Scripted(FIND + call("find_customer_id", name="Zed"), "1e3", "No.")
    agent = Agent(tools=TOOLS, backend=backend)
    session = (first := agent.run("Ids of 1e3?")).session_id
    agent.run("More?", resume=session)
    assert main(["sessions", "export", session, "--format", form]) == 0
    (example,) = read_bank(write("bank.txt", capsys.readouterr().out), pytest.fail)
    ((found, failed),) = example.rounds
    assert (found.arguments, found.result) == ({"name": "Ana"}, first.calls[0].result)
    assert "Zed" in failed.error
    assert (example.answer, example.then[0].query, example.then[0].answer) == (
        "1e3",
        "More?",
        "No.",
    )


def test_training_data_that_ends_at_its_calls_invents_no_result():
    turns = [("system", "Ignored."), ("human", "Ana's id?"), ("gpt", FIND.replace('"', "'"))]
    shown = prompt(
        examples=[{"conversations": [{"from": f, "value": v} for f, v in turns]}],
        fewshot_style="turns",
    )
    assert f"Ana's id?<|im_end|>\n<|im_start|>assistant\n{FIND.strip()}<|im_end|>" in shown
    assert "Ignored" not in shown
    assert '"content": null' not in shown


@pytest.mark.parametrize("style", ["turns", "notes"])
def test_only_the_read_only_calls_of_the_chosen_tasks_run_and_only_once(write, style):
    ran = []

    @tool(read_only=True)
    def find(name: str) -> int:
        ran.append(name)
        return 17

    def close(number: int) -> None:
        ran.append("close")

    rows = [
        "Ana?,find(name='Ana'),17",
        "Close Cy,find(name='Cy'); close(number=17),",
        "Di?,find(name='Di'),1",
    ]
    options = {"fewshot_file": write("tasks.csv", "\n".join(["query,calls,facts", *rows]))}
    agent = Agent(
        tools=[find, close], backend=Scripted("Hm."), num_fewshot=2, fewshot_style=style, **options
    )
    shown = agent.prompt("Bo?")
    assert (agent.prompt("Bo?"), agent.run("Bo?").calls, ran) == (shown, [], ["Ana", "Cy"])
    assert {"turns": '{"number": 17}}', "notes": "close with the number that it returned"}[
        style
    ] in shown


def test_a_task_that_asks_back_is_shown_so_and_one_with_loose_calls_is_left_out():
    events, asking = [], {"query": "My balance?", "answer": "What is your name?"}
    shown = prompt(
        examples=[asking, {"query": "Ana's id?", "calls": "find_customer_id"}],
        on_event=events.append,
    )
    assert 'needed a question: "What is your name?"' in shown
    assert "Ana's id?" not in shown
    assert events[-1].text.endswith("its call of find_customer_id lacks name")


def test_an_examples_figure_is_no_source_for_an_answer():
    shown = {"name": "get_balance", "result": 9876.5}
    examples = [{"query": "Bo's balance?", "rounds": [[shown]], "answer": "9876.5"}]
    agent = Agent(tools=TOOLS, backend=Scripted(FIND, "It is 9876.5."), examples=examples)
    assert [w.kind for w in agent.run("Ana's balance?").warnings] == ["unsupported_number"]


def example(query, name=None, **arguments):
    rounds = [[{"name": name, "arguments": arguments}]] if name else []
    return {"query": query, "rounds": rounds, "answer": "Yes."}


def chosen(rows, count, method, query):
    return [
        each.query
        for each in select_examples(read_bank(rows, pytest.fail), count, method, query, 0)
    ]


def test_a_cover_shows_each_tool_and_each_unspoken_value_first():
    rows = [example("a", "x", code="K1"), example("b", "x", code="K2"), example("c", "x", code="Q")]
    rows += [example("d", "y"), example("e")]
    assert sorted(chosen(rows, 4, "cover", "")) == ["a", "c", "d", "e"]


@pytest.mark.model
def test_embedding_finds_a_query_with_no_word_in_common():
    rows = [example("Pay the invoice"), example("Will it rain tomorrow?")]
    assert chosen(rows, 1, "embedding", "weather forecast") == ["Will it rain tomorrow?"]


CONFIG = """
tools: tools.py
instructions: Be terse.
max_depth: 2
examples:
- {query: Marco, answer: Polo, only_with: find_customer_id}
- {query: Pair, answer: {a: 1}, only_with: JSON mode}
"""


def test_a_config_brings_its_tools_and_examples_and_flags_win(script, write, capsys):
    write("lab/tools.py", TOOLS.read_text())
    config, backend = str(write("lab/best.yml", CONFIG)), script("{}")
    assert functioncall.main(["--config", config, "--show_prompt"]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("get_balance", "Be terse.", "Polo"))
    assert "Pair" not in shown
    assert "Polo" not in Agent(config=config, num_fewshot=0).prompt("Hi")
    generate_json("Q", {"type": "object"}, config=config)
    assert backend.requests[-1].examples == ["Pair"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tools: gone.py", "needs gone.py: .*--tools"),
        ("think: true\nthinks: true", "line 2: there is no setting thinks"),
        ("format: 2", "upgrade"),
        ("examples: [{query: Q}]", "example 1: .*needs a query and an answer"),
        (f"examples: [{json.dumps({'messages': [{'role': 'tool'}]})}]", "follows no call"),
    ],
)
def test_a_bad_config_names_its_fault(write, text, cause):
    with pytest.raises(UsageError, match=cause):
        Agent(config=write("c.yml", text), backend=Scripted(""))


def test_a_whole_training_set_is_refused_before_its_tokens_are_counted():
    examples = [{"query": f"Question {n}", "answer": "word " * 100} for n in range(500)]
    backend = Scripted("Hi.")
    assert Agent(tools=[], backend=backend, examples=examples, num_fewshot=2).run("Hi").answer
    backend.count_tokens = None
    with pytest.raises(UsageError, match=r"500 examples cannot fit .* --num_fewshot"):
        Agent(tools=[], backend=backend, examples=examples).run("Hi")


def public_row(*turns):
    turns = [("human", "Snow?"), *turns, ("gpt", "Deep.")]
    return {"conversations": [{"from": role, "value": value} for role, value in turns]}


CALL = '{"name": "snow", "arguments": {"at": "Ely"}}'
GLAIVE_CALL = """<functioncall> {"name": "snow", "arguments": '{"at": "Ely"}'} <|endoftext|>"""
LLAMA_CALL = '<|python_tag|>{"name": "snow", "parameters": {"at": "Ely"}}<|eom_id|>'


@pytest.mark.parametrize(
    ("turns", "count"),
    [
        ([("function_call", CALL), ("observation", '{"cm": 85}')], 1),
        ([("function_call", f"[{CALL}, {CALL}]"), ("observation", '[{"cm": 85}, {"cm": 85}]')], 2),
        ([("gpt", '[snow(at="Ely")]'), ("tool", '[{"name": "snow", "results": {"cm": 85}}]')], 1),
        ([("gpt", f"<TOOLCALL>[{CALL}]</TOOLCALL>"), ("tool", '{"cm": 85}')], 1),
        ([("gpt", f"[TOOL_CALLS] [{CALL}]"), ("tool", '{"cm": 85}')], 1),
        ([("gpt", GLAIVE_CALL), ("function_response", '{"cm": 85}')], 1),
        ([("gpt", LLAMA_CALL), ("ipython", '{"cm": 85}')], 1),
    ],
)
def test_calls_in_public_spellings_are_read_and_a_flawed_row_costs_only_itself(turns, count):
    flawed = [public_row(("gpt", "<tool_call>{</tool_call>")), public_row(("gpt", "[A b(c=1)]"))]
    (example,) = read_bank([*flawed, public_row(*turns)], (warnings := []).append)
    made = [(each.name, each.arguments, each.result) for each in example.rounds[0]]
    assert made == [("snow", {"at": "Ely"}, {"cm": 85})] * count
    assert warnings[0].startswith("2 of 3 conversations are left out; the first is examples, row 1")


def test_conversations_are_shown_whole_and_other_examples_as_notes():
    chat = public_row(("function_call", CALL), ("observation", "85"))
    plain = read_bank([chat], pytest.fail)[0].as_data()
    prompts = [Agent(examples=[each], backend=Scripted()).prompt("Hi.") for each in (chat, plain)]
    assert ["Deep." in prompt for prompt in prompts] == [True, False]


def test_openais_older_function_call_is_read():
    made = {"name": "snow", "arguments": '{"at": "Ely"}'}
    messages = [
        {"role": "user", "content": "Snow?", "weight": 0},
        {"role": "assistant", "content": None, "function_call": made},
        {"role": "function", "name": "snow", "content": "85"},
        {"role": "assistant", "content": "Deep.", "weight": 1},
    ]
    ((found,),) = read_bank([{"messages": messages}], pytest.fail)[0].rounds
    assert (found.name, found.arguments, found.result) == ("snow", {"at": "Ely"}, 85)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"content": "Look it up yourself.", "weight": 0}, '"weight": 0'),
        ({"content": '<function=snow>{"at": "Ely"}</function>'}, "cannot be read"),
        ({"content": '<TOOLCALL>[snow(at="Ely")]</TOOLCALL>'}, "cannot be read"),
        ({"content": f"<action>{CALL}</action>"}, "cannot be read"),
    ],
)
def test_a_conversation_that_would_teach_something_wrong_is_left_out(reply, cause):
    row = {"messages": [{"role": "user", "content": "Snow?"}, {"role": "assistant"} | reply]}
    (kept,) = read_bank([row, public_row()], (warnings := []).append)
    assert (kept.answer, cause in warnings[0]) == ("Deep.", True)
