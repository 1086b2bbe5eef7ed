"""Turning a turn of `chat` into a task and an example, and adding those to their files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from hermes_core.checks.provenance import sources_in_example
from hermes_core.checks.value_kinds import field_name, leaves, names_an_identifier
from hermes_core.errors import UsageError
from hermes_core.fewshot.banks import Run, worked_task
from hermes_core.fewshot.examples import Example
from hermes_core.fewshot.worked_tasks import WrittenTask
from hermes_core.files.reading import read_text
from hermes_core.files.rows import validated
from hermes_core.files.yaml_files import YamlFile, to_yaml
from hermes_core.messages import JsonObject
from hermes_core.wire.openai import as_openai
from hermes_fc.tuning.saving import REAL_RESULTS, as_comments, replace_file
from hermes_fc.tuning.secrets import masked


def corrected(query: str, calls: str, run: Run) -> Example:
    """The turn as it should have gone. `run` makes only the calls that change nothing."""
    row = {"query": query, "calls": calls or "?", "answer": "Done."}
    (task,) = validated("/fix", {"": row}, WrittenTask)
    try:
        return worked_task(task, run)
    except ValueError as error:
        raise UsageError(str(error)) from error


def keep(turns: Sequence[Example], tasks: Path, bank: Path, *, asks: bool = False) -> Example:
    """Save the last of the turns. The example includes the others only if it draws on them."""
    *earlier, last = turns
    example = last
    if earlier and len(_unsourced(whole := _joined(turns))) < len(_unsourced(last)):
        example = whole
    if ids := [name for name in _unsourced(example) if names_an_identifier(name)]:
        # It would pass for a convention, and so could reach a tool that writes.
        raise UsageError(f"{ids[0]} is in no query or result: /fix it, with the call that finds it")
    example = Example.model_validate(masked(example.as_data()))
    calls = [
        {"name": call.name, "arguments": call.arguments} | ({"fails": True} if call.error else {})
        for each in (example.then or [example])[-1].rounds
        for call in each
    ]
    task: JsonObject = {"query": last.query, "calls": calls, "dry_run": True}
    if example.then:
        before = example.model_copy(update={"then": example.then[:-1]})
        task["history"] = as_openai(before.messages(scratch_pad=False), ())["messages"]
    _append(tasks, task | ({"asks": True} if asks else {}))
    _append(bank, example.as_data())
    return example


def without_false_starts(turn: Example) -> Example:
    kept = [[call for call in each if not call.error] for each in turn.rounds]
    return turn.model_copy(update={"rounds": [*filter(None, kept)]}) if any(kept) else turn


def _joined(turns: Sequence[Example]) -> Example:
    return turns[0].model_copy(update={"then": list(turns[1:])})


def _unsourced(example: Example) -> list[str]:
    """The last turn's parameters whose values come from nowhere in the example."""
    last = (example.then or [example])[-1]
    own = [leaf for each in last.rounds for call in each for leaf in leaves(call.arguments)]
    found = sources_in_example(example.every_message())
    return [
        field_name(p) for p, value, source in found if source == "nowhere" and (p, value) in own
    ]


def _append(path: Path, row: JsonObject) -> None:
    """To a list, or to a config's examples. Adding at the end keeps the user's comments."""
    if not path.exists():
        replace_file(path, as_comments([REAL_RESULTS]) + to_yaml([row]))
        return
    old: Any = YamlFile(path, object).value
    new = (
        old | {"examples": [*(old.get("examples") or []), row]}
        if type(old) is dict
        else [*old, row]
    )
    longer = read_text(path).rstrip().removesuffix(" []") + "\n" + to_yaml([row])
    with suppress(yaml.YAMLError):
        if yaml.safe_load(longer) == new:
            replace_file(path, longer, keep_old=False)
            return
    replace_file(path, to_yaml(new))
