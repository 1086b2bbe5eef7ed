"""Answering one request with the scripts' own prompt and step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from hermes_core.assist.answers import object_to_silence
from hermes_core.assist.coach import Coach, with_advice
from hermes_core.assist.nudge import Nudge, allows
from hermes_core.cancel import Cancel
from hermes_core.errors import RunError
from hermes_core.events import Event, Listener, TextDelta
from hermes_core.fewshot.examples import JSON_MODE
from hermes_core.files.wording import say
from hermes_core.loop.context import context_size, tokens_needed
from hermes_core.loop.step import ask_with_retries, step
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    MessageKind,
    ToolCall,
    ToolResult,
    User,
    is_query,
)
from hermes_core.parser.literals import load_strictly
from hermes_core.protocol import Backend, Constraint, Reply, Request
from hermes_core.results import Usage
from hermes_core.settings import Settings
from hermes_core.tools.schemas import call_faults, schema_faults
from hermes_fc.server.client_request import BadRequestError, ClientRequest
from prompter import Prompter, open_model

RETRIES = 2
FinishReason = Literal["stop", "length", "tool_calls"]


@dataclass(frozen=True)
class Completed:
    text: str
    calls: Sequence[ToolCall]
    finish_reason: FinishReason
    usage: Usage
    extra_fields: JsonObject  # of the response, beyond those that OpenAI defines


class _StopSequenceError(Exception):
    """Ends the step from inside its listener."""


class Completer:
    def __init__(self, settings: Settings, emit: Listener, backend: Backend | None = None) -> None:
        if "assist" not in settings.model_fields_set:  # Clients own their conversations.
            settings = settings.model_copy(update={"assist": "none"})
        self.settings = settings
        # A client's instructions and tools are written to disk only if that was asked for.
        self._may_store_prompts = "prefix_cache" in settings.model_fields_set
        self.backend, prompter = open_model(settings, emit, backend)
        for_tools = ["prompt", "scratch_pad"]  # settings that a request for JSON must not get
        shown_to_json = prompter.examples_for("", json_schema={})
        if not any(example.only_with == JSON_MODE for example in shown_to_json):
            for_tools += ["num_fewshot", "fewshot_file"]
        for_json = settings.model_copy(update=dict.fromkeys(for_tools))

        @cache
        def prompter_for(is_json: bool, think: bool) -> Prompter:
            if not is_json and think == bool(settings.think):
                return prompter
            chosen = (for_json if is_json else settings).model_copy(update={"think": think})
            return Prompter(chosen, self.backend, json_mode=is_json)

        self._prompter_for = prompter_for
        prompter_for(True, bool(settings.think))  # Validate early.

    def complete(
        self, asked: ClientRequest, cancel: Cancel, send: Callable[[str], None]
    ) -> Completed:
        """`send` gets an empty text once the request is accepted, and then the reply's text."""
        request = self._request(asked, cancel)
        dialogue = _Dialogue(self.backend, request, self.settings, _TextListener(asked.stop, send))
        send("")
        try:
            reply, objection = ask_with_retries(
                dialogue, request.constraint, dialogue.review, RETRIES
            )
        except _StopSequenceError:
            return dialogue.completed((), "stop")
        if objection and dialogue.allows(objection.kind):
            raise _no_valid_reply(objection)
        calls = reply.message.calls
        if reply.out_of_tokens:
            whole = [call for call in calls if not call_faults(call, request.tools)]
            return dialogue.completed(whole, "length")
        return dialogue.completed(calls, "tool_calls" if calls else "stop")

    def _request(self, asked: ClientRequest, cancel: Cancel) -> Request:
        schema = asked.constraint.json_schema
        query = next((m.content for m in asked.messages if is_query(m)), "")
        think = asked.sampling.get("think", bool(self.settings.think))
        prompter = self._prompter_for(bool(schema and not asked.tools), think)
        base = prompter.request(query, asked.tools, schema)
        if not (asked.tools or schema):  # A plain chat needs none of our prompt.
            base = replace(base, messages=[])
        base = base.followed_by([], "\n\n".join(filter(None, asked.instructions)))
        messages = asked.messages
        if allows(self.settings.assist, "advice"):
            may_write = [tool["function"]["name"] for tool in asked.tools]
            messages = with_advice(messages, Coach(asked.tools, may_write, prompter.format))
        return replace(
            base.followed_by(messages),
            constraint=replace(asked.constraint, enforced=self.settings.grammar),
            sampling=replace(base.sampling, **asked.sampling),
            static_messages=len(base.messages) if self._may_store_prompts else 0,
            cancel=cancel,
        )


class _Dialogue:
    """The tries at one reply. The client sees only the last."""

    def __init__(
        self, backend: Backend, request: Request, settings: Settings, listener: "_TextListener"
    ) -> None:
        self._backend, self._settings, self._listener = backend, settings, listener
        self._request, self._said = self._fitted(request), Assistant()

    def ask(self, constraint: Constraint) -> Reply:
        request = replace(self._request, constraint=constraint)
        reply = step(self._backend, request, self._listener)
        self._listener.flush()
        self._said = reply.message
        return reply

    def completed(self, calls: Sequence[ToolCall], reason: FinishReason) -> Completed:
        """The outcome. It lists the runner's messages, so a client sees all that the model saw."""
        ours = [m for m in self._request.messages if isinstance(m, User) and m.kind]
        told = [{"kind": each.kind, "content": each.content} for each in ours]
        extra = {"runner_messages": told} if told else {}
        return Completed(self._listener.sent, calls, reason, self._listener.usage, extra)

    def allows(self, kind: MessageKind) -> bool:
        return allows(self._settings.assist, kind)

    def tell(self, kind: MessageKind, text: str) -> None:
        told: list[Message] = [ToolResult(call, text, "invalid") for call in self._said.calls]
        more = [self._said, *(told or [User(text, True, kind)])]
        self._request = self._fitted(self._request.followed_by(more))

    def review(self, reply: Reply, constraint: Constraint) -> Nudge | None:
        objection = (
            None if reply.out_of_tokens else _objection(reply, constraint, self._request.tools)
        )
        if objection and self._listener.sent and not reply.message.calls:
            raise _no_valid_reply(objection)  # Sent text cannot be taken back.
        return objection

    def _fitted(self, request: Request) -> Request:
        limit = context_size(self._backend, self._settings)
        if (needed := tokens_needed(self._backend, request, limit)) >= limit:
            cause = f"the prompt needs {needed} tokens, and the context holds {limit}"
            raise BadRequestError("messages", cause, "context_length_exceeded")
        most = min(request.sampling.max_new_tokens, limit - needed)
        return replace(request, sampling=replace(request.sampling, max_new_tokens=most))


def _objection(reply: Reply, constraint: Constraint, offered: Sequence[JsonObject]) -> Nudge | None:
    """What is wrong with a reply. The grammar rules most of this out, where it can."""
    calls, mode = reply.message.calls, constraint.mode
    if calls and mode == "no_call":
        return Nudge.invalid("no call may be made", say("no_call_allowed"), constraint)
    if len(calls) > 1 and not constraint.parallel_calls:
        return Nudge.invalid("only one call may be made", say("only_one_call"), constraint)
    if calls:
        tools = [t for t in offered if constraint.allows(t["function"]["name"])]
        faults = "; ".join(fault for call in calls for fault in call_faults(call, tools))
        return Nudge.invalid(faults, say("not_run", reason=faults), constraint) if faults else None
    if mode == "must_call":
        return Nudge.invalid("a call is required", say("call_required"), constraint)
    if (schema := constraint.json_schema) is not None:
        try:
            faults = "; ".join(schema_faults(load_strictly(reply.message.content), schema))
        except ValueError as error:
            faults = str(error)
        return (
            Nudge.invalid(faults, say("invalid_json", fault=faults), constraint) if faults else None
        )
    return object_to_silence(reply, constraint) if offered else None


def _no_valid_reply(objection: Nudge) -> RunError:
    return RunError(f"the model gave no valid reply: {objection.cause}")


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
