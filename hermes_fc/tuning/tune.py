"""A whole tuning run: search on two thirds of the tasks, judge on the rest, and save a config."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random

from functioncall import DEFAULT_TOOLS
from hermes_core.errors import RunError, UsageError
from hermes_core.files import config
from hermes_core.files.yaml_files import to_yaml
from hermes_core.messages import JsonObject
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.report.results import TaskResult, task_results
from hermes_fc.evaluation.running.runner import Runner
from hermes_fc.evaluation.scoring.statistics import Estimate, compare
from hermes_fc.evaluation.tasks.task import Task
from hermes_fc.tuning.pool import Pool
from hermes_fc.tuning.search import Candidate, Search, failures, harm
from prompter import Prompter

MIN_TASKS = 6
RUNS_A_TASK, LEAST_RUNS_A_TASK = 5, 3


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. `Agent(**tuning.options)` uses it. `rows` are the runs that judged it."""

    settings: JsonObject
    examples: list[JsonObject]
    gain: Estimate
    rows: list[TaskResult]
    summary: list[str]
    description: str
    files: dict[str, tuple[Path | str, ...]]  # of the tools and the schema, where tasks agree

    @property
    def options(self) -> JsonObject:
        return self.settings | {"examples": self.examples}

    def save(self, path: Path | str) -> None:
        """Write a config. One that it replaces is kept beside it, since it may have been edited."""
        path = Path(path)
        values = Cell.of(self.settings, []).settings.model_dump(
            mode="json", include=set(self.settings)
        )
        values.pop("keep_alive", None)
        for key, files in self.files.items():
            names = [os.path.relpath(name, path.parent) for name in files]
            values[key] = names if len(names) > 1 else names[0]
        for key in config.FILE_SETTINGS:
            if values.get(key) and Path(values[key]).exists():
                values[key] = os.path.relpath(values[key], path.parent)
        data = {"format": config.FORMAT, **values, "examples": self.examples}
        text = "".join(f"# {line}\n" for line in self.summary) + to_yaml(data)
        if path.exists() and path.read_bytes() != text.encode():
            copies = (Path(f"{path}.bak{number or ''}") for number in count())
            path.replace(next(copy for copy in copies if not copy.exists()))
        path.write_bytes(text.encode())


def check_out(out: Path, data: Sequence[Path | str]) -> None:
    is_taken = out.is_dir() or out.resolve() in [Path(name).resolve() for name in data]
    if is_taken or out.suffix.lower() not in (".yml", ".yaml"):
        raise UsageError(f"--out {out} must name a YAML file of its own, such as best.yml")


def checked_budget(budget: int | None, tasks: Sequence[Task], given: JsonObject) -> int:
    Prompter(Cell.of(given | {"num_fewshot": 0}, []).settings)  # Meet a bad file now.
    if len(tasks) < MIN_TASKS:
        raise UsageError(f"tuning needs at least {MIN_TASKS} tasks, and there are {len(tasks)}")
    if (budget := budget or RUNS_A_TASK * len(tasks)) < (least := LEAST_RUNS_A_TASK * len(tasks)):
        raise UsageError(f"{len(tasks)} tasks need a --budget of {least}; or take fewer by --limit")
    return budget


def search_config(runner: Runner, tasks: Sequence[Task], given: JsonObject, budget: int) -> Tuning:
    settings = Cell.of(given | {"num_fewshot": 0}, []).settings
    practice, unseen = _split(tasks)
    search = Search(runner, given, Pool(runner, settings, tasks), budget)
    search.improve(practice, reserve=3 * len(unseen))
    before = search.run(Candidate(), unseen)
    after = search.run(search.best, unseen) if search.best != Candidate() else before
    old, new = _paired(before.rows, after.rows)
    best = Candidate()
    if sum(new) > sum(old) and harm(after.rows) <= harm(before.rows):
        search.pool.learn(unseen, after.rows)
        search.harvest(unseen, before)
        best = search.taught(search.best, failures(unseen, after.rows))
    gain, _ = compare(old, new)
    summary = [
        f"On {len(old)} tasks that the search did not use: {sum(old)} right with no examples"
        + f", {sum(new)} with the best that it found." * (after is not before),
        f"That is {gain.percent('+')} points, with a 95% paired interval."
        if best != Candidate()
        else "Nothing beat that without more harmful calls, so this is the baseline.",
    ]
    return Tuning(
        {"model_path": runner.backend(settings).model_name} | search.settings(best),
        [example.as_data() for example in search.examples(best)],
        gain,
        [*task_results("baseline", unseen, before.rows), *task_results("best", unseen, after.rows)],
        summary,
        f"{best}, in {budget - search.runs_left} runs",
        _shared_files(tasks),
    )


def _shared_files(tasks: Sequence[Task]) -> dict[str, tuple[Path | str, ...]]:
    tools = {task.tool_files for task in tasks if task.tool_files} - {(DEFAULT_TOOLS,)}
    schemas = {(task.json_schema,) for task in tasks if isinstance(task.json_schema, str)}
    choices: dict[str, list[tuple[Path | str, ...]]] = {"tools": [*tools], "schema": [*schemas]}
    return {key: files[0] for key, files in choices.items() if len(files) == 1}


def _split(tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """Two thirds to search on, and one to judge by. Each gets its share of every kind of task."""
    mixed = Random(0).sample(tasks, len(tasks))
    mixed.sort(key=lambda task: (task.files, [call.name for call in task.calls or []]))
    return [task for number, task in enumerate(mixed) if number % 3 != 1], mixed[1::3]


def _paired(*runs: list[JsonObject]) -> list[list[bool]]:
    """Which tasks each run got right. Only a fault outside the model leaves a task out."""
    sound = [n for n in range(len(runs[0])) if all(not run[n]["fault"] for run in runs)]
    if not sound:
        raise RunError("every task that was set aside ended in an error, so no gain can be told")
    return [[run[n]["verdict"] == "right" for n in sound] for run in runs]
