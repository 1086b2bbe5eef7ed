"""Opening calls: read-only calls that start each session, to show the model what data exists."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from keyword import iskeyword

from hermes_core.cancel import Cancel
from hermes_core.errors import TurnTimeoutError, UsageError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.fewshot.worked_tasks import ExpectedCall, read_calls
from hermes_core.files.wording import say
from hermes_core.limits import MAX_OPENING_CHARS
from hermes_core.messages import Assistant, Message, ToolCall, ToolResult, User, to_json
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import Dispatcher
from hermes_core.tools.values import shorten


def read_opening_calls(text: str | None, tools: Mapping[str, Tool]) -> list[ToolCall]:
    """The calls that `open_with` names. Each must be valid, and of a tool marked read-only."""
    try:
        written = [ExpectedCall(**call) for call in read_calls(text)] if text else []
    except (TypeError, ValueError) as error:
        raise UsageError(f"--open_with: {error}") from error
    calls = [ToolCall(call.name, call.arguments) for call in written]
    for call in calls:
        if (tool := tools.get(call.name)) is None:
            raise UsageError(f"--open_with {call.name}: no such tool among {', '.join(tools)}")
        if not tool.options.read_only:
            raise UsageError(
                f"--open_with {call.name}: it may write. If it changes nothing, mark it with "
                f"@tool(read_only=True) or --read_only {call.name}"
            )
        try:
            tool.validate(call.arguments)
        except ValueError as error:
            raise UsageError(f"--open_with {call.name}: {error}") from error
    return calls


def as_open_with(calls: Sequence[ToolCall]) -> str:
    """The calls as `open_with` spells them: as Python, or as JSON if a name rules that out."""
    names = [name for call in calls for name in (call.name.replace("-", "_"), *call.arguments)]
    if not all(name.isidentifier() and not iskeyword(name) for name in names):
        return to_json([{"name": call.name, "arguments": call.arguments} for call in calls])
    spelled = []
    for call in calls:
        arguments = ", ".join(f"{name}={value!r}" for name, value in call.arguments.items())
        spelled.append(f"{call.name}({arguments})" if arguments else call.name)
    return "; ".join(spelled)


def opening_turn(
    calls: Sequence[ToolCall], tools: Dispatcher, emit: Listener, cancel: Cancel
) -> list[Message]:
    """Run the calls, and give them as a turn that took place before the first query."""
    if not calls:
        return []
    emit(Notice(f"Opening with {as_open_with(calls)}"))
    reads = [name for name, tool in tools.tools.items() if tool.options.read_only]
    results: list[ToolResult] = []
    with suppress(TurnTimeoutError):  # The turn reports it.
        for call in (call for call in calls if call.name in reads):  # A server's marks can change.
            fresh = ToolCall(call.name, call.arguments)  # with an id of its own
            replace(tools, emit=ignore).run([fresh], "", cancel, results.append)
    messages: list[Message] = [User(say("opening_request"), by_runner=True, kind="opening")]
    for result in _cut_to_fit(results):
        messages += [Assistant("", (result.call,), by_runner=True, kind="opening"), result]
    return [*messages, Assistant(say("opening_done"), by_runner=True, kind="opening")]


def opening_failures(opening: Sequence[Message]) -> list[str]:
    failed = [m for m in opening if isinstance(m, ToolResult) and m.status != "ok"]
    return [f"the opening call of {each.call.name} failed: {each.content}" for each in failed]


def _cut_to_fit(results: list[ToolResult]) -> list[ToolResult]:
    """Shorten the results to one shared limit. Long ones get the room that short ones leave."""
    sizes = [len(to_json(result.content)) for result in results]
    fitted, room = list(results), MAX_OPENING_CHARS
    for done, index in enumerate(sorted(range(len(results)), key=sizes.__getitem__)):
        share = room // (len(results) - done)
        fitted[index] = replace(results[index], content=shorten(results[index].content, share))
        room -= min(share, sizes[index])
    return fitted
