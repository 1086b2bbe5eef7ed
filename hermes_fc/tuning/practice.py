"""Making tasks from plain requests: run each several times, and keep what the runs agree on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, repeat

from hermes_core.loop.opening import as_open_with
from hermes_core.messages import JsonObject, ToolResult, leaves
from hermes_core.results import CallOutcome
from hermes_core.tools.definition import Tool
from hermes_core.tools.ranking import words
from hermes_core.tools.secrets import masked
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.facts import states
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.tasks import Task
from hermes_fc.tuning.exploring import WORD, as_text, prompts
from hermes_fc.tuning.trials import Trials

Results = Sequence[ToolResult]
_TEMPERATURES = (0.5, 0.6, 0.7)  # one run of each request at each
_REQUESTS, _REQUESTS_PER_BATCH, _MOST_FACTS = 15, 5, 5
_REQUEST_CHARS, _DESCRIPTION_CHARS = 200, 200
_TRACED = frozenset(["user", "result", "system", "schema"])  # as the guard names sources


def practise(
    trials: Trials, template: Task, requests: Sequence[str], opening: Results
) -> Iterator[JsonObject]:
    """Tasks from the user's requests and then the model's, in half of the time that is left.

    `template` names the tools. It is a dry run, so no write really runs.
    """
    with trials.tools(template) as dispatcher:
        tools = list(dispatcher.tools.values())
    settings = trials.explorer | {"num_fewshot": 0}
    if opening:
        settings["open_with"] = as_open_with([result.call for result in opening])
    # Not every server takes a seed.
    seeds = repeat(None) if settings.get("base_url") else count()
    cells = [Cell.of(settings | {"temperature": t, "seed": next(seeds)}, []) for t in _TEMPERATURES]
    queries = [*dict.fromkeys([*requests, *_written_requests(trials, tools, requests, opening)])]
    reserve = trials.allowance.seconds_left / 2
    for start in range(0, len(queries), _REQUESTS_PER_BATCH):
        batch = queries[start : start + _REQUESTS_PER_BATCH]
        if not trials.allowance.covers(len(cells) * len(batch), reserve):
            return
        tasks = [template.model_copy(update={"id": query, "query": query}) for query in batch]
        for query, *runs in zip(batch, *trials.run(cells, tasks), strict=True):
            task = _agreed_task(runs, tools, opening, may_write=query in requests)
            trials.tell(f"{'Kept' if task else 'No two sound runs agree on'}: {query}")
            if task:
                yield task


def _written_requests(
    trials: Trials, tools: Sequence[Tool], requests: Sequence[str], opening: Results
) -> list[str]:
    """The model's own questions, to make up the number."""
    if (wanted := _REQUESTS - len(requests)) <= 0:
        return []
    readers = [tool for tool in tools if tool.options.read_only]
    prompt = prompts()["requests"].format(
        tools="\n".join(f"{t.name}: {t.description[:_DESCRIPTION_CHARS]}" for t in readers),
        results=as_text(opening),
        requests="\n".join(requests) or prompts()["nothing_yet"],
        count=wanted,
    )
    written = trials.list_writer()(prompt, {"type": "string", "maxLength": _REQUEST_CHARS}, wanted)
    return [query.strip() for query in written if query.strip()]


@dataclass(frozen=True)
class _Outcome:
    """What a sound run came to: the writes that it would make, or else the facts that it states."""

    answer: str
    calls: list[CallOutcome]  # without the failed ones
    writes: list[CallOutcome]
    facts: list[str]

    def shared_facts(self, other: "_Outcome") -> list[str]:
        return [fact for fact in self.facts if states(other.answer, fact)]

    def agrees_with(self, other: "_Outcome") -> bool:
        if self.writes or other.writes:
            return self.writes == other.writes
        return 2 * len(self.shared_facts(other)) > max(len(self.facts), len(other.facts))


def _agreed_task(
    runs: Sequence[TaskResult], tools: Sequence[Tool], opening: Results, *, may_write: bool
) -> JsonObject | None:
    """A task from the shortest sound run that another bears out, if there is one.

    Nothing shows whether a write was right, so it is kept only if no sound run differs.
    """
    outcomes = [outcome for run in runs if (outcome := _outcome(run, tools, opening))]
    for outcome in sorted(outcomes, key=lambda each: len(each.calls)):
        others = [each for each in outcomes if each is not outcome]
        agreeing = [each for each in others if outcome.agrees_with(each)]
        if not agreeing or (outcome.writes and not (may_write and agreeing == others)):
            continue
        task: JsonObject = {"query": runs[0].query, "calls": expected_calls(outcome.calls)}
        # Another look-up, such as other SQL, may be as right as this one.
        if outcome.writes:
            task["other_calls"] = [expected_calls(outcome.writes)]
        else:
            task["other_calls"] = [[{"name": outcome.calls[-1].name}]]
            task["facts"] = outcome.shared_facts(agreeing[0])[:_MOST_FACTS]
            task["answer"] = outcome.answer
        if masked([[call.result for call in outcome.calls], task])[1] == task:
            return task
    return None


def expected_calls(calls: Sequence[CallOutcome]) -> list[JsonObject]:
    """The calls as a task lists them."""
    return [
        {"name": call.name, "arguments": call.arguments}
        | ({} if call.status == "ok" else {"fails": True})
        for call in calls
    ]


def _outcome(run: TaskResult, tools: Sequence[Tool], opening: Results) -> _Outcome | None:
    """None unless the run ended with no warning, and its answer rests on its results."""
    if run.status != "done" or run.warnings or not run.answer:
        return None
    writers = {tool.name for tool in tools if not tool.options.read_only}
    # A write is never tried, so nothing would show that free text, such as SQL, is wrong.
    for call in (call for entry in run.transcript for call in entry.get("calls", ())):
        if call["name"] in writers and not _TRACED.issuperset(call["sources"].values()):
            return None
    calls = [call for call in run.calls if call.status == "ok"]
    writes = [call for call in calls if call.name in writers]
    given = [run.query, *(tool.description for tool in tools)]
    given += [str(value) for call in calls for _, value in leaves(call.arguments)]
    # A result that every request is shown is no evidence for this one's answer.
    own = [call for call in calls if all(call.result != shown.content for shown in opening)]
    facts = _facts(run.answer, own, set(words(" ".join(given))))
    return _Outcome(run.answer, calls, writes, facts) if writes or facts else None


def _facts(answer: str, calls: Sequence[CallOutcome], given: Collection[str]) -> list[str]:
    """The words of the answer that a result holds, and that the model had not been given."""
    results = " ; ".join(str(value) for call in calls for _, value in leaves(call.result))
    said = dict.fromkeys(WORD.findall(answer))
    new = [word for word in said if any(part not in given for part in words(word))]
    return [word for word in new if states(results, word)]
