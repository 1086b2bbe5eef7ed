"""How time and memory grow with the job, with a model that answers at once."""

import contextlib
import io
import json
import os
import random
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

from functioncall import Agent
from hermes_core.messages import ToolCall, ToolResult
from hermes_core.protocol import Piece, Request
from hermes_core.record import browse
from hermes_core.record.database import Database
from hermes_fc.cli import main as hermes_fc


class Instant:
    """Makes `hops` calls, one at a time, and then answers."""

    model_name = description = "instant"
    template = None

    def __init__(self, hops: int = 1) -> None:
        self._hops = hops

    def render(self, request: Request) -> str:
        return str(request.format.turns(request.messages))

    def count_tokens(self, request: Request) -> int:
        return len(self.render(request)) // 4

    def load(self) -> None:
        pass

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        done = sum(isinstance(message, ToolResult) for message in request.messages)
        yield ToolCall("tool_0", {"number": done}) if done < self._hops else "Done."


def make_tool(index: int) -> Callable[[int], str]:
    def tool(number: int) -> str:
        """Say some words."""
        return " ".join(f"word{random.randrange(20_000)}" for _ in range(20))

    tool.__name__ = f"tool_{index}"
    return tool


def session(tools: int = 1, hops: int = 1) -> None:
    functions = map(make_tool, range(tools))
    agent = Agent(tools=functions, backend=Instant(hops), max_depth=hops + 1, max_context=10**6)
    assert agent.run("Go.").status == "done"


def experiment(items: int) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("t.py").write_text("from hermes_core import tool\n@tool\ndef tool_0(number): return 1")
        tasks = ({"query": f"Task {n}", "calls": [{"name": "tool_0"}]} for n in range(items))
        Path("t.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        with (
            mock.patch("prompter.open_backend", return_value=Instant()),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            assert hermes_fc(["eval", "--data", "t.jsonl", "--tools", "t.py"]) == 0


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def growth() -> None:
    jobs: list[tuple[Callable[..., None], str, int]]
    jobs = [(session, "tools", 13), (session, "hops", 5), (experiment, "items", 1000)]
    for job, unit, usual in jobs:
        job(**{unit: 1})  # Imports are not the job.
        for size in (usual, 10 * usual):
            taken = seconds(run := partial(job, **{unit: size}))
            tracemalloc.start()
            run()
            print(
                f"{size} {unit}: {taken:.3f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB"
            )
            tracemalloc.stop()


def large_record(path: Path) -> None:
    agent = Agent(tools=[make_tool(0)], backend=Instant(4), db=path)
    with contextlib.closing(Database(path)) as database:  # Kept open, it is quicker to fill.
        for number in range(10_000):
            agent.run(f"Question {number} about prices")
        print(f"At {database.rows('SELECT count(*) FROM messages')[0][0]:,} messages:")

    def timed(read: Callable[[Database], object]) -> float:
        def open_and_read() -> None:
            with contextlib.closing(Database(path)) as database:
                read(database)

        return 1000 * median(seconds(open_and_read) for _ in range(5))

    print(f"list: {timed(partial(browse.list_sessions, limit=20)):.1f} ms")
    for text in ("word12345", "prices", "question 77", "word", "absent"):
        print(f"search {text}: {timed(partial(browse.search, text=text, limit=20)):.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["HERMES_FC_HOME"] = home
        growth()
        large_record(Path(home, "large.db"))
