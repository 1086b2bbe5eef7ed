"""What the clients of the remote APIs share: the endpoint, and coping with refused parameters."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from hermes_core.errors import RefusedError, UnsupportedSettingError
from hermes_core.events import Listener, Notice
from hermes_core.messages import JsonObject
from hermes_core.protocol import OutOfTokens, Piece, Request

SILENCE_SECONDS = 600.0
# Sent by a client that expects <tool_call> tags, so that `hermes-fc serve` can refuse it clearly.
PARSES_TAGS_HEADER = "x-hermes-fc-parses-tags"
THINKING_SWITCHES = ("enable_thinking", "thinking")  # Templates differ in which they read.
_WHOLE = {
    *("stop", "tool_calls", "function_call", "eos", "eos_token"),
    *("completed", "end_turn", "tool_use", "stop_sequence"),
}
_CUT = {
    *("length", "max_tokens", "max_output_tokens", "incomplete"),
    *("model_length", "model_context_window_exceeded", "repetition", "pause_turn"),
}


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key_variable: str
    retries: int

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def root(self) -> str:
        return self.url.rstrip("/").removesuffix("/v1")


def ending(reason: str | None, refusal: str = "") -> Iterator[Piece]:
    """Yield OutOfTokens if the reply was cut. Raise for a refusal or an unknown stop reason."""
    if refusal or reason in ("content_filter", "refusal"):
        raise RefusedError(f"the reply was refused ({reason}) {refusal}".strip())
    if reason in _CUT:
        yield OutOfTokens()
    elif reason not in _WHOLE:
        raise EOFError(f"the reply broke off before its end ({reason or 'no reason given'})")


@dataclass(frozen=True)
class _Workaround:
    parameter: str
    complaint: str = ""  # what the refusal says, if that is not the parameter's name
    instead: Callable[[Any], JsonObject] = lambda value: {}
    effect: str = ""  # for a warning
    fix: str = ""  # If there is one, an experiment stops with this advice instead.

    def applied(self, body: JsonObject) -> JsonObject:
        rest = {name: value for name, value in body.items() if name != self.parameter}
        return rest | self.instead(body[self.parameter]) if self.parameter in body else body


def _unless_forced(choice: Any) -> JsonObject:
    is_forced = choice not in ("auto", "none", {"type": "auto"}, {"type": "none"})
    return {} if is_forced else {"tool_choice": choice}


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
    _Workaround("tool_choice", instead=_unless_forced),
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


class Api(ABC):
    """A client of one API. It learns which parameters its service refuses, and avoids them."""

    def __init__(self, endpoint: Endpoint, emit: Listener) -> None:
        self._endpoint, self._emit, self._learned = endpoint, emit, list[_Workaround]()

    @abstractmethod
    def stream(self, request: Request) -> Generator[Piece, None, None]:
        """The messages are ready to send: their text is escaped, and each result is text."""

    def context(self) -> int | None:
        """The tokens that the server holds for this model, if it tells."""
        return None

    @property
    def may_cut(self) -> bool:
        """The makers' own services refuse a prompt that is too long."""
        return urlsplit(self._endpoint.url).hostname not in ("api.openai.com", "api.anthropic.com")

    def _send(self, create: Callable[..., Any], body: JsonObject, request: Request) -> Any:
        for workaround in self._learned:
            if not (request.is_measured and workaround.fix):
                body = workaround.applied(body)
        return self._send_until_accepted(create, body, request)

    def _send_until_accepted(
        self, create: Callable[..., Any], body: JsonObject, request: Request
    ) -> Any:
        try:
            return create(stream=True, extra_body=body)
        except Exception as error:
            said = str(error) if getattr(error, "status_code", None) in (400, 422) else ""
            named = [c for c in _WORKAROUNDS if re.search(c.complaint or c.parameter, said)]
            if not (workaround := next((c for c in named if c.applied(body) != body), None)):
                raise
        if request.is_measured and workaround.fix:
            raise UnsupportedSettingError(
                f"the server refuses {workaround.parameter}: {workaround.fix}"
            )
        stream = self._send_until_accepted(create, workaround.applied(body), request)
        if workaround not in self._learned:
            self._learned.append(workaround)
            if workaround.effect:
                text = f"the server refuses {workaround.parameter}, so {workaround.effect}"
                self._emit(Notice(text, is_warning=True))
        return stream
