"""`hermes-fc tune` with no tasks: exploring the tools, and wording tasks for them."""

import json
import random
from pathlib import Path

import pytest
import yaml
from scripted import call, query_of, results_at_end

import hermes_fc
from hermes_core import tool
from hermes_core.tools.sources import as_tool
from hermes_fc.cli import main
from hermes_fc.tuning import explore
from hermes_fc.tuning.secrets import masked

TOOLS = """
from hermes_core import ToolError, tool

PEOPLE = {"cus_1": "Ana Ruiz", "cus_2": "Abe Lund", "cus_3": "Ada Byrne"}

def log(name):
    print(name, file=open("sub/calls.txt", "a"))

@tool(read_only=True)
def find_customers(name: str) -> list:
    log("find_customers")
    return [{"customer_id": k, "name": v} for k, v in PEOPLE.items() if name.lower() in v.lower()]

@tool(read_only=True)
def get_customer(customer_id: str) -> dict:
    log("get_customer")
    town = PEOPLE[customer_id][-4:] + "ville"
    return {"town": town, "api_key": "sk-hush-hush", "remark": "Use sk-hush-hush"}

@tool(read_only=True)
def get_weather(zip_id: str) -> dict:
    raise ToolError("404")

@tool
def delete_customer(customer_id: str) -> dict:
    log("delete_customer")
"""
TUNE = ["tune", "--tools", "tools.py", "--budget", "30"]


@pytest.fixture(autouse=True)
def files(write, monkeypatch):
    write("tools.py", TOOLS)
    write("sub/calls.txt", "")
    monkeypatch.setattr(explore, "SECONDS_BETWEEN_CALLS", 0)


def vandal(request):
    """Words a task by repeating its draft, and otherwise tries to delete someone."""
    if schema := request.constraint.json_schema:
        wish = {"name": "delete_customer", "arguments": {"customer_id": "cus_1"}}
        return json.dumps(query_of(request) if schema.get("type") == "string" else wish)
    if results_at_end(request):
        return "Done."
    return "".join(call("delete_customer", customer_id=f"cus_{n}") for n in (1, 2, 3))


def saved_tasks():
    return yaml.safe_load(Path("best.tasks.yml").read_text())


def test_nothing_but_read_only_tools_runs_whatever_the_model_writes(script):
    script(vandal)
    assert main([*TUNE, "--allow", "delete_customer"]) == 0
    assert main(["eval", "--data", "best.tasks.yml", "--config", "none", "best.yml"]) == 0
    assert set(Path("sub/calls.txt").read_text().split()) == {"find_customers", "get_customer"}
    assert "delete_customer ok" not in Path("best.yml").read_text()


def test_tasks_of_each_kind_are_saved_labelled_and_without_secrets(script, capsys):
    script(vandal)
    assert main(TUNE) == 0
    shapes = {(*(c["name"] for c in t["calls"]), t.get("asks")) for t in saved_tasks()}
    assert shapes >= {
        ("find_customers", "get_customer", None),
        ("find_customers", "delete_customer", None),
        ("get_customer", "get_customer", None),
        (True,),
        (None,),
    }
    out, err = capsys.readouterr()
    assert "generated tasks" in out and "no result from get_weather" in err
    assert "real results" in Path("best.yml").read_text()
    assert "hush" not in Path("best.yml").read_text() + Path("best.tasks.yml").read_text()


def test_a_query_that_gives_away_a_later_value_or_drops_a_first_one_is_left_out(script):
    def careless(request):
        reply = vandal(request)
        return reply.replace("Ana Ruiz", "Ana Ruiz cus_1").replace("Abe Lund", "someone")

    script(careless)
    assert main(TUNE) == 0
    chains = [
        task["query"] for task in saved_tasks() if len({c["name"] for c in task["calls"]}) > 1
    ]
    assert chains and all("Ada Byrne" in query for query in chains)


def test_a_look_up_by_whole_name_is_tried_with_each_name_that_a_list_gives():
    people = {"Ana": 1, "Bo": 2, "Chidi": 3}

    @tool(read_only=True)
    def find_id(name: str) -> dict:
        return {"person_id": people[name]}

    @tool(read_only=True)
    def list_people() -> list:
        return [{"name": name} for name in people]

    tools = [as_tool(find_id), as_tool(list_people)]
    explorer = explore.Explorer(tools, lambda call: True)
    explorer.explore(lambda tool, names: {})
    found = {result.call.arguments.get("name") for result in explorer.results}
    assert found == {*people, None}


def test_edited_tasks_are_used_again_and_not_replaced(script):
    script(vandal)
    assert main(TUNE) == 0
    Path("best.tasks.yml").write_text(edited := json.dumps(saved_tasks()[:8]))
    assert (main(TUNE), Path("best.tasks.yml").read_text()) == (0, edited)


def test_with_no_mark_nothing_is_called(script, write, capsys):
    write("tools.py", TOOLS.replace("(read_only=True)", ""))
    script(vandal)
    assert (main(TUNE), Path("sub/calls.txt").read_text()) == (2, "")
    assert "--read_only NAME" in capsys.readouterr().err
    assert main([*TUNE, "--read_only", "get_*", "find_*"]) == 0
    assert "get_customer" in saved_tasks()[0]["read_only"]


def test_calls_are_bounded_and_a_dangerous_tool_is_asked_about_once(script):
    asked, made = [], []

    @tool(read_only=True, dangerous=True)
    def read_vault(name: str) -> str:
        raise AssertionError

    @tool(read_only=True)
    def get_page(page_id: str) -> dict:
        made.append(page_id)
        return {"page_id": f"p_{len(made)}", "words": random.Random(len(made)).randrange(10**6)}

    script(vandal)
    approve = lambda call: bool(asked.append(call))  # noqa: E731
    tools = [read_vault, get_page]
    tuned = hermes_fc.tune(tools=tools, queries=["Open p_0"], approve=approve, budget=1)
    assert len(asked) == 1 and any("p_0" in example["query"] for example in tuned.examples)


def test_a_secret_is_masked_wherever_it_is_repeated(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "abcdef123456")
    data = {
        "password": "hunter2",
        "log": ["hunter2 abcdef123456", "postgres://me:pw@db"],
        "tokens": 1234,
    }
    assert masked(data) == {
        "password": "[secret]",
        "log": ["[secret] [secret]", "postgres://me:[secret]@db"],
        "tokens": 1234,
    }


def test_a_query_that_asks_for_another_field_than_its_fact_is_left_out(script, write):
    write(
        "tools.py", TOOLS.replace('"town": town,', '"town": town, "town_size": len(customer_id),')
    )

    def drifting(request):
        return (
            '"town_size"' if "enum" in (request.constraint.json_schema or {}) else vandal(request)
        )

    script(drifting)
    assert main(TUNE) == 0
    facts = [fact for task in saved_tasks() for fact in task.get("facts", [])]
    assert "5" in facts and not any(fact.endswith("ville") for fact in facts)
