"""The number and narration checks, on model-labelled answers that were written before them."""

import json
from pathlib import Path

import pytest

from hermes_core.loop.guards.narration import claims_of_a_run
from hermes_core.loop.guards.numbers import unsupported_numbers

TOOL_NAMES = [
    *("terminal", "code_interpreter", "google_search_and_scrape", "get_weather"),
    *("get_current_stock_price", "get_stock_fundamentals", "get_company_news"),
]


def labelled(name):
    text = (Path(__file__).parent / "data" / name).read_text("utf-8")
    return [json.loads(line) for line in text.splitlines()]


def shares_flagged(rows, label, check):
    groups = ([row for row in rows if bool(row[label]) is wanted] for wanted in (True, False))
    return [sum(bool(check(row)) for row in group) / len(group) for group in groups]


def test_most_invented_figures_are_found_and_few_sound_answers_flagged():
    found, false_alarms = shares_flagged(
        labelled("number_answers.jsonl"),
        "invented",
        lambda row: unsupported_numbers(row["answer"], [row["query"]], row["results"]),
    )
    assert found >= 0.9
    assert false_alarms <= 0.05


def test_most_narration_is_found_and_few_sound_answers_flagged():
    tools = [{"function": {"name": name}} for name in TOOL_NAMES]
    found, false_alarms = shares_flagged(
        labelled("narration_answers.jsonl"),
        "narrated",
        lambda row: claims_of_a_run(row["answer"], tools),
    )
    assert found >= 0.85
    assert false_alarms <= 0.05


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
