"""Tasks for tools that have none: explore the tools, outline tasks, and have them worded."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from hermes_core.backends.local import batch_width
from hermes_core.errors import RunError, UsageError
from hermes_core.events import Notice
from hermes_core.loop.workers import Workers
from hermes_core.messages import JsonObject
from hermes_core.settings import Settings
from hermes_core.tools.loading import select_tools
from hermes_fc.evaluation.running.runner import Runner
from hermes_fc.evaluation.tasks.task import Task
from hermes_fc.tuning.chains import Outline, outlines
from hermes_fc.tuning.explore import Explorer
from hermes_fc.tuning.wording import Writer, texts
from prompter import open_model

GENERATED = "generated_"  # the start of such a task's id
_TASKS, _OUTLINES = 28, 48


def generate_tasks(
    runner: Runner,
    files: Sequence[Path],
    settings: Settings,
    queries: Sequence[str] = (),
    teacher: str | None = None,
) -> list[JsonObject]:
    """`teacher` is a URL or MODEL@URL. Each task is a dry run, so scoring it changes nothing."""
    box = runner.toolbox
    with box.environments(Task(query="Explore.", tools=tuple(files))).fresh() as environment:
        tools = select_tools(box.tools(environment), settings.only_tools, settings.read_only)
        explorer = Explorer(tools, box.may_run, queries)
        if not explorer.readers:
            raise UsageError(
                "no tool is marked read-only, so none was called. Mark those that change nothing "
                "with @tool(read_only=True) or --read_only NAME, or give tasks with --data"
            )
        model = _teacher(teacher) if teacher else Settings(**dict(settings.for_model()))
        backend = open_model(model, runner.emit)[0] if teacher else runner.backend(settings)
        writer = Writer(backend, dict(model.for_model()))
        explorer.explore(writer.invent)
        if not explorer.starts():
            raise RunError("no read-only tool gave a result. Give a real request with --query")
        planned = outlines(explorer, writer.invent)[:_OUTLINES]
    _report(explorer, runner)
    backend.load()
    worded = _worded(writer, planned, batch_width(backend, model))
    runner.emit(Notice(f"Kept {len(worded)} tasks that fit their calls; adding general questions."))
    tasks = [*worded, *(task | {"calls": []} for task in texts()["general"])]
    marks = {"read_only": list(explorer.readers)} if settings.read_only else {}
    return [
        {"id": f"{GENERATED}{number}", **task, "dry_run": True, **marks}
        for number, task in enumerate(tasks)
    ]


def _teacher(address: str) -> Settings:
    name, _, url = address.rpartition("@")
    return Settings.of({"base_url": url, "model_path": name or None})


def _report(explorer: Explorer, runner: Runner) -> None:
    runner.emit(
        Notice(f"Made {explorer.calls_made} calls of {len(explorer.readers)} read-only tools.")
    )
    if silent := sorted(explorer.readers.keys() - {r.call.name for r in explorer.results}):
        advice = "give a request that needs it with --query"
        runner.emit(Notice(f"no result from {', '.join(silent)}: {advice}", is_warning=True))


def _worded(writer: Writer, planned: Sequence[Outline], width: int) -> list[JsonObject]:
    """In the outlines' order, whichever is worded first."""
    workers = Workers(lambda call: False)
    numbered = workers.each(lambda n: (n, writer.task(planned[n])), range(len(planned)), width)
    with closing(numbered):
        tasks = [task for _, task in sorted(numbered, key=lambda each: each[0]) if task]
    return list({task["query"]: task for task in tasks}.values())[:_TASKS]
