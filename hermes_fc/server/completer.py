"""Answering one question with the scripts' own prompt and step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hermes_core.cancel import Cancel
from hermes_core.errors import RunError
from hermes_core.events import Event, Listener, TextDelta
from hermes_core.loop.step import Reply, step
from hermes_core.messages import Message, System, ToolCall, ToolResult, User, is_query
from hermes_core.parser.literals import load_strictly
from hermes_core.prompting import feedback
from hermes_core.protocol import Backend, Request
from hermes_core.results import Usage
from hermes_core.settings import Settings
from hermes_core.tools.schemas import call_faults, schema_faults
from hermes_fc.server.question import BadRequestError, Question
from prompter import Prompter, open_model

MAX_TRIES = 3


@dataclass(frozen=True)
class Completed:
    text: str
    calls: Sequence[ToolCall]
    finish_reason: Literal["stop", "length", "tool_calls"]
    usage: Usage


class _StopSequenceError(Exception):
    """Ends the step from inside its listener."""


class Completer:
    """Not for several threads at once: there is one model, with one cache."""

    def __init__(self, settings: Settings, emit: Listener, backend: Backend | None = None) -> None:
        self.settings = settings
        self.backend, self._tool_prompter = open_model(settings, emit, backend)
        for_json = settings.model_copy(
            update=dict.fromkeys(("prompt", "scratch_pad", "num_fewshot", "fewshot_file"))
        )
        self._json_prompter = Prompter(for_json, self.backend.model_name, json_mode=True)

    def complete(
        self, question: Question, cancel: Cancel, send: Callable[[str], None]
    ) -> Completed:
        """`send` gets an empty text once the question is accepted, and then the reply's text."""
        request = self._fitted(self._request(question, cancel))
        send("")
        listener = _TextListener(question.stop, send)
        for _ in range(MAX_TRIES):
            try:
                reply = step(self.backend, request, listener)
            except _StopSequenceError:
                return Completed(listener.sent, (), "stop", listener.usage)
            listener.flush()
            calls, fault = reply.message.calls, _fault(reply, request)
            if reply.out_of_tokens:
                whole = [call for call in calls if not call_faults(call, request.tools)]
                return Completed(listener.sent, whole, "length", listener.usage)
            if not fault:
                reason: Literal["stop", "tool_calls"] = "tool_calls" if calls else "stop"
                return Completed(listener.sent, calls, reason, listener.usage)
            if not (calls or reply.faults) and listener.sent:  # Sent text cannot be taken back.
                break
            request = self._fitted(_second_chance(request, reply, fault))
        raise RunError(f"the model gave no valid reply: {fault}")

    def _request(self, question: Question, cancel: Cancel) -> Request:
        conversation, schema = question.conversation, question.constraint.json_schema
        query = next((m.content for m in conversation.messages if is_query(m)), "")
        prompter = self._tool_prompter if question.tools or not schema else self._json_prompter
        base = prompter.request(self.backend, query, question.tools, schema)
        opening = list(base.messages) if question.tools or schema else []
        if instructions := "\n\n".join(filter(None, conversation.instructions)):
            opening.insert(1, System(self.backend.escape.text(instructions)))
        return replace(
            base,
            messages=[*opening, *conversation.messages],
            constraint=replace(question.constraint, enforced=self.settings.grammar),
            sampling=replace(base.sampling, **question.sampling),
            static_messages=0,  # Nothing that a client sends is written to disk.
            cancel=cancel,
        )

    def _fitted(self, request: Request) -> Request:
        needed, limit = self.backend.count_tokens(request), self.settings.max_context
        if needed >= limit:
            cause = f"the prompt needs {needed} tokens, and the context holds {limit}"
            raise BadRequestError("messages", cause, "context_length_exceeded")
        most = min(request.sampling.max_new_tokens, limit - needed)
        return replace(request, sampling=replace(request.sampling, max_new_tokens=most))


def _fault(reply: Reply, request: Request) -> str | None:
    """What is wrong with a reply. The grammar rules most of this out, where it can."""
    message, constraint = reply.message, request.constraint
    allowed = [t for t in request.tools if constraint.only_tool in (None, t["function"]["name"])]
    faults = [*reply.faults, *(f for call in message.calls for f in call_faults(call, allowed))]
    if len(message.calls) > 1 and not constraint.parallel_calls:
        faults.append("only one call may be made")
    if faults or message.calls:
        return "; ".join(faults) or None
    if constraint.mode == "must_call":
        return "a call is required"
    if constraint.json_schema is not None:
        try:
            return "; ".join(schema_faults(load_strictly(message.content), constraint.json_schema))
        except ValueError as error:
            return str(error)
    return "it is empty" if request.tools and not message.content else None


def _second_chance(request: Request, reply: Reply, fault: str) -> Request:
    constraint, said = request.constraint, reply.message
    told: list[Message] = [ToolResult(call, f"Not run: {fault}", "invalid") for call in said.calls]
    if reply.faults:
        told.append(User(feedback.unreadable_calls(reply.faults)))
    elif not told and constraint.mode == "must_call":
        told.append(User(feedback.CALL_FOR_REAL))
    elif not told:
        results = [m for m in request.messages if isinstance(m, ToolResult)]
        told.append(User(feedback.answer_now(results), by_runner=True))
        constraint = replace(constraint, mode="no_call")
    return replace(request, messages=[*request.messages, said, *told], constraint=constraint)


class _TextListener:
    """Passes text on, but holds back what may be the start of a stop sequence."""

    def __init__(self, stop: Sequence[str], send: Callable[[str], None]) -> None:
        self._stop, self._send = [text for text in stop if text], send
        self._held = self.sent = ""
        self.usage = Usage()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Usage):
            self.usage += event
        elif isinstance(event, TextDelta) and not event.is_reasoning:
            self._held = held = self._held + event.text
            if found := [held.index(text) for text in self._stop if text in held]:
                self._pass_on(min(found))
                raise _StopSequenceError
            starts = range(len(held))
            unsure = (i for i in starts if any(text.startswith(held[i:]) for text in self._stop))
            self._pass_on(next(unsure, len(held)))

    def flush(self) -> None:
        self._pass_on(len(self._held))

    def _pass_on(self, length: int) -> None:
        text, self._held = self._held[:length], self._held[length:]
        if text:
            self.sent += text
            self._send(text)
