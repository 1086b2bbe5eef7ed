"""Keeping invented values, and unexplained choices, from tools that may write."""

from typing import Any

from hermes_core.checks.ambiguity import unexplained_choice
from hermes_core.checks.value_kinds import field_name, kind_of, leaves
from hermes_core.files.wording import say
from hermes_core.messages import Message, ToolCall, to_json
from hermes_core.tools.definition import Tool
from hermes_core.tools.values import shorten

_SHOWN_RECORD_CHARS = 500


class ValueGuard:
    """Gives the dispatcher a reason to refuse a call, and may leave a `question` for the user."""

    def __init__(self, history: list[Message]) -> None:
        self._history = history
        self.question: str | None = None

    def __call__(self, tool: Tool, call: ToolCall) -> str | None:
        free = tool.options.free_parameters
        checked = [(p, v) for p, v in leaves(call.arguments) if not _is_among(p, free)]
        for path, value in checked:
            if is_refused(
                path, value, call.sources.get(path), may_write=not tool.options.read_only
            ):
                cause = say(
                    "from_nowhere" if call.sources[path] == "nowhere" else "from_example_fact",
                    name=path,
                    value=to_json(value),
                )
                return f"{cause} {say('look_or_ask')}"
        for path, value in checked * (not tool.options.read_only):
            is_a_pick = call.sources.get(path) == "result" and kind_of(path, value) != "quantity"
            if is_a_pick and (choice := unexplained_choice(value, self._history)):
                if choice.better is not None:
                    better = shorten(to_json(choice.better), _SHOWN_RECORD_CHARS)
                    return f"{path} {to_json(value)}: {say('another_fits')} {better}"
                record = shorten(to_json(choice.record), _SHOWN_RECORD_CHARS)
                asked = say("which_one", count=choice.among, tool=tool.name, record=record)
                self.question = self.question or asked
                return say("one_of_several", name=path, value=to_json(value))
        return None


def is_refused(path: str, value: Any, source: str | None, *, may_write: bool) -> bool:
    """A tool that only reads may get what the model knows, but no id or name from an example."""
    kind = kind_of(path, value)
    if source == "example_fact":
        is_a_name = isinstance(value, str) and value.istitle() and (may_write or " " in value)
        is_a_record = kind in ("identifier", "contact detail") and not str(value).isalpha()
        return is_a_name or is_a_record or (may_write and kind != "text")
    return source == "nowhere" and may_write and kind != "text"


def _is_among(path: str, names: Any) -> bool:
    own = {field_name(path), field_name(path.partition(".")[0])}
    return not own.isdisjoint([names] if isinstance(names, str) else names)
