"""Noticing that a server has silently cut a prompt to fit its context, as Ollama does."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

from hermes_core.backends.remote.api import Api
from hermes_core.errors import RefusedError
from hermes_core.messages import System
from hermes_core.protocol import Request
from hermes_core.results import Usage

_SMALLEST_CONTEXT, _REMEMBERED_PROMPTS = 1024, 256
_USUAL_CHARS_A_TOKEN = 4.5
_PADDING = "one two three four "
_SHORTEST_REPLY_TOKENS = 16  # The Responses API takes no lower limit.


class CutCheck:
    """Only the server's own counts refuse a reply. An estimate decides whether to ask for more."""

    def __init__(self, api: Api) -> None:
        self._api, self._usual_chars_a_token = api, _USUAL_CHARS_A_TOKEN
        # For each earlier prompt: its length, its hash and the tokens that the server counted.
        self._counted = deque[tuple[int, int, int]](maxlen=_REMEMBERED_PROMPTS)

    def refuse_if_cut(self, request: Request, usage: Usage, chars: int) -> None:
        text, tokens = "".join(str(m.content) for m in request.messages), usage.prompt_tokens
        context, is_long = self._api.context(), tokens >= _SMALLEST_CONTEXT
        looks_short = is_long and chars > tokens * self._usual_chars_a_token and self._api.may_cut
        # A message was dropped only if it did not fit, and none has more tokens than bytes.
        older = [len(str(m).encode()) for m in request.messages[:-1] if not isinstance(m, System)]
        is_near_the_limit = context and tokens + max(older, default=0) > context
        if (
            (context and tokens + usage.completion_tokens > context)
            or (is_long and tokens < self._least_tokens(text))
            or (tokens and (looks_short or is_near_the_limit) and self._skips(request, tokens))
        ):
            raise RefusedError(
                f"it dropped a part of the prompt to fit its context, and read {tokens} tokens; "
                "raise its context (for Ollama, OLLAMA_CONTEXT_LENGTH), or use fewer examples"
            )
        if looks_short:  # Such text just has long tokens, so it is not asked about again.
            self._usual_chars_a_token = 1.05 * chars / tokens
        self._counted.append((len(text), hash(text), tokens))

    def _least_tokens(self, text: str) -> int:
        """Those of an earlier prompt that this one extends, and one for every two new words."""
        counted = [(0, 0), *((n, t) for n, key, t in list(self._counted) if hash(text[:n]) == key)]
        return max(known + len(text[chars:].split()) // 2 for chars, known in counted)

    def _skips(self, request: Request, tokens: int) -> bool:
        """Whether the server counts the same tokens when the oldest message has more words."""
        messages = list(request.messages)
        oldest = next(n for n, message in enumerate(messages) if not isinstance(message, System))
        messages[oldest] = replace(
            messages[oldest], content=f"{_PADDING}{messages[oldest].content}"
        )
        sampling = replace(request.sampling, max_new_tokens=_SHORTEST_REPLY_TOKENS)
        with suppress(Exception):  # A server that refuses the longer prompt does not cut prompts.
            pieces = self._api.stream(replace(request, messages=messages, sampling=sampling))
            return [p.prompt_tokens for p in pieces if isinstance(p, Usage)] == [tokens]
        return False
