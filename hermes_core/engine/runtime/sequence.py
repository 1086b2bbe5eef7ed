"""One reply being generated. Forced and drafted tokens need no pass of their own."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from random import Random

from torch import Tensor

from hermes_core.engine.runtime.drafting import Drafter
from hermes_core.engine.runtime.matcher import Matcher
from hermes_core.engine.runtime.sampling import choose
from hermes_core.protocol import Sampling

# A model that has gone round one short cycle for this long does not leave it.
REPEAT_TOKENS = 200
_LONGEST_CYCLE = 40


class TokenCallback:
    def on_token(self, token: int) -> None:
        """Called for each token of the reply."""

    def forced_tokens(self) -> list[int]:
        """Tokens to be written as soon as the grammar allows them."""
        return []


@dataclass(eq=False)
class Sequence:
    """A prompt and its reply so far.

    Drafts never change a choice: an accepted one only means that the next logits are at hand.
    """

    tokens: list[int]  # the prompt, and then the reply
    matcher: Matcher
    sampling: Sampling
    stop_tokens: Collection[int]
    callback: TokenCallback = field(default_factory=TokenCallback)
    drafter: Drafter | None = None
    draft: list[int] = field(default_factory=list)
    written: int = 0

    def __post_init__(self) -> None:
        self._random = Random(self.sampling.seed)
        self._forced: deque[int] = deque()

    @property
    def has_ended(self) -> bool:
        """Whether the model wrote a stop token, or the grammar is complete."""
        has_stopped = self.written > 0 and self.tokens[-1] in self.stop_tokens
        return has_stopped or self.matcher.is_finished

    @property
    def is_done(self) -> bool:
        is_repeating = self.written >= REPEAT_TOKENS and _is_cyclic(self.tokens[-REPEAT_TOKENS:])
        return self.has_ended or self.written >= self.sampling.max_new_tokens or is_repeating

    def wanted(self, draft_cost: float) -> list[int]:
        """The text to read next. Logits are needed before each drafted token, and at the end."""
        if self.drafter and not self.draft:
            room = self.sampling.max_new_tokens - self.written - 1
            self.draft = self.drafter.propose(self.tokens, self.matcher, room, draft_cost)
        return [*self.tokens, *self.draft]

    def advance(self, rows: list[tuple[Tensor, int]]) -> int:
        """Write all that these logits settle, each given with its likeliest token.

        Returns how many of the tokens that were read turned out right.
        """
        draft, self.draft, right = deque(self.draft), [], len(self.tokens)
        while not self.is_done and (self._is_forced() or rows):
            token = self._forced.popleft() if self._forced else self._choose(*rows[0])
            if rows and draft and draft.popleft() == token:
                rows, right = rows[1:], right + 1
            else:
                rows = []
            self.matcher.consume(token)
            self.tokens.append(token)
            self.written += 1
            self.callback.on_token(token)
        return right

    def _is_forced(self) -> bool:
        if not self._forced:
            wanted = self.callback.forced_tokens()
            is_allowed = wanted and self.matcher.allows(*wanted)
            self._forced = deque(wanted if is_allowed else self.matcher.forced())
        return bool(self._forced)

    def _choose(self, logits: Tensor, likeliest: int) -> int:
        if self.sampling.temperature == 0 and self.matcher.allows(likeliest):
            return likeliest  # It mostly is, and then no mask is needed.
        return choose(self.matcher.mask(logits), self.sampling, self._random)


def _is_cyclic(tokens: list[int]) -> bool:
    return any(tokens[cycle:] == tokens[:-cycle] for cycle in range(1, _LONGEST_CYCLE + 1))
