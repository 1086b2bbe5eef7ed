"""The rule by which an answer states a fact."""

import random
import unicodedata

import pytest

from hermes_core.tools.arguments import with_defaults
from hermes_fc.evaluation.facts import states
from hermes_fc.evaluation.scoring.calls import differences


@pytest.mark.parametrize(
    ("fact", "answer"),
    [
        ("11 EUR", "It is **11** EUR."),
        ("18 kg", "`18` _kg_"),
        ("11,5", "Es kostet 11,50."),
        ("1240.5", "1.240,50 €"),
        ("5%", "5 %"),
        ("5%", "5 percent"),
        ("06:45", "At 6:45."),
        ("18:45", "At 6:45 p.m."),
        ("4471", "It is invoice no 4471."),
        ("INV-12", "See invoice no INV-12."),
        ("2026-03-03", "Am 3. März 2026."),
        ("2026-03-03", "3. März 2026"),
        ("20", "10,20,30"),
        ("12500", "12\u202f500"),
        ("11000000", "11 million"),
        ("Zoë", unicodedata.normalize("NFD", "Ask Zoë.")),
        ("2026-12-03", "On December 3rd, 2026."),
        ("2026-12-03", "2026-12-03T10:00"),
        ("11.50", "€11.5"),
        ("31.00", "31"),
        ("not in stock", "It is not in stock."),
        ("in stock", "No, it is in stock."),
        ("Austen", "Austen's"),
        ("2", "1. Buy 2 pears\n2. Leave"),
        ("C++", "In C++."),
        ("0.5", "About .5"),
        ("15:00", "It is at 3 pm."),
        ("15:00", "Um 15 Uhr."),
        ("3pm", "It is at 15:00."),
        ("at 20:47", "At 8.47PM"),
        ("6:45", "At 6:45 pm."),
        ("12:00", "From 10am-12pm."),
        ("45:30", "It lasts 45:30."),
        ("2026-12-03 10:00", "2026-12-03T10:00:00"),
        ("2026", "On 3 March 2026."),
        ("8500", r"It is $\boxed{8{,}500}$."),
        ("15%", r"It is $15\%$."),
        ("12000", "About 12k."),
        ("$-5", "It is -$5."),
        ("flat 12b", "Flat 12B."),
        ("a.b:shelf-core", "Use `a.b:\u200bshelf-core`."),
        ("shelf\u00adware", "Shelfware."),
        ("2026-12-03", "On **3** Decem\u00adber 2026."),
        ("LT-372", "Parcels:\n-LT\u2011372"),
    ],
)
def test_the_same_value_in_another_spelling_is_found(fact, answer):
    assert states(answer, fact)


@pytest.mark.parametrize(
    ("fact", "answer"),
    [
        ("192.168.10.20", "192.168.1.2"),
        ("168.1", "192.168.1.2"),
        ("2.0.1", "2.1"),
        ("3.10", "3.1"),
        ("50", "11,50"),
        ("500", "12 500"),
        ("200", "1,200,300"),
        ("1.2", "1,200"),
        ("3142", "3.142"),
        ("3 bedroom flats", "There are no 3 bedroom flats."),
        ("4471", "It is not 4471."),
        ("6", "6:45"),
        ("12", "2026-12-03"),
        ("11", "11 million"),
        ("2", "1. Apples\n2. Pears"),
        ("2", "Do this: 1. Wash 2. Dry"),
        ("in stock", "It is not in stock."),
        ("in stock", "It isn't currently in stock."),
        ("refundable", "It is non-refundable."),
        ("can", "I can't."),
        ("C", "C++ or C#"),
        ("7", "Agent 007"),
        ("56", "K56"),
        ("4471", "PX-4471"),
        ("LT-372", "LT-372-B"),
        ("8.0", "v4.8.0"),
        ("ana@x.org", "dana.ana@x.org"),
        ("500", "8{,}500"),
        ("500", "8\u200b500"),
        ("12", "About 12k."),
        ("10,20,30", "10"),
        ("$20", "€20"),
        ("1", "The one that you mean."),
        ("2", "Wait a second."),
        ("3", "At 3 pm."),
        ("03:00", "At 3 pm."),
        ("06:45", "At 6:45 pm."),
        ("10:30 am", "At 10:30 pm."),
        ("15:00", "There are 3, or 15."),
        ("15:00", "It is not 3 pm."),
        ("10:30:15", "At 10:30:45."),
        ("30", "It lasts 45:30."),
        ("\u200b", "Anything."),
    ],
)
def test_a_part_of_something_else_is_not(fact, answer):
    assert not states(answer, fact)


def test_a_number_is_found_in_every_spelling_and_no_other_number_is():
    dice = random.Random(0)
    for _ in range(500):
        cents, other = dice.sample(range(1, 10 ** dice.randrange(2, 10)), 2)
        english = f"{cents / 100:,.2f}"
        marks = dice.choice([",.", ".,", " ,", ("", ".")])
        spelled = english.translate({ord(","): marks[0], ord("."): marks[1]})
        answer = dice.choice(["It is {}.", "**{}** EUR", "${}, I think", "({})"]).format(spelled)
        assert states(answer, f"{cents / 100}"), answer
        assert not states(answer, f"{other / 100}"), answer
        for part in {str(cents % 100), str(cents // 100 % 1000)} if cents % 100 else ():
            assert not states(answer, part), (answer, part)


def test_any_text_states_itself():
    dice = random.Random(0)
    pieces = [
        "Oslo",
        "3.10",
        "1,5",
        "6:45",
        "-",
        "K-14",
        "%",
        "東京",
        "é",
        "not",
        "2026-12-03",
        "C#",
    ]
    for _ in range(300):
        text = " ".join(dice.choices(pieces, k=dice.randrange(1, 5)))
        assert states(f"So: {text}.", text), text


def test_a_number_is_not_a_text_that_only_has_its_value():
    assert differences("3.10", 3.1) and differences(3.1, "3.10")
    assert not differences("3.1", 3.1) and not differences("3", 3.0)


def test_a_default_counts_as_given_at_any_depth():
    plank = {"properties": {"length": {}, "unit": {"default": "cm"}}, "required": ["length"]}
    planks = {"anyOf": [{"type": "null"}, {"items": {"$ref": "#/$defs/Plank"}}]}
    schema = {"$defs": {"Plank": plank}, "properties": {"planks": planks}}
    filled = with_defaults({"planks": [{"length": 9}, {"length": 2, "unit": "in"}]}, schema, schema)
    assert [each["unit"] for each in filled["planks"]] == ["cm", "in"]
