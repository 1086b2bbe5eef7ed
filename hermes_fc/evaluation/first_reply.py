"""A task whose tools are only schemas: nothing runs, so the model is asked once."""

import re
import time
from dataclasses import replace

from hermes_core.cancel import Cancel
from hermes_core.errors import RunError, TurnTimeoutError
from hermes_core.events import Event, Listener, MessageAdded
from hermes_core.loop.step import step
from hermes_core.loop.tool_search import base_request
from hermes_core.messages import JsonObject, ToolCall, User
from hermes_core.protocol import Backend
from hermes_core.results import CallOutcome, Result, Status, TurnWarning, Usage
from hermes_core.settings import Settings
from hermes_core.tools.schemas import call_faults
from hermes_core.wire.transcripts import read_history
from hermes_fc.evaluation.tasks import Task
from prompter import Prompter


def first_reply(
    task: Task, backend: Backend, prompter: Prompter, settings: Settings, emit: Listener
) -> Result:
    tools = task.tools if isinstance(task.tools, list) else []
    by_name = {_name_for(settings, tool["function"]["name"]): tool["function"] for tool in tools}
    shown = [{"type": "function", "function": f | {"name": name}} for name, f in by_name.items()]
    base = base_request(prompter.request, task.query, shown, backend, settings)
    history = read_history(task.history)
    backend.load()
    request = replace(
        base.followed_by([*history, User(task.query)], task.system),
        static_messages=0,  # Such tasks bring their own tools, so no prefix is worth storing.
        cancel=Cancel(settings.timeout),
    )
    usage, started = Usage(), time.perf_counter()

    def count(event: Event) -> None:
        nonlocal usage
        usage += event if isinstance(event, Usage) else Usage()
        emit(event)

    for message in (*history, User(task.query)):
        emit(MessageAdded(message))
    status: Status
    try:
        reply = step(backend, request, count)
        emit(MessageAdded(reply.message))
        status, answer, written = "done", reply.message.content, reply.message.calls
        warnings = [TurnWarning("malformed_call", call.fault) for call in written if call.fault]
    except RunError as error:
        status = "timeout" if isinstance(error, TurnTimeoutError) else "error"
        answer, written, warnings = "", (), [TurnWarning(status, str(error))]
    calls = [
        _checked(replace(call, name=by_name.get(call.name, {}).get("name", call.name)), tools)
        for call in written
        if not call.fault
    ]
    usage = replace(usage, seconds=round(time.perf_counter() - started, 3))
    return Result(status, answer, "", calls, warnings, usage)


def _name_for(settings: Settings, name: str) -> str:
    """The tool's name as the API takes it. Native tool calling allows no dots."""
    return name if settings.api_mode == "hermes" else re.sub(r"[^\w-]", "_", name)


def _checked(call: ToolCall, tools: list[JsonObject]) -> CallOutcome:
    faults = call_faults(call, tools)
    return CallOutcome(call.name, call.arguments, "invalid" if faults else "ok", faults or None)
