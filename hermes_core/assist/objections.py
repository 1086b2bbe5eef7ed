"""Reasons to hand a reply back to the model, each with what the model is then told."""

from collections.abc import Sequence
from dataclasses import dataclass

from hermes_core.assist.levels import Kind
from hermes_core.checks import narration
from hermes_core.checks.answers import uncalled_tools
from hermes_core.files.wording import say, with_query
from hermes_core.messages import JsonObject, Message, last_query, results_of_turn
from hermes_core.protocol import Mode, Reply


@dataclass(frozen=True)
class Objection:
    cause: str
    feedback: str  # for the model
    mode: Mode  # of the next try
    kind: Kind = "invalid"  # Each kind has its own count of retries.


def object_to_silence(reply: Reply, mode: Mode) -> Objection | None:
    """A model that has only reasoned may still call. One that wrote [] has chosen not to."""
    if reply.message.calls or reply.message.content:
        return None
    if reply.has_declined or mode == "no_call":
        return Objection("it is empty", say("answer_unaided"), "no_call", "empty")
    return Objection("it is empty", say("reply_is_empty"), mode, "empty")


def object_to_narration() -> Objection:
    return Objection("it only tells of a call", say("call_for_real"), "must_call", "narrated")


def object_to_declining(answer: str, history: Sequence[Message], advice: str) -> Objection | None:
    """With tools listed, some models apologise for any question that no tool answers."""
    if not advice or results_of_turn(history) or not narration.is_refusal(answer):
        return None
    return Objection("it declines", with_query(advice, last_query(history)), "may_call", "declined")


def object_to_stopping_short(
    answer: str, history: Sequence[Message], tools: Sequence[JsonObject]
) -> Objection | None:
    """The answer may be only an offer, so the next try is not forced to call."""
    has_results = bool(results_of_turn(history))
    named = [n for n in uncalled_tools(history, tools) if narration.names_a_tool(answer, [n])]
    if has_results and named:
        feedback = say("call_it_yourself", name=named[0])
    elif answer.endswith(":") or (has_results and narration.ends_with_a_promise(answer, tools)):
        feedback = say("make_the_call")
    else:
        return None
    return Objection("it stops short", feedback, "may_call", "stopped_short")
