"""The checks on a reply that has no calls."""

from collections.abc import Sequence

from hermes_core.checks import narration
from hermes_core.checks.numbers import unsupported_numbers
from hermes_core.files.wording import say, with_query
from hermes_core.loop.retry import Objection, object_to_silence
from hermes_core.loop.turn import Turn
from hermes_core.messages import JsonObject, ToolResult, is_query
from hermes_core.protocol import Mode, Reply


def judge_reply(turn: Turn, after_refusal: str, reply: Reply, mode: Mode) -> Objection | None:
    """Object to a reply that is empty, passes off a call which never ran, or stops short."""
    tools = turn.tools
    said, is_free = reply.message.content, bool(tools) and mode == "may_call"
    if reply.message.calls and mode != "no_call":
        return None
    # This comes first: a model that declines often goes on to tell how its tools could be called.
    if is_free and after_refusal and not turn.results and narration.is_refusal(said):
        return Objection("it declines", with_query(after_refusal, _query(turn)), mode, "refusal")
    if tools and (_is_narration(turn, reply, tools) or mode == "must_call"):
        return Objection("it only tells of a call", say("call_for_real"), "must_call", "narration")
    # What follows may be only an offer, so no call is forced.
    named = [name for name in _uncalled(turn, tools) if narration.names_a_tool(said, [name])]
    if is_free and named and turn.results:
        return Objection("it stops short", say("call_it_yourself", name=named[0]), mode, "short")
    if is_free and (
        said.endswith(":") or (turn.results and narration.ends_with_a_promise(said, tools))
    ):
        return Objection("it stops short", say("make_the_call"), mode, "short")
    return object_to_silence(reply, mode)


def _query(turn: Turn) -> str:
    return next(message.content for message in reversed(turn.history) if is_query(message))


def _uncalled(turn: Turn, tools: Sequence[JsonObject]) -> list[str]:
    called = {result.call.name for result in turn.results}
    return [tool["function"]["name"] for tool in tools if tool["function"]["name"] not in called]


def _is_narration(turn: Turn, reply: Reply, tools: Sequence[JsonObject]) -> bool:
    """Prose that names no listed tool may be an ordinary answer, so it gets only the warning."""
    if reply.has_untagged_call and not narration.asks_to_see_json(_query(turn)):
        turn.warn("narrated_call", "the model wrote a call as plain text, which was not run")
        return True
    # After a call, "I ran it" may be true; only a promise is then suspect.
    ran_before = any(isinstance(message, ToolResult) for message in turn.history)
    claims = narration.claims_of_a_run(reply.message.content, tools, ran_before=ran_before)
    is_of_a_tool = any(narration.names_a_tool(claim, _uncalled(turn, tools)) for claim in claims)
    if is_of_a_tool or (claims and not turn.results):
        turn.warn("narrated_call", "the model spoke of running a tool, but had made no call")
    return is_of_a_tool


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
