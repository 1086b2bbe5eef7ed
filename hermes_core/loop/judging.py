"""Deciding what follows a reply that has no calls: another try, or the turn's end."""

from hermes_core.assist import objections
from hermes_core.assist.objections import Objection
from hermes_core.checks.answers import answer_warnings, narration_in
from hermes_core.loop.turn import Ending, Turn
from hermes_core.protocol import Mode, Reply
from hermes_core.results import Status


def judge_reply(turn: Turn, after_refusal: str, reply: Reply, mode: Mode) -> Objection | None:
    if reply.message.calls and mode != "no_call":
        return None
    tools, history, said = turn.tools, turn.history, reply.message.content
    may_advise = bool(tools) and mode == "may_call" and turn.allows("advice")
    # This comes first: a model that declines often goes on to tell how its tools could be called.
    if may_advise and (declining := objections.object_to_declining(said, history, after_refusal)):
        return declining
    warning, is_narration = narration_in(reply, history, tools) if tools else (None, False)
    if warning:
        turn.warn("narrated_call", warning)
    if is_narration or mode == "must_call":
        return objections.object_to_narration()
    if may_advise and (short := objections.object_to_stopping_short(said, history, tools)):
        return short
    return objections.object_to_silence(reply, mode)


def ending(turn: Turn, status: Status, reply: Reply, objection: Objection | None) -> Ending:
    answer = reply.message.content
    if objection and objection.kind == "narrated" and status != "loop":
        return "narrated", None
    if not answer and status != "loop":
        turn.warn("no_answer", "the model gave no answer")
        return "error", None
    for warning in answer_warnings(answer, turn.history):
        turn.warn(warning.kind, warning.message)
    if reply.out_of_tokens and status != "loop":
        status = "error"  # What there is of the answer is kept.
    return status, answer or None
