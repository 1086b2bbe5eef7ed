"""Following a grammar token by token: what is allowed next, and what is forced."""

import re
from collections.abc import Sequence
from copy import copy

import torch
from llguidance import LLMatcher, LLTokenizer

from hermes_core.errors import RunError

# How these are split into tokens depends on what follows: "}}] is " }} ] but "}}, is "} },
_CLOSERS = re.compile(rb'"?[]}]*\}$')
_SPLITS_TRIED = 8


class Matcher:
    """A reply's place in its grammar. With none, everything is allowed and nothing is forced."""

    def __init__(self, vocabulary: LLTokenizer | None = None, grammar: str | None = None) -> None:
        self._matcher: LLMatcher | None = None
        if grammar and vocabulary is not None:
            self._matcher = LLMatcher(vocabulary, grammar, log_level=0)
            self._vocabulary = vocabulary
        self._check()

    def copy(self) -> "Matcher":
        """A matcher at the same place, for a hundredth of the time that compiling takes."""
        twin = copy(self)
        twin._matcher = self._matcher and self._matcher.deep_copy()
        return twin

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

    @staticmethod
    def mask(matchers: Sequence["Matcher"], logits: torch.Tensor) -> torch.Tensor:
        """Each matcher's row of logits, without the tokens that its grammar denies."""
        likeliest, bitmasks, ends = logits.topk(_SPLITS_TRIED).indices.tolist(), [], []
        for row, (own, likely) in enumerate(zip(matchers, likeliest, strict=True)):
            assert own._matcher is not None, "without a grammar, no token is denied"
            bitmasks.append(bits := bytearray(own._matcher.compute_bitmask()))
            own._check()
            # With forced tokens ahead, the mask has only llguidance's own split of them.
            for token in filter(own.allows, likely if own._matcher.compute_ff_tokens() else ()):
                bits[token // 8] |= 1 << token % 8
            if own._matcher.is_accepting():
                ends.append((row, own._vocabulary.eos_token))
        packed = torch.frombuffer(bytearray().join(bitmasks), dtype=torch.uint8).to(logits.device)
        shifts = torch.arange(8, dtype=torch.uint8, device=logits.device)
        allowed = ((packed[:, None] >> shifts) & 1).view(len(logits), -1)[:, : logits.shape[1]]
        masked = logits.masked_fill(allowed == 0, -torch.inf)
        # Where the grammar may end, the end token gets the score of the best blocked token.
        # Otherwise a model that wants to add a remark after its call repeats the call instead.
        if ends:
            rows, tokens = map(list, zip(*ends, strict=True))
            best_denied = logits[rows].masked_fill(allowed[rows] == 1, -torch.inf).amax(-1)
            masked[rows, tokens] = masked[rows, tokens].maximum(best_denied)
        return masked

    def _check(self) -> None:
        # llguidance reports a fault by its state, never by raising.
        if self._matcher and self._matcher.is_error():
            cause = self._matcher.get_error().strip().splitlines()[0]
            raise RunError(f"the grammar failed ({cause}); try --no_grammar")
