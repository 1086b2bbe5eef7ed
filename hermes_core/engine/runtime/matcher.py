"""Following a grammar token by token: what is allowed next, and what is forced."""

import re

import torch
from llguidance import LLMatcher, LLTokenizer

from hermes_core.errors import RunError

# How these are split into tokens depends on what follows: "}}] is " }} ] but "}}, is "} },
_CLOSERS = re.compile(rb'"?[]}]*\}$')
_SPLITS_TRIED = 8


class Matcher:
    """With no grammar, everything is allowed and nothing is forced."""

    def __init__(self, vocabulary: LLTokenizer | None = None, grammar: str | None = None) -> None:
        self._matcher: LLMatcher | None = None
        if grammar and vocabulary is not None:
            self._matcher = LLMatcher(vocabulary, grammar, log_level=0)
            self._vocabulary = vocabulary
        self._check()

    @property
    def is_finished(self) -> bool:
        return self._matcher is not None and self._matcher.is_stopped()

    def forced(self) -> list[int]:
        """The tokens that the grammar dictates, but for closing brackets: see `_CLOSERS`."""
        if self._matcher is None:
            return []
        tokens = self._matcher.compute_ff_tokens()
        if tokens and (closers := _CLOSERS.search(self._matcher.compute_ff_bytes())):
            while len(self._vocabulary.decode_bytes(tokens)) > closers.start():
                tokens.pop()
        return tokens

    def allows(self, *tokens: int) -> bool:
        return self._matcher is None or self._matcher.validate_tokens([*tokens]) == len(tokens)

    def consume(self, token: int) -> None:
        if self._matcher:
            self._matcher.consume_token(token)
            self._check()

    def rewind(self, count: int) -> None:
        if self._matcher and count:
            self._matcher.rollback(count)

    def mask(self, logits: torch.Tensor) -> torch.Tensor:
        if self._matcher is None:
            return logits
        bits = torch.frombuffer(bytearray(self._matcher.compute_bitmask()), dtype=torch.uint8)
        self._check()
        shifts = torch.arange(8, dtype=torch.uint8, device=logits.device)
        allowed = ((bits.to(logits.device)[:, None] >> shifts) & 1).flatten()[: len(logits)]
        if self._matcher.compute_ff_tokens():  # The mask then has only llguidance's own split.
            likely = logits.topk(_SPLITS_TRIED).indices.tolist()
            allowed[[token for token in likely if self.allows(token)]] = 1
        masked = logits.masked_fill(allowed == 0, -torch.inf)
        if self._matcher.is_accepting():
            # A model that is denied a remark after its call would otherwise make the call again.
            end = self._vocabulary.eos_token
            best_denied = logits.masked_fill(allowed == 1, -torch.inf).max()
            masked[end] = masked[end].maximum(best_denied)
        return masked

    def _check(self) -> None:
        # llguidance reports a fault by its state, never by raising.
        if self._matcher and self._matcher.is_error():
            cause = self._matcher.get_error().strip().splitlines()[0]
            raise RunError(f"the grammar failed ({cause}); try --no_grammar")
