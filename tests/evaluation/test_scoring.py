"""The scorer, on right answers and on each kind of wrong one."""

import json

import pytest

from hermes_core.results import CallOutcome, Result, Usage
from hermes_fc.evaluation.facts import states
from hermes_fc.evaluation.scoring.calls import Pairing
from hermes_fc.evaluation.scoring.turns import Scoring
from hermes_fc.evaluation.tasks import Task, load_tasks


def score(task, result, tools=(), may_write=()):
    pairing = Pairing(task.tools or tools, task.rules == "bfcl")
    return Scoring(task, task, result, pairing, may_write).findings().verdict


def made(name, status="ok", /, **arguments):
    return CallOutcome(name, arguments, status, None)


def result(calls, answer="4 and 27", status="done"):
    return Result(status, answer, "", calls, [], Usage())


OSLO, LIMA = made("weather", city="oslo"), made("weather", city="Lima")
EXPECTED = [{"name": "weather", "arguments": {"city": city}} for city in ("Oslo", "Lima")]


@pytest.mark.parametrize(
    ("outcome", "verdict"),
    [
        (result([LIMA, OSLO]), "right"),
        (result([made("weather", "error", city="Olso"), OSLO, LIMA]), "right"),
        (result([]), "no call"),
        (result([OSLO, made("time", city="Lima")]), "wrong tool"),
        (result([OSLO, made("weather", city="Rome")]), "wrong arguments"),
        (result([OSLO]), "wrong count"),
        (result([OSLO, LIMA, LIMA]), "wrong count"),
        (result([OSLO, made("weather", "invalid")]), "invalid"),
        (result([OSLO, LIMA], status="loop"), "loop"),
        (result([OSLO, LIMA], "14 and 27"), "wrong answer"),
        (result([OSLO, LIMA], None, "timeout"), "error"),
    ],
)
def test_each_kind_of_outcome(outcome, verdict):
    assert score(Task(query="Weather?", calls=EXPECTED, facts=[4, 27]), outcome) == verdict


def test_calls_are_paired_so_that_all_expectations_are_met_if_they_can_be():
    task = Task(query="Echo.", calls="echo(a=1); echo(b=2)")
    assert score(task, result([made("echo", a=1, b=2), made("echo", a=1, b=3)])) == "right"


def test_a_call_where_none_is_wanted_is_needless():
    task = Task(query="Hello", calls=[])
    assert [score(task, result(calls)) for calls in ([], [OSLO])] == ["right", "needless call"]


@pytest.mark.parametrize(
    ("answer", "fact", "holds"),
    [
        ("It is $1,240.50.", "1240.5", True),
        ("23°C", "23", True),
        ("23.5 or 123", "23", False),
        ("By _Austen_.", "Austen", True),
        ("Australia", "Au", False),
        ("I can’t.", ["cannot", "can't"], True),
    ],
)
def test_a_fact_is_found_as_a_whole_word_or_figure(answer, fact, holds):
    assert states(answer, fact) is holds


BOOKING = {
    "name": "hotel.book",
    "parameters": {
        "type": "dict",
        "properties": {
            "city": {"type": "string"},
            "price": {"type": "float"},
            "nights": {"type": "integer"},
            "beds": {"type": "array", "items": {"type": "string"}},
            "guest": {"type": "dict"},
        },
        "required": ["city"],
    },
}
ACCEPTED = {
    "city": ["New York", "NYC"],
    "price": [90.0],
    "nights": ["", 1],
    "beds": ["", ["king", "cot"]],
    "guest": ["", {"name": ["Ana"], "age": ["", 30]}],
}


@pytest.mark.parametrize(
    ("changes", "is_right"),
    [
        ({}, True),
        ({"city": "new-york", "price": 90, "nights": 1}, True),
        ({"beds": ["King", "cot"], "guest": {"name": "ana"}}, True),
        ({"city": "Boston"}, False),
        ({"price": None}, False),
        ({"nights": 2}, False),
        ({"nights": "1"}, False),
        ({"nights": 1.0}, False),
        ({"beds": ["cot", "king"]}, False),
        ({"guest": {"age": 30}}, False),
        ({"view": "sea"}, False),
    ],
)
def test_leaderboard_files_are_scored_by_its_rules(write, changes, is_right):
    question = [[{"role": "user", "content": "Book it."}]]
    row = {"id": "simple_0", "question": question, "function": [BOOKING]}
    truth = {"id": "simple_0", "ground_truth": [{"hotel.book": ACCEPTED}]}
    write("possible_answer/BFCL_simple.json", json.dumps(truth))
    (task,) = load_tasks([str(write("BFCL_simple.json", json.dumps(row)))], "all", None)
    arguments = {k: v for k, v in ({"city": "NYC", "price": 90.0} | changes).items() if v}
    verdict = score(task, result([made("hotel.book", **arguments)]))
    assert verdict == ("right" if is_right else "wrong arguments")


def test_rows_are_split_and_spread_evenly(write):
    path = write("t.jsonl", '{"query": "Hi", "calls": []}\n' * 20)
    assert [task.id for task in load_tasks([str(path)], "odd", 2)] == ["t_5", "t_15"]
