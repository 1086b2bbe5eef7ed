"""What the record does not bear out in an answer. The answer is never rewritten."""

import re
from collections.abc import Iterator, Sequence

from hermes_core.checks import narration
from hermes_core.checks.claims import unsourced_values
from hermes_core.checks.numbers import unsupported_numbers
from hermes_core.checks.provenance import UNSOURCED, Provenance
from hermes_core.checks.value_kinds import kind_of, leaves
from hermes_core.messages import (
    JsonObject,
    Message,
    ToolResult,
    is_query,
    last_query,
    results_of_turn,
)
from hermes_core.protocol import Reply
from hermes_core.results import TurnWarning


def uncalled_tools(history: Sequence[Message], tools: Sequence[JsonObject]) -> list[str]:
    called = {result.call.name for result in results_of_turn(history)}
    return [tool["function"]["name"] for tool in tools if tool["function"]["name"] not in called]


def narration_in(
    reply: Reply, history: Sequence[Message], tools: Sequence[JsonObject]
) -> tuple[str | None, bool]:
    """A warning, and whether it is certain. Prose that names no listed tool may be an answer."""
    if reply.has_untagged_call and not narration.asks_to_see_json(last_query(history)):
        return "the model wrote a call as plain text, which was not run", True
    # After a call, "I ran it" may be true; only a promise is then suspect.
    ran_before = any(isinstance(message, ToolResult) for message in history)
    claims = narration.claims_of_a_run(reply.message.content, tools, ran_before=ran_before)
    is_of_a_tool = any(narration.names_a_tool(c, uncalled_tools(history, tools)) for c in claims)
    if is_of_a_tool or (claims and not results_of_turn(history)):
        return "the model spoke of running a tool, but had made no call", is_of_a_tool
    return None, False


def answer_warnings(
    answer: str, history: Sequence[Message], known: Provenance, tools: Sequence[JsonObject]
) -> Iterator[TurnWarning]:
    latest = results_of_turn(history)
    values = unsourced_values(answer, known, tools)
    # With no call, the answer may be general knowledge, which has names of its own but no ids.
    if values := [value for value in values if latest or re.search(r"[@_]|-\d{3}", value)]:
        yield TurnWarning(
            "unsupported_value", f"in no result and not in the query: {'; '.join(values)}"
        )
    if not latest:
        return
    for call in (result.call for result in latest if result.status == "ok" and not result.note):
        for path, value in leaves(call.arguments):
            is_an_id = kind_of(path, value) == "identifier" and not str(value).isalpha()
            if is_an_id and call.sources.get(path) in UNSOURCED:
                yield TurnWarning(
                    "unsupported_value", f"{call.name} ran with a guessed {path}: {value}"
                )
    if all(result.status != "ok" for result in latest):
        yield TurnWarning(
            "no_successful_call", "every call failed, so the answer rests on no result"
        )
    queries = [message.content for message in history if is_query(message)]
    results = [message.content for message in history if isinstance(message, ToolResult)]
    if figures := unsupported_numbers(answer, queries, results):
        listed = "; ".join(figures)
        yield TurnWarning("unsupported_number", f"in no result and not in the query: {listed}")
