"""Warnings about an answer, and whether it asks for something."""

import json
import random
from pathlib import Path

import pytest

from hermes_core.assist.answers import asks_for_input
from hermes_core.assist.warnings import answer_warnings
from hermes_core.guard.sources import Sources
from hermes_core.messages import ToolCall, ToolResult, User


def unsupported_numbers(answer, queries, results):
    history = [*map(User, queries), *(ToolResult(ToolCall("f", {}), each) for each in results)]
    warnings = answer_warnings(answer, history, Sources(history), has_writes=False)
    listed = [w.message.partition(": ")[2] for w in warnings if w.kind == "unsupported_number"]
    return listed[0].split("; ") if listed else []


def labelled(name):
    text = (Path(__file__).parents[1] / "data" / name).read_text("utf-8")
    return [json.loads(line) for line in text.splitlines()]


def shares_flagged(rows, label, check):
    groups = ([row for row in rows if bool(row[label]) is wanted] for wanted in (True, False))
    return [sum(bool(check(row)) for row in group) / len(group) for group in groups]


def test_most_invented_figures_are_found_and_few_sound_answers_flagged():
    """The bounds are the rates that the manual gives: 60 of 75 found, and 9 of 95 flagged.

    They are not higher because the check leaves out dates, times, versions and whole numbers up to
    60, and follows only simple arithmetic. More rules would only fit it to these answers.
    """
    found, false_alarms = shares_flagged(
        labelled("number_answers.jsonl"),
        "invented",
        lambda row: unsupported_numbers(row["answer"], [row["query"]], row["results"]),
    )
    assert found >= 60 / 75
    assert false_alarms <= 9 / 95


@pytest.mark.parametrize(
    ("answer", "flagged"),
    [
        ("About $251, or 251.4 to be closer.", []),
        ("The cap is 1.2 trillion, or 1,234,000,000,000.", []),
        ("The margin is 24.3%.", []),
        ("1. On December 19, 2025 it cost 251.37.\n2. That is all.", []),
        ("Ten shares at 251.37 cost $2,513.70.", []),
        ("It costs 257.31.", ["257.31"]),
        ("The cap is 1.2 billion.", ["1.2 billion"]),
    ],
)
def test_a_figure_may_be_respelled_but_not_changed(answer, flagged):
    result = {"price": 251.37, "cap": 1.234e12, "margin": 0.2431, "date": "2025-12-19"}
    assert unsupported_numbers(answer, ["What do 10 shares cost?"], [result]) == flagged


def test_any_figure_passes_as_given_or_rounded_and_is_flagged_when_changed():
    rng = random.Random(0)
    for _ in range(300):
        value = round(rng.uniform(1000, 9999) * 10 ** rng.randint(1, 3), 2)
        result = rng.choice([value, {"total": [value]}, f"The total is {value:,}."])
        for text in (f"{value}", f"${value:,.2f}", f"{value:,.0f}"):
            assert unsupported_numbers(f"It is {text}.", ["How much?"], [result]) == []
        changed = f"{value * rng.uniform(1.2, 1.9):,.2f}"
        assert unsupported_numbers(f"It is {changed}.", ["How much?"], [result]) == [changed]


@pytest.mark.parametrize(
    ("answer", "has_result", "asks"),
    [
        ("Which booking do you mean?", False, True),
        ("Please provide the booking's id.", False, True),
        ("Wie lautet der Name?", False, True),
        ("Paris. Would you like to know more?", False, False),
        ("There are two. Which one do you mean?", True, True),
        ("It is 12. Would you like the chart or the table?", True, False),
        ("Es sind 12. Soll ich noch etwas tun?", True, False),
    ],
)
def test_a_question_asks_for_input_and_an_offer_does_not(answer, has_result, asks):
    results = [ToolResult(ToolCall("f", {}), 12)] if has_result else []
    assert asks_for_input(answer, results) is asks
