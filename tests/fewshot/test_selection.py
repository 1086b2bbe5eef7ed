"""Which examples are shown, in what order, and under which date."""

import json
import re
from datetime import date
from itertools import pairwise, product

import pytest
from scripted import Scripted

import functioncall
from functioncall import Agent
from hermes_core.errors import UsageError
from hermes_core.settings import Settings

BANK = [
    {
        "query": f"Item {n} of shelf {n % 3}",
        "rounds": [[{"name": f"tool_{n % 4}", "result": n}]],
        "answer": "Yes.",
    }
    for n in range(12)
]


def shown(query="Where is item 7?", examples=BANK, **settings):
    backend = Scripted("Here.")
    Agent(tools=[], backend=backend, examples=examples, **settings).run(query)
    return backend.requests[0].examples


@pytest.mark.parametrize(
    ("select", "order"),
    list(product(["first", "random", "cover", "similar"], ["given", "reversed", "random"])),
)
def test_a_smaller_set_is_part_of_a_larger_one(select, order):
    settings = {"fewshot_select": select, "fewshot_order": order, "fewshot_seed": 3}
    sets = [shown(num_fewshot=count, **settings) for count in (1, 2, 4, 8, 11)]
    assert [len(each) for each in sets] == [1, 2, 4, 8, 11]
    for smaller, larger in pairwise(sets):
        assert [query for query in larger if query in smaller] == smaller


def test_the_examples_seed_is_apart_from_the_samplings_and_defaults_to_it():
    def drawn(**seeds):
        return shown(num_fewshot=4, fewshot_select="random", fewshot_order="random", **seeds)

    assert drawn(seed=1) == drawn(fewshot_seed=1) == drawn(fewshot_seed=1, seed=2)
    assert drawn(seed=1) != drawn(seed=1, fewshot_seed=0) == drawn()


def test_the_order_changes_nothing_but_the_order():
    settings = {"num_fewshot": 6, "fewshot_select": "similar"}
    given = shown(**settings)
    assert shown(**settings, fewshot_order="reversed") == given[::-1]
    assert given[0] == "Item 7 of shelf 1"
    orders = {tuple(shown(**settings, fewshot_order="random", fewshot_seed=n)) for n in range(4)}
    assert len(orders) == 4
    assert all(set(order) == set(given) for order in orders)


def test_examples_that_cannot_fit_name_a_context_in_which_they_do():
    long = [{"query": f"Tale {n}?", "answer": "Once upon a time. " * 100} for n in range(100)]
    with pytest.raises(UsageError, match="100 examples cannot fit") as refusal:
        shown(examples=long)
    needed = re.search(r"--max_context (\d+)", str(refusal.value))[1]
    assert len(shown(examples=long, max_context=needed)) == 100


@pytest.mark.parametrize(
    ("flags", "stored"), [([], None), (["--today", "2019-03-04"], "2019-03-04")]
)
def test_a_session_keeps_only_a_date_that_was_given(script, capsys, flags, stored):
    script("Hello.")
    assert functioncall.main(["--query", "Hi", "--json", *flags]) == 0
    session = json.loads(capsys.readouterr().out)["session_id"]
    assert functioncall.main(["--resume", session, "--show_prompt"]) == 0
    assert f"is {stored or date.today()}" in capsys.readouterr().out
    assert json.loads(json.dumps(Settings(today=stored).for_record()))["today"] == stored


def test_a_stored_revision_stays_with_its_model():
    stored = {"model_path": "org/one", "revision": "v1"}
    assert Settings.overridden(stored, {"model_path": "org/one"}) == stored
    assert Settings.overridden(stored, {"model_path": "org/two"}) == {"model_path": "org/two"}
    with pytest.raises(UsageError, match="revision needs a local model"):
        Settings.of({"revision": "v1", "base_url": "http://localhost:1/v1"})


def asking(*queries):
    return [{"query": query, "answer": "So."} for query in queries]


@pytest.mark.parametrize(
    ("query", "queries"),
    [
        ("我想取消酒店预订", ["北京明天天气怎么样", "请取消我的酒店预订"]),
        ("ホテルの予約をやめたい", ["明日の天気は", "ホテルの予約を取り消して"]),
        ("ยกเลิกการจองโรงแรม", ["พรุ่งนี้ฝนตกไหม", "ช่วยจองโรงแรมให้หน่อย"]),
    ],
)
def test_similar_reads_scripts_that_have_no_spaces(query, queries):
    assert shown(query, asking(*queries), num_fewshot=1, fewshot_select="similar") == queries[1:]


def test_only_the_query_itself_is_left_out():
    others = ["So, what is 12 + 5?", "So, what is -12 / 5?", "So, what is 12.5?"]
    same = ["So, what is 12 / 5?", "so what is 12/5"]
    assert shown(same[0], asking(*others, *same)) == others


def test_an_example_whose_later_turn_is_the_query_is_left_out():
    examples = asking("Who runs the mill?", "Who bakes?")
    examples[0]["then"] = asking("Who runs the forge?")
    assert shown("Who runs the forge?", examples) == ["Who bakes?"]
