"""Telling a model where to get a value that a tool has just rejected.

A model that needs one call's result for another often fills in a placeholder, or the nearest thing
in the query. Left with the error alone, it gives up.
"""

import re
from collections.abc import Sequence

from hermes_core.files.wording import say
from hermes_core.messages import ToolResult

_UNKNOWN = re.compile(r"\b(?:unknown|no such|invalid) ([a-z]+)|\b([a-z]+) not found")


def advice_on_rejected_values(results: Sequence[ToolResult], round_size: int) -> str | None:
    """`results` are the turn's. A parameter is pointed out once, since the value may be right."""
    earlier, latest = _rejected(results[:-round_size]), _rejected(results[-round_size:])
    tool, name = next((each for each in latest if each not in earlier), ("", ""))
    if not tool:
        return _advice_after_a_lookup(results[:-round_size], results[-round_size:])
    gave_values = [result.status == "ok" and result.call.name != tool for result in results]
    if any(gave_values[-round_size:]):  # It did not wait for the call that it made beside this one.
        return say("take_from_results", tool=tool, name=name)
    return say("look_it_up", name=name, source=say("a_result" if any(gave_values) else "the_error"))


def _advice_after_a_lookup(
    earlier: Sequence[ToolResult], latest: Sequence[ToolResult]
) -> str | None:
    """With the value in hand, a model tends to make up what the failed call would have given."""
    for tool, name in _rejected(earlier[-1:]):
        if all(result.status == "ok" and result.call.name != tool for result in latest):
            return say("call_again", tool=tool, name=name)
    return None


def _rejected(results: Sequence[ToolResult]) -> list[tuple[str, str]]:
    """The tools and parameters that an error is about."""
    failed = [result for result in results if result.status == "error"]
    return [(result.call.name, name) for result in failed for name in _blamed(result)]


def _blamed(result: ToolResult) -> list[str]:
    """The error quotes the value, or else calls its kind unknown, as in "no such customer"."""
    error = str(result.content).casefold()
    values = {name: v for name, v in result.call.arguments.items() if type(v) in (str, int)}
    quoted = [name for name, value in values.items() if str(value).casefold() in error]
    kinds = {word for found in _UNKNOWN.findall(error) for word in found if word}
    return quoted or [name for name in values if kinds & set(re.findall("[a-z]+", name.lower()))]
