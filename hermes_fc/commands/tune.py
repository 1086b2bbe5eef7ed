"""Make examples from your tasks, find how best to show them, and write that as a config."""

import argparse
import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from random import Random

from functioncall import DEFAULT_TOOLS
from hermes_core.errors import RunError, UsageError, require_extra
from hermes_core.fewshot.examples import Example
from hermes_core.files import config
from hermes_core.files.yaml_files import to_yaml
from hermes_core.messages import JsonObject
from hermes_core.terminal.console import print_answer
from hermes_core.terminal.flags import add_settings, given_settings, positive_number
from hermes_fc.commands.launching import add_task_flags, open_runner
from hermes_fc.evaluation.experiment import Cell, Experiment
from hermes_fc.evaluation.tasks.task import Task
from hermes_fc.tuning.pool import Pool
from hermes_fc.tuning.search import Candidate, Search, failures
from prompter import Prompter

MIN_TASKS = 6
RUNS_A_TASK, LEAST_RUNS_A_TASK = 5, 3


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("best.yml"), help="the config (default: %(default)s)")
    about = f"task runs to spend (default: {RUNS_A_TASK} for each task)"
    add("--budget", type=positive_number, metavar="N", help=about)
    add_task_flags(parser)
    add_settings(parser, leave_out=["db", "config", "fewshot_file"])


def run(flags: argparse.Namespace) -> int:
    require_extra("eval", "scipy")
    from hermes_fc.evaluation.scoring.statistics import compare

    given, tasks = given_settings(flags), _tasks(flags)
    settings = Cell.of(given | {"num_fewshot": 0}, []).settings
    Prompter(settings)  # Meet a bad file now.
    budget = flags.budget or RUNS_A_TASK * len(tasks)
    if budget < (least := LEAST_RUNS_A_TASK * len(tasks)):
        raise UsageError(f"{len(tasks)} tasks need a --budget of {least}; or take fewer by --limit")
    practice, unseen = _split(tasks)
    with open_runner(flags, tasks, flags.out.with_suffix(".journal.jsonl"), budget) as runner:
        search = Search(runner, given, Pool(runner, settings, tasks), budget)
        search.improve(practice, reserve=3 * len(unseen))
        before = search.run(Candidate(), unseen)
        after = search.run(search.best, unseen) if search.best != Candidate() else before
        old, new = _paired(before.rows, after.rows)
        if sum(new) > sum(old):
            search.pool.learn(unseen, after.rows)
            search.harvest(unseen, before)
            best = search.taught(search.best, failures(unseen, after.rows))
        else:
            best = Candidate()
        gain, _ = compare(old, new)
        summary = [
            f"On {len(old)} tasks that the search did not use: {sum(old)} right with no examples"
            + f", {sum(new)} with the best that it found." * (after is not before),
            f"That is {gain.percent('+')} points, with a 95% paired interval."
            if best != Candidate()
            else "Nothing beat that, so this is the baseline.",
        ]
        model = {"model_path": runner.backend(settings).model_name}
        _write(flags.out, summary, model | search.settings(best), tasks, search.examples(best))
    print_answer(
        "\n".join([*summary, f"Wrote {flags.out}: {best}, in {budget - search.runs_left} runs."])
    )
    return 0


def _tasks(flags: argparse.Namespace) -> list[Task]:
    if not flags.data:
        raise UsageError("name your tasks with --data; the shipped ones are --data train")
    is_taken = flags.out.is_dir() or flags.out.resolve() in [Path(n).resolve() for n in flags.data]
    if is_taken or flags.out.suffix.lower() not in (".yml", ".yaml"):
        raise UsageError(f"--out {flags.out} must name a YAML file of its own, such as best.yml")
    tasks = Experiment().overridden(vars(flags), {}).all_tasks()
    if len(tasks) < MIN_TASKS:
        raise UsageError(f"tuning needs at least {MIN_TASKS} tasks, and there are {len(tasks)}")
    return tasks


def _split(tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """Two thirds to search on, and one to judge by. Each gets its share of every kind of task."""
    mixed = Random(0).sample(tasks, len(tasks))
    mixed.sort(key=lambda task: (task.files, [call.name for call in task.calls or []]))
    return [task for number, task in enumerate(mixed) if number % 3 != 1], mixed[1::3]


def _paired(*runs: list[JsonObject]) -> list[list[bool]]:
    """Which tasks each run got right. An error says nothing of the examples, so it is left out."""
    sound = [n for n in range(len(runs[0])) if all(run[n]["verdict"] != "error" for run in runs)]
    if not sound:
        raise RunError("every task that was set aside ended in an error, so no gain can be told")
    return [[run[n]["verdict"] == "right" for n in sound] for run in runs]


def _write(
    path: Path,
    summary: list[str],
    settings: JsonObject,
    tasks: Sequence[Task],
    examples: Sequence[Example],
) -> None:
    values = Cell.of(settings, []).settings.model_dump(mode="json", include=set(settings))
    values.pop("keep_alive", None)
    tools = {task.tool_files for task in tasks if task.tool_files} - {(DEFAULT_TOOLS,)}
    schemas = {(task.json_schema,) for task in tasks if isinstance(task.json_schema, str)}
    for key, choices in (("tools", [*tools]), ("schema", [*schemas])):
        if len(choices) == 1:
            names = [os.path.relpath(name, path.parent) for name in choices[0]]
            values[key] = names if len(names) > 1 else names[0]
    for key in config.FILE_SETTINGS:
        if values.get(key) and Path(values[key]).exists():
            values[key] = os.path.relpath(values[key], path.parent)
    data = {"format": config.FORMAT, **values, "examples": [e.as_data() for e in examples]}
    text = "".join(f"# {line}\n" for line in summary) + to_yaml(data)
    if path.exists() and path.read_bytes() != text.encode():  # It may have been edited.
        copies = (Path(f"{path}.bak{number or ''}") for number in count())
        path.replace(next(copy for copy in copies if not copy.exists()))
    path.write_bytes(text.encode())
