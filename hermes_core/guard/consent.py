"""A write runs on a person's yes: given beforehand, at a prompt, or as a reply to a question."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Final

from hermes_core.cancel import Cancel
from hermes_core.files.wording import say
from hermes_core.messages import Assistant, Message, ToolCall, ToolResult, results_of_turn, to_json
from hermes_core.tools.definition import Tool
from hermes_core.tools.execution import resolve
from hermes_core.tools.loading import matches

# Only True approves. A text is the reason for a no.
Decision = object | Awaitable[object]
Approve = Callable[[ToolCall], Decision]
NOBODY_TO_ASK: Final = object()  # a Decision: end the turn with a question to the user
_YES_WORD = (
    r"y|yes|yeah|yep|ok|okay|sure|go ahead|do it|(?:please )?proceed|(?:i )?confirm"
    r"|(?:that's|that is) (?:correct|right)|ja|oui|s[i\u00ed]|sim|\u0434\u0430"
    r"|\u662f\u7684?|\u597d\u7684?|\u306f\u3044"
)
_COURTESY = r"please|thanks|thank you|bitte|danke|merci|por favor|gracias"
_MARKS = r"[\s,.!\u3002\uff01\uff0c]"
_YES = re.compile(
    rf"(?i)\s*(?:{_YES_WORD})(?:{_MARKS}+(?:{_YES_WORD}|{_COURTESY})){{0,4}}{_MARKS}*"
)


@dataclass(frozen=True)
class Consent:
    """Decides whether a call may run. `allowed` holds the names and patterns that run unasked.

    With no `approve`, a Python function runs unasked too, unless it is marked as dangerous.
    """

    allowed: Sequence[str] = ()
    approve: Approve | None = None

    def __call__(self, tool: Tool, call: ToolCall, cancel: Cancel) -> ToolResult | None:
        """None if the call may run, or else the result that refuses it."""
        needs_yes = tool.needs_approval or (self.approve and not tool.options.read_only)
        if not call.doubt and (not needs_yes or matches(tool, self.allowed)):
            return None
        answer = resolve(self.approve(call), cancel.check) if self.approve else None
        if answer is True or (answer is None and call.is_confirmed and not tool.needs_approval):
            return None
        if answer is NOBODY_TO_ASK or (answer is None and call.doubt):
            content = say("not_run", reason=say("unconfirmed"))
            return ToolResult(call, content, "invalid", note=call.doubt, rule="unconfirmed")
        reason = answer.strip() if isinstance(answer, str) else ""
        content = say("refused", reason=reason) if reason else say("not_approved")
        rule: Final = "refused_by_user" if reason or call.doubt else ""
        return ToolResult(call, content, "denied", note=reason, rule=rule)


def is_yes(reply: str) -> bool:
    """Whether the whole reply is a yes. One that only starts like it, as "ok no" does, is not."""
    return bool(_YES.fullmatch(reply.replace("\u2019", "'")))


def question_for_the_user(history: Sequence[Message]) -> Assistant | None:
    """The question that ends the turn, if a call waits for a person and none could be asked."""
    if not (waiting := _waiting(history)):
        return None
    call = f"{waiting.call.name} {to_json(waiting.call.arguments)}"
    text = say("confirm_call", call=call, doubt=f"{waiting.note} " if waiting.note else "")
    return Assistant(text, by_runner=True, kind="question")


def confirmed_call(history: Sequence[Message]) -> Assistant | None:
    """The call that the last message asked about, if the user's reply is yes."""
    *earlier, reply = history
    was_asked = earlier and isinstance(earlier[-1], Assistant) and earlier[-1].kind == "question"
    if not (was_asked and is_yes(reply.content) and (waiting := _waiting(earlier))):
        return None
    held = waiting.call
    call = ToolCall(held.name, held.arguments, sources=dict.fromkeys(held.sources, "user"))
    call = replace(call, is_confirmed=True)
    return Assistant(calls=(call,), by_runner=True, kind="confirmed")


def _waiting(history: Sequence[Message]) -> ToolResult | None:
    return next((each for each in results_of_turn(history) if each.rule == "unconfirmed"), None)
