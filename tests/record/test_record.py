"""The record, and the commands that read it."""

import json
import os
import random
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from crashes import fill_the_disk, kill_at_random
from scripted import Scripted, call

from functioncall import Agent
from hermes_core.errors import UsageError
from hermes_core.events import MessageAdded
from hermes_core.files.locks import only_writer
from hermes_core.record.database import Database
from hermes_core.record.sessions import read_session
from hermes_fc.cli import main

ODD_TEXT = ["a", " ", "\n", "\x00", "'", '"', "\\", "é", "🙂", "%", "1e5", "null", "\u2028", "--"]


def echo(text: str) -> dict:
    return {"said": text}


def run(query, text="hello", answer="Done.", **options):
    backend = Scripted(call("echo", text=text), answer)
    return Agent(tools=[echo], backend=backend, guard="off", **options).run(query)


def sessions(capsys, *arguments):
    assert main(["sessions", *arguments]) == 0
    return capsys.readouterr().out


def test_the_documented_query_shows_what_ran(sql):
    session = run("Say hello.").session_id
    rows = sql(
        "SELECT id, session_id, role, tool_name, tool_calls, timestamp FROM messages ORDER BY id;"
    )
    assert [row[:4] for row in rows] == [
        (1, session, "user", None),
        (2, session, "assistant", None),
        (3, session, "tool", "echo"),
        (4, session, "assistant", None),
    ]
    assert [bool(row[4]) for row in rows] == [False, True, False, False]
    assert json.loads(rows[1][4])[0]["arguments"] == {"text": "hello"}


def test_only_the_owner_can_read_it(home, sql):
    run("Hi")
    assert stat.S_IMODE((home / "sessions.db").stat().st_mode) == 0o600
    assert sql("PRAGMA journal_mode") == [("wal",)]


def test_a_session_survives_the_record_unchanged():
    rng = random.Random(0)
    for _ in range(40):
        query, text, answer = ("x" + "".join(rng.choices(ODD_TEXT, k=8)) for _ in range(3))
        events = []
        result = run(query, text, f"<think>{text}</think>{answer}", on_event=events.append)
        with closing(Database(None)) as database:
            stored = read_session(database, result.session_id)
        assert stored == [event.message for event in events if isinstance(event, MessageAdded)]


def test_kills_lose_nothing_committed_and_every_session_resumes(tmp_path):
    assert kill_at_random(tmp_path, kills=8, processes=4, seed=0) >= 8


def test_a_full_disk_is_an_error_that_loses_nothing(tmp_path):
    assert "cannot write the record" in fill_the_disk(tmp_path)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("PRAGMA user_version = 99", "newer hermes-fc"), ("PRAGMA application_id = 0", "another")],
)
def test_a_database_that_is_not_ours_to_change_is_refused(sql, statement, cause):
    run("Hi")
    sql(statement)
    with pytest.raises(UsageError, match=cause):
        run("Hi again")
    assert sql("SELECT count(*) FROM sessions") == [(1,)]


def test_a_file_that_is_no_database_is_left_as_it_was(write):
    notes = write("notes.txt", "Dear diary " * 100)
    with pytest.raises(UsageError, match="not a database"):
        run("Hi", db=notes)
    assert notes.read_text() == "Dear diary " * 100


def test_list_show_and_export(capsys):
    first, second = run("First query").session_id, run("Second [bold]query").session_id
    listed = sessions(capsys, "list")
    assert listed.index(second) < listed.index(first)
    assert "Second [bold]query" in listed
    assert sessions(capsys, "show", first).splitlines()[1:4] == [
        "model: scripted",
        "user: First query",
        'call: echo {"text": "hello"}',
    ]
    exported = json.loads(sessions(capsys, "export", first))
    (turn,) = exported["turns"]
    assert (turn["status"], turn["settings"]["max_depth"]) == ("done", 5)
    assert turn["tools"][0]["function"]["name"] == "echo"
    assert exported["messages"][2]["content"] == {"said": "hello"}


@pytest.mark.parametrize("text", ["P/E", "walrus", "WALR", '"walrus', "ratio AND", "café"])
def test_search_finds_queries_arguments_and_results(capsys, text):
    wanted, other = run("P/E ratio and café", "a\nwalrus").session_id, run("Else").session_id
    found = sessions(capsys, "search", text)
    assert wanted in found
    assert other not in found


@pytest.mark.parametrize("text", ["", '"', "*", "NEAR(", "text:", "^", "\x00", "'; DROP TABLE x"])
def test_any_text_is_a_valid_search(capsys, text):
    run("Hi", "there")
    assert sessions(capsys, "search", text + " absent") == "Nothing found.\n"


def test_delete_leaves_no_trace_and_spares_the_rest(capsys, home):
    gone, kept = run("My zanzibar secret").session_id, run("Keep this").session_id
    assert main(["sessions", "delete", gone, "unknown"]) == 2
    assert gone in sessions(capsys, "list")
    sessions(capsys, "delete", gone)
    assert b"zanzibar" not in b"".join(file.read_bytes() for file in home.glob("sessions.db*"))
    assert kept in sessions(capsys, "search", "keep")
    with closing(sqlite3.connect(home / "sessions.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_running_session_has_one_writer(sql, home):
    def intrude() -> str:
        ((session,),) = sql("SELECT id FROM sessions")
        assert main(["sessions", "delete", session]) == 2
        with pytest.raises(UsageError, match="still running"):
            Agent(tools=[], backend=Scripted("Me too.")).run("Hi", resume=session)
        return "alone"

    result = Agent(tools=[intrude], backend=Scripted(call("intrude"), "Done.")).run("Go.")
    assert (result.status, result.calls[0].result) == ("done", "alone")
    assert (len(sql("SELECT id FROM turns")), list(home.glob("*.lock"))) == (1, [])


def test_a_record_that_may_not_be_written_is_read_with_its_log(capsys, home, monkeypatch):
    with closing(Database(None)):  # While it is open, new rows stay in the write-ahead log.
        session = run("Hi").session_id
        monkeypatch.setattr("os.access", lambda *_: False)  # Modes do not bind root.
        opened, connect = [], sqlite3.connect
        monkeypatch.setattr(sqlite3, "connect", lambda f, **o: opened.append(f) or connect(f, **o))
        assert session in sessions(capsys, "list")
    assert home not in opened[0].parents


def test_search_finds_a_word_inside_text_with_no_spaces(capsys):
    wanted, other = run("今天北京的天气 Today").session_id, run("今天上海的天气 Today").session_id
    found = sessions(capsys, "search", "北京", "today")
    assert (wanted in found, other in found) == (True, False)


def test_a_damaged_row_is_shown_as_it_is_and_named_on_resume(capsys, sql):
    session = run("Hi").session_id
    sql("UPDATE messages SET tool_calls = '[{oops' WHERE id = 2")
    assert "damaged: [{oops\nresult: echo ok" in sessions(capsys, "show", session)
    with pytest.raises(UsageError, match=r"message 2 in .* is damaged"):
        Agent(tools=[], backend=Scripted("")).run("Hi", resume=session)


def test_a_reader_that_stops_early_causes_no_traceback():
    session = run("Hi", answer="word\n" * 50_000, max_context=10**6).session_id
    command = f"'{sys.executable}' -m hermes_fc sessions show {session} | head -1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.stdout[:8], done.stderr) == ("session:", "")


def test_locks_that_killed_processes_left_are_removed_and_live_ones_stay(write):
    live, dead = write("r.db-live.lock", ""), write("r.db-dead.lock", "")
    with only_writer(live, "held"):
        for file in (live, dead):
            os.utime(file, (0, 0))
        Agent(tools=[], backend=Scripted("Hi."), db="r.db").run("Hello.")
        assert (live.exists(), dead.exists()) == (True, False)
