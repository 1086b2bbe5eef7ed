"""Telling the model which fields a tool returns, so that it sees what one tool gives another."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from hermes_core.fewshot.examples import Example
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, field_name, leaves

_MOST_FIELDS = 12


def known_fields(
    declared: Mapping[str, Sequence[str]], examples: Sequence[Example]
) -> dict[str, list[str]]:
    """What a tool does not declare is learned from the results in the examples."""
    seen = defaultdict[str, list[str]](list)
    turns = [turn for example in examples for turn in (example, *example.then)]
    for call in (call for turn in turns for calls in turn.rounds for call in calls):
        seen[call.name] += (field_name(path) for path, _ in leaves(call.result))
    return seen | {name: list(fields) for name, fields in declared.items() if fields}


def with_result_fields(
    tools: Sequence[JsonObject], known: Mapping[str, Sequence[str]]
) -> list[JsonObject]:
    return [_described(tool, known.get(tool["function"]["name"], ())) for tool in tools]


def _described(tool: JsonObject, fields: Sequence[str]) -> JsonObject:
    if not (names := [name for name in dict.fromkeys(fields) if name.isidentifier()]):
        return tool
    returns = say("returns", fields=", ".join(names[:_MOST_FIELDS]))
    description = f"{tool['function']['description']} {returns}".strip()
    return tool | {"function": tool["function"] | {"description": description}}
