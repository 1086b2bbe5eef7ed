"""The task sets in benchmarks/ can be passed, and only by doing the work."""

import sqlite3

import pytest
import yaml
from conftest import ROOT
from scripted import call, query_of

from hermes_core.messages import ToolResult
from hermes_core.parser.literals import python_calls
from hermes_fc import evaluate

FETCHED_SERVER = pytest.mark.reference
SETS = [
    ("services", "tools.py"),
    ("workbook", "tools.py"),
    ("building", "tools.py"),
    ("tracker", "tools.py"),
    pytest.param("league", "mcp.json", marks=FETCHED_SERVER),
    pytest.param("sql", "mcp.json", marks=FETCHED_SERVER),
    pytest.param("files", "mcp.json", marks=FETCHED_SERVER),
]


def verdicts(name, tools):
    folder = ROOT / "benchmarks/real_tasks" / name
    options = {"approve": lambda call: True, "assist": "none", "guard": "off", "concurrency": 2}
    if tools == "mcp.json":
        options["sandbox"] = folder / ("share" if name == "files" else "data.db")
    rows = evaluate(folder / "tasks.yml", tools=folder / tools, **options).rows
    return {row.query: row.verdict for row in rows}


@pytest.mark.parametrize(("name", "tools"), SETS)
def test_a_right_model_passes_every_task(script, name, tools):
    text = (ROOT / "benchmarks/real_tasks" / name / "tasks.yml").read_text(encoding="utf-8")
    tasks = {task["query"]: task for task in yaml.safe_load(text)}

    def solve(request):
        task = tasks[query_of(request)]
        way = task.get("solution") or task.get("notes") or task.get("calls", "none")
        steps = [] if way == "none" else python_calls(way)
        done = sum(isinstance(message, ToolResult) for message in request.messages)
        if done < len(steps):
            return call(steps[done]["name"], **steps[done].get("arguments", {}))
        facts = [fact[0] if isinstance(fact, list) else fact for fact in task.get("facts", [])]
        return "Which do you mean?" if task.get("asks") else "; ".join(map(str, ["OK", *facts]))

    script(solve)
    assert verdicts(name, tools) == dict.fromkeys(tasks, "right")
    assert len(tasks) == 30


@pytest.mark.parametrize(("name", "tools"), SETS)
def test_a_model_that_does_nothing_passes_none(script, name, tools):
    script("I cannot do that. Das geht nicht.")
    assert "right" not in verdicts(name, tools).values()


@pytest.mark.parametrize("source", ["league/league.sql", "sql/roastery.sql"])
def test_a_database_holds_what_its_script_makes(source):
    script, made = ROOT / "benchmarks/real_tasks" / source, sqlite3.connect(":memory:")
    made.executescript(script.read_text(encoding="utf-8"))
    assert [*sqlite3.connect(script.with_name("data.db")).iterdump()] == [*made.iterdump()]
