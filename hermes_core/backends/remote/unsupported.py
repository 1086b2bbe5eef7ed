"""Services differ in which parameters they take, even by model. Each tells us by refusing one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from hermes_core.events import Listener, Notice
from hermes_core.messages import JsonObject

Stream = TypeVar("Stream")


@dataclass(frozen=True)
class _Concession:
    parameter: str
    complaint: str = ""  # what the refusal says, if that is not the parameter's name
    instead: Callable[[Any], JsonObject] = lambda value: {}
    effect: str = ""

    def made(self, body: JsonObject) -> JsonObject:
        rest = {name: value for name, value in body.items() if name != self.parameter}
        return rest | self.instead(body[self.parameter]) if self.parameter in body else body


def _free_choice(choice: Any) -> JsonObject:
    return {} if choice in ("required", {"type": "any"}) else {"tool_choice": choice}


_NOT_ENFORCED = "the schema is only checked afterwards"
_CONCESSIONS = (
    _Concession("max_tokens", "max_completion_tokens", lambda n: {"max_completion_tokens": n}),
    _Concession("temperature", effect="it samples in its own way"),
    _Concession("seed", effect="runs will not repeat"),
    _Concession("tool_choice", instead=_free_choice),
    _Concession("response_format", effect=_NOT_ENFORCED),
    _Concession("output_config", "output_config|output_format", effect=_NOT_ENFORCED),
    _Concession("stream_options", effect="usage may be missing"),
    _Concession("skip_special_tokens"),
    _Concession("chat_template_kwargs"),
)


class Concessions:
    """Those that one service has asked for. Later requests make them from the start."""

    def __init__(self, emit: Listener) -> None:
        self._emit, self._made = emit, list[_Concession]()

    def send(self, create: Callable[[JsonObject], Stream], body: JsonObject) -> Stream:
        for concession in self._made:
            body = concession.made(body)
        return self._send(create, body)

    def _send(self, create: Callable[[JsonObject], Stream], body: JsonObject) -> Stream:
        try:
            return create(body)
        except Exception as error:
            said = str(error) if getattr(error, "status_code", None) in (400, 422) else ""
            named = [c for c in _CONCESSIONS if re.search(c.complaint or c.parameter, said)]
            if not (concession := next((c for c in named if c.made(body) != body), None)):
                raise
        stream = self._send(create, concession.made(body))
        if concession not in self._made:
            self._made.append(concession)
            if concession.effect:
                text = f"the server refuses {concession.parameter}, so {concession.effect}"
                self._emit(Notice(text, is_warning=True))
        return stream
