"""How time and memory grow with the job, and how soon one past a limit is refused.

The model answers at once. Each job has a process of its own, under a cap on memory. Linux only.
"""

import asyncio
import contextlib
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import functioncall
import jsonmode
from functioncall import Agent
from hermes_core.messages import ToolCall, ToolResult
from hermes_core.protocol import Piece, Request
from hermes_fc.cli import main as hermes_fc

MEMORY_CAP_BYTES = 1_500_000_000
Job = Callable[[], object]


class Instant:
    """Makes `hops` calls, one at a time, and then answers."""

    model_name = description = "instant"
    template = None

    def __init__(self, hops: int = 1) -> None:
        self._hops = hops

    def render(self, request: Request) -> str:
        return str([request.tools, request.format.turns(request.messages)])

    def count_tokens(self, request: Request) -> int:
        return len(self.render(request)) // 4

    def load(self) -> None:
        pass

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        done = sum(isinstance(message, ToolResult) for message in request.messages)
        if request.constraint.json_schema:
            yield '{"name": "Goku", "species": "Saiyan", "role": "hero"}'
        else:
            yield ToolCall("tool_0", {"number": done}) if done < self._hops else "Done."


def written(name: str, lines: Iterable[str]) -> str:
    with Path(name).open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return name


def tools_file(count: int = 1, head: str = "from hermes_core import tool", tail: str = "") -> str:
    tool = '@tool\ndef tool_{0}(number: int) -> int:\n  "Count things of kind {0}."\n  return 1'
    return written("tools.py", [head, *map(tool.format, range(count)), tail])


def tasks_file(count: int) -> list[str]:
    rows = (f"Count {n} things,tool_0(number={n % 2})" for n in range(count))
    return ["--data", written("tasks.csv", ["query,calls", *rows]), "--tools", tools_file()]


def asking(*flags: str) -> Job:
    return lambda: functioncall.main(["--query", "Count with tool 0.", *flags])


def tools(count: int) -> Job:
    return asking("--tools", tools_file(count))


def mcp_tools(count: int) -> Job:
    head = "from mcp.server import MCPServer\nserver = MCPServer('many')\ntool = server.tool()"
    server = {"command": sys.executable, "args": [tools_file(count, head, "server.run()")]}
    file = written("mcp.json", [json.dumps({"mcpServers": {"many": server}})])
    return asking("--mcp", file, "--allow", "tool_0")


def mcp_servers(count: int) -> Job:
    servers = {f"server_{n}": {"command": "true", "args": ["x" * 100]} for n in range(count)}
    return asking("--mcp", written("mcp.json", [json.dumps({"mcpServers": servers})]))


def hops(count: int) -> Job:
    agent = Agent(tools=tools_file(), backend=Instant(count), max_depth=count + 1)
    return lambda: agent.run("Go.").status


def conversations(count: int) -> Job:
    async def all_at_once() -> set[str]:
        results = await asyncio.gather(*(agent.arun(f"Go {n}.") for n in range(count)))
        return {result.status for result in results}

    agent = Agent(tools=tools_file(), backend=Instant())
    return lambda: asyncio.run(all_at_once())


def chats_as_examples(count: int) -> Job:
    def chat(n: int) -> str:
        said = {"user": f"Count the things of kind {n}.", "assistant": f"There are {n}."}
        return json.dumps({"messages": [{"role": r, "content": text} for r, text in said.items()]})

    bank = written("chats.jsonl", map(chat, range(count)))
    chosen = ["--num_fewshot", "3", "--fewshot_select", "similar"]
    return asking("--tools", tools_file(), "--fewshot_file", bank, *chosen)


def examples_in_a_config(count: int) -> Job:
    examples = (f"- {{query: Count kind {n}., answer: There are {n}.}}" for n in range(count))
    config = written("best.yml", ["num_fewshot: 3", "examples:", *examples])
    return asking("--tools", tools_file(), "--config", config)


def rows(count: int) -> Job:
    lines = (f"{n},Goku is a Saiyan and the hero of the story." for n in range(count))
    flags = ["--input", written("rows.csv", ["id,text", *lines]), "--output", "out.jsonl"]
    return lambda: jsonmode.main([*flags, "--query", "{text}", "--concurrency", "16"])


def tasks_in_eval(count: int) -> Job:
    flags = tasks_file(count)
    return lambda: hermes_fc(["eval", *flags, "--concurrency", "16"])


def tasks_in_tune(count: int) -> Job:
    flags = tasks_file(count)
    return lambda: hermes_fc(["tune", *flags, "--fewshot_select", "similar"])


# Each job's usual size, and one that is past a limit.
JOBS: dict[Callable[[int], Job], tuple[int, int | None]] = {
    tools: (50, 513),
    mcp_tools: (50, 513),
    mcp_servers: (0, 400_000),
    hops: (5, None),
    conversations: (100, None),
    chats_as_examples: (1000, 500_000),
    examples_in_a_config: (100, 150_000),
    rows: (200, 1_100_000),
    tasks_in_eval: (200, 1_500_000),
    tasks_in_tune: (24, 1_500_000),
}


def measure(prepare: Callable[[int], Job], size: int) -> str:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    threading.stack_size(2**20)  # A stack counts against the cap in full, used or not.
    with (
        tempfile.TemporaryDirectory() as home,
        contextlib.chdir(home),
        Path("log").open("w+") as log,
        mock.patch("prompter.open_backend", return_value=Instant()),
    ):
        os.environ["HERMES_FC_HOME"] = home
        os.dup2(log.fileno(), 1), os.dup2(log.fileno(), 2)
        job, started = prepare(size), time.perf_counter()
        outcome, seconds = job(), time.perf_counter() - started
        log.seek(0)
        errors = [line.strip() for line in log if line.startswith("error:")]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    return f"{size:,} {prepare.__name__}: {seconds:.1f} s, {peak} MB, {[outcome, *errors]}"


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each thread's buffer would count against the cap.
    for job, (usual, too_many) in JOBS.items():
        for size in filter(None, [usual, 10 * usual, too_many]):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                print(process.submit(measure, job, size).result(), flush=True)
