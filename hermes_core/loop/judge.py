"""Deciding what follows a reply that has no calls: another try, or the turn's end."""

from hermes_core.assist.answers import (
    Objection,
    asks_for_input,
    object_to_silence,
    object_to_untagged_call,
)
from hermes_core.assist.coach import Coach
from hermes_core.assist.warnings import answer_warnings
from hermes_core.files.wording import with_query
from hermes_core.loop.turn import Ending, Turn
from hermes_core.messages import SECOND_LOOK, last_query
from hermes_core.protocol import Constraint, Reply
from hermes_core.results import Status

_MOST_SECOND_LOOKS = 3  # in a turn


class Judge:
    """Checks each reply of a turn. `second_look` is the profile's question, if it has one."""

    def __init__(self, turn: Turn, coach: Coach, second_look: str) -> None:
        self._turn, self._coach = turn, coach
        self._question = second_look if turn.tools and turn.allows(SECOND_LOOK) else ""
        self._looks = 0

    def __call__(self, reply: Reply, constraint: Constraint) -> Objection | None:
        turn = self._turn
        if reply.message.calls:
            return None
        if turn.tools and (untagged := object_to_untagged_call(reply, constraint)):
            turn.warn("narrated_call", untagged.cause)
            return self._tag_the_read(reply, constraint) or untagged
        return object_to_silence(reply, constraint) or self._second_look(reply)

    def ending(self, status: Status, reply: Reply, objection: Objection | None) -> Ending:
        turn, answer = self._turn, reply.message.content
        if not answer and status != "loop":
            turn.warn("no_answer", "the model gave no answer")
            return "error", None
        for warning in answer_warnings(
            answer, turn.history, turn.sources(), has_writes=bool(turn.may_write)
        ):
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

    def _tag_the_read(self, reply: Reply, constraint: Constraint) -> Objection | None:
        """A call that is still untagged on the retry ends the turn, so a read is forced."""
        turn = self._turn
        if constraint.prose_only and turn.takes_calls and turn.allows("narrated_read"):
            return self._coach.force_read(reply.untagged_call)
        return None

    def _second_look(self, reply: Reply) -> Objection | None:
        """The model itself says whether its answer fell short."""
        turn = self._turn
        if not (self._question and turn.takes_calls) or self._looks == _MOST_SECOND_LOOKS:
            return None
        objection = self._coach.second_look(turn.history, is_first=not self._looks)
        if not (objection and objection.feedback):
            return None
        self._looks += 1
        if evident := self._coach.handle_as_answer(turn.history, reply.message.content):
            return evident
        question = with_query(self._question, last_query(turn.history))
        return None if turn.says_yes(question) else objection
