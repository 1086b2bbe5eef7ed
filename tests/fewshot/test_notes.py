"""An example teaches a way and its conventions, and none of its facts."""

import pytest
from scripted import Scripted, call

from functioncall import Agent
from hermes_core import tool
from hermes_core.fewshot.examples import Example
from hermes_core.fewshot.notes import as_notes


def example(query, *calls, result=None, **more):
    rounds = [[{"name": "find", "arguments": each, "result": result} for each in calls]]
    return {"query": query, "rounds": rounds, "answer": "So.", **more}


@pytest.mark.parametrize(
    ("query", "calls", "note"),
    [
        (
            "Is Atlas Coworking in?",
            [{"who": "Atlas Coworking"}],
            '"Is [who] in?" needed find with that who',
        ),
        ("北京的天气", [{"city": "北京"}], '"[city]的天气" needed find with that city'),
        ("Order 1046?", [{"id": 1046}], '"Order [id]?" needed find with that id'),
        ("Große Straße?", [{"at": "Große Straße"}], '"[at]?" needed find with that at'),
        (
            "York or New York?",
            [{"city": "York"}, {"city": "New York"}],
            '"[city] or [city 2]?" needed find with that city and find with city "[city 2]"',
        ),
        (
            "Are Ana and Bo in?",
            [{"where": {"names": ["Ana", "Bo"], "open": True}}],
            '"Are [names] and [names 2] in?" needed find with where '
            '{"names": ["[names]", "[names 2]"], "open": true}',
        ),
        (
            "Has Nyeri lot 7?",
            [{"sql": "SELECT 7 FROM t WHERE name LIKE '%Nyeri%' AND lot = 7 AND kind = 'B'"}],
            '"Has [value] lot [value 2]?" needed find with sql '
            "\"SELECT 7 FROM t WHERE name LIKE '%[value]%' AND lot = [value 2] AND kind = 'B'\"",
        ),
    ],
)
def test_a_value_that_is_only_passed_on_gets_a_stand_in(query, calls, note):
    assert as_notes(Example(**example(query, *calls))) == f"- {note}."


@pytest.mark.parametrize(
    ("query", "arguments"),
    [
        ("Send 2 kg to France", {"grams": 2000, "zone": "EU1"}),
        ("Add Ivo Dahl", {"name": "Ivo Dahl", "login": "dahl.i"}),
        ("Room 2 for 2 hours", {"room": 2, "minutes": 120}),
        ("Ring 01947 496 020", {"phone": "01947496020"}),
    ],
)
def test_what_teaches_a_convention_stays(query, arguments):
    note = as_notes(Example(**example(query, arguments)))
    assert all(str(value) in note for value in (query, *arguments.values()))


def test_neither_a_question_nor_a_later_turn_shows_a_value():
    found, later = [{"name": "Ana Ruiz"}, {"name": "Ana Berg"}], example("Again.", {"who": "Ana"})
    asking = {"answer": "Which one, Ana Ruiz or Ana Berg?", "then": [later]}
    note = as_notes(Example(**example("Is Ana in?", {"who": "Ana"}, result=found, **asking)))
    assert "Which one, [name] or [name]?" in note
    assert "Ana" not in note


@pytest.mark.parametrize("style", ["notes", "turns", "system"])
@pytest.mark.parametrize(
    ("query", "arguments", "status"),
    [
        ("How many do we have?", {"who": "Atlas Coworking"}, "invalid"),
        ("How many do we have?", {"who": "Orla Finn"}, "invalid"),
        ("How many do we have?", {"account": 4471}, "invalid"),
        ("How many has atlas coworking?", {"who": "Atlas Coworking"}, "ok"),
        ("How many do we have?", {"state": "running"}, "ok"),
        ("How many in Norway's capital?", {"who": "Oslo"}, "ok"),
    ],
)
def test_a_read_is_held_back_for_an_examples_fact_and_nothing_else(style, query, arguments, status):
    @tool(read_only=True)
    def find(who: str = "", state: str = "", account: int = 0) -> int:
        return 3

    shown = {"who": "Atlas Coworking", "state": "running"}
    bank = [example("Is Atlas Coworking live?", shown, result={"by": "Orla Finn", "id": 4471})]
    backend = Scripted(call("find", **arguments), "Which one?")
    agent = Agent(tools=[find], backend=backend, examples=bank, fewshot_style=style)
    assert agent.run(query).calls[0].status == status


def test_a_word_of_the_users_is_not_said_to_come_from_a_result():
    offers = [{"id": "of_1", "status": "accepted"}, {"id": "of_2", "status": "open"}]
    rounds = [
        [{"name": "offers", "arguments": {}, "result": offers}],
        [{"name": "set", "arguments": {"id": "of_2", "status": "accepted"}, "result": "ok"}],
    ]
    note = as_notes(Example(query="Accept the open offer.", rounds=rounds, answer="Done."))
    assert 'status "accepted"' in note and "of_2" not in note
