"""Holding back a write whose values have no source, or that picks one of several records."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hermes_core.assist.answers import asks_for_input
from hermes_core.files.wording import say
from hermes_core.guard.sources import YES
from hermes_core.matching.evidence import Evidence, is_moment
from hermes_core.matching.moments import days_in
from hermes_core.matching.text import codes_in
from hermes_core.messages import (
    Assistant,
    Message,
    ToolCall,
    ToolResult,
    field_name,
    is_query,
    leaves,
    results_of_turn,
    to_json,
)
from hermes_core.settings import Guard
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import UNCONFIRMED, Hold
from hermes_core.tools.values import shorten

_SHOWN_RECORD_CHARS = 500


class WriteGuard:
    """Tells the dispatcher which calls to hold back. `history` grows as the turn goes on."""

    def __init__(
        self,
        mode: Guard,
        history: Callable[[], Sequence[Message]],
        warn: Callable[[str, str], None],
    ) -> None:
        self._mode, self._history, self._warn = mode, history, warn

    def __call__(self, tool: Tool, call: ToolCall) -> Hold | None:
        history = self._history()
        confirmed = _confirmed_in_this_turn(history)
        if confirmed and call == confirmed:  # One yes runs one call.
            return None if call.id == confirmed.id else Hold("already_run", say("already_run"))
        hold = None if self._mode == "off" else _hold(tool, call, history)
        if hold and self._mode == "warn":
            self._warn("unsupported_value", f"{call.name} was not held back: {hold.doubt}")
            return None
        return hold


def question_for_the_user(results: Sequence[ToolResult]) -> Assistant | None:
    """If a call of the round waits for a person, and none could be asked."""
    for result in results:
        if result.rule == UNCONFIRMED:
            call = f"{result.call.name} {to_json(result.call.arguments)}"
            text = say("confirm_call", call=call, doubt=result.note)
            return Assistant(text, by_runner=True, kind="question")
    return None


def confirmed_call(history: Sequence[Message]) -> Assistant | None:
    """The call that the last turn asked about, if the user's whole reply is yes."""
    *earlier, query = history
    waiting = [result for result in results_of_turn(earlier) if result.rule == UNCONFIRMED]
    if not (waiting and YES.fullmatch(query.content)):
        return None
    held = waiting[0].call
    call = ToolCall(held.name, held.arguments, sources=dict.fromkeys(held.sources, "user"))
    return Assistant(calls=(call,), by_runner=True, kind="confirmed")


def _confirmed_in_this_turn(history: Sequence[Message]) -> ToolCall | None:
    for message in reversed(history):
        if is_query(message):
            break
        if isinstance(message, Assistant) and message.kind == "confirmed":
            return message.calls[0]
    return None


def _hold(tool: Tool, call: ToolCall, history: Sequence[Message]) -> Hold | None:
    free = tool.options.free_parameters
    values = {path: value for path, value in leaves(call.arguments) if not _is_among(path, free)}
    untraced = {path: value for path, value in values.items() if path in call.untraced}
    if tool.options.read_only:  # It may get what the model knows, but no record of an example's.
        copied = [path for path in untraced if call.sources[path] == "example_fact"]
        untraced = {path: values[path] for path in copied if codes_in(str(values[path]))}
    if untraced:
        listed = ", ".join(f"{path} {to_json(value)}" for path, value in untraced.items())
        doubt = say("untraced_doubt", values=listed)
        held = [m.call for m in history if isinstance(m, ToolResult) and m.rule == "untraced"]
        told = [value for each in held for p, value in leaves(each.arguments) if p in each.untraced]
        if not all(value in told for value in untraced.values()):
            return Hold("untraced", say("untraced", values=listed), doubt)
        return None if tool.options.read_only else Hold(UNCONFIRMED, say("unconfirmed"), doubt)
    for path, value in () if tool.options.read_only else values.items():
        if call.sources.get(path) == "result" and (doubt := _unexplained_pick(value, history)):
            return Hold(UNCONFIRMED, say("unconfirmed"), doubt)
    return None


def _is_among(path: str, names: Sequence[str]) -> bool:
    own = {field_name(path), field_name(path.partition(".")[0])}
    return not own.isdisjoint([names] if isinstance(names, str) else names)


def _unexplained_pick(value: Any, history: Sequence[Message]) -> str:
    """Why to ask, if the value identifies one of several records and nothing singles it out."""
    results = [m for m in history if isinstance(m, ToolResult) and m.status == "ok"]
    if any(_has(result.call.arguments, value) for result in results):
        return ""
    # A record that has been dealt with, or that this round deals with too, is no rival.
    replies = [m for m in history if isinstance(m, Assistant) and m.calls]
    taken = [call.arguments for call in replies[-1].calls] if replies else []
    said, doubt = Evidence([m.content for m in history if is_query(m)], spoken=True), ""
    for result in (each for each in results if _has(each.content, value)):
        if not (listed := next(_lists_identifying(value, result.content), None)):
            return ""  # This look-up gave it alone.
        rivals = {key: r for key, r in listed.items() if key != value and not _has(taken, key)}
        mentioned = _mentioned(listed[value], said)
        is_bare_name = listed[value] == value and not re.search(r"\d", to_json(list(listed)))
        if is_bare_name and not mentioned:  # The user may have meant it in other words.
            return ""
        if not any(mentioned <= _mentioned(rival, said) for rival in rivals.values()):
            return ""
        if _was_put_to_the_user(value, list(rivals), history):
            return ""
        record = shorten(to_json(listed[value]), _SHOWN_RECORD_CHARS)
        doubt = say("pick_doubt", count=len(listed), record=record)
    return doubt


def _has(data: Any, value: Any) -> bool:
    return any(each == value for _, each in leaves(data))


def _lists_identifying(value: Any, data: Any) -> Iterator[dict[Any, Any]]:
    """The lists in which the value is one record's identifier, each as its records by theirs.

    An identifier differs in every record, and is a code, a record's first field or a whole item.
    """
    if isinstance(data, list) and len(data) > 1 and not is_moment(value):
        rows = [dict(leaves(record)) for record in data]
        for path in (p for row in rows for p, each in row.items() if each == value):
            column = [row.get(path) for row in rows]
            is_first = isinstance(data[0], dict) and path == next(iter(rows[0]), None)
            is_code = any(codes_in(str(each)) == [each] for each in column)
            if len(set(column)) == len(data) and (is_first or is_code or not path):
                yield dict(zip(column, data, strict=True))
    inner = list(data.values()) if isinstance(data, dict) else data
    for item in inner if isinstance(inner, list) else ():
        yield from _lists_identifying(value, item)


def _mentioned(record: Any, said: Evidence) -> set[Any]:
    """The words, numbers and dates of a record that the user has also said."""
    found: set[Any] = set()
    for _, value in leaves(record):
        if is_moment(value):
            days = [day for day, _ in days_in(value)]
            found |= {*filter(said.gives_day, days), *(said.months & {day.month for day in days})}
        elif said.gives(value):
            found.add(value)
        if isinstance(value, str):
            words = re.findall(r"\b[^\W\d_]{4,}\b", value.casefold())
            found |= set(filter(said.holds, words))
    return found


def _was_put_to_the_user(value: Any, rivals: list[Any], history: Sequence[Message]) -> bool:
    """An earlier answer named it, either alone or in a question."""
    for answer in (m.content for m in history if isinstance(m, Assistant) and not m.calls):
        shown = Evidence([answer])
        if shown.gives(value) and (asks_for_input(answer) or not all(map(shown.gives, rivals))):
            return True
    return False
