"""An example as a line of prose: its calls, and where each value came from."""

from hermes_core.checks.provenance import sources_in_example
from hermes_core.checks.questions import asks_for_input
from hermes_core.checks.value_kinds import field_name, leaves
from hermes_core.fewshot.examples import Example, ExampleCall
from hermes_core.files.wording import say
from hermes_core.messages import to_json


def as_notes(example: Example) -> str:
    """There is no tag to imitate, and no result to copy."""
    sources = sources_in_example(example.every_message())
    returned = {(path, to_json(value)) for path, value, source in sources if source == "result"}
    return "\n".join(_line(turn, returned) for turn in (example, *example.then))


def _line(turn: Example, returned: set[tuple[str, str]]) -> str:
    rounds = [
        say("note_beside").join(_call(call, returned) for call in calls) for calls in turn.rounds
    ]
    if isinstance(turn.answer, str) and asks_for_input(turn.answer):
        rounds.append(say("note_question", question=turn.answer))
    return say(
        "note" if rounds else "note_no_call", query=turn.query, calls=say("note_after").join(rounds)
    )


def _call(call: ExampleCall, returned: set[tuple[str, str]]) -> str:
    given = []
    for name, value in call.arguments.items():
        paths = [path for path, leaf in leaves(value, name) if (path, to_json(leaf)) in returned]
        is_returned = paths and not isinstance(value, dict)
        given.append(
            say("note_returned", name=field_name(name))
            if is_returned
            else f"{name} {to_json(value)}"
        )
    return say("note_call", name=call.name, arguments=", ".join(given)) if given else call.name
