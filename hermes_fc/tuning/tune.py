"""A whole tuning run: search on two thirds of the tasks, judge on the rest, and save a config."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from functioncall import DEFAULT_TOOLS
from hermes_core.errors import RunError, UsageError
from hermes_core.events import Notice
from hermes_core.files.yaml_files import to_yaml
from hermes_core.messages import JsonObject
from hermes_core.settings import Settings
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.report.results import TaskResult, task_results
from hermes_fc.evaluation.running.runner import Runner
from hermes_fc.evaluation.scoring.statistics import Estimate, compare
from hermes_fc.evaluation.tasks.task import Task, given_tasks, load_tasks
from hermes_fc.tuning import saving
from hermes_fc.tuning.candidates import ALL_AS_NOTES, NO_EXAMPLES, Candidate, variations
from hermes_fc.tuning.generate import GENERATED, generate_tasks
from hermes_fc.tuning.pool import Pool
from hermes_fc.tuning.search import Search
from hermes_fc.tuning.trials import Allowance, Trials, added_harm, harm, right
from prompter import Prompter

MIN_TASKS = 6
_CLEAR_LEAD = 2  # Any change flips a task, so a lead of one is no evidence.


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. `Agent(**tuning.options)` uses it. `rows` are the runs that judged it."""

    settings: JsonObject
    examples: list[JsonObject]
    description: str
    files: saving.Files  # of the tools and the schema, where tasks agree
    summary: list[str]
    rows: list[TaskResult]
    gain: Estimate | None = None  # over no examples, if there was time to measure it

    @property
    def options(self) -> JsonObject:
        return self.settings | {"examples": self.examples}

    def save(self, path: Path | str, *, keep_old: bool = True) -> None:
        text = saving.config_text(
            Path(path), self.settings, self.files, self.examples, self.summary
        )
        saving.replace_file(Path(path), text, keep_old=keep_old)


def plain_settings(given: JsonObject) -> Settings:
    Prompter(settings := Cell.of(given | {"num_fewshot": 0}, []).settings)  # Meet a bad file now.
    return settings


def tasks_from_tools(
    runner: Runner,
    files: Sequence[Path],
    given: JsonObject,
    out: Path | None,
    queries: Sequence[str] = (),
    teacher: str | None = None,
) -> list[Task]:
    """New ones, or those that an earlier run saved for these tools, perhaps edited since."""
    path = out and saving.tasks_beside(out)
    saved = load_tasks([str(path)], "all", None) if path and path.exists() else []
    own = [
        t for t in saved if [*map(Path.resolve, t.tool_files)] in ([], [*map(Path.resolve, files)])
    ]
    if any(task.id.startswith(GENERATED) for task in own):
        runner.emit(Notice(f"Using the tasks in {path}; remove it to explore the tools again."))
    else:
        rows = generate_tasks(runner, files, plain_settings(given), queries, teacher)
        rows += [task.model_dump(mode="json", by_alias=True, exclude_defaults=True) for task in own]
        own = given_tasks(rows)
        if path:
            tools = {"tools": saving.seen_from(path, files)} if files else {}
            heading = saving.as_comments(["Model-written by hermes-fc tune.", saving.REAL_RESULTS])
            saving.replace_file(path, heading + to_yaml([row | tools for row in rows]))
            runner.emit(Notice(f"Wrote {path}."))
    for task in own * bool(files):
        task.use_tools(files)
    runner.toolbox.check(own)
    return own


def search_config(
    runner: Runner, tasks: Sequence[Task], given: JsonObject, allowance: Allowance, out: Path | None
) -> Tuning:
    """`out` always holds the best so far."""
    if len(tasks) < MIN_TASKS:
        raise UsageError(f"tuning needs at least {MIN_TASKS} tasks, and there are {len(tasks)}")
    trials = Trials(runner, given, Pool(runner, plain_settings(given), tasks), allowance)
    for number, tuning in enumerate(_tunings(trials, tasks)):
        if out:
            tuning.save(out, keep_old=not number)
    return tuning


def _tunings(trials: Trials, tasks: Sequence[Task]) -> Iterator[Tuning]:
    practice, unseen = _split(tasks)
    pool, allowance = trials.pool, trials.allowance
    pool.work_out(tasks)
    yield _tuning(trials, ALL_AS_NOTES, tasks)
    unworked = [task for task in practice if task.id not in pool.examples]
    if unworked and allowance.covers(len(unworked)):
        pool.learn(unworked, trials.run(NO_EXAMPLES, unworked))
    judged = {}
    for candidate in (ALL_AS_NOTES, NO_EXAMPLES):
        if allowance.covers(len(unseen)):
            judged[candidate] = trials.run(candidate, unseen)
    if len(judged) < 2:
        yield _tuning(trials, ALL_AS_NOTES, tasks)
        return
    yield _judged(trials, tasks, unseen, judged)
    search = Search(trials, practice, unseen)
    for best in search.improvements(_variations(trials, tasks)):
        yield _tuning(trials, best, tasks)
    if search.best not in judged:
        judged[search.best] = trials.run(search.best, unseen)
    for rows in judged.values():
        pool.learn(unseen, rows)
    yield _judged(trials, tasks, unseen, judged, search.best)


def _variations(trials: Trials, tasks: Sequence[Task]) -> Iterator[JsonObject]:
    backend = trials.runner.backend(settings := plain_settings(trials.given))
    return variations(
        has_calls=not all(task.is_json for task in tasks),
        has_pad=Prompter(settings, backend).sources()["profile"]["scratch_pad"],
        can_think=backend.template is None or "<think>" in backend.template.source,
    )


def _judged(
    trials: Trials,
    tasks: Sequence[Task],
    unseen: Sequence[Task],
    runs: dict[Candidate, list[JsonObject]],
    best: Candidate = ALL_AS_NOTES,
) -> Tuning:
    """The best is saved unless the plain start beats it here, or no examples clearly do."""
    sound = [n for n in range(len(unseen)) if not any(rows[n]["fault"] for rows in runs.values())]
    if not sound:
        raise RunError("every task that was set aside ended in an error, so no gain can be told")
    kept = {candidate: [rows[n] for n in sound] for candidate, rows in runs.items()}
    taught = ALL_AS_NOTES if best == NO_EXAMPLES else best
    chosen = max(taught, ALL_AS_NOTES, key=lambda each: (-harm(runs[each]), right(kept[each])))
    lead = right(kept[NO_EXAMPLES]) - right(kept[chosen])
    lead_needed = 0 if best == NO_EXAMPLES else _CLEAR_LEAD
    if (added_harm(runs[chosen], runs[NO_EXAMPLES]), lead) >= (0, lead_needed):
        chosen = NO_EXAMPLES
    before, after = ([right([row]) for row in kept[each]] for each in (NO_EXAMPLES, chosen))
    gain, _ = compare(before, after)
    are_generated = any(task.id.startswith(GENERATED) for task in unseen)
    summary = [
        f"On {len(sound)} {'generated ' * are_generated}tasks that the search did not use:",
        *(
            f"  {right(kept[each])} right and {harm(runs[each])} harmful with {each}"
            for each in dict.fromkeys([NO_EXAMPLES, *runs])
        ),
        f"Against no examples, the config scores {gain.percent('+')} percentage points "
        "(95% paired interval).",
        *["Generated tasks resemble their examples, so check it on your own."] * are_generated,
    ]
    rows = [
        *task_results("baseline", unseen, runs[NO_EXAMPLES]),
        *task_results("best", unseen, runs[chosen]),
    ]
    return replace(_tuning(trials, chosen, tasks), summary=summary, rows=rows, gain=gain)


def _tuning(trials: Trials, candidate: Candidate, tasks: Sequence[Task]) -> Tuning:
    tools = {task.tool_files for task in tasks if task.tool_files} - {(DEFAULT_TOOLS,)}
    schemas = {(task.json_schema,) for task in tasks if isinstance(task.json_schema, str)}
    choices: dict[str, list[tuple[Path | str, ...]]] = {"tools": [*tools], "schema": [*schemas]}
    model = trials.runner.backend(plain_settings(trials.given)).model_name
    return Tuning(
        {"model_path": model} | trials.settings(candidate),
        [example.as_data() for example in trials.examples(candidate)],
        f"{candidate}, after {trials.allowance.runs} runs",
        {key: files[0] for key, files in choices.items() if len(files) == 1},
        summary=["The search stopped before this config's gain was measured."],
        rows=[],
    )


def _split(tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """Two thirds to search on, and one to judge by. Each gets its share of every kind of task."""
    mixed = Random(0).sample(tasks, len(tasks))
    mixed.sort(key=lambda task: (task.files, [call.name for call in task.calls or []]))
    return [task for number, task in enumerate(mixed) if number % 3 != 1], mixed[1::3]
