"""Killing writers, and filling their disk. At full size: python tests/support/crashes.py 1000 8"""

import multiprocessing
import random
import resource
import signal
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from scripted import Scripted, call, query_of, results_at_end

from functioncall import Agent
from hermes_core.errors import RunError
from hermes_core.events import MessageAdded
from hermes_core.messages import ToolResult, User

PROCESSES = multiprocessing.get_context("spawn")


def write_sessions(folder, name, max_file_bytes=None):
    """Run turns until one fails, noting outside the database what should be in it."""
    if max_file_bytes:  # Writes past this size fail, as on a full disk.
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))

    def note(kind, text):
        with (folder / f"{name}.{kind}").open("a") as file:
            file.write(text + "\n")

    def work(job: str) -> str:
        note("ran", job)
        time.sleep(0.005)
        return f"{job} done"

    def reply(request):
        jobs = [call("work", job=f"{query_of(request)}{part}") for part in "ab"]
        return "Done." if results_at_end(request) else "".join(jobs)

    def listen(event):
        if isinstance(event, MessageAdded) and isinstance(event.message, User | ToolResult):
            note("committed", event.message.content)

    agent = Agent(
        tools=[work], backend=Scripted(reply), db=folder / "shared.db", on_event=listen, guard="off"
    )
    try:
        for number in range(10**6):
            if (result := agent.run(f"{name}-{number}")).status != "done":
                raise RunError(result.warnings[-1].message)
    except RunError as error:
        note("error", str(error))


def notes(folder, kind):
    return [line for file in folder.glob(f"*.{kind}") for line in file.read_text().split("\n")[:-1]]


def check_and_resume(folder):
    """Returns how many sessions there are."""

    def work(job: str) -> str:
        raise AssertionError("an open call must not be run again")

    with closing(sqlite3.connect(folder / "shared.db")) as db:

        def column(query):
            return [value for (value,) in db.execute(query)]

        assert column("PRAGMA integrity_check") == ["ok"]
        stored = {text.strip('"') for text in column("SELECT content FROM messages")}
        assert set(notes(folder, "committed")) <= stored
        jobs = "SELECT json_extract(value, '$.arguments.job') FROM messages, json_each(tool_calls)"
        assert set(notes(folder, "ran")) <= set(column(jobs))
        agent = Agent(tools=[work], backend=Scripted("Resumed."), db=folder / "shared.db")
        for session in column("SELECT session_id FROM turns WHERE status IS NOT 'done'"):
            result = agent.run("Go on.", resume=session)
            assert (result.answer, result.calls) == ("Resumed.", [])
        assert len(column(jobs)) == len(column("SELECT id FROM messages WHERE role = 'tool'"))
        return len(column("SELECT id FROM sessions"))


def kill_at_random(folder, kills, processes, seed):
    def start_and_kill(number):
        writer = PROCESSES.Process(target=write_sessions, args=(folder, f"writer{number}"))
        writer.start()
        while writer.is_alive() and not (folder / f"writer{number}.committed").exists():
            time.sleep(0.01)
        time.sleep(random.Random(f"{seed} {number}").uniform(0, 0.3))
        writer.kill()
        while writer.exitcode is None:  # `join` may return early if another thread reaps it.
            time.sleep(0.01)
        return writer.exitcode

    with ThreadPoolExecutor(processes) as pool:
        assert set(pool.map(start_and_kill, range(kills))) == {-signal.SIGKILL}
    return check_and_resume(folder)


def fill_the_disk(folder):
    """Returns the error that the writer met."""
    writer = PROCESSES.Process(target=write_sessions, args=(folder, "writer", 400_000))
    writer.start()
    writer.join()
    assert check_and_resume(folder) > 1
    return notes(folder, "error")[0]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        count = kill_at_random(Path(scratch), *map(int, sys.argv[1:]), seed=1)
        print(f"All {count} sessions are whole, and the unfinished ones resumed.")
