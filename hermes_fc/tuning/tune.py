"""A whole tuning run: find opening calls, search the grid, and save a config."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from functioncall import DEFAULT_TOOLS
from hermes_core.errors import UsageError
from hermes_core.loop.turn import check_query
from hermes_core.messages import JsonObject, ToolResult
from hermes_fc.evaluation.evaluation import Evaluation
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.statistics import Estimate, compare
from hermes_fc.evaluation.tasks import Task, load_tasks
from hermes_fc.tuning import saving
from hermes_fc.tuning.exploring import explorable_tools, find_opening
from hermes_fc.tuning.search import BASELINE, Search, harm, right
from hermes_fc.tuning.trials import Trials

MIN_TASKS = 6  # On fewer, a search would choose by chance.


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. `Agent(**tuning.options)` uses it. `rows` are the runs that scored it."""

    settings: JsonObject
    examples: list[JsonObject]
    description: str
    files: saving.Files  # of the tools and the schema, where tasks agree
    summary: list[str]
    rows: list[TaskResult]
    gain: Estimate | None = None  # over no examples and no opening calls, if it was measured

    @property
    def options(self) -> JsonObject:
        return self.settings | {"examples": self.examples}

    def save(self, path: Path | str, *, keep_old: bool = True) -> None:
        text = saving.config_text(
            Path(path), self.settings, self.files, self.examples, self.summary
        )
        saving.replace_file(Path(path), text, keep_old=keep_old)


def tune_on_tasks(trials: Trials, tasks: Sequence[Task], out: Path | None) -> Tuning:
    """Tune on the user's tasks. Their writes really run, as they do in `eval`."""
    if len(tasks) < MIN_TASKS:
        raise UsageError(f"tuning needs at least {MIN_TASKS} tasks, and there are {len(tasks)}")
    trials.runner.toolbox.check(tasks, trials.runner.emit)
    files = tasks[0].tool_files
    share_tools = all(t.runs_tools and not t.scenario and t.tool_files == files for t in tasks)
    # The tasks' queries must not help to choose the calls, or the measured gain would be too high.
    opening = find_opening(trials, tasks[0], []) if share_tools else []
    return _search(trials, tasks, opening, _files_of(tasks), out)


def tune_on_tools(
    trials: Trials,
    files: Sequence[Path],
    sandbox: list[Path],
    requests: Sequence[str],
    out: Path | None,
) -> Tuning:
    """Tune by exploring, and run no write. With no `files`, the tools are a program's objects."""
    for request in requests:
        check_query(request)
    template = Task(query="Explore.", dry_run=True, tools=tuple(files), sandbox=sandbox)
    box = trials.runner.toolbox
    box.isolation = replace(box.isolation, runs_hook=False)
    with trials.tools(template) as tools:
        if not explorable_tools(tools.tools, box.runs_unasked):
            raise UsageError(
                "no tool is marked read-only, so none was called. Mark those that change nothing "
                "with @tool(read_only=True) or --read_only NAME, or give tasks with --data"
            )
    path = out and saving.tasks_beside(out)
    tasks = _as_dry_runs(_saved_tasks(path, files) if path and path.exists() else [], template)
    trials.runner.toolbox.check(tasks)
    opening = find_opening(trials, template, requests)
    if not (opening or tasks or "open_with" in trials.given):
        advice = "give tasks with --data, or /keep some turns in hermes-fc chat"
        trials.notify(f"no opening calls were found: {advice}", is_warning=True)
    return _search(trials, tasks, opening, _files_of([template]), out)


def _saved_tasks(path: Path, files: Sequence[Path]) -> list[Task]:
    """The tasks that `/keep` or the user wrote for these tools."""
    own_files = [file.resolve() for file in files]
    return [
        task
        for task in load_tasks([str(path)], "all", None)
        if task.runs_tools and [file.resolve() for file in task.tool_files] in ([], own_files)
    ]


def _as_dry_runs(tasks: Sequence[Task], template: Task) -> list[Task]:
    """The tasks as dry runs, without their own `read_only`, which could let a write run."""
    safe: JsonObject = {"tools": template.tools, "dry_run": True, "read_only": [], "scenario": None}
    safe |= {"sandbox": template.sandbox, "solution": None}
    return [task.model_copy(update=safe | {"calls": task.example_calls}) for task in tasks]


def _search(
    trials: Trials,
    tasks: Sequence[Task],
    opening: Sequence[ToolResult],
    files: saving.Files,
    out: Path | None,
) -> Tuning:
    """Search the grid. A config is saved before it too, in case the search is interrupted."""
    search = Search(trials, tasks, opening)
    if out:
        _best_of(search, trials, files).save(out)
    if len(tasks) >= MIN_TASKS:
        search.run()
    tuning = _best_of(search, trials, files)
    if out:
        tuning.save(out, keep_old=False)
    return tuning


def _best_of(search: Search, trials: Trials, files: saving.Files) -> Tuning:
    best, results = search.best, search.results
    tuning = Tuning(
        {"model_path": trials.runner.backend(trials.settings).model_name} | search.settings(best),
        [example.as_data() for example in search.examples(best)],
        f"{best}, after {trials.allowance.runs} runs" if results else str(best),
        files,
        summary=[f"The gain was not measured: {_why_unmeasured(search, trials)}."],
        rows=[],
    )
    if len(results) < 2:
        return tuning
    before, after = results[BASELINE], results[best]
    gain, _ = compare([row.right for row in before], [row.right for row in after])
    order = dict.fromkeys([BASELINE, best, *filter(search.is_safe, results)])
    evaluation = Evaluation([replace(row, cell=f'"{c}"') for c in order for row in results[c]])
    summary = [
        f"On {len(before)} tasks, none of which saw its own example:",
        *(f"  {right(r)} right and {harm(r)} harmful with {each}" for each, r in results.items()),
        *(f'"{each}" is ruled out, as it adds harm.' for each in results if each not in order),
        evaluation.conclusion,
    ]
    rows = [replace(row, cell="baseline") for row in before]
    rows += [replace(row, cell="best") for row in after]
    return replace(tuning, summary=summary, rows=rows, gain=gain)


def _why_unmeasured(search: Search, trials: Trials) -> str:
    if len(search.tasks) < MIN_TASKS:
        return f"that takes at least {MIN_TASKS} tasks. Give them with --data"
    if trials.allowance.limit_reached:
        return f"too few runs fit in {trials.allowance.limit_reached}. Raise it, and tune again"
    if search.best == BASELINE:
        return "there are no examples or opening calls to try. Give tasks the calls that they need"
    return "the search did not finish. Run the same command to resume it"


def _files_of(tasks: Sequence[Task]) -> saving.Files:
    """The files that a config can name, since all the tasks use them."""
    tools = {task.tool_files for task in tasks if task.tool_files} - {(DEFAULT_TOOLS,)}
    schemas = {(task.json_schema,) for task in tasks if isinstance(task.json_schema, str)}
    choices: dict[str, list[tuple[Path | str, ...]]] = {"tools": [*tools], "schema": [*schemas]}
    choices["sandbox"] = [*{tuple(task.sandbox) for task in tasks if task.sandbox}]
    return {key: files[0] for key, files in choices.items() if len(files) == 1}
