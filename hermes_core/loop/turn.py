"""One turn of a session: its history, its clock, its context and how it ends."""

import re
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Self

from hermes_core.assist.coach import Coach, request_for_an_answer
from hermes_core.assist.nudge import allows
from hermes_core.assist.warnings import undone_writes, unit_warnings
from hermes_core.cancel import Cancel
from hermes_core.errors import RunError, Terminated, TurnTimeoutError, UsageError
from hermes_core.events import Event, Listener, MessageAdded, ModelSwitched, Notice, TurnEnded
from hermes_core.files.wording import say
from hermes_core.guard.conventions import Conventions
from hermes_core.guard.sources import Sources, conventions_of
from hermes_core.limits import MAX_QUERY_CHARS
from hermes_core.loop.context import context_size, shrink, tokens_needed
from hermes_core.loop.step import step
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    MessageKind,
    ToolCall,
    ToolResult,
    User,
)
from hermes_core.prompting.chat_format import ChatFormat
from hermes_core.protocol import Backend, Constraint, Reply, Request
from hermes_core.record.sessions import Recorder
from hermes_core.results import CallOutcome, Result, Status, TurnWarning, Usage, WarningKind
from hermes_core.settings import Assist, Settings

Ending = tuple[Status, str | None]
MIN_REPLY_TOKENS = 16
_MOST_SECOND_LOOKS = 3


class Turn:
    """All the state of a turn. Inside `with turn`, call `begin` and `end`; then read `result`.

    `base` is the request before any conversation: the prompt, the examples and the settings.
    """

    result: Result

    def __init__(
        self,
        backend: Backend,
        base: Request,
        settings: Settings,
        record: Recorder,
        emit: Listener,
        may_write: Collection[str] = (),
        *,
        takes_calls: bool = False,
    ) -> None:
        self._backend, self._base, self.may_write = backend, base, may_write
        self._max_context, self._timeout = context_size(backend, settings), settings.timeout
        self._assist, self._today = settings.assist, settings.today
        self._record, self._listener = record, emit
        self.session_id = record.session_id
        self.history = record.session()
        self.cancel, self._started = Cancel(), time.perf_counter()
        self._ending: Ending = "error", None
        self.error: Exception | None = None
        self.takes_calls = takes_calls  # If false, `ask` rejects calls.
        assert isinstance(base.format, ChatFormat)
        self.format, self.second_looks = base.format, 0
        self._in_context = list(self.history)  # the history, shortened to fit
        self._start = len(self.history)
        self._warnings: list[TurnWarning] = []
        self._unit_warnings: dict[str, list[TurnWarning]] = {}  # by call id; shown if it runs
        self._usage = Usage()

    @property
    def results(self) -> list[ToolResult]:
        return [m for m in self.history[self._start :] if isinstance(m, ToolResult)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        """Record how the turn ended. An interruption or a failed run becomes its status."""
        match error:
            case KeyboardInterrupt():
                self._ending = "interrupted", None
            case TurnTimeoutError():
                self.warn("timeout", str(error))
                self._ending = "timeout", None
            case RunError() | UsageError():
                self.warn("error", str(error))
                self._ending, self.error = ("error", None), error
            case BaseException():
                return False
        if isinstance(error, UsageError) and not self.results:  # Nothing has run, so it is raised.
            self._record(TurnEnded(self._result(self._ending, 0.0)))
            return False
        self.result = self._finish(self._ending, time.perf_counter() - self._started)
        return not isinstance(error, Terminated)

    def begin(self, query: str, seconds_spent: float = 0) -> None:
        """Add the query, load the model and start the clock, counting `seconds_spent` on it."""
        for message in closing_messages(self.history, self._assist):
            self.add(message)
        self._start = len(self.history)
        self.add(User(query))
        self._request(self._base.constraint)  # Fail before loading if the prompt cannot fit.
        self._backend.load()
        self.cancel = Cancel(self._timeout, seconds_spent)
        self._started = time.perf_counter() - seconds_spent
        self.cancel.check()

    def end(self, status: Status, answer: str | None) -> None:
        self._ending = status, answer

    def ask(self, constraint: Constraint) -> Reply:
        """One model call. The reply is on record, calls included, before it is returned."""
        reply = step(self._backend, self._request(constraint), self.emit)
        reply = replace(reply, message=replace(reply.message, calls=self._traced_calls(reply)))
        self._record.store_context(self.history, self._in_context)
        self.add(reply.message)
        if not self.takes_calls:  # With no grammar, the model may call anyway.
            for call in reply.message.calls:
                self.add(ToolResult(call, say("no_call_allowed"), "invalid"))
        for call in (call for call in reply.message.calls if call.fault):
            self.warn("malformed_call", f"a call could not be read: {call.fault}")
        if reply.out_of_tokens:
            self.warn(
                "truncated",
                "the reply was cut: it reached --max_new_tokens or kept repeating itself",
            )
        return reply

    def end_calls(self) -> None:
        """From here on, the model must answer."""
        self.takes_calls = False
        self.tell("answer_now", request_for_an_answer(self.history))

    @property
    def coach(self) -> Coach:
        return Coach(self.tools, self.may_write, self.format)

    def take_second_look(self) -> bool:
        """Count one second look, and return whether it is within the turn's limit."""
        self.second_looks += 1
        return self.second_looks <= _MOST_SECOND_LOOKS

    def says_yes(self, question: str) -> bool:
        """Ask the model a yes-or-no question, which is recorded but left out of later prompts."""
        self.tell("second_look", question)
        request = self._request(Constraint("no_call", {"enum": ["yes", "no"]}))
        reply = step(self._backend, request, lambda e: self.emit(e) if type(e) is Usage else None)
        self.add(Assistant(reply.message.content, kind="second_look"))
        return reply.message.content.strip('"\n ').lower().startswith("yes")

    def in_view(self) -> list[Message]:
        """The messages that still fit the context, with their results whole."""
        return _without_second_looks(self.history[len(self.history) - len(self._in_context) :])

    def sources(self) -> Sources:
        instructions = self._base.instructions
        return Sources(self.in_view(), instructions, self._conventions, self._today)

    @cached_property
    def _conventions(self) -> Conventions:
        return conventions_of(self._base.example_messages)

    def _traced_calls(self, reply: Reply) -> tuple[ToolCall, ...]:
        if not reply.message.calls:
            return ()
        sources = self.sources()
        functions = {tool["function"]["name"]: tool["function"] for tool in self.tools}
        for call in (call for call in reply.message.calls if call.name in self.may_write):
            self._unit_warnings[call.id] = [
                *unit_warnings(call, functions.get(call.name, {}), sources)
            ]
        return tuple(sources.traced(c, functions.get(c.name, {})) for c in reply.message.calls)

    def allows(self, kind: MessageKind) -> bool:
        return allows(self._assist, kind)

    def tell(self, kind: MessageKind, text: str) -> None:
        """Say something to the model, if --assist allows its kind."""
        if text and self.allows(kind):
            self.add(User(text, by_runner=True, kind=kind))

    @property
    def tools(self) -> list[JsonObject]:
        """The tools that the model has been shown."""
        return self._base.callable_tools

    def show(self, tools: list[JsonObject], text: str) -> None:
        """Tell the model of more tools."""
        new = [tool for tool in tools if tool not in self.tools]
        self._base = replace(self._base, later_tools=[*self._base.later_tools, *new])
        self._record.store_tools(self.tools)
        self.tell("more_tools", text)

    def add(self, message: Message) -> None:
        self.emit(MessageAdded(message))
        self.history.append(message)
        self._in_context.append(message)

    def warn(self, kind: WarningKind, message: str) -> None:
        if (warning := TurnWarning(kind, message)) not in self._warnings:
            self._warnings.append(warning)

    def emit(self, event: Event) -> None:
        if isinstance(event, Usage):
            self._usage += event
        elif isinstance(event, ModelSwitched):
            self.warn("fallback", f"answered by {event.to}, not by the first model")
        self._record(event)
        self._listener(event)

    def _request(self, constraint: Constraint) -> Request:
        constraint = replace(constraint, enforced=self._base.constraint.enforced)

        def request_for(history: list[Message]) -> Request:
            request = self._base.followed_by([*_without_second_looks(history[:-1]), *history[-1:]])
            return replace(request, constraint=constraint, cancel=self.cancel)

        def room_after(history: list[Message]) -> int:
            return self._max_context - tokens_needed(
                self._backend, request_for(history), self._max_context
            )

        sampling = self._base.sampling
        wanted = min(sampling.max_new_tokens, self._max_context // 4)
        if (room := room_after(self._in_context)) < wanted:
            self._in_context, done = shrink(
                self._in_context, lambda history: room_after(history) >= wanted
            )
            room = room_after(self._in_context)
            if done:
                self.warn("context", f"to fit the context, {done}; the record keeps everything")
                self.emit(Notice(f"Context is full: {done}."))
        if room < min(MIN_REPLY_TOKENS, sampling.max_new_tokens):
            most = self._backend.max_context
            needed = tokens_needed(self._backend, request_for(self._in_context), most or 2**17)
            limit = f"the model's limit is {most};"
            if not most or needed + MIN_REPLY_TOKENS <= most:
                enough = needed + sampling.max_new_tokens
                limit = f"--max_context is {self._max_context}; give --max_context {enough}, or"
            raise UsageError(
                f"the prompt needs {needed} tokens and "
                f"{limit} use fewer tools, fewer examples or less text"
            )
        sampling = replace(sampling, max_new_tokens=min(sampling.max_new_tokens, room))
        return replace(request_for(self._in_context), sampling=sampling)

    def _finish(self, ending: Ending, seconds: float) -> Result:
        with suppress(RunError):  # If the record fails, a resume gives open calls their results.
            self.history = self._record.session()
        unanswered = _results_for_open_calls(self.history[self._start :])
        self.history += unanswered
        result = self._result(ending, seconds)
        try:
            for late in unanswered:
                self.emit(MessageAdded(late))
            self._record(TurnEnded(result))
        except RunError as error:
            self.warn("error", str(error))
            result = self._result(("error", None), seconds)
        self._listener(TurnEnded(result))
        return result

    def _result(self, ending: Ending, seconds: float) -> Result:
        calls = [CallOutcome.of(result) for result in self.results]
        usage = replace(self._usage, seconds=round(seconds, 3))
        ran = [result for result in self.results if result.status not in ("invalid", "denied")]
        warnings = [*self._warnings, *undone_writes(self.results)]
        warnings += [each for result in ran for each in self._unit_warnings.get(result.call.id, ())]
        reads, writes = (sum(each.may_write is mark for each in ran) for mark in (False, True))
        warnings = list(dict.fromkeys(warnings))
        return Result(*ending, self.session_id, calls, warnings, usage, reads, writes)


def check_query(query: str) -> None:
    if not query.strip():
        raise UsageError("the query is empty")
    if len(query) > MAX_QUERY_CHARS:
        raise UsageError(f"the query is over the limit of {MAX_QUERY_CHARS:,} characters")
    if re.search("[\ud800-\udfff]", query):
        raise UsageError("the query is not valid UTF-8 text")


def closing_messages(history: list[Message], assist: Assist) -> list[Message]:
    """The results and the answer that an interrupted turn needs before another can follow."""
    closing: list[Message] = [*_results_for_open_calls(history)]
    if closing or (history and not isinstance(history[-1], Assistant)):
        text = "" if assist == "none" else say("no_answer")
        closing.append(Assistant(text, by_runner=True, kind="unanswered"))
    return closing


def _without_second_looks(messages: list[Message]) -> list[Message]:
    return [m for m in messages if getattr(m, "kind", "") != "second_look"]


def _results_for_open_calls(messages: list[Message]) -> list[ToolResult]:
    answered = {message.call.id for message in messages if isinstance(message, ToolResult)}
    calls = [call for m in messages if isinstance(m, Assistant) for call in m.calls]
    return [
        ToolResult(call, say("outcome_unknown"), "interrupted")
        for call in calls
        if call.id not in answered
    ]
