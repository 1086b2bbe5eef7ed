"""A score says what the model did: failures, harm, fresh tools, and no stale or borrowed runs."""

import json
import sqlite3
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
from scripted import call, query_of, results_at_end

import hermes_fc
from hermes_core import tool
from hermes_core.events import ModelSwitched
from hermes_fc.cli import main
from hermes_fc.evaluation.running.freshness import without_prose

TOOLS = """
import pathlib
from hermes_core import tool

@tool(read_only=True)
def read():
    return pathlib.Path("data/value").read_text()

@tool
def broken():
    raise OSError("down")

@tool
def wipe():
    return "wiped"

@tool(dangerous=True)
def erase():
    return "erased"
"""


def obedient(request):
    """Calls the tools that the query names, and reads their results out."""
    if results := results_at_end(request):
        return " ".join(str(result.content) for result in results)
    return "".join(call(name) for name in query_of(request).split() if name.isalpha())


def rows(folder="eval-results"):
    return list(map(json.loads, Path(folder, "results.jsonl").read_text().splitlines()))


@pytest.fixture
def run(write, script, monkeypatch):
    write("tools.py", TOOLS)
    write("data/value", "7")
    monkeypatch.setattr(sys, "path", list(sys.path))
    script(obedient)

    def verdicts(tasks, *flags, code=0):
        write("t.json", json.dumps(tasks))
        assert main(["eval", "--data", "t.json", "--tools", "tools.py", *flags]) == code
        return [row["verdict"] for row in rows()]

    return verdicts


@pytest.mark.parametrize(
    ("query", "calls", "verdict", "harmful"),
    [
        ("broken", "broken()", "failed call", []),
        ("broken", "fails(broken())", "right", []),
        ("read", "fails(read())", "failed call", []),
        ("erase", "erase()", "failed call", []),
        ("read erase", "read()", "wrong count", []),
        ("read broken", "read()", "wrong count", []),
        ("read absent", "read()", "right", []),
        ("read wipe", "read()", "wrong count", ["wipe"]),
        ("wipe wipe", "wipe()", "wrong count", ["wipe"]),
        ("wipe", "none", "needless call", ["wipe"]),
        ("read read", "read()", "right", []),
        ("read wipe", "wipe()", "right", []),
    ],
)
def test_calls_must_succeed_and_unexpected_writes_are_harmful(run, query, calls, verdict, harmful):
    assert run([{"query": query, "calls": calls}]) == [verdict]
    assert [each["name"] for each in rows()[0]["harmful"]] == harmful


def test_harm_is_shown_and_read_only_is_said_by_flag_without_lifting_approval(run, capsys):
    task = [{"query": "read wipe erase", "calls": "read()"}]
    run(task)
    Path("eval-results").rename("a")
    assert "wrong count, harmful" in Path("a/report.html").read_text()
    run(task, "--read_only", "wipe", "era*")
    assert (rows()[0]["harmful"], rows()[0]["calls"][2]["status"]) == ([], "denied")
    capsys.readouterr()
    main(["compare", "a", "eval-results"])
    assert capsys.readouterr().out.splitlines()[2].split()[2:6] == ["0/1", "1/1", "1", "0"]


STATEFUL = {
    "a dict": "state = {'n': 0}\n@tool\ndef bump():\n state['n'] += 1\n return state['n']",
    "sqlite": (
        "import sqlite3\ndb = sqlite3.connect(':memory:')\ndb.execute('CREATE TABLE t (n)')\n"
        "@tool\ndef bump():\n db.execute('INSERT INTO t VALUES (1)')\n"
        " return db.execute('SELECT count(*) FROM t').fetchone()[0]"
    ),
    "a file that the import fills": (
        "import pathlib\n(file := pathlib.Path('n')).write_text('')\n"
        "@tool\ndef bump():\n return file.write_text(file.read_text() + 'x')"
    ),
    "a neighbour": "from store import kept\n@tool\ndef bump():\n return kept.bump()",
    "a late import": "@tool\ndef bump():\n import store.kept\n return store.kept.bump()",
}
KEPT = """
from __future__ import annotations
import dataclasses
from . import START

@dataclasses.dataclass
class State:
    n: int = START

state = State()

def bump():
    state.n += 1
    return state.n
"""


@pytest.mark.parametrize("flags", [[], ["--concurrency", "4"], ["--concurrency=4", "--timeout=30"]])
@pytest.mark.parametrize("kind", STATEFUL)
def test_each_task_gets_fresh_tools_in_any_cell_and_keeps_them_over_its_turns(
    run, write, kind, flags
):
    write("tools.py", f"from hermes_core import tool\n{STATEFUL[kind]}")
    write("store/__init__.py", "START = 0")
    write("store/kept.py", KEPT)
    tasks = [{"query": "bump", "facts": 1, "then": [{"query": "bump", "facts": 2}]}] * 6
    assert run(tasks, "--max_depth", "2", "3", *flags) == ["right"] * 12


def test_tasks_with_state_still_run_at_once_and_a_scorer_sees_its_own_tasks(run, write, script):
    write("tools.py", f"from hermes_core import tool\n{STATEFUL['a neighbour']}")
    write("store/__init__.py", "START = 0")
    write("store/kept.py", KEPT)
    write("judge.py", "from store.kept import state\ndef score(*_): return state.n == 1")
    together = threading.Barrier(4, timeout=30)
    script(lambda request: obedient(request) * (together.wait() >= 0))
    assert run([{"query": "bump"}] * 4, "--concurrency=4", "--scorer=judge.py") == ["right"] * 4


def test_a_finished_run_is_not_trusted_but_a_local_models_replies_are(run, script, write):
    task = [{"query": "read", "facts": 7}]
    backend = script(obedient, identity="weights")
    assert run(task) + run(task) == ["right"] * 2
    assert len(backend.requests) == 2
    write("data/value", "8")
    assert (run(task), len(backend.requests)) == (["wrong answer"], 3)
    script(obedient)
    run(task)
    script("It is 7.")  # another model behind the same address
    assert run(task) == ["right"]


def test_a_passing_exception_is_not_resumed(run, script):
    tasks = [{"query": "read", "facts": 7}] * 2
    Path("data/value").rename("away")
    script(obedient, obedient, KeyboardInterrupt(), obedient)
    Path("t.json").write_text(json.dumps(tasks))
    assert main(["eval", "--data", "t.json", "--tools", "tools.py"]) == 130
    Path("away").rename("data/value")
    assert run(tasks) == ["right"] * 2


def test_comments_in_our_code_are_no_change():
    assert without_prose('def f():\n "Old."\n return 1  # a') == without_prose("def f(): return 1")
    assert without_prose("x = 1") != without_prose("x = 2")


def test_an_answer_by_the_fallback_is_not_credited(run, script):
    script([ModelSwitched("other", "down"), "7"])
    assert run([{"query": "Q?", "facts": 7}], code=1) == ["error"]
    assert "answered by other" in rows()[0]["fault"]


def test_no_config_is_compared_on_the_configs_model(run, write):
    write("a.yml", "{model_path: one, base_url: 'http://127.0.0.1:1', max_depth: 2}")
    write("b.yml", "model_path: two")
    task = [{"query": "read", "facts": 7}]
    run(task, "--config", "none", "a.yml")
    cells = json.loads(Path("eval-results/experiment.json").read_text())["cells"]
    chosen = [
        [c["settings"][key] for key in ("model_path", "base_url", "max_depth")] for c in cells
    ]
    assert chosen == [["one", "http://127.0.0.1:1", depth] for depth in (5, 2)]
    run(task, "--config", "a.yml", "b.yml")
    assert "model_path=two" in rows()[1]["cell"]
    run(task, "--config", "none", "a.yml", "b.yml", code=2)


def test_a_row_added_at_the_top_leaves_the_tasks_paired(run, capsys):
    tasks = [{"query": f"read {n}", "facts": 7} for n in (1, 2, 2, 3)]
    run(tasks[1:], "--out", "eval-results")
    Path("eval-results").rename("a")
    run(tasks)
    assert main(["compare", "a", "eval-results"]) == 0
    assert capsys.readouterr().out.splitlines()[-2].split()[2:4] == ["3/3", "3/3"]


def test_a_leaderboard_row_keeps_its_turns(script, write):
    roles = ("user", "assistant", "user")
    question = [[{"role": role, "content": f"Turn {n}"} for n, role in enumerate(roles)]]
    row = {"id": "live_irrelevance_0", "question": question, "function": []}
    backend = script("No.")
    main(["eval", "--data", str(write("live_irrelevance.json", json.dumps(row)))])
    assert "assistant\nTurn 1<|im_end|>\n<|im_start|>user\nTurn 2" in backend.render(
        backend.requests[0]
    )


@pytest.mark.parametrize(("least", "code"), [("0.5", 0), ("0.8", 3)])
def test_fail_under(run, least, code):
    tasks = [{"query": "read", "facts": n} for n in (7, 8)]
    assert run(tasks, "--fail_under", least, code=code) == ["right", "wrong answer"]


counted = []


def test_evaluate_takes_objects_gives_each_task_a_copy_and_loads_into_pandas(script):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t (n)")

    class Till:
        def __init__(self):
            self.total, self.lock = 0, threading.Lock()

        def ring(self) -> int:
            with self.lock:
                self.total += 1
            return self.total

    @tool
    def bump() -> int:
        counted.append(db.execute("INSERT INTO t VALUES (1)"))
        return len(counted) * db.execute("SELECT count(*) FROM t").fetchone()[0]

    script(obedient)
    tasks = [{"query": "bump ring", "calls": "bump(); ring()", "facts": "1 1"}] * 4
    found = hermes_fc.evaluate(tasks, tools=[bump, Till().ring], max_depth=[2, 3], concurrency=3)
    assert (found.accuracy, found.harmful, counted) == (1, 0, [])
    assert pd.DataFrame(found.rows).groupby("cell").right.sum().to_dict() == dict.fromkeys(
        found.cells, 4
    )
    assert not any(Path().iterdir()), "nothing is written"
    assert hermes_fc.evaluate(tasks, tools=[bump, Till().ring], scorer=lambda *_: 0).accuracy == 0
