"""`hermes-fc tune` with no tasks: exploring the tools, and using the tasks that were kept."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from scripted import Scripted, call, query_of, results_at_end

import hermes_fc
from functioncall import Agent
from hermes_core import tool
from hermes_fc.cli import main
from hermes_fc.tuning import trials

TOOLS = """
from hermes_core import ToolError, tool

TOWNS = {"Ana": "Porto", "Abe": "Malmo", "Ada": "Cork", "Avi": "Haifa"}

@tool(read_only=True)
def tables() -> list:
    return ["klienter"]

@tool(read_only=True)
def describe(table: str) -> list:
    if table != "klienter":
        raise ToolError("no such table")
    return ["navn", "by"]

@tool(read_only=True)
def select(table: str, navn: str) -> dict:
    describe(table)
    return {"by": TOWNS[navn], "pwd": "hush-hush", "remark": "Use hush-hush"}

@tool
def delete(navn: str) -> None:
    open("deleted", "w").close()
"""
TUNE = ["tune", "--tools", "tools.py"]
ASKED = ["--query", "Where is Ana?", "--query", "Delete Abe."]
OPENING = "tables; describe(table='klienter')"
NAMES = ("Ana", "Abe", "Ada")
KEPT = [
    {"query": f"Where is {name}?", "calls": f"select(table='klienter', navn='{name}')"}
    for name in NAMES
]
KEPT += [{"query": f"Delete {name}.", "calls": f"delete(navn='{name}')"} for name in NAMES]


@pytest.fixture(autouse=True)
def files(write):
    write("tools.py", TOOLS)


def clerk(request):
    """Explores, and answers requests with the right table."""
    query = query_of(request)
    if schema := request.constraint.json_schema:
        name = schema["items"]["properties"]["name"]["const"]
        extra = {"navn": "Ana"} if name == "select" else {}
        arguments = [{"table": table} | extra for table in ("klienter", "clients")]
        return json.dumps([{"name": name, "arguments": each} for each in arguments])
    name = re.search(r"A\w\w", query)[0]
    if results := results_at_end(request):
        content = results[0].content
        return f"In {content['by']}." if "by" in (content or ()) else "That is all."
    if query.startswith("Delete"):
        return call("delete", navn=name)
    return call("select", table="klienter", navn=name)


def saved():
    return yaml.safe_load(Path("best.yml").read_text())


def needing_a_look(request):
    """Knows the table's name only from an opening call."""
    has_looked = any(getattr(m, "kind", "") == "opening" for m in request.messages)
    return clerk(request) if has_looked or request.constraint.json_schema else "I cannot tell."


def test_opening_calls_are_saved_and_no_request_is_run(script):
    backend = script(needing_a_look)
    assert main([*TUNE, *ASKED, "--allow", "delete"]) == 0
    assert all(request.constraint.json_schema for request in backend.requests)
    # The result of `select` holds a secret, and that of `clients` is an error.
    assert (saved()["open_with"], saved()["examples"]) == (OPENING, [])
    assert "not measured: that takes at least 6 tasks" in Path("best.yml").read_text()
    assert Agent(config="best.yml").run("Where is Avi?").answer == "In Haifa."


def test_a_call_that_the_model_writes_may_open_a_session(script, write):
    write("tools.py", TOOLS.replace(', "pwd": "hush-hush"', ""))
    script(clerk)
    assert main(TUNE) == 0
    assert saved()["open_with"] == f"{OPENING}; select(table='klienter', navn='Ana')"


@pytest.mark.parametrize("edit", [{}, {"dry_run": False}, {"read_only": ["*"]}])
def test_no_edit_to_the_tasks_makes_a_write_run_and_none_is_lost(script, write, edit):
    path = write("best.tasks.yml", edited := json.dumps([task | edit for task in KEPT]))
    backend = script(clerk)
    assert main([*TUNE, "--allow", "delete"]) == 0
    assert "Delete Ada." in map(query_of, backend.requests)
    assert (Path("deleted").exists(), path.read_text()) == (False, edited)


def test_kept_tasks_show_that_opening_calls_help_and_that_examples_add_nothing(script, write):
    write("best.tasks.yml", json.dumps(KEPT))
    script(needing_a_look)
    tuned = hermes_fc.tune(tools="tools.py", out="best.yml")
    assert (saved()["open_with"], saved()["examples"], tuned.gain.value) == (OPENING, [], 1)


def test_a_few_kept_tasks_become_examples_without_secrets_and_judge_nothing(script, write):
    write("best.tasks.yml", json.dumps(KEPT[:2]))
    script(clerk)
    assert hermes_fc.tune(tools="tools.py", out="best.yml").gain is None
    assert (saved()["open_with"], len(saved()["examples"])) == (OPENING, 2)
    text = Path("best.yml").read_text()
    assert "Use [secret]" in text and "hush" not in text and "real results" in text


def test_exploring_keeps_to_the_minutes_and_saves_what_it_has(script, monkeypatch):
    backend = script(clerk)
    clock = SimpleNamespace(monotonic=lambda: 60 * len(backend.requests))
    monkeypatch.setattr(trials, "time", clock)
    assert main([*TUNE, "--minutes", "1"]) == 0
    assert (len(backend.requests), saved()["open_with"]) == (1, OPENING)


def test_requests_in_a_file_as_notepad_saves_it_decide_among_results(script, write):
    more = "".join(
        f"@tool(read_only=True)\ndef shelf_{n}() -> str:\n    return 'item_{n} ' * 250\n\n"
        for n in range(4)
    )
    write("tools.py", TOOLS + more)
    script(clerk)
    assert main(TUNE) == 0
    assert "shelf_3" not in saved()["open_with"]
    write("asked.txt", "Where is Ana?\r\n\r\nWhat is item_3? \r\n".encode("utf-16"))
    assert main([*TUNE, "--requests", "asked.txt"]) == 0
    assert "shelf_3" in saved()["open_with"]
    assert main([*TUNE, "--requests", str(write("none.txt", "\n"))]) == 2


def test_with_no_mark_nothing_is_called(script, write, capsys):
    write("tools.py", TOOLS.replace("(read_only=True)", ""))
    backend = script(clerk)
    assert (main(TUNE), backend.requests) == (2, [])
    assert "--read_only NAME" in capsys.readouterr().err
    assert main([*TUNE, "--read_only", "select"]) == 0
    assert "no opening calls were found" in capsys.readouterr().err
    assert main([*TUNE, "--read_only", "tables"]) == 0
    assert (saved()["open_with"], saved()["read_only"]) == ("tables", ["tables"])


def test_tools_may_be_objects_and_a_dangerous_one_is_not_explored(script):
    @tool(read_only=True, dangerous=True)
    def vault() -> str:
        raise AssertionError

    @tool(read_only=True)
    def select(table: str, navn: str) -> dict:
        return {"by": f"{navn}town"}

    script(clerk)
    approve = lambda call: pytest.fail("it asked")  # noqa: E731
    tuned = hermes_fc.tune(tools=[vault, select], queries=["Where is Abe?"], approve=approve)
    assert tuned.settings["open_with"] == "select(table='klienter', navn='Ana')"


def test_a_result_that_changes_or_tells_nothing_new_opens_no_session(script, write):
    more = """
import uuid

@tool(read_only=True)
def now() -> str:
    return f"at {uuid.uuid4()}"

@tool(read_only=True)
def tables_again() -> str:
    return "klienter"
"""
    write("tools.py", TOOLS + more)
    script(needing_a_look)
    opening = hermes_fc.tune(tools="tools.py").settings["open_with"]
    assert (opening.count("tables"), "now" in opening) == (1, False)


def test_a_result_gives_way_to_one_that_holds_it_but_not_to_a_dump(script, write):
    more = """
@tool(read_only=True)
def one_row() -> str:
    return "alpha beta gamma delta"

@tool(read_only=True)
def all_rows() -> str:
    return "alpha beta gamma delta " * 9 + "omega"

@tool(read_only=True)
def dump() -> str:
    return " ".join(f"word{number}" for number in range(400))
"""
    write("tools.py", TOOLS + more)
    script(needing_a_look)
    opening = hermes_fc.tune(tools="tools.py", budget=1).settings["open_with"]
    assert [name in opening for name in ("one_row", "all_rows", "dump")] == [False, True, False]


def test_names_in_a_listing_are_followed_with_no_help_from_the_model(script):
    folders = {"/top": "[DIR] plans\n[DIR] bills", "plans": "roof.md\nshed.md", "bills": "gas.pdf"}

    @tool(read_only=True)
    def root() -> str:
        return "You may read:\n/top"

    @tool(read_only=True)
    def look(at: str) -> str:
        return folders[at]

    script("[]")
    opening = hermes_fc.tune(tools=[root, look], budget=1).settings["open_with"]
    assert opening == "root; look(at='/top'); look(at='plans'); look(at='bills')"


def test_every_table_of_a_larger_database_is_described(script):
    names = [f"table_{letter}" for letter in "abcdefghij"]

    @tool(read_only=True)
    def tables() -> list:
        return names

    @tool(read_only=True)
    def describe(table: str) -> list:
        return [{"name": f"{names.index(table)}_{n}_key", "type": "INTEGER"} for n in range(10)]

    script("[]")
    opening = hermes_fc.tune(tools=[tables, describe], budget=1).settings["open_with"]
    assert opening == "; ".join(["tables", *(f"describe(table='{name}')" for name in names)])


def test_the_users_own_opening_calls_are_kept(script):
    script(needing_a_look)
    assert hermes_fc.tune(tools="tools.py", open_with="tables").settings["open_with"] == "tables"


@pytest.mark.parametrize("data", [[], ["--data", "kept.yml", "--sandbox", "."]])
def test_a_teacher_explores_and_runs_no_task(monkeypatch, write, data):
    write("kept.yml", json.dumps(KEPT))
    models = {None: Scripted(clerk), "big": Scripted(clerk)}
    monkeypatch.setattr("prompter.open_backend", lambda settings, *_: models[settings.model_path])
    assert main([*TUNE, "--teacher", "big@http://127.0.0.1:1/v1", *data]) == 0
    asked = {
        name: {bool(r.constraint.json_schema) for r in m.requests} for name, m in models.items()
    }
    assert asked == {"big": {True}, None: {False} if data else set()}


def test_exploring_runs_no_reset_and_one_instance_at_a_time(script, write):
    code = """
import fcntl, pathlib
from hermes_core import tool
fcntl.flock(lock := open("notes.txt"), fcntl.LOCK_EX | fcntl.LOCK_NB)
def before_each_task(): pathlib.Path("notes.txt").write_text("seed")
@tool(read_only=True)
def notes(): return open("notes.txt").read()
"""
    write("notes.txt", "mine")
    script("[]")
    assert hermes_fc.tune(tools=write("t.py", code)).settings["open_with"] == "notes"
    assert Path("notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "result",
    [
        "-----BEGIN RSA PRIVATE KEY-----\nZq8xW2\n-----END RSA PRIVATE KEY-----",
        "site;user;Password\nbank;ana;Zq8xW2",
        {"columns": ["name", "password"], "rows": [["ana", "Zq8xW2"]]},
        [{"name": "stripe_api_key", "value": "Zq8xW2"}],
        "[{'name': 'ana', 'password': 'Zq8xW2'}]",
    ],
)
def test_a_result_with_a_secret_opens_no_session(script, result):
    script("[]")
    read = tool(lambda: result, name="read", read_only=True)
    assert "open_with" not in hermes_fc.tune(tools=[read]).settings


def test_exploring_takes_a_path_from_the_instructions_and_calls_what_is_allowed(script):
    def log(repository: str):
        return {"/srv/shop": "Add the basket"}[repository]

    script("[]")
    tools = [tool(log, name="log", dangerous=True)]
    given = {"read_only": "log", "allow": ["log"], "instructions": "The repository is /srv/shop."}
    found = hermes_fc.tune(tools=tools, **given)
    assert found.settings["open_with"] == "log(repository='/srv/shop')"
