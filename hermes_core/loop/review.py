"""What follows a reply that has no calls: another try, or the turn's end."""

from hermes_core.assist.answers import asks_for_input, object_to_silence, object_to_untagged_call
from hermes_core.assist.nudge import Nudge
from hermes_core.assist.warnings import answer_warnings
from hermes_core.files.wording import say, with_query
from hermes_core.loop.turn import Ending, Turn
from hermes_core.messages import last_query
from hermes_core.protocol import Constraint, Reply
from hermes_core.results import Status


def review(turn: Turn, reply: Reply, constraint: Constraint) -> Nudge | None:
    """The reason to ask again, if there is one."""
    if reply.message.calls:
        return None
    if turn.tools and (untagged := object_to_untagged_call(reply, constraint)):
        turn.warn("narrated_call", untagged.cause)
        # A call that is still untagged on the retry would end the turn, so a read is forced.
        may_force = constraint.prose_only and turn.takes_calls and turn.allows("narrated_read")
        return (turn.coach.force_read(reply.untagged_call) if may_force else None) or untagged
    return object_to_silence(reply, constraint) or _second_look(turn, reply)


def ending(turn: Turn, status: Status, reply: Reply, objection: Nudge | None) -> Ending:
    answer = reply.message.content
    if not answer and status != "loop":
        turn.warn("no_answer", "the model gave no answer")
        return "error", None
    has_writes = bool(turn.may_write)
    for warning in answer_warnings(answer, turn.history, turn.sources(), has_writes=has_writes):
        turn.warn(warning.kind, warning.message)
    if status == "loop":
        return status, answer or None
    if reply.out_of_tokens:
        return "error", answer  # What there is of it is kept.
    if objection and objection.kind == "narrated":
        return "narrated", answer
    if status == "done" and asks_for_input(answer, turn.results):
        return "needs_input", answer
    return status, answer


def _second_look(turn: Turn, reply: Reply) -> Nudge | None:
    """Ask the model whether its answer is complete, and if not, give the nudge to go on."""
    is_wanted = "second_look" in turn.format.help and turn.allows("second_look")
    if not (is_wanted and turn.tools and turn.takes_calls):
        return None
    nudge = turn.coach.second_look(turn.history, is_first=not turn.second_looks)
    if not (nudge and nudge.text and turn.take_second_look()):
        return None
    if bare_id := turn.coach.id_as_answer(turn.history, reply.message.content):
        return bare_id
    question = turn.format.dialect.second_look or say("second_look")
    return None if turn.says_yes(with_query(question, last_query(turn.history))) else nudge
