"""Services differ in which parameters they take, even by model. Each tells us by refusing one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from hermes_core.errors import UnsupportedSettingError
from hermes_core.events import Listener, Notice
from hermes_core.messages import JsonObject
from hermes_core.protocol import Request

Stream = TypeVar("Stream")


@dataclass(frozen=True)
class _Workaround:
    parameter: str
    complaint: str = ""  # what the refusal says, if that is not the parameter's name
    instead: Callable[[Any], JsonObject] = lambda value: {}
    effect: str = ""
    fix: str = ""  # for an experiment, which cannot do without it

    def applied(self, body: JsonObject) -> JsonObject:
        rest = {name: value for name, value in body.items() if name != self.parameter}
        return rest | self.instead(body[self.parameter]) if self.parameter in body else body


def _free_choice(choice: Any) -> JsonObject:
    return (
        {}
        if choice not in ("auto", "none", {"type": "auto"}, {"type": "none"})
        else {"tool_choice": choice}
    )


_NOT_ENFORCED = "the schema is only checked afterwards"
_WORKAROUNDS = (
    _Workaround(
        "thinking",
        "adaptive",
        lambda old: {"thinking": {"type": "adaptive"} if "budget_tokens" in old else old},
    ),
    _Workaround("max_tokens", "max_completion_tokens", lambda n: {"max_completion_tokens": n}),
    _Workaround(
        "temperature",
        effect="it samples in its own way",
        fix="give the --temperature that it takes, often 1",
    ),
    _Workaround("seed", effect="runs will not repeat", fix="leave out --seed"),
    _Workaround("tool_choice", instead=_free_choice),
    _Workaround("response_format", effect=_NOT_ENFORCED, fix="add --no_grammar"),
    _Workaround(
        "output_config", "output_config|output_format", effect=_NOT_ENFORCED, fix="add --no_grammar"
    ),
    _Workaround("stream_options", effect="usage may be missing"),
    _Workaround("skip_special_tokens"),
    _Workaround("chat_template_kwargs"),
    _Workaround(
        "reasoning_effort", instead=lambda e: {} if e == "none" else {"reasoning_effort": e}
    ),
)


class UnsupportedParameters:
    """The parameters that one service has refused. Later requests avoid them from the start."""

    def __init__(self, emit: Listener) -> None:
        self._emit, self._learned = emit, list[_Workaround]()

    def send(
        self, create: Callable[[JsonObject], Stream], body: JsonObject, request: Request
    ) -> Stream:
        for workaround in self._learned:
            body = body if request.is_measured and workaround.fix else workaround.applied(body)
        return self._send(create, body, request)

    def _send(
        self, create: Callable[[JsonObject], Stream], body: JsonObject, request: Request
    ) -> Stream:
        try:
            return create(body)
        except Exception as error:
            said = str(error) if getattr(error, "status_code", None) in (400, 422) else ""
            named = [c for c in _WORKAROUNDS if re.search(c.complaint or c.parameter, said)]
            if not (workaround := next((c for c in named if c.applied(body) != body), None)):
                raise
        if request.is_measured and workaround.fix:
            raise UnsupportedSettingError(
                f"the server refuses {workaround.parameter}: {workaround.fix}"
            )
        stream = self._send(create, workaround.applied(body), request)
        if workaround not in self._learned:
            self._learned.append(workaround)
            if workaround.effect:
                text = f"the server refuses {workaround.parameter}, so {workaround.effect}"
                self._emit(Notice(text, is_warning=True))
        return stream
