"""Holding back a write that has already run, or whose values have no source."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hermes_core.files.wording import say
from hermes_core.matching.text import whole
from hermes_core.messages import (
    Assistant,
    Message,
    ToolCall,
    ToolResult,
    field_name,
    leaves,
    results_of_turn,
    to_json,
)
from hermes_core.results import WarningKind
from hermes_core.settings import Guard
from hermes_core.tools.definition import Tool

_MOST_RECORDS = 20  # shown for one call


@dataclass(frozen=True)
class WriteGuard:
    """Holds a doubtful call back once, with the reason. If it comes again, a person decides."""

    mode: Guard
    history: Sequence[Message]  # It grows as the turn goes on.
    warn: Callable[[WarningKind, str], None]

    def __call__(self, tool: Tool, call: ToolCall) -> ToolCall | ToolResult:
        if not tool.options.read_only and (since := self._since_it_ran(tool, call)) is not None:
            if not any(result.rule == "already_run" for result in since):
                content = say("not_run", reason=say("already_run"))
                return ToolResult(call, content, "invalid", rule="already_run")
            call = replace(call, doubt=say("repeat_doubt"))
        elif self.mode != "off" and (untraced := _untraced(tool, call)):
            listed = ", ".join(f"{path} {to_json(value)}" for path, value in untraced.items())
            doubt = say("untraced_doubt", values=listed)
            if self.mode == "warn":
                self.warn("unsupported_value", f"{call.name} was not held back: {doubt}")
            elif not self._was_held_back_before(untraced):
                content = say("not_run", reason=say("untraced", values=listed))
                return ToolResult(call, content, "invalid", note=doubt, rule="untraced")
            elif not tool.options.read_only:
                call = replace(call, doubt=doubt)
            else:
                self.warn("unsupported_value", f"{call.name} ran with an example's value: {doubt}")
        return call if tool.options.read_only else replace(call, records=self._records(call))

    def _since_it_ran(self, tool: Tool, call: ToolCall) -> list[ToolResult] | None:
        """None if the call has not run in this turn, or else the results of its repeats since."""
        since: list[ToolResult] | None = None
        reply = next(m for m in reversed(self.history) if isinstance(m, Assistant))
        unread = {each.id for each in reply.calls}  # The model has yet to see these results.
        for result in results_of_turn(self.history):
            earlier = result.call
            if earlier.name == call.name and tool.are_same(earlier.arguments, call.arguments):
                # A call that timed out may have worked.
                if result.status in ("ok", "timeout") or result.rule == "hook_failed":
                    since = []
                elif since is not None and earlier.id not in unread:
                    since.append(result)
        return since

    def _was_held_back_before(self, untraced: dict[str, Any]) -> bool:
        held = [m.call for m in self.history if isinstance(m, ToolResult) and m.rule == "untraced"]
        told = [value for each in held for p, value in leaves(each.arguments) if p in each.untraced]
        return all(value in told for value in untraced.values())

    def _records(self, call: ToolCall) -> dict[str, Any]:
        """For each value from a result, the record that gave it. It shows whose id that is."""
        found = [m for m in self.history if isinstance(m, ToolResult) and m.status == "ok"]
        values = [(p, v) for p, v in leaves(call.arguments) if call.sources.get(p) == "result"]
        records = {}
        for path, value in values[:_MOST_RECORDS]:
            # A look-up by this value only repeats it.
            givers = [r for r in found if value not in dict(leaves(r.call.arguments)).values()]
            holders = (
                h for result in givers[::-1] or found for h in _holders(value, result.content)
            )
            if (record := next(holders, None)) is not None:
                records[path] = record
        return records


def _untraced(tool: Tool, call: ToolCall) -> dict[str, Any]:
    free = tool.options.free_parameters
    free = [free] if isinstance(free, str) else free
    untraced = {
        path: value
        for path, value in leaves(call.arguments)
        if path in call.untraced and {*map(field_name, [path, path.split(".")[0]])}.isdisjoint(free)
    }
    if tool.options.read_only:  # A read may use any value but one copied from an example.
        return {path: v for path, v in untraced.items() if call.sources[path] == "example_fact"}
    return untraced


def _holders(value: Any, data: Any) -> Iterator[Any]:
    """The smallest objects, rows or lines of text that hold the value."""
    if isinstance(data, str):
        yield from filter(whole(str(value)).search, re.findall(r"\{[^{}]*\}|[^{}\n]+", data))
    elif isinstance(data, dict | list):
        items = data.items() if isinstance(data, dict) else [("", item) for item in data]
        for key, item in items:
            if str(value).casefold() == key.casefold():
                yield {key: item}
            elif (
                not isinstance(item, dict | list) and str(item).casefold() == str(value).casefold()
            ):
                yield data
        yield from (holder for _, item in items for holder in _holders(value, item))
