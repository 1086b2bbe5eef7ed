"""What examples teach, as prose: their calls, where each value came from, and what tools return."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from hermes_core.assist.answers import asks_for_input
from hermes_core.fewshot.examples import Example, ExampleCall
from hermes_core.files.wording import say
from hermes_core.matching.text import codes_in, whole
from hermes_core.messages import JsonObject, field_name, leaves, to_json

Origin = Literal["query", "result", "nowhere"]
Origins = dict[tuple[int, str], Origin]  # by the id of a call, and the name of its parameter
_MOST_FIELDS = 12


def as_notes(example: Example) -> str:
    """A line for each turn. It gives the model no tag to imitate, and no result to copy."""
    found = origins(example)
    return "\n".join(_line(turn, found) for turn in example.turns)


def origins(example: Example) -> Origins:
    """Where each argument of the example's calls was to be read, if anywhere."""
    found: Origins = {}
    queries, results = list[str](), list[Any]()
    for turn in example.turns:
        queries.append(turn.query)
        for calls in turn.rounds:
            for call in calls:
                for name, value in call.arguments.items():
                    found[id(call), name] = _origin(value, queries, results)
            results += [call.error or call.result for call in calls]
    return found


def is_a_code(value: object) -> bool:
    return isinstance(value, str) and codes_in(value) == [value]


def _origin(argument: Any, queries: Sequence[str], results: Sequence[Any]) -> Origin:
    """Where an argument came from. A result of None is unknown, so it may hold any code."""
    unasked = [value for _, value in leaves(argument) if not _holds(queries, value)]
    if not unasked:
        return "query"
    has_a_gap = None in results
    if all(_holds(results, value) or (has_a_gap and is_a_code(value)) for value in unasked):
        return "result"
    return "nowhere"


def _holds(data: Sequence[Any], value: object) -> bool:
    return any(whole(str(value)).search(str(leaf)) for _, leaf in leaves(list(data)))


def _line(turn: Example, found: Origins) -> str:
    query, hidden = turn.query, _passed_on_codes(turn, found)
    for name, code in hidden.items():
        query = say("note_stand_in", name=name).join(whole(code).split(query))
    steps = [
        say("note_beside").join(_call(call, found, hidden) for call in calls)
        for calls in turn.rounds
    ]
    results = [call.as_result() for calls in turn.rounds for call in calls]
    if isinstance(turn.answer, str) and asks_for_input(turn.answer, results):
        steps.append(say("note_question", question=turn.answer))
    return say(
        "note" if steps else "note_no_call", query=query, calls=say("note_after").join(steps)
    )


def _passed_on_codes(turn: Example, found: Origins) -> dict[str, str]:
    """The codes that go from the query into a call, by parameter.

    A model copies any code that it is shown, so these get a stand-in. Two codes for one
    parameter stay, since their stand-ins would look like one value.
    """
    codes = defaultdict[str, set[str]](set)
    for call in (call for calls in turn.rounds for call in calls):
        for name, value in call.arguments.items():
            if is_a_code(value) and found[id(call), name] == "query":
                codes[name].add(value)
    return {name: values.pop() for name, values in codes.items() if len(values) == 1}


def _call(call: ExampleCall, found: Origins, hidden: Mapping[str, str]) -> str:
    arguments = []
    for name, value in call.arguments.items():
        if found[id(call), name] == "result" and not isinstance(value, dict):
            arguments.append(say("note_returned", name=name))
        elif name in hidden and value == hidden[name]:
            arguments.append(say("note_given", name=name))
        else:
            arguments.append(f"{name} {to_json(value)}")
    if not arguments:
        return call.name
    return say("note_call", name=call.name, arguments=", ".join(arguments))


def known_fields(
    declared: Mapping[str, Sequence[str]], examples: Sequence[Example]
) -> dict[str, list[str]]:
    """The fields that each tool returns: those it declares, or else those seen in the examples."""
    seen = defaultdict[str, list[str]](list)
    turns = [turn for example in examples for turn in example.turns]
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
