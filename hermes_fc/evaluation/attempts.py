"""Putting one task to a model, by the same code that the scripts run."""

import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from functioncall import Agent
from hermes_core.cancel import Cancel
from hermes_core.errors import RunError, TurnTimeoutError
from hermes_core.events import Event, Listener, MessageAdded, ModelSwitched, ignore
from hermes_core.loop.step import step
from hermes_core.messages import JsonObject, Message, ToolCall, User
from hermes_core.protocol import Backend
from hermes_core.results import CallOutcome, Result, Status, TurnWarning, Usage
from hermes_core.settings import Settings
from hermes_core.tools.dispatch import Approve
from hermes_core.tools.loading import Functions
from hermes_core.tools.schemas import call_faults
from hermes_fc.evaluation.tasks import Task
from jsonmode import JsonWriter, read_schema
from prompter import open_model


@dataclass(frozen=True)
class Toolbox:
    """Where a task's functions come from, and who may let a dangerous one run."""

    functions: Callable[[Path], Functions]
    approve: Approve


class Attempts:
    """Runs tasks with one cell's settings. It may be called from several threads."""

    def __init__(
        self, backend: Backend, settings: Settings, toolbox: Toolbox, emit: Listener = ignore
    ) -> None:
        self._backend, self._settings, self._toolbox = backend, settings, toolbox
        _, self.prompter = open_model(settings, emit, backend)
        self._agent = cache(self._make_agent)
        self._running = threading.local()

    def __call__(self, task: Task) -> tuple[Result, list[JsonObject]]:
        """The result, and the transcript that led to it."""
        transcript: list[JsonObject] = []
        self._running.transcript = transcript
        if task.json_schema is not None:
            given = task.json_schema
            schema = read_schema(given) if isinstance(given, str) else given
            result, _ = JsonWriter(schema, **self._options()).run(task.query)
        elif isinstance(task.tools, list):
            result = self._first_reply(task.query, task.tools, self._note)
        else:
            result = self._agent(task.tools).run(task.query)
        if result.status == "interrupted":
            raise KeyboardInterrupt
        return result, transcript

    def _options(self) -> dict[str, Any]:
        return {"backend": self._backend, "on_event": self._note, **dict(self._settings)}

    def _make_agent(self, tools: Path) -> Agent:
        functions, approve = self._toolbox.functions(tools), self._toolbox.approve
        return Agent(tools=functions, approve=approve, **self._options())

    def _note(self, event: Event) -> None:
        if isinstance(event, MessageAdded):
            self._running.transcript.append(_entry(event.message))
        elif isinstance(event, ModelSwitched):
            self._running.transcript.append({"role": "runner", "content": f"now on {event.to}"})

    def _first_reply(self, query: str, tools: list[JsonObject], emit: Listener) -> Result:
        self._backend.load()
        base = self.prompter.request(query, tools)
        request = replace(
            base,
            messages=[*base.messages, User(query)],
            static_messages=0,  # Such tasks bring their own tools, so no prefix is worth storing.
            cancel=Cancel(self._settings.timeout),
        )
        usage, started = Usage(), time.perf_counter()

        def count(event: Event) -> None:
            nonlocal usage
            usage += event if isinstance(event, Usage) else Usage()
            emit(event)

        emit(MessageAdded(User(query)))
        status: Status
        try:
            reply = step(self._backend, request, count)
            emit(MessageAdded(reply.message))
            status, answer, written = "done", reply.message.content, reply.message.calls
            calls = [call for call in written if not call.fault]
            warnings = [TurnWarning("malformed_call", call.fault) for call in written if call.fault]
        except RunError as error:
            status = "timeout" if isinstance(error, TurnTimeoutError) else "error"
            answer, calls, warnings = "", [], [TurnWarning(status, str(error))]
        usage = replace(usage, seconds=round(time.perf_counter() - started, 3))
        return Result(status, answer, "", [_checked(c, tools) for c in calls], warnings, usage)


def _checked(call: ToolCall, tools: list[JsonObject]) -> CallOutcome:
    faults = call_faults(call, tools)
    return CallOutcome(call.name, call.arguments, "invalid" if faults else "ok", faults or None)


def _entry(message: Message) -> JsonObject:
    fields = asdict(message)
    role = "tool" if "call" in fields else type(message).__name__.lower()
    calls = [{"name": c["name"], "arguments": c["arguments"]} for c in fields.get("calls", ())]
    details = {"reasoning": fields.get("reasoning"), "calls": calls, "status": fields.get("status")}
    return {
        "role": "runner" if fields.get("by_runner") else role,
        "content": fields["content"],
        **{name: value for name, value in details.items() if value},
    }
