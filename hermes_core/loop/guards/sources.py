"""Telling a model that a call which failed held a value from nowhere."""

from collections.abc import Sequence
from itertools import takewhile

from hermes_core.messages import Message, ToolResult, is_query, to_json


def unsourced_arguments(history: Sequence[Message]) -> list[str]:
    """The arguments that the last round's errors quote, and that no query or good result holds.

    A model that needs one call's result for another often fills in a placeholder.
    """
    queries = [message.content for message in history if is_query(message)]
    results = [m.content for m in history if isinstance(m, ToolResult) and m.status == "ok"]
    known = "\n".join([*queries, to_json(results)]).casefold()
    last_round = takewhile(lambda message: isinstance(message, ToolResult), reversed(history))
    names = [
        name
        for result in last_round
        if isinstance(result, ToolResult) and result.status == "error"
        for name, value in result.call.arguments.items()
        if type(value) in (str, int)
        and (text := str(value).casefold()) not in known
        and text in str(result.content).casefold()
    ]
    return list(dict.fromkeys(names))
