"""A reply that has no calls: whether to ask the model again, and whether it asks the user."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hermes_core.assist.nudge import Nudge
from hermes_core.files.wording import say
from hermes_core.messages import ToolResult
from hermes_core.protocol import Constraint, Reply

_REQUEST = re.compile(
    r"\b(?:please|kindly|(?:could|can|would|will) you(?: please| kindly)?|need you to)"
    r" (?:provide|give|tell|specify|share|confirm|clarify|supply|let me know (?:wh|the|your|how))"
    r"|\bI(?:'ll| will|'d| would)? (?:first )?(?:need|require) (?:to know|your|the|an?|more)\b"
    r"|\b(?:which|welche\w*|quel\w*|cu[a\u00e1]l\w*)\b.*\?$|\bbitte (?:geben|nennen|teilen)\b",
    re.I,
)
_OFFER = re.compile(r"\b(?:anything|something|what) else\b|\bif you\b|\bhow (?:can|may) I\b", re.I)


def object_to_silence(reply: Reply, constraint: Constraint) -> Nudge | None:
    """The nudge for an empty reply. It rules out calls if the model declined them with []."""
    if reply.message.calls or reply.message.content:
        return None
    if reply.has_declined or constraint.mode == "no_call":
        no_call = replace(constraint, mode="no_call")
        return Nudge("empty", say("answer_unaided"), no_call, "it is empty")
    return Nudge("empty", say("empty"), constraint, "it is empty")


def object_to_untagged_call(reply: Reply, constraint: Constraint) -> Nudge | None:
    if reply.message.calls or not reply.untagged_call:
        return None
    cause = "the model wrote a call as plain text, which was not run"
    return Nudge("narrated", say("narrated"), replace(constraint, prose_only=True), cause)


def asks_for_input(answer: str, results: Sequence[ToolResult] = ()) -> bool:
    """Whether an answer waits for the user. After a call that worked, a mere question does not."""
    prose = re.sub(r'```.*?```|"[^"\n]*"', "", answer.replace("\u2019", "'"), flags=re.S)
    sentences = [each.strip(" *_-") for each in re.split(r"(?<=[.!?\uff1f])\s+|\n", prose.strip())]
    asked = [each for each in sentences if not _OFFER.search(each)]
    if any(map(_REQUEST.search, asked)):
        return True
    if results and not results[-1].failed_or_empty:
        return False
    is_open = [each.endswith(("?", "\uff1f")) for each in sentences[-2:] if each in asked]
    is_an_offer = len(sentences) > 1 and re.match(r"(?:Would|Do) you (?:like|want)", sentences[-1])
    return any(is_open) and not is_an_offer
