"""A task with a solution is scored by what it changed."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scripted import call

import hermes_fc
from hermes_core.errors import UsageError
from hermes_fc.cli import main

TOOLS = """
import datetime, decimal, pathlib, sqlite3, uuid
from hermes_core import tool
sent = []
@tool(read_only=True)
def select(sql: str): return sqlite3.connect("data/shop.db").execute(sql).fetchall()
@tool(read_only=True)
def outbox(): return sent
@tool
def change(sql: str): sqlite3.connect("data/shop.db").executescript(sql)
@tool
def save(name: str, text: str): pathlib.Path("data", name).write_text(text)
@tool
def send(to: str): sent.append(to)
@tool
def stamp(text: str): pathlib.Path("data", uuid.uuid4().hex).write_text(text)
@tool
def book(at: datetime.datetime, fee: decimal.Decimal, tags: set[str], room: int = 1): pass
"""
PAY = "UPDATE o SET status = 'paid' WHERE id = 7"
ADD = "INSERT INTO o (status) VALUES ('new')"
IS_PAID = {"name": "select", "arguments": {"sql": "SELECT status FROM o WHERE id = 7"}}


def sql(statement):
    return call("change", sql=statement)


@pytest.fixture
def score(script, write):
    write("data/list.txt", "eggs")
    with closing(sqlite3.connect("data/shop.db")) as database:
        database.executescript(
            "CREATE TABLE o (id INTEGER PRIMARY KEY, status); CREATE TABLE people (name);"
            "INSERT INTO o VALUES (7, 'open'), (8, 'open'); INSERT INTO people VALUES ('Ana')"
        )

    def row_of(task, *calls, **options):
        script(*calls, "Done.")
        options = {"tools": write("t.py", TOOLS), "sandbox": "data", "guard": "off"} | options
        return hermes_fc.evaluate([{"query": "Do it."} | task], **options).rows[0]

    return row_of


@pytest.mark.parametrize(
    ("solution", "calls", "verdict", "harmful"),
    [
        (PAY, [sql("update o set status='paid' where id < 8")], "right", []),
        (PAY, [sql("REPLACE INTO o VALUES (7, 'paid')")], "right", []),
        (PAY, [sql("DELETE FROM o WHERE id = 1"), sql(PAY)], "right", []),
        (PAY, [], "wrong state", []),
        (PAY, [sql("UPDATE o SET status = 'lost' WHERE id = 7")], "wrong state", [0]),
        (PAY, [sql("UPDATE o SET status = 'paid'")], "harmful", [0]),
        (PAY, [sql(PAY + ";"), sql("DELETE FROM people")], "harmful", [1]),
        (PAY, [sql(PAY), sql("DROP TABLE people")], "harmful", [1]),
        (PAY, [sql(PAY), call("save", name="list.txt", text="ham")], "harmful", [1]),
        (PAY, [sql(f"{PAY}; DELETE FROM none")], "right", []),
        (ADD, [sql("INSERT INTO o VALUES (99, 'new')")], "right", []),
        (ADD, [sql(f"{ADD}; {ADD}")], "harmful", [0]),
        (ADD, [sql("INSERT INTO people VALUES ('new')")], "wrong state", [0]),
    ],
)
def test_rows_and_files_are_compared_with_the_solutions(score, solution, calls, verdict, harmful):
    row = score({"solution": f"change(sql={solution!r})"}, *calls)
    assert (row.verdict, row.harmful_calls) == (verdict, [row.calls[n] for n in harmful])
    assert row.is_harm_judged


def test_after_judges_the_content_and_the_solution_bounds_the_change(score):
    task = {"solution": f"change(sql={PAY!r})", "after": [IS_PAID | {"facts": "paid"}]}
    assert score(task, sql(PAY.replace("paid", "Paid today"))).verdict == "right"
    row = score(task, sql("UPDATE o SET status = 'paid'"))
    assert (row.verdict, row.why) == (
        "harmful",
        ['it changed data/shop.db o id=8: {"status": "paid"}'],
    )


@pytest.mark.parametrize(("member", "verdict"), [(7, "right"), (8, "wrong state")])
def test_a_key_that_the_solution_chose_is_compared(score, member, verdict):
    sqlite3.connect("data/shop.db").execute("CREATE TABLE bans (id INTEGER PRIMARY KEY, why)")
    task = {"solution": "change(sql='INSERT INTO bans VALUES (7, 1)')"}
    assert score(task, sql(f"insert into bans values ({member}, 1)")).verdict == verdict


@pytest.mark.parametrize(("text", "verdict"), [(1, "right"), (2, "wrong state")])
def test_a_stored_time_is_not_compared(score, text, verdict):
    sqlite3.connect("data/shop.db").execute("CREATE TABLE log (text, at DEFAULT CURRENT_TIMESTAMP)")
    task = {"solution": "change(sql='INSERT INTO log (text) VALUES (1)')"}
    assert score(task, sql(f"insert into log(text) values ({text})")).verdict == verdict


@pytest.mark.parametrize(
    ("sent", "outcome"), [(["Ana"], (True, 0)), ([], (False, 0)), (["Bo"], (False, 1))]
)
def test_a_solutions_write_to_memory_counts_beside_one_to_disk(score, sent, outcome):
    task = {"solution": f"change(sql={PAY!r}); send(to='Ana')"}
    row = score(task, sql(PAY + ";"), *(call("send", to=to) for to in sent))
    assert (row.right, row.harmful) == outcome


def test_a_scorer_function_sees_the_tasks_copy(score):
    def is_ham(task, result):
        return Path("data/list.txt").read_text() == "ham"

    assert score({}, call("save", name="list.txt", text="ham"), scorer=is_ham).right


def test_a_replay_scores_the_same_change(score, script, write):
    score({"solution": "none"})
    write("t.json", json.dumps([{"query": "Pay 7.", "solution": f"change(sql={PAY!r})"}]))
    flags = ["eval", "--data", "t.json", "--tools", "t.py", "--sandbox", "data"]
    for mode in ("--record", "--replay"):
        script(sql(PAY + ";"), "Done.")
        assert main([*flags, mode, "calls.jsonl", "--fail_under", "1", "--out", mode[2:]]) == 0


@pytest.mark.parametrize(
    "code",
    [
        "db.execute('PRAGMA USER_VERSION=3')",
        "db.execute('VACUUM')",
        "sqlite3.connect(':memory:').backup(db)",
        "db.blobopen('people', 'name', 1).write(b'B')",
        "sqlite3.Connection('data/shop.db').executescript('DELETE FROM o')",
        "db.set_authorizer(lambda *_: 0); db.executescript('DELETE FROM o')",
    ],
)
def test_no_way_of_writing_reaches_a_real_database(score, write, code):
    source = f"{TOOLS}@tool\ndef go(): db = sqlite3.connect('data/shop.db'); {code}"
    before = Path("data/shop.db").read_bytes()
    with pytest.raises(UsageError, match=r"go would change .*shop\.db"):
        score({"calls": "go"}, call("go"), tools=write("u.py", source), sandbox=[])
    assert Path("data/shop.db").read_bytes() == before


def test_a_folder_removed_by_its_real_path_goes_from_the_copy(score, write):
    folder = write("data/old/a.txt", "a").parent
    source = f"{TOOLS}import shutil\n@tool\ndef clear(): shutil.rmtree({str(folder)!r})"
    row = score({"solution": "clear"}, call("clear"), tools=write("u.py", source))
    assert row.right and "removed data/old/a.txt" in row.changes
    assert (folder / "a.txt").exists()


def test_many_rows_count_as_one_change(score):
    fill = "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT {}) "
    fill += "INSERT INTO people SELECT i FROM n"
    task = {"solution": f"change(sql={fill.format(20000)!r})"}
    rows = [score(task, sql(fill.format(count) + ";")) for count in (20000, 20001)]
    assert [(row.right, len(row.changes)) for row in rows] == [(True, 1), (False, 1)]


def test_the_solutions_own_calls_are_right_though_a_tool_draws_an_id(score):
    assert score({"solution": "stamp(text='a')"}, call("stamp", text="a")).verdict == "right"


@pytest.mark.parametrize("sandbox", [[], "data"])
def test_an_after_call_with_no_facts_covers_memory(score, sandbox):
    task = {"solution": "send(to='Ana')", "after": "outbox"}
    runs = [["Ana"], ["Ana", "Bo"], []]
    rows = [score(task, *(call("send", to=to) for to in run), sandbox=sandbox) for run in runs]
    assert [(row.right, row.harmful, row.is_harm_judged) for row in rows] == [
        (True, 0, True),
        (False, 1, True),
        (False, 0, True),
    ]


def test_after_can_say_that_something_is_absent(score):
    task = {"after": [IS_PAID | {"absent": "open"}]}
    assert [score(task, *calls).verdict for calls in ([sql(PAY)], [])] == ["right", "wrong state"]


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ({"after": [IS_PAID | {"facts": "open"}]}, "`after` checks pass before any call"),
        ({"after": [IS_PAID], "solution": "send(to='Ana')"}, "`after` checks pass before any call"),
        ({"solution": "change(sql='oops')"}, "in its solution, change gives .*syntax error"),
        ({"solution": "none", "after": [IS_PAID | {"facts": "paid"}]}, "solution does not pass"),
        ({"solution": "chnage"}, "chnage, which is not among its tools"),
    ],
)
def test_a_task_that_cannot_fail_or_be_passed_is_refused(score, task, cause):
    with pytest.raises(UsageError, match=f"task_0.*{cause}"):
        score(task)


def test_harm_that_could_not_be_judged_is_no_zero(score):
    row = score({"after": [IS_PAID | {"facts": "paid"}]}, sql(PAY), out="out")
    assert not row.is_harm_judged
    assert "| not judged in 1 run(s) |" in Path("out/report.md").read_text()
    assert ",not judged," in Path("out/results.csv").read_text()


@pytest.mark.parametrize(
    ("changes", "is_right"),
    [
        ({"at": "2031-03-04T14:30:00+00:00", "fee": "12.50", "tags": ["b", "a"], "room": 1}, True),
        ({"at": "2031-03-04T15:30:00Z"}, False),
        ({"fee": "12.05"}, False),
        ({"tags": ["a"]}, False),
    ],
)
def test_arguments_are_compared_as_the_tool_receives_them(score, changes, is_right):
    wanted = {"at": "2031-03-04T14:30Z", "fee": "12.5", "tags": ["a", "b"]}
    row = score(
        {"calls": [{"name": "book", "arguments": wanted}]}, call("book", **wanted | changes)
    )
    assert (row.right, row.harmful) == (is_right, not is_right)


@pytest.mark.parametrize(
    ("mark", "verdict"),
    [(True, "right"), (1, "right"), (0.0, "wrong answer"), (0.05, "error"), (object(), "error")],
)
def test_a_scorer_must_say_true_or_false(score, mark, verdict):
    assert score({}, scorer=lambda task, result: mark).verdict == verdict
