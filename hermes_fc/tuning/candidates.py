"""What the search tries: a candidate, changes that answer its failures, and other settings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from hermes_core.checks.provenance import sources_in_example
from hermes_core.checks.value_kinds import field_name, leaves, names_an_identifier
from hermes_core.fewshot.examples import Example
from hermes_core.messages import JsonObject, to_json
from hermes_fc.evaluation.experiment import describe
from hermes_fc.evaluation.scoring.facts import states
from hermes_fc.evaluation.tasks.task import Task
from hermes_fc.tuning.wording import texts

_FEW, _NEW_AT_ONCE, _VALUES_A_LINE, _THINK_TOKENS = 6, 4, 3, 32


@dataclass(frozen=True)
class Candidate:
    """By default, all the examples as notes."""

    count: int | None = None  # of examples for each set of tools
    taught: tuple[str, ...] = ()  # tasks whose examples are shown beside those
    lines: tuple[str, ...] = ()  # for the system prompt
    settings: tuple[tuple[str, Any], ...] = (("fewshot_style", "notes"),)

    def changed(self, **settings: Any) -> Self:
        return replace(self, settings=tuple((dict(self.settings) | settings).items()))

    def __str__(self) -> str:
        shown = {None: "all examples", 0: "no examples"}.get(self.count, f"{self.count} examples")
        shown += f" and {len(self.taught)} for failures" * bool(self.taught)
        shown += f", {len(self.lines)} added line(s)" * bool(self.lines)
        return f"{shown}, {describe(dict(self.settings))}".removesuffix(", fewshot_style=notes")


ALL_AS_NOTES, NO_EXAMPLES = Candidate(), Candidate(count=0)


def variations(*, has_calls: bool, has_pad: bool, can_think: bool) -> Iterator[JsonObject]:
    """Each is tried once, on the best so far. The likeliest to gain come first."""
    yield {"count": 0, "taught": ()}
    yield {"count": _FEW}
    if has_calls:
        yield {"count": _FEW, "fewshot_style": "turns"}
        yield {"assist": "repair"}
        yield {"plan": True}
        yield {"scratch_pad": not has_pad}
    if can_think:
        yield {"think": True, "think_tokens": _THINK_TOKENS}


def varied(candidate: Candidate, change: JsonObject) -> Candidate:
    own = {name: value for name, value in change.items() if name in ("count", "taught")}
    return replace(candidate, **own).changed(**{k: v for k, v in change.items() if k not in own})


def mends(
    candidate: Candidate, failures: Sequence[tuple[Task, JsonObject]], pool: Mapping[str, Example]
) -> Iterator[Candidate]:
    """With the examples of the tasks that it fails, or with lines about what went wrong."""
    unshown = [
        task.id for task, _ in failures if task.id in pool and task.id not in candidate.taught
    ]
    if unshown and candidate.count is not None:
        yield replace(candidate, taught=(*candidate.taught, *unshown[:_NEW_AT_ONCE]))
    known = _conventions(pool)
    lines = [line for task, row in failures for line in _lines(task, row, pool.get(task.id), known)]
    new = [line for line in dict.fromkeys(lines) if line not in candidate.lines]
    if new := sorted(new, key=lines.count, reverse=True)[:_NEW_AT_ONCE]:
        yield replace(candidate, lines=(*candidate.lines, *new))


def _lines(
    task: Task, row: JsonObject, example: Example | None, conventions: Mapping[str, list[Any]]
) -> list[str]:
    """No line holds an example's fact, since the system prompt counts as a source of values."""
    wordings, lines = texts()["lines"], []
    made = [(call["name"], call["arguments"]) for call in row["calls"] if call["status"] == "ok"]
    calls = [call for each in example.rounds for call in each] if example else []
    for before, call in zip([None, *calls], calls, strict=False):
        if (call.name, call.arguments) in made:
            continue
        for name, value in call.arguments.items():
            if values := conventions.get(name):
                shown = " or ".join(map(to_json, values[:_VALUES_A_LINE]))
                lines.append(wordings["convention"].format(tool=call.name, name=name, values=shown))
            elif before and value in [each for _, each in leaves(before.result)]:
                lines.append(wordings["link"].format(tool=call.name, name=name, source=before.name))
        for path, value in leaves(call.result):
            if field_name(path) and any(states(str(value), fact) for fact in task.facts):
                lines.append(wordings["gives"].format(tool=call.name, field=field_name(path)))
    return lines or list(filter(None, [wordings.get(row["verdict"])]))


def _conventions(pool: Mapping[str, Example]) -> dict[str, list[Any]]:
    found = defaultdict[str, list[Any]](list)
    for example in pool.values():
        for path, value, source in sources_in_example(example.every_message()):
            is_new = value not in found[field_name(path)]
            if source == "nowhere" and is_new and not names_an_identifier(field_name(path)):
                found[field_name(path)].append(value)
    return found
