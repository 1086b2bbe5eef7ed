"""Reasons to hand a reply back to the model, each with what the model is then told."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hermes_core.assist.advice import with_a_given_id
from hermes_core.assist.levels import Kind
from hermes_core.assist.links import Link
from hermes_core.assist.progress import Progress
from hermes_core.checks import narration
from hermes_core.checks.answers import uncalled_tools
from hermes_core.checks.evidence import Evidence
from hermes_core.checks.questions import asks_for_input
from hermes_core.checks.value_kinds import kind_of, leaves
from hermes_core.files.wording import say, with_query
from hermes_core.messages import JsonObject, Message, ToolResult, last_query, results_of_turn
from hermes_core.protocol import Constraint, Reply

_WANTS_AN_ID = re.compile(r"\b(?:ids?|keys?|codes?|sku|reference|any|list)\b", re.I)
_LACKS_DATA = re.compile(r"access|personal|specific|data|record|(?:not|n.t) (?:have|see)", re.I)


@dataclass(frozen=True)
class Objection:
    cause: str
    feedback: str  # for the model
    constraint: Constraint  # of the next try
    kind: Kind = "invalid"  # Each kind has its own count of retries.


def object_to_silence(reply: Reply, constraint: Constraint) -> Objection | None:
    """A model that has only reasoned may still call. One that wrote [] has chosen not to."""
    if reply.message.calls or reply.message.content:
        return None
    if reply.has_declined or constraint.mode == "no_call":
        return Objection(
            "it is empty", say("answer_unaided"), replace(constraint, mode="no_call"), "empty"
        )
    return Objection("it is empty", say("reply_is_empty"), constraint, "empty")


def object_to_narration(*, is_forced: bool) -> Objection:
    """A call that is forced on a general question is nonsense."""
    feedback = say("call_for_real" if is_forced else "call_or_answer")
    return Objection(
        "it only tells of a call",
        feedback,
        Constraint("must_call" if is_forced else "may_call"),
        "narrated",
    )


def object_to_declining(answer: str, progress: Progress, after_refusal: str) -> Objection | None:
    """With tools listed, some models apologise for any question, or ask for a given id."""
    is_a_question, is_a_refusal = asks_for_input(answer), narration.is_refusal(answer)
    if progress.results or not (is_a_refusal or (is_a_question and _WANTS_AN_ID.search(answer))):
        return None
    if advice := with_a_given_id(progress):
        return Objection("it declines", advice.text, advice.constraint, "declined")
    if (
        is_a_refusal
        and _LACKS_DATA.search(answer)
        and progress.is_about_the_tools()
        and (tools := progress.searches(""))
    ):
        feedback = say("search_for_it", tools=" or ".join(tools), query=progress.query[:300])
        held = Constraint("must_call", only_tools=tuple(tools))
        return Objection("it declines", feedback, held, "declined")
    if is_a_question or not after_refusal:
        return None
    return Objection(
        "it declines", with_query(after_refusal, progress.query), Constraint(), "declined"
    )


def object_to_stopping_short(
    answer: str, history: Sequence[Message], tools: Sequence[JsonObject]
) -> Objection | None:
    """The answer may be only an offer, so the next try is not forced to call."""
    has_results = bool(results_of_turn(history))
    offers = narration.without_denials(answer)
    named = [n for n in uncalled_tools(history, tools) if narration.names_a_tool(offers, [n])]
    if named and (has_results or narration.leaves_it_to_the_user(answer, last_query(history))):
        feedback = say("call_it_yourself", name=named[0])
    elif answer.endswith(":") or (has_results and narration.ends_with_a_promise(answer, tools)):
        feedback = say("make_the_call")
    else:
        return None
    return Objection("it stops short", feedback, Constraint(), "stopped_short")


def object_to_a_gap(answer: str, progress: Progress, *, is_guessing: bool) -> Objection | None:
    """A look-up is open, and the answer says that something is missing, or has a stand-in."""
    query, links, results = progress.query, progress.follow_ups(), progress.results
    if not links or any(
        each.status == "ok" and progress.writes(each.call.name) for each in results
    ):
        return None
    tools = [link.tool for link in links]
    if named := [tool for tool in dict.fromkeys(tools) if narration.names_a_tool(answer, [tool])]:
        tools = named if narration.admits_a_gap(answer) or "call " in answer else []
    elif narration.admits_a_gap(answer) or is_guessing:
        tools = progress.likeliest(tools, "")
    elif stand_ins := _ids_in_place_of_an_answer(answer, query, results[-1], links):
        tools = progress.likeliest([link.tool for link in stand_ins], stand_ins[0].parameter)
    else:
        tools = list(dict.fromkeys(progress.promising(tools, answer)))
    if not tools:
        return None
    feedback = say("fill_the_gap", tools=" or ".join(tools), query=query[:300])
    return Objection(
        "it stops short",
        feedback,
        Constraint("must_call", only_tools=tuple(tools)),
        "stopped_short",
    )


def _ids_in_place_of_an_answer(
    answer: str, query: str, latest: ToolResult, links: list[Link]
) -> list[Link]:
    """As in "It was booked by cus_17", when no id was asked for and there is nothing else."""
    said, asked = Evidence([answer]), Evidence([query])
    new = [(p, v) for p, v in leaves(latest.content) if said.holds(v) and not asked.holds(v)]
    has_content = any(len(str(v)) > 2 and kind_of(p, v) != "identifier" for p, v in new)
    is_a_pick = "which" in query.lower() and any("[1]" in p for p, _ in leaves(latest.content))
    if has_content or is_a_pick or _WANTS_AN_ID.search(query):
        return []
    return [link for link in links if any(link.value == value for _, value in new)]
