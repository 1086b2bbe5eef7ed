"""What examples teach, as prose: their calls, where each value came from, and what tools return."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from hermes_core.assist.answers import asks_for_input
from hermes_core.fewshot.examples import Example, ExampleCall
from hermes_core.files.wording import say
from hermes_core.matching.text import codes_in, whole
from hermes_core.messages import JsonObject, field_name, leaves, to_json
from hermes_core.tools.ranking import stem, words

Origin = Literal["query", "result", "nowhere"]
Origins = dict[tuple[int, str], Origin]  # by the id of a call, and the name of its parameter
StandIns = dict[str, str]  # names, by the lower-case values that they stand for
# A value inside a statement, as in WHERE name LIKE '%Ana%' AND id = 7
_LITERAL = re.compile(r"(?<!\w)'%?([^'%]+)%?'|[=<>] ?(\d[\d.]*)")
_MOST_FIELDS = 12


def as_notes(example: Example) -> str:
    """A line for each turn. It gives the model no tag to imitate, and no result to copy."""
    found, hidden = origins(example), _stand_ins(example)
    return "\n".join(_line(turn, found, hidden) for turn in example.turns)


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
    # The user's "Accept" gave "accepted", even if some result holds that word too.
    stems = {stem(word) for query in queries for word in words(query)}
    if all(str(v).isalpha() and str(v).islower() and stem(str(v)) in stems for v in unasked):
        return "nowhere"
    has_a_gap = None in results
    if all(_holds(results, value) or (has_a_gap and is_a_code(value)) for value in unasked):
        return "result"
    return "nowhere"


def _holds(data: Sequence[Any], value: object) -> bool:
    return any(whole(str(value)).search(str(leaf)) for _, leaf in leaves(list(data)))


def _line(turn: Example, found: Origins, hidden: StandIns) -> str:
    steps = [
        say("note_beside").join(_call(call, found, hidden) for call in calls)
        for calls in turn.rounds
    ]
    results = [call.as_result() for call in turn.calls]
    if isinstance(turn.answer, str) and asks_for_input(turn.answer, results):
        returned = leaves([{"value": call.result} for call in turn.calls])
        offered = {str(value).lower(): field_name(path) for path, value in returned}
        steps.append(say("note_question", question=_in_text(turn.answer, offered | hidden)))
    query, calls = _in_text(turn.query, hidden), say("note_after").join(steps)
    return say("note" if steps else "note_no_call", query=query, calls=calls)


def _stand_ins(example: Example) -> StandIns:
    """A name for each value that goes unchanged from a query into a call.

    A model copies the values that it is shown. One stays only if it may teach a convention: if
    it is respelled, or another value may be made from it, as dahl.i is from Ivo Dahl.
    """
    queries = [turn.query for turn in example.turns]
    calls = [call for turn in example.turns for call in turn.calls]
    values: list[tuple[str, str]] = []
    for path, value in (leaf for call in calls for leaf in leaves(call.arguments)):
        literals = [("value", text or number) for text, number in _LITERAL.findall(str(value))]
        is_whole = _holds(queries, value) or not literals
        values += [(field_name(path), str(value))] if is_whole else literals
    made = {word for _, value in values if not _holds(queries, value) for word in words(value)}
    hidden, uses = StandIns(), Counter[str]()
    for name, value in values:
        spellings = max((whole(value).findall(query) for query in queries), key=len)
        may_teach = made and (len(spellings) > 1 or made.intersection(words(value)))
        is_hidden = value.lower() in map(str.lower, spellings) and not may_teach
        if (is_hidden or (spellings and is_a_code(value))) and value.lower() not in hidden:
            uses[name] += 1
            hidden[value.lower()] = f"{name} {uses[name]}" if uses[name] > 1 else name
    return hidden


def _in_text(text: str, hidden: StandIns) -> str:
    """The text with stand-ins. The longest value goes first, since it may hold another."""
    values = sorted(hidden, key=len, reverse=True)
    pattern = "|".join(f"({whole(value).pattern})" for value in values) or "(?!)"

    def stand_in(found: re.Match[str]) -> str:
        return say("note_stand_in", name=hidden[values[(found.lastindex or 1) - 1]])

    return re.sub(pattern, stand_in, text, flags=re.I)


def _in_data(data: Any, hidden: StandIns) -> Any:
    if isinstance(data, dict):
        return {key: _in_data(item, hidden) for key, item in data.items()}
    if isinstance(data, list):
        return [_in_data(item, hidden) for item in data]
    if name := hidden.get(str(data).lower()):
        return say("note_stand_in", name=name)
    return _LITERAL.sub(lambda m: _in_text(m[0], hidden), data) if isinstance(data, str) else data


def _call(call: ExampleCall, found: Origins, hidden: StandIns) -> str:
    arguments = []
    for name, value in call.arguments.items():
        if found[id(call), name] == "result" and not isinstance(value, dict):
            arguments.append(say("note_returned", name=name))
        elif hidden.get(str(value).lower()) == name:
            arguments.append(say("note_given", name=name))
        else:
            arguments.append(f"{name} {to_json(_in_data(value, hidden))}")
    if not arguments:
        return call.name
    return say("note_call", name=call.name, arguments=", ".join(arguments))


def known_fields(
    declared: Mapping[str, Sequence[str]], examples: Sequence[Example]
) -> dict[str, list[str]]:
    """The fields that each tool returns: those it declares, or else those seen in the examples."""
    seen = defaultdict[str, list[str]](list)
    turns = [turn for example in examples for turn in example.turns]
    for call in (call for turn in turns for call in turn.calls):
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
