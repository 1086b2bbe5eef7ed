"""Deciding what follows a reply that has no calls: another try, or the turn's end."""

from collections.abc import Collection
from dataclasses import dataclass

from hermes_core.assist import objections
from hermes_core.assist.advice import Coach
from hermes_core.assist.objections import Objection
from hermes_core.checks.answers import answer_warnings, narration_in
from hermes_core.checks.claims import copied_facts, has_a_new_name, unmade_change
from hermes_core.checks.provenance import Provenance
from hermes_core.checks.questions import asks_for_input
from hermes_core.files.wording import say
from hermes_core.loop.turn import Ending, Turn
from hermes_core.protocol import Constraint, Reply
from hermes_core.results import Status


@dataclass(frozen=True)
class Judge:
    """Checks each reply of a turn. `may_write` names the tools that are not read-only."""

    turn: Turn
    may_write: Collection[str]
    after_refusal: str
    coach: Coach

    def __call__(self, reply: Reply, constraint: Constraint) -> Objection | None:
        turn = self.turn
        if reply.message.calls and turn.takes_calls:
            return None
        tools, history, said = turn.tools, turn.history, reply.message.content
        may_advise = bool(tools) and constraint.mode == "may_call" and turn.allows("advice")
        progress = self.coach.progress(history) if may_advise else None
        # This comes first: a model that declines often tells how its tools could be called.
        declining = progress and objections.object_to_declining(said, progress, self.after_refusal)
        if declining and (declining.constraint.only_tools or not reply.has_untagged_call):
            return declining
        if narrated := self._narrated(reply, constraint):
            return narrated
        known = turn.provenance()
        if progress and progress.results and progress.is_about_the_tools():
            is_guessing = has_a_new_name(said, known) or any(
                answer_warnings(said, history, known, tools)
            )
            if gap := objections.object_to_a_gap(said, progress, is_guessing=is_guessing):
                return gap
        if unfounded := self._unfounded(said, known):
            return unfounded
        if progress and (short := objections.object_to_stopping_short(said, history, tools)):
            return short
        return objections.object_to_silence(reply, constraint)

    def ending(self, status: Status, reply: Reply, objection: Objection | None) -> Ending:
        turn, answer = self.turn, reply.message.content
        objection = self._unfounded(answer, turn.provenance()) or objection
        if objection and objection.kind == "unfounded":
            turn.warn("unsupported_claim", objection.cause)
        if objection and objection.kind in ("narrated", "unfounded"):
            return "loop" if status == "loop" else "narrated", None
        if not answer and status != "loop":
            turn.warn("no_answer", "the model gave no answer")
            return "error", None
        for warning in answer_warnings(answer, turn.history, turn.provenance(), turn.tools):
            turn.warn(warning.kind, warning.message)
        if reply.out_of_tokens and status != "loop":
            return "error", answer  # What there is of it is kept.
        is_stuck = _lacks_a_value(turn) and self.coach.progress(turn.history).is_about_the_tools()
        if status == "done" and (asks_for_input(answer) or is_stuck):
            return "needs_input", answer
        return status, answer or None

    def _narrated(self, reply: Reply, constraint: Constraint) -> Objection | None:
        turn = self.turn
        warning, is_certain = (
            narration_in(reply, turn.history, turn.tools) if turn.tools else (None, False)
        )
        if warning:
            turn.warn("narrated_call", warning)
        if not (is_certain or constraint == Constraint("must_call")):
            return None
        is_about_the_tools = self.coach.progress(turn.history).is_about_the_tools()
        return objections.object_to_narration(is_forced=is_about_the_tools or bool(turn.results))

    def _unfounded(self, answer: str, known: Provenance) -> Objection | None:
        turn = self.turn
        if turn.tools and (
            claim := unmade_change(answer, turn.history, turn.tools, self.may_write)
        ):
            cause = f'the answer says "{claim}", but no tool made that change'
            return Objection(cause, say("nothing_changed"), Constraint(), "unfounded")
        if copied := copied_facts(answer, known):
            cause = "the answer repeats a fact of an example"
            return Objection(cause, say("copied_fact", value=copied[0]), Constraint(), "unfounded")
        return None


def _lacks_a_value(turn: Turn) -> bool:
    """The last call was refused for a value that only the user can give."""
    return any(r.status == "invalid" and say("look_or_ask") in r.content for r in turn.results[-1:])
