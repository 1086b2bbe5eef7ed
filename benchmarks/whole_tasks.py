"""Time whole tasks on our engine and on llama-server, with the same tools, examples and loop."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from peers import MODEL, llama_server, our_pid, ours, peak_gigabytes

import functioncall
from hermes_core.events import ignore
from hermes_core.loop.step import step
from hermes_core.messages import System, User
from hermes_core.settings import Settings
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.running.attempts import Attempts
from hermes_fc.evaluation.running.toolbox import Toolbox
from hermes_fc.evaluation.tasks.task import SUITE, Task, load_tasks
from prompter import open_model

TOOLS, WIDTH, SWEEP_TASKS = SUITE / "tools.py", 16, 32
Line = tuple[str, str, str]  # the figure, ours, and what it is held against


@dataclass(frozen=True)
class Outcome:
    row: dict[str, Any]
    is_right: bool
    seconds: float

    @property
    def calls(self) -> list[object]:
        return [(call["name"], call["arguments"]) for call in self.row["calls"]]


class Warm:
    """An engine that is loaded and has seen the prompt's prefix, but none of the tasks."""

    def __init__(self, name: str, given: dict[str, Any], like: Task, examples: int = 0) -> None:
        settings = Settings(max_new_tokens=400, num_fewshot=examples, **given)
        self._name = name
        self._attempt = Attempts(open_model(settings, ignore)[0], Cell(settings, {}), Toolbox())
        self._attempt(like.model_copy(update={"query": "Is it raining in Nairobi?"}))

    def __call__(self, task: Task) -> Outcome:
        started = time.perf_counter()
        row = self._attempt(task)
        seconds, verdict = time.perf_counter() - started, row["verdict"]
        print(f"{self._name} {task.id}: {verdict}, {row['usage']}", file=sys.stderr)
        return Outcome(row, verdict == "right", seconds)

    def sweep(self, tasks: list[Task], width: int) -> tuple[float, int]:
        """The seconds for all, and how many were right."""
        started = time.perf_counter()
        with ThreadPoolExecutor(width) as pool:
            right = sum(outcome.is_right for outcome in pool.map(self, tasks))
        return time.perf_counter() - started, right


def sweeps(tasks: list[Task], command: str) -> Iterator[Line]:
    with ours() as given:
        batched, right = Warm("batched", given, tasks[0], 3).sweep(tasks, WIDTH)
    with llama_server(command, WIDTH) as server:
        llama = Warm("llama-server", server.settings, tasks[0], 3)
        server.share_prefix()
        peer, peer_right = llama.sweep(tasks, WIDTH)
    with ours() as given:
        alone, _ = Warm("one at a time", given, tasks[0], 3).sweep(tasks, 1)
    yield "the sweep, against our own one at a time", f"{batched:.0f} s", f"{alone:.0f} s"
    yield "the sweep, against llama-server", f"{batched:.0f} s", f"{peer:.0f} s"
    yield f"tasks right of {len(tasks)}, against llama-server", str(right), str(peer_right)


def single_tasks(tasks: list[Task], command: str) -> Iterator[Line]:
    with ours() as given, llama_server(command, 1) as server:
        own, llama = Warm("ours", given, tasks[0]), Warm("llama-server", server.settings, tasks[0])
        pairs = [(own(task), llama(task)) for task in tasks]
        memory = [f"{peak_gigabytes(pid):.2f} GB" for pid in (our_pid(), server.pid)]
    same = [pair for pair in pairs if pair[0].calls == pair[1].calls]
    for some, which in [(pairs, f"all {len(pairs)}"), (same, f"the {len(same)} with equal calls")]:
        means = [
            f"{fmean(each.seconds for each in side):.1f} s" for side in zip(*some, strict=True)
        ]
        yield f"one warm task, {which}, against llama-server", *means
    yield "peak memory for one task, against llama-server", *memory


def starts_and_load(tasks: list[Task]) -> Iterator[Line]:
    def script(task: Task) -> tuple[float, float]:
        flags = ["--json", "--model_path", MODEL, "--tools", str(TOOLS), "--query", task.query]
        started = time.perf_counter()
        done = subprocess.run([sys.executable, functioncall.__file__, *flags], capture_output=True)
        return time.perf_counter() - started, json.loads(done.stdout)["usage"]["seconds"]

    with ours() as given:
        Warm("ours", given, tasks[0])
        whole, turn = map(fmean, zip(*map(script, tasks), strict=True))
    with ours() as given:
        own = Warm("busy", given, tasks[0])
        with busy_cores():
            busy = fmean(own(task).seconds for task in tasks)
    cold, _ = script(tasks[0])
    yield "start to answer with `--keep_alive`, against warm", f"{whole:.1f} s", f"{turn:.1f} s"
    yield "start to answer without it", f"{cold:.1f} s", ""
    yield "a busy process on each core, against alone", f"{busy:.1f} s", f"{turn:.1f} s"


def shared_prefix() -> Iterator[Line]:
    with ours() as given:
        backend, prompter = open_model(Settings(max_new_tokens=32, **given), ignore)
        base, peaks = prompter.request(""), []
        prefix = System("One two three four. " * 400)
        for numbers in (range(1), range(1, WIDTH + 1)):
            asks = [replace(base, messages=[prefix, User(f"Count from {n}.")]) for n in numbers]
            with ThreadPoolExecutor(WIDTH) as pool:
                list(pool.map(lambda ask: step(backend, ask, ignore), asks))
            peaks.append(f"{peak_gigabytes(our_pid()):.2f} GB")
    yield f"peak memory for {WIDTH} on a 2,000-token prefix, against one", peaks[1], peaks[0]


@contextmanager
def busy_cores() -> Iterator[None]:
    command = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(command) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama_one", required=True, help="llama-server's command for one slot")
    parser.add_argument("--llama_many", required=True, help="and for the sweep")
    flags = parser.parse_args()
    suite = load_tasks(["tuning", "reporting"], "all", None)
    with_tools = [task for task in suite if task.json_schema is None]
    tasks = [with_tools[n * len(with_tools) // SWEEP_TASKS] for n in range(SWEEP_TASKS)]
    print("| figure | ours | against |\n| --- | --- | --- |")
    for lines in (
        single_tasks(tasks[::3], flags.llama_one),
        sweeps(tasks, flags.llama_many),
        starts_and_load(tasks[::11]),
        shared_prefix(),
    ):
        for line in lines:
            print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
