"""`hermes-fc tune` with no tasks: exploring the tools, and practising on plain requests."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from scripted import call, query_of, results_at_end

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


@pytest.fixture(autouse=True)
def files(write):
    write("tools.py", TOOLS)


def clerk(request):
    """Explores, writes requests, and answers them with the right table."""
    query = query_of(request)
    if schema := request.constraint.json_schema:
        if schema["items"].get("type") == "string":
            return json.dumps(["Where is Ada?", "Delete Avi."])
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


def saved_tasks():
    path = Path("best.tasks.yml")
    return {t["query"]: t for t in yaml.safe_load(path.read_text())} if path.exists() else {}


def test_requests_become_tasks_but_only_the_user_can_ask_for_a_write(script):
    script(clerk)
    assert main([*TUNE, *ASKED, "--allow", "delete"]) == 0
    tasks = saved_tasks()
    assert list(tasks) == ["Where is Ana?", "Delete Abe.", "Where is Ada?"]
    assert tasks["Where is Ada?"]["facts"] == ["Cork"]
    assert tasks["Delete Abe."]["calls"] == [{"name": "delete", "arguments": {"navn": "Abe"}}]
    assert main(["eval", "--data", "best.tasks.yml", "--config=best.yml", "--fail_under=1"]) == 0
    assert not Path("deleted").exists()


@pytest.mark.parametrize("edit", [{}, {"dry_run": False}, {"read_only": ["*"]}])
def test_no_edit_to_the_tasks_makes_a_write_run_and_none_is_lost(script, edit):
    script(clerk)
    assert main([*TUNE, *ASKED]) == 0
    added = {"query": "Delete Ada.", "calls": 'delete(navn="Ada")'} | edit
    Path("best.tasks.yml").write_text(edited := json.dumps([*saved_tasks().values(), added]))
    backend = script(clerk)
    assert main(TUNE) == 0
    assert "Delete Ada." in map(query_of, backend.requests)
    assert (Path("deleted").exists(), Path("best.tasks.yml").read_text()) == (False, edited)


def test_a_failed_step_is_dropped(script):
    def stumbling(request):
        results = results_at_end(request)
        if request.constraint.json_schema or (results and results[0].status == "ok"):
            return clerk(request)
        return call("select", table="klienter" if results else "clients", navn="Ana")

    script(stumbling)
    assert main([*TUNE, "--query", "Where is Ana?"]) == 0
    (made,) = saved_tasks()["Where is Ana?"]["calls"]
    assert made["arguments"]["table"] == "klienter"


def varying(tool_name, names, **others):
    """Each run of a request uses another of the names."""

    def reply(request):
        if request.constraint.json_schema or results_at_end(request):
            return clerk(request)
        return call(tool_name, navn=names[request.sampling.seed or 0], **others)

    return reply


def answering(answer):
    return lambda request: answer if results_at_end(request) else clerk(request)


@pytest.mark.parametrize(
    ("query", "model", "is_kept"),
    [
        ("Where is Ana?", varying("select", ["Abe", "Ana", "Ana"], table="klienter"), True),
        ("Where is Ana?", varying("select", ["Abe", "Ana", "Ada"], table="klienter"), False),
        ("Where is Ana?", answering("Ana is in Paris."), False),
        ("Where is Ana?", answering("In Porto, for 731 years."), False),
        ("Where is Ana?", answering("In Porto, with hush-hush."), False),
        ("Delete Ana, not Abe.", varying("delete", ["Ana", "Ana", "Ana"]), True),
        ("Delete Ana, not Abe.", varying("delete", ["Ana", "Ana", "Abe"]), False),
        ("Delete Ana.", varying("delete", ["K-77", "K-77", "K-77"]), False),
        ("Delete Ana.", varying("delete", ["DELETE FROM clients WHERE n = 'Ana'"] * 3), False),
    ],
)
def test_only_sound_runs_that_agree_are_kept(script, query, model, is_kept):
    script(model)
    assert main([*TUNE, "--query", query]) == 0
    assert (query in saved_tasks()) == is_kept


def test_examples_are_saved_without_secrets(script):
    script(clerk)
    assert main([*TUNE, *ASKED, "--budget", "12"]) == 0
    saved = Path("best.yml").read_text() + Path("best.tasks.yml").read_text()
    assert "Use [secret]" in saved and "hush" not in saved and "real results" in saved


@pytest.mark.parametrize("minutes", [1, 2, 4])
def test_exploring_and_practice_keep_to_the_minutes(script, monkeypatch, minutes):
    backend = script(clerk)
    clock = SimpleNamespace(monotonic=lambda: 20 * len(backend.requests))
    monkeypatch.setattr(trials, "time", clock)
    assert main([*TUNE, *ASKED, "--minutes", str(minutes)]) == 0
    assert len(backend.requests) == 3 * minutes
    config = Path("best.yml").read_text()
    assert "not measured" in config and "describe(table='klienter')" in config


def test_requests_come_from_a_file_as_notepad_saves_it(script, write):
    script(clerk)
    write("asked.txt", "Where is Ana?\r\n\r\nWhere is Avi? \r\n".encode("utf-16"))
    assert main([*TUNE, "--requests", "asked.txt"]) == 0
    assert list(saved_tasks())[:2] == ["Where is Ana?", "Where is Avi?"]
    assert main([*TUNE, "--requests", str(write("none.txt", "\n"))]) == 2


def test_with_no_mark_nothing_is_called(script, write, capsys):
    write("tools.py", TOOLS.replace("(read_only=True)", ""))
    backend = script(clerk)
    assert (main(TUNE), backend.requests) == (2, [])
    assert "--read_only NAME" in capsys.readouterr().err
    assert main([*TUNE, "--read_only", "select"]) == 0
    assert saved_tasks()["Where is Ada?"]["read_only"] == ["select"]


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
    assert {row.query for row in tuned.rows if row.right} == {"Where is Abe?", "Where is Ada?"}


def needing_a_look(request):
    """Knows the table's name only from an opening call."""
    has_looked = any(getattr(m, "kind", "") == "opening" for m in request.messages)
    return clerk(request) if has_looked or request.constraint.json_schema else "I cannot tell."


def test_opening_calls_that_help_are_saved_and_examples_that_add_nothing_are_not(script):
    script(needing_a_look)
    assert main([*TUNE, *ASKED]) == 0
    config = yaml.safe_load(Path("best.yml").read_text())
    # The result of `select` holds a secret, and that of `clients` is an error.
    assert (config["open_with"], config["examples"]) == ("tables; describe(table='klienter')", [])
    assert Agent(config="best.yml").run("Where is Avi?").answer == "In Haifa."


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


def test_the_users_own_opening_calls_are_kept(script):
    script(needing_a_look)
    assert hermes_fc.tune(tools="tools.py", open_with="tables").settings["open_with"] == "tables"


def test_an_answer_that_only_repeats_an_opening_result_is_no_task(script):
    def idle(request):
        if request.constraint.json_schema:
            return clerk(request)
        return "In navn." if results_at_end(request) else call("describe", table="klienter")

    script(idle)
    assert main([*TUNE, "--query", "Where is Ana?"]) == 0
    assert saved_tasks() == {}
