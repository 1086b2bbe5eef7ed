"""An example as a line of prose: its calls, and where each value came from."""

import re
from collections.abc import Collection

from hermes_core.checks.provenance import sources_in_example
from hermes_core.checks.questions import asks_for_input
from hermes_core.checks.value_kinds import field_name, leaves, names_an_identifier
from hermes_core.fewshot.examples import Example, ExampleCall
from hermes_core.files.wording import say
from hermes_core.messages import to_json


def as_notes(example: Example) -> str:
    """There is no tag to imitate, and no result to copy."""
    sources = sources_in_example(example.every_message())
    returned = {(path, to_json(value)) for path, value, source in sources if source == "result"}
    return "\n".join(_line(turn, returned) for turn in (example, *example.then))


def _line(turn: Example, returned: set[tuple[str, str]]) -> str:
    """A model copies any id that it is shown, so one that is only passed on gets a stand-in."""
    query, given = turn.query, set[str]()
    for path, value in (
        leaf for calls in turn.rounds for c in calls for leaf in leaves(c.arguments)
    ):
        if isinstance(value, str) and names_an_identifier(field_name(path)):
            stand_in = say("note_stand_in", name=field_name(path))
            query, count = re.subn(rf"(?<![\w-]){re.escape(value)}(?![\w-])", stand_in, query)
            given |= {value} if count else set()
    rounds = [
        say("note_beside").join(_call(call, returned, given) for call in calls)
        for calls in turn.rounds
    ]
    if isinstance(turn.answer, str) and asks_for_input(turn.answer):
        rounds.append(say("note_question", question=turn.answer))
    return say(
        "note" if rounds else "note_no_call", query=query, calls=say("note_after").join(rounds)
    )


def _call(call: ExampleCall, returned: set[tuple[str, str]], ids: Collection[str]) -> str:
    given = []
    for name, value in call.arguments.items():
        paths = [path for path, leaf in leaves(value, name) if (path, to_json(leaf)) in returned]
        is_returned = paths and not isinstance(value, dict)
        if is_returned or (isinstance(value, str) and value in ids):
            given.append(say("note_returned" if is_returned else "note_given", name=name))
        else:
            given.append(f"{name} {to_json(value)}")
    return say("note_call", name=call.name, arguments=", ".join(given)) if given else call.name
