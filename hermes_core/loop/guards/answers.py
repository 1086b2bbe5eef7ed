"""The checks on a reply that has no calls."""

from collections.abc import Sequence

from hermes_core.loop.guards.narration import asks_to_see_json, claims_a_run
from hermes_core.loop.guards.numbers import unsupported_numbers
from hermes_core.loop.step import Reply
from hermes_core.loop.turn import Turn
from hermes_core.messages import JsonObject, ToolResult, is_query


def is_narration(turn: Turn, reply: Reply, tools: Sequence[JsonObject]) -> bool:
    """Whether the reply passes off a call that never ran. If so, the turn gets a warning."""
    if not tools:
        return False
    query = next(m.content for m in reversed(turn.history) if is_query(m))
    # After an earlier turn's call, "I ran it" may be true; only a promise is then suspect.
    ran_before = any(isinstance(message, ToolResult) for message in turn.history)
    if reply.has_untagged_call and not asks_to_see_json(query):
        turn.warn("narrated_call", "the model wrote a call as plain text, which was not run")
    elif not turn.results and claims_a_run(reply.message.content, tools, ran_before=ran_before):
        turn.warn("narrated_call", "the model spoke of running a tool, but had made no call")
    else:
        return False
    return True


def check_answer(turn: Turn, answer: str) -> None:
    """Warn about what the record does not bear out. The answer is never rewritten."""
    if not turn.results:
        return
    if all(result.status != "ok" for result in turn.results):
        turn.warn("no_successful_call", "every call failed, so the answer rests on no result")
    queries = [message.content for message in turn.history if is_query(message)]
    results = [message.content for message in turn.history if isinstance(message, ToolResult)]
    if figures := unsupported_numbers(answer, queries, results):
        turn.warn("unsupported_number", f"in no result and not in the query: {'; '.join(figures)}")
