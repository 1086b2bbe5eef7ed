"""The number and narration checks, on the model-labelled answers that tuned them, and on others."""

import json
import random
from pathlib import Path

import pytest

from hermes_core.checks.claims import unsourced_values
from hermes_core.checks.narration import claims_of_a_run
from hermes_core.checks.numbers import unsupported_numbers
from hermes_core.checks.provenance import Provenance
from hermes_core.messages import User

TOOL_NAMES = [
    *("terminal", "code_interpreter", "google_search_and_scrape", "get_weather"),
    *("get_current_stock_price", "get_stock_fundamentals", "get_company_news"),
]


def labelled(name):
    text = (Path(__file__).parents[1] / "data" / name).read_text("utf-8")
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
    ("answer", "is_a_claim"),
    [
        ("I called the count_hives tool and there are 12.", True),
        ("I will now call count_hives.", True),
        ("You could call count_hives for that.", False),
        ("I did not call count_hives.", False),
        ("I will call count_hives, all right?", False),
        ("A hive holds one queen.", False),
    ],
)
def test_a_claim_is_told_from_a_mention_for_a_tool_that_no_set_has(answer, is_a_claim):
    assert bool(claims_of_a_run(answer, [{"function": {"name": "count_hives"}}])) is is_a_claim


@pytest.mark.parametrize(
    ("answer", "flagged"),
    [
        ("Ring 07700 900999.", ["07700 900999"]),
        ("Ring 555-201-7788.", ["555-201-7788"]),
        ("Ring 07700 900123, or 07700-900-123.", []),
        ("It lasted 1914-1918, and light goes 299 792 458 m/s.", []),
    ],
)
def test_a_phone_number_needs_a_source_however_it_is_spaced(answer, flagged):
    assert unsourced_values(answer, Provenance([User("It is 07700900123.")]), []) == flagged
