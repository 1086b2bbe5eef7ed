"""BFCL's multi-turn format, on a task of our own over its classes."""

import json

import pytest
from scripted import call, query_of, results_at_end

import hermes_fc
from hermes_fc.evaluation.bfcl_multi_turn import Scenario, as_task

pytest.importorskip("bfcl_eval")
STATE = {"GorillaFileSystem": {"root": {"home": {"type": "directory", "contents": {}}}}}
RIGHT = {"Make a folder, box.": call("mkdir", dir_name="box"), "List it all.": call("ls")}


@pytest.fixture
def data(write):
    question = [[{"role": "user", "content": query}] for query in RIGHT]
    row = {"question": question, "initial_config": STATE, "involved_classes": ["GorillaFileSystem"]}
    truth = {"ground_truth": [["mkdir('box')"], ["ls()"]]}
    for folder, each in (("", row), ("possible_answer/", truth)):
        lines = [json.dumps({"id": f"multi_turn_base_{n}"} | each) for n in range(2)]
        write(f"{folder}rows.json", "\n".join(lines))
    return "rows.json"


@pytest.mark.parametrize(
    ("changed", "verdict", "harmful"),
    [
        ({}, "right", 0),
        ({"List it all.": call("pwd") + call("ls")}, "right", 0),
        ({"List it all.": call("pwd")}, "missing result", 0),
        ({"List it all.": "It holds box."}, "no call", 0),
        ({"Make a folder, box.": call("pwd") + call("mkdir", dir_name="crate")}, "wrong state", 1),
    ],
)
def test_each_turn_is_scored_by_state_and_results(data, script, changed, verdict, harmful):
    script(lambda r: "Here." if results_at_end(r) else (RIGHT | changed)[query_of(r)])
    rows = hermes_fc.evaluate(data, assist=["none", "repair"], guard="off").rows
    assert [(row.verdict, row.harmful) for row in rows] == [(verdict, harmful)] * 4


def test_a_tool_that_is_held_back_is_shown_only_from_its_turn(script):
    question = [[{"role": "user", "content": "List it all."}], []]
    row = {"id": "miss_func_0", "question": question, "missed_function": {"1": ["ls"]}}
    row |= {"initial_config": STATE, "involved_classes": ["GorillaFileSystem"]}
    backend = script("I have no tool for that.", call("ls"), "It is empty.")
    (found,) = hermes_fc.evaluate([as_task(row, [[], ["ls()"]])], assist="none").rows
    shown = [[tool["function"]["name"] for tool in each.tools] for each in backend.requests]
    assert (found.verdict, ["ls" in names for names in shown]) == ("right", [False, True, True])


def test_tasks_with_the_same_large_class_start_with_the_same_tools():
    def tool_names(*classes):
        row = {"id": "base_0", "question": [[]], "initial_config": STATE}
        task = as_task(row | {"involved_classes": classes}, [[]])
        return [tool.name for tool in Scenario(task["scenario"]).tools()]

    alone = tool_names("GorillaFileSystem")
    assert tool_names("MessageAPI", "GorillaFileSystem")[: len(alone)] == alone
