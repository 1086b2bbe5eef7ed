"""Task files as people save and type them, and what counts as right."""

import json

import pytest

from hermes_core.errors import UsageError
from hermes_core.results import CallOutcome, Result, Usage
from hermes_fc.evaluation.facts import states
from hermes_fc.evaluation.scoring.calls import Pairing, differences
from hermes_fc.evaluation.scoring.turns import Scoring
from hermes_fc.evaluation.tasks import Task, load_tasks

ROW = {"query": "Balance of Ana?", "calls": [{"name": "find", "arguments": {"name": "Ana"}}]}
LINE = json.dumps(ROW | {"facts": ["310.5"]})
YAML = "- Query: Balance of Ana?\n  category:\n  calls: find(name='Ana')\n  facts: 310.5\n-\n"


def read(path):
    return load_tasks([str(path)], "all", None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.ndjson", LINE),
        ("t.json", f"{LINE}\n\n{{}}\n"),
        ("t.jsonl", f"[\n\t{LINE}\n]"),
        ("t.yml", YAML),
        ("t.csv", '\ufeffQuery,Calls,Facts,\r\nBalance of Ana?,"find(name=""Ana"")",310.5,\r\n,,,'),
        ("t.CSV", "query;calls;facts\nBalance of Ana?;find(name=“Ana”);310.5\n"),
        ("t.tsv", f"query\tcalls\tfacts\nBalance of Ana?\t{json.dumps(ROW['calls'])}\t310.5"),
    ],
)
def test_every_form_gives_the_same_task(write, name, text):
    assert read(write(name, text)) == read(write("t.jsonl", LINE))


def test_a_spreadsheet_has_several_facts_calls_and_wordings(write):
    text = 'query,calls,facts\nQ,"a(on=true, n=[1])\nb","1,250; six|6"\nHi,none,'
    first, second = read(write("t.csv", text))
    assert first.facts == ["1,250", ["six", "6"]]
    assert [(c.name, c.arguments) for c in first.calls] == [
        ("a", {"on": True, "n": [1]}),
        ("b", {}),
    ]
    assert second.calls == []


def test_numbers_keep_their_spelling(write):
    (task,) = read(write("t.yml", "- {query: 3.10, facts: [0.00005, [3.10, true]]}"))
    assert (task.query, task.facts) == ("3.10", ["0.00005", ["3.10", "true"]])
    assert read(write("t.jsonl", '{"query": "Q", "facts": [0.00005]}'))[0].facts == ["0.00005"]


FLAT = {"name": "fan", "parameters": {"level": {"type": "int"}}}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.yml", "- query: Q\n  facts: [1,250,000]", "line 2: one figure or several"),
        ("t.yml", "- query: Where is #1234 now?\n  calls: []", "line 1: YAML drops"),
        ("t.yml", "- {query: Q, facts: [' ']}", "at least 1 character"),
        ("t.csv", "query,facts\nQ,1\nOne, two,3", "line 3: a cell has no heading"),
        ("t.csv", "query,Query\nA,B", "the same heading"),
        ("t.csv", 'query,facts\nQ,"red, green"', "one fact or several"),
        ("t.csv", "query,calls\nQ,find(Ana)", "line 2: .*write calls as"),
        ("t.csv", "query,calls\nQ,find(name=open('x'))", "write calls as"),
        ("t.csv", 'query,facts\n"Q,1', "line 2: unexpected end"),
        ("t.csv", "question,facts\nQ,1", "needs a heading query, and has question, facts"),
        ("t.jsonl", json.dumps({"query": "Q", "tools": [FLAT]}), "parameters of fan"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(write, name, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(write(name, text))


@pytest.mark.parametrize(
    ("answer", "fact", "holds"),
    [
        ("It is -310.5.", "310.5", False),
        ("It is -$310.50.", "310.5", False),
        ("- 310.5", "310.5", True),
        ("From 10-15, on C-725", "15", True),
        ("From 10%-15%", "15", True),
        ("It is −5 °C.", "-5", True),
        ("10-5", "-5", False),
        ("首都是东京。", "东京", True),
        ("首都是Tokyo。", "Tokyo", True),
    ],
)
def test_signs_and_scripts(answer, fact, holds):
    assert states(answer, fact) is holds


def score(task, result, tools=(), may_write=()):
    return Scoring(task, task, result, Pairing(tools), may_write).findings().verdict


@pytest.mark.parametrize(
    ("given", "expected", "faults"),
    [
        ({"at": {"city": "Paris", "country": "fr"}}, {"at": {"country": "FR"}}, []),
        ({"id": "5021"}, {"id": 5021}, []),
        ({"id": "007"}, {"id": 7}, ['id is "007", not 7']),
        ({"on": 1}, {"on": True}, ["on is 1, not true"]),
        ({"a": [{"b": 2}]}, {"a": [{"b": 1}]}, ["a[0].b is 2, not 1"]),
        ({"a": "y", "b": "x"}, {"a": "x", "b": "y"}, ['a is "y", not "x"', 'b is "x", not "y"']),
    ],
)
def test_values_are_compared_field_by_field(given, expected, faults):
    assert differences(given, expected) == faults


def test_a_default_that_is_left_out_and_another_way_are_right():
    made = Result("done", "", "", [CallOutcome("ship", {}, "ok", None)], [], Usage())
    parameters = {"properties": {"express": {"default": False}}}
    tools = [{"function": {"name": "ship", "parameters": parameters}}]
    verdicts = [
        score(Task(query="Q", **key), made, tools)
        for key in (
            {"calls": "ship(express=false)"},
            {"calls": "ship(express=true)"},
            {"calls": "post()", "other_calls": ["none", "ship()"]},
        )
    ]
    assert verdicts == ["right", "wrong arguments", "right"]
