"""Each task's tools live in a process of their own, whatever they are made of."""

import json
import sqlite3
import sys
import threading
from pathlib import Path
from types import ModuleType

import pandas as pd
import psutil
import pytest
from scripted import call, query_of, results_at_end

import hermes_fc
from hermes_core.errors import UsageError
from hermes_fc.cli import main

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
    "a class attribute": "class C: n = 0\n@tool\ndef bump():\n C.n += 1\n return C.n",
    "a library": (
        "import json\n@tool\ndef bump():\n json.n = getattr(json, 'n', 0) + 1\n return json.n"
    ),
    "a read-only cursor": "n = iter([1, 2])\n@tool(read_only=True)\ndef bump(): return next(n)",
    "an empty hook": "n = iter([1, 2])\n@tool\ndef bump(): return next(n)\nbefore_each_task = int",
    "a lock on a file": (
        "import filelock\nlock, n = filelock.FileLock('lock'), iter([1, 2])\nlock.acquire(0)\n"
        "@tool\ndef bump(): return next(n)"
    ),
    "async over sqlite": (
        "import sqlite3\ndb = sqlite3.connect(':memory:')\ndb.execute('CREATE TABLE t (n)')\n"
        "@tool\nasync def bump(): return db.execute('INSERT INTO t VALUES (1)').lastrowid"
    ),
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


BUMP = {"query": "bump", "calls": "bump"}
TWO_BUMPS = BUMP | {"facts": 1, "then": [BUMP | {"facts": 2}]}


def obedient(request):
    """Calls the tools that the query names, and reads their results out."""
    if results := results_at_end(request):
        return " ".join(str(result.content) for result in results)
    return "".join(call(name) for name in query_of(request).split())


@pytest.fixture
def run(write, script):
    script(obedient)
    write("store/__init__.py", "START = 0")
    write("store/kept.py", KEPT)

    def rows(code, tasks, **options):
        file = write("tools.py", f"from hermes_core import tool\n{code}")
        return hermes_fc.evaluate(tasks, tools=file, **options).rows

    return rows


def in_a_script(code):
    """The variables of a program that defines its own tools."""
    exec(f"from hermes_core import tool\n{code}", variables := {"__name__": "__main__"})
    return variables


def has_ended(process_id):
    try:
        return not psutil.wait_procs([psutil.Process(process_id)], timeout=10)[1] or (
            psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
        )
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize("kind", STATEFUL)
def test_each_task_gets_fresh_tools_and_keeps_them_over_its_turns(run, kind, concurrency):
    options = {
        "max_depth": [2, 3],
        "concurrency": concurrency,
        "sandbox": "." if "file" in kind else [],
    }
    rows = run(STATEFUL[kind], [TWO_BUMPS] * 3, **options)
    assert [row.verdict for row in rows] == ["right"] * 6


def test_a_system_that_cannot_fork_starts_python_for_each_task(run, monkeypatch):
    monkeypatch.setattr("hermes_fc.evaluation.sandbox.process.CAN_FORK", False)
    code = STATEFUL["sqlite"] + "\nprint('not a reply')"
    assert [row.verdict for row in run(code, [TWO_BUMPS] * 2)] == ["right"] * 2


def test_two_folders_keep_their_own_neighbours(write, script):
    script(obedient)
    for number in (1, 2):
        write(f"{number}/data.py", f"N = {number}")
        code = "import data\nfrom hermes_core import tool\n@tool\ndef read(): return data.N"
        write(f"{number}/tools.py", code)
    tasks = [
        {"query": "read", "calls": "read", "facts": n, "tools": f"{n}/tools.py"} for n in (1, 2, 1)
    ]
    assert hermes_fc.evaluate(tasks).accuracy == 1


def test_tasks_run_at_once_and_a_scorer_sees_its_own_tasks_state(run, write, script):
    write("judge.py", "import tools\ndef score(*_): return tools.state['n'] == 1")
    together = threading.Barrier(4, timeout=30)

    def in_step(request):
        together.wait()
        return obedient(request)

    script(in_step)
    rows = run(STATEFUL["a dict"], [{"query": "bump", "scorer": "judge.py"}] * 4, concurrency=4)
    assert [row.verdict for row in rows] == ["right"] * 4


def test_an_examples_calls_do_not_touch_a_tasks_tools(run):
    examples = [{"query": "Next?", "calls": "bump()", "facts": 1}]
    rows = run(STATEFUL["a read-only cursor"], [TWO_BUMPS] * 2, examples=examples)
    assert [(row.verdict, row.examples) for row in rows] == [("right", ["Next?"])] * 2


def test_a_later_tasks_own_example_does_not_reset_its_data(run):
    code = """
import pathlib
def before_each_task(): open("log", "a").write("reset ")
@tool(read_only=True)
def note(by: str = "task"): return open("log", "a").write(f"{by} ")
"""
    examples = [{"query": query, "calls": "note(by='example')"} for query in ("note", "other")]
    tasks = [{"query": query, "calls": "note()"} for query in ("note note", "note")]
    run(code, tasks, examples=examples, num_fewshot=1)
    assert Path("log").read_text().endswith("task reset example reset task ")


def test_a_task_leaves_nothing_behind(run):
    code = """
import os, subprocess, sys, tempfile
folder = tempfile.TemporaryDirectory()
child = subprocess.check_output("sleep 99 >&- & echo $!", shell=True, start_new_session=True)
@tool
def own(): return [os.getpid(), int(child), folder.name]
"""
    (row,) = run(code, [{"query": "own", "calls": "own()"}])
    host, child, folder = row.calls[0].result
    assert (has_ended(host), has_ended(child), Path(folder).exists()) == (True, True, False)


def test_a_time_limit_stops_a_tool_that_never_yields(run):
    code = """
import os, pathlib
@tool(timeout=0.5)
def spin():
    pathlib.Path("id").write_text(str(os.getpid()))
    return 9 ** 9 ** 99
@tool
def one(): return 1
"""
    rows = run(
        code,
        [{"query": "spin", "calls": "spin()"}, {"query": "one", "calls": "one", "facts": 1}],
        in_place=True,
    )
    assert (rows[0].calls[0].status, rows[1].verdict) == ("timeout", "right")
    assert has_ended(int(Path("id").read_text()))


def test_a_tool_that_crashes_is_not_the_models_fault_and_spoils_no_other_task(run):
    code = "import os\n@tool\ndef die(): os._exit(1)\n@tool\ndef one(): return 1"
    rows = run(code, [{"query": query, "calls": query} for query in ("die", "one")])
    assert [row.verdict for row in rows] == ["error", "right"]


def test_tools_do_not_run_after_their_reset_failed(run):
    code = """
import pathlib
def before_each_task(): pathlib.Path("once").mkdir()
@tool
def touch(): pathlib.Path("touched").touch()
"""
    (row,) = run(code, [{"query": "touch", "calls": "touch()"}])
    assert (row.verdict, Path("touched").exists()) == ("error", False)
    assert "before_each_task raised FileExistsError" in row.warnings[-1].message


def test_arguments_reach_a_tool_as_its_own_types(run, script):
    code = """
import datetime
@tool(read_only=True, session_parameter="session")
def weekday(day: datetime.date, session): return [day.strftime("%A"), bool(session)]
"""
    script(call("weekday", day="soon"), call("weekday", day="2026-01-02"), "Friday")
    (row,) = run(code, [{"query": "Day?", "facts": "Friday"}])
    assert (row.calls[0].status, row.calls[1].result) == ("invalid", ["Friday", True])


OBJECTS = {
    "a global": STATEFUL["a dict"],
    "a class attribute": STATEFUL["a class attribute"],
    "an lru_cache": (
        "import functools\n@functools.cache\ndef db(): return []\n"
        "def bump():\n db().append(1)\n return len(db())"
    ),
    "a method with a lock": (
        "import threading\nclass Till:\n n = 0\n def bump(self):\n"
        "  with self.lock: self.n += 1\n  return self.n\n"
        "till = Till()\ntill.lock, bump = threading.Lock(), till.bump"
    ),
    "a module's variable and its function": (
        "from store.kept import state, bump as up\ndef bump():\n up()\n return state.n"
    ),
}


@pytest.fixture
def importable(run, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("store", "store.kept", "settings_of_shop"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("kind", OBJECTS)
def test_objects_are_copied_for_each_task_and_the_callers_stay_as_they_were(importable, kind):
    bump = in_a_script(OBJECTS[kind])["bump"]
    found = hermes_fc.evaluate([TWO_BUMPS] * 2, tools=[bump], max_depth=[2, 3], concurrency=3)
    by_cell = pd.DataFrame(found.rows).groupby("cell").right.sum().to_dict()
    assert (by_cell, bump()) == (dict.fromkeys(found.cells, 2), 1)


def test_what_cannot_be_copied_is_refused_and_a_factory_serves(run):
    with pytest.raises(UsageError, match=r"sqlite3\.Connection.*ToolFactory"):
        hermes_fc.evaluate([TWO_BUMPS], tools=[in_a_script(STATEFUL["sqlite"])["bump"]])

    def make():
        db = sqlite3.connect(":memory:")
        db.execute("CREATE TABLE t (n)")

        def bump():
            return db.execute("INSERT INTO t VALUES (1)").lastrowid

        return [bump]

    assert hermes_fc.evaluate([TWO_BUMPS] * 2, tools=hermes_fc.ToolFactory(make)).accuracy == 1


def test_a_change_that_a_new_import_would_lose_is_pointed_out(importable, write):
    write("settings_of_shop.py", "CITY = 'Oslo'\ndef city(): return CITY")
    import settings_of_shop

    tasks, heard = [{"query": "city", "calls": "city", "facts": "Oslo"}], []
    for settings_of_shop.CITY, count in (("Oslo", 0), ("Lima", 1)):
        hermes_fc.evaluate(tasks, tools=[settings_of_shop.city], on_event=heard.append)
        assert sum("settings_of_shop.CITY" in notice.text for notice in heard) == count


@pytest.mark.parametrize("edited", ["nothing", "object", "scorer", "late import"])
def test_a_broken_run_is_resumed_only_if_nothing_was_edited(importable, script, write, edited):
    def rows(add=0, passes=True):
        variables = in_a_script(
            f"def read():\n import store\n return store.START + {add}\n"
            f"def score(task, result): return {passes}"
        )
        tasks, tools = [{"query": "read", "calls": "read", "facts": 0}] * 2, [variables["read"]]
        return hermes_fc.evaluate(tasks, tools=tools, scorer=variables["score"], out="out").rows

    script(obedient, obedient, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        rows()
    backend = script(obedient)
    write("store/__init__.py", "START = 50" if edited == "late import" else "START = 0")
    found = rows(add=int(edited == "object"), passes=edited != "scorer")
    expected = ([True] * 2, 2) if edited == "nothing" else ([False] * 2, 4)
    assert ([row.right for row in found], len(backend.requests)) == expected


def test_a_recording_gives_each_task_the_results_that_follow_its_own_writes(write, script):
    def insisting(request):
        is_told = any(each.rule == "already_run" for each in results_at_end(request))
        return call("bump") + call("read") if is_told else obedient(request)

    script(insisting)
    reader = "\n@tool(read_only=True)\ndef read(): return state['n']"
    write("tools.py", "from hermes_core import tool\n" + STATEFUL["a dict"] + reader)
    queries = {"bump": "1", "bump read": "1 1", "read": "0", "bump bump read": "2 2"}
    write(
        "t.json",
        json.dumps(
            [
                {"query": q, "calls": q.replace(" ", ";"), "facts": fact}
                for q, fact in queries.items()
            ]
        ),
    )
    flags = ["eval", "--data", "t.json", "--tools", "tools.py", "--fail_under", "1"]
    assert main([*flags, "--record", "tape"]) == main([*flags, "--replay", "tape"]) == 0


def test_a_scripts_tool_may_use_its_dicts_and_postponed_annotations(script, monkeypatch):
    code = "from datetime import date\nD = {1: 'Monday'}\ndef day(on: 'date' = None): return D[1]"
    monkeypatch.setitem(sys.modules, "__main__", program := ModuleType("__main__"))
    monkeypatch.setitem(sys.modules, "__mp_main__", program)
    exec(code, vars(program))
    program.__file__ = __file__
    script(obedient)
    assert (
        hermes_fc.evaluate(
            [{"query": "day", "calls": "day", "facts": "Monday"}], tools=[program.day]
        ).accuracy
        == 1
    )


def test_each_task_draws_its_own_random_numbers(run):
    code = "import numpy.random\n@tool\ndef draw(): return numpy.random.randint(10**9)"
    rows = run(code, [{"query": "draw", "calls": "draw"}] * 4)
    assert len({row.calls[0].result for row in rows}) == 4
