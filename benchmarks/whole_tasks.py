"""Time whole tasks on our engine and on llama-server, with the same tools, examples and loop."""

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from peers import llama_server, our_pid, ours, peak_gigabytes

from hermes_core.events import ignore
from hermes_core.settings import Settings
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.solver import Solver
from hermes_fc.evaluation.tasks import Task, load_tasks
from hermes_fc.evaluation.toolbox import Toolbox
from prompter import open_model

WIDTH, SWEEP_TASKS = 16, 32
Line = tuple[str, str, str]  # the figure, ours, and what it is held against


@dataclass(frozen=True)
class Outcome:
    row: TaskResult
    is_right: bool
    seconds: float

    @property
    def calls(self) -> list[object]:
        return [(call.name, call.arguments) for call in self.row.calls]


class Warm:
    """An engine that is loaded and has seen the prompt's prefix, but none of the tasks."""

    def __init__(self, name: str, given: dict[str, Any], like: Task, examples: int = 0) -> None:
        settings = Settings(max_new_tokens=400, num_fewshot=examples, **given)
        self._name = name
        self._attempt = Solver(open_model(settings, ignore)[0], Cell(settings, {}), Toolbox())
        self._attempt(like.model_copy(update={"query": "Is it raining in Nairobi?"}))

    def __call__(self, task: Task) -> Outcome:
        started = time.perf_counter()
        row = self._attempt(task).row
        seconds, verdict = time.perf_counter() - started, row.verdict
        print(f"{self._name} {task.id}: {verdict}, {row.usage}", file=sys.stderr)
        return Outcome(row, verdict == "right", seconds)

    def sweep(self, tasks: list[Task], width: int) -> tuple[float, list[Outcome]]:
        started = time.perf_counter()
        with ThreadPoolExecutor(width) as pool:
            outcomes = list(pool.map(self, tasks))
        return time.perf_counter() - started, outcomes


def per_token(seconds: float, outcomes: Sequence[Outcome]) -> str:
    """The engines write different amounts, so a time alone can mislead."""
    tokens = sum(outcome.row.completion_tokens for outcome in outcomes)
    return f"{seconds:.0f} s, {1000 * seconds / tokens:.0f} ms a token"


def sweeps(tasks: list[Task], command: str) -> Iterator[Line]:
    with ours() as given:
        own = Warm("batched", given, tasks[0], 3).sweep(tasks, WIDTH)
    with llama_server(command, WIDTH) as server:
        llama = Warm("llama-server", server.settings, tasks[0], 3)
        server.share_prefix()
        peer = llama.sweep(tasks, WIDTH)
    right = [str(sum(each.is_right for each in outcomes)) for _, outcomes in (own, peer)]
    yield "the sweep, against llama-server", per_token(*own), per_token(*peer)
    yield f"tasks right of {len(tasks)}, against llama-server", *right


def single_tasks(tasks: list[Task], command: str) -> Iterator[Line]:
    with ours() as given, llama_server(command, 1) as server:
        own, llama = Warm("ours", given, tasks[0]), Warm("llama-server", server.settings, tasks[0])
        pairs = [(own(task), llama(task)) for task in tasks]
        memory = [f"{peak_gigabytes(pid):.2f} GB" for pid in (our_pid(), server.pid)]
    same = [pair for pair in pairs if pair[0].calls == pair[1].calls]
    for some, which in [(pairs, f"all {len(pairs)}"), (same, f"the {len(same)} with equal calls")]:
        sides = zip(*some, strict=True)
        times = [per_token(sum(each.seconds for each in side), side) for side in sides]
        yield f"tasks one at a time, {which}, against llama-server", *times
    yield "peak memory for one task, against llama-server", *memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_server", help="its command, with the model and threads")
    flags = parser.parse_args()
    suite = load_tasks(["tuning", "reporting"], "all", None)
    with_tools = [task for task in suite if task.json_schema is None]
    tasks = [with_tools[n * len(with_tools) // SWEEP_TASKS] for n in range(SWEEP_TASKS)]
    print("| figure | ours | against |\n| --- | --- | --- |")
    for lines in (single_tasks(tasks[::3], flags.llama_server), sweeps(tasks, flags.llama_server)):
        for line in lines:
            print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
