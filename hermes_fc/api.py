"""`hermes-fc eval` and `hermes-fc tune`, for programs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes_core.errors import UsageError, require_extra
from hermes_core.events import Listener, Notice, ignore
from hermes_core.guard.consent import Approve
from hermes_core.messages import JsonObject
from hermes_core.structured.schema import validator_for
from hermes_core.tools.loading import as_list
from hermes_fc.evaluation.evaluation import Evaluation
from hermes_fc.evaluation.experiment import Cell, Experiment
from hermes_fc.evaluation.runner import Runner
from hermes_fc.evaluation.sandbox.environment import Isolation
from hermes_fc.evaluation.tasks import Task, given_tasks
from hermes_fc.evaluation.toolbox import Scorer, Toolbox, ToolFactory
from prompter import Examples, Prompter

if TYPE_CHECKING:
    from hermes_fc.evaluation.report.page import ExperimentReport
    from hermes_fc.tuning.tune import Tuning

__all__ = ["ToolFactory", "evaluate", "tune"]

JOURNAL = "journal.jsonl"
Paths = Sequence[Path | str] | Path | str
Tasks = Sequence[JsonObject | Task] | Path | str


def evaluate(
    tasks: Tasks,
    *,
    tools: Any = None,
    schema: Any = None,
    scorer: Scorer | None = None,
    examples: Examples | None = None,
    repeats: int = 1,
    sandbox: Paths = (),
    in_place: bool = False,
    allow: Collection[str] = (),
    approve: Approve = lambda call: False,
    out: Path | str | None = None,
    concurrency: int | None = None,
    on_event: Listener = ignore,
    **settings: Any,
) -> Evaluation:
    """Run the tasks and score them. A setting that is given a list of values is swept.

    Args:
        tasks: Dicts with the keys of a task file, or such a file, or the name of a shipped suite.
        tools: Callables, LangChain tools, Python or MCP files, or a `ToolFactory`, for tasks that
            name none. Each task gets its own copy, in its own process.
        schema: A type or a JSON Schema, for tasks that expect JSON and name none.
        scorer: A function of the task, as a dict, and its result, which must also return true.
        examples: Few-shot examples, as for `Agent`.
        repeats: How often each setting runs, with other seeds each time.
        sandbox: Files and folders of which each task gets its own copy.
        in_place: Let tasks change real things. They then run one at a time.
        allow: Names or patterns of dangerous tools and MCP writes that may run unasked.
        approve: Asked about any other such call.
        out: A folder for the report and the journal. Without one, nothing is written.
        concurrency: How many tasks run at once.
        on_event: Hears notices and warnings.
        settings: Any flag of the command line, such as `num_fewshot=[0, 3]`.
    """
    experiment, found = _prepare(tasks, tools, schema, sandbox, settings)
    if repeats < 1:
        raise UsageError(f"repeats must be 1 or more, not {repeats}")
    experiment.repeats = repeats
    cells = [replace(cell, examples=examples) for cell in experiment.all_cells()]
    if out:
        require_extra("eval", "scipy", "matplotlib")
    folder = Path(out) if out else None
    toolbox = _toolbox(tools, schema, scorer, allow, approve, Isolation(in_place, folder))
    with Runner(toolbox, folder and folder / JOURNAL, on_event, concurrency=concurrency) as runner:
        return run_experiment(runner, cells, found, folder)[0]


def run_experiment(
    runner: Runner, cells: Sequence[Cell], tasks: Sequence[Task], folder: Path | None
) -> tuple[Evaluation, "ExperimentReport | None"]:
    """What `evaluate` and `hermes-fc eval` both do: validate, run, and write the folder."""
    for cell in cells:
        Prompter(cell.settings, examples=cell.examples)
    runner.toolbox.check(tasks, runner.emit)
    if any("repeat" in cell.varied for cell in cells) and not any(c.is_random for c in cells):
        fix = "give --fewshot_select random, --fewshot_order random or a --temperature"
        runner.emit(Notice(f"nothing differs between the repeats: {fix}", is_warning=True))
    results, report = runner.run(cells, tasks), None
    if folder:
        from hermes_fc.evaluation.report.files import write_results

        report = write_results(folder, tasks, results, runner)
    return Evaluation([row for result in results for row in result.rows]), report


def tune(
    tasks: Tasks | None = None,
    *,
    tools: Any = None,
    schema: Any = None,
    scorer: Scorer | None = None,
    minutes: float = 30,
    budget: int | None = None,
    queries: Sequence[str] = (),
    teacher: str | None = None,
    sandbox: Paths = (),
    in_place: bool = False,
    allow: Collection[str] = (),
    approve: Approve = lambda call: False,
    out: Path | str | None = None,
    concurrency: int | None = None,
    on_event: Listener = ignore,
    **settings: Any,
) -> "Tuning":
    """Find opening calls by exploring the tools, and with tasks also examples.

    `out` is a config to write, and given settings are not searched. `minutes`, `budget`, `queries`
    and `teacher` are the command's flags, and the other arguments are those of `evaluate`.
    """
    require_extra("eval", "scipy")
    from hermes_fc.tuning.saving import check_out
    from hermes_fc.tuning.trials import Allowance, Trials
    from hermes_fc.tuning.tune import tune_on_tasks, tune_on_tools

    if tasks is None and tools is None:
        raise UsageError("give tasks, or tools to explore")
    allowance, path = Allowance(minutes, budget), Path(out) if out else None
    _, found = _prepare(tasks, tools, schema, sandbox, {})
    if path:
        check_out(path, [tasks] if isinstance(tasks, Path | str) else [])
    journal = path and path.with_suffix(".journal.jsonl")
    toolbox = _toolbox(tools, schema, scorer, allow, approve, Isolation(in_place, path))
    with Runner(toolbox, journal, on_event, concurrency=concurrency) as runner:
        trials = Trials(runner, settings, allowance, teacher)
        if found:
            return tune_on_tasks(trials, found, path)
        return tune_on_tools(
            trials, _files(tools), list(map(Path, as_list(sandbox))), as_list(queries), path
        )


def _files(tools: Any) -> list[Path]:
    return [Path(each) for each in as_list(tools) if isinstance(each, Path | str)]


def _toolbox(
    tools: Any,
    schema: Any,
    scorer: Scorer | None,
    allow: Collection[str],
    approve: Approve,
    isolation: Isolation,
) -> Toolbox:
    objects = [each for each in as_list(tools) if not isinstance(each, Path | str)]
    return Toolbox(as_list(allow), approve, None, objects, schema, scorer, isolation)


def _prepare(
    tasks: Tasks | None, tools: Any, schema: Any, sandbox: Paths, grid: JsonObject
) -> tuple[Experiment, list[Task]]:
    experiment = Experiment(
        data=[str(tasks)], tools=_files(tools), sandbox=as_list(sandbox), grid=grid
    )
    given = None if isinstance(tasks, Path | str | None) else given_tasks(tasks)
    if schema is not None:
        validator_for(schema)  # Validate early.
    found = [] if tasks is None else experiment.all_tasks(given, has_tools=tools is not None)
    return experiment, found
