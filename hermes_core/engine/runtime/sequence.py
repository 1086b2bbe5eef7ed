"""One reply being generated. Forced and drafted tokens need no pass of their own."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate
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
        self._random, self._draws = Random(self.sampling.seed), list[float]()
        self._forced: deque[int] = deque()
        self.is_done = self.has_ended or self.sampling.max_new_tokens < 1
        self.confirmed = 0  # how many of the tokens that the model has read are right

    @property
    def has_ended(self) -> bool:
        """Whether the model wrote a stop token, or the grammar is complete."""
        has_stopped = self.written > 0 and self.tokens[-1] in self.stop_tokens
        return has_stopped or self.matcher.is_finished

    def propose(self, draft_cost: float) -> None:
        """Before a pass, which must give logits before each drafted token and after the last."""
        self.confirmed = len(self.tokens)
        if self.drafter and not self.draft:
            room = self.sampling.max_new_tokens - self.written - 1
            self.draft = self.drafter.propose(self.tokens, self.matcher, room, draft_cost)

    def draw(self, ahead: int = 0, *, is_second: bool = False) -> float:
        """The random number for a coming token. It is the same with and without drafts."""
        place = 2 * (self.written + ahead) + is_second
        while len(self._draws) <= place:
            self._draws.append(self._random.random())
        return self._draws[place]

    def advance(self, choices: list[int], *, is_masked: bool = False) -> int | None:
        """Write all that the model's choices settle.

        It stops at one that the grammar denies, and returns its place. The caller then goes on
        from there, with a first choice that `is_masked`.
        """
        draft, self.draft, place = self.draft, [], 0
        while not self.is_done and (self._is_forced() or place < len(choices)):
            if self._forced:
                token = self._forced.popleft()
            elif (is_masked and not place) or self.matcher.allows(choices[place]):
                token = choices[place]
            else:
                self.draft = draft[place:]
                return place
            is_drafted = place < min(len(draft), len(choices)) and draft[place] == token
            place, self.confirmed = (
                place + 1 if is_drafted else len(choices),
                self.confirmed + is_drafted,
            )
            self._write(token)
        return None

    def _write(self, token: int) -> None:
        self.matcher.consume(token)
        self.tokens.append(token)
        self.written += 1
        is_repeating = self.written >= REPEAT_TOKENS and _ends_in_a_cycle(self.tokens)
        self.is_done = (
            self.has_ended or self.written >= self.sampling.max_new_tokens or is_repeating
        )
        self.callback.on_token(token)

    def _is_forced(self) -> bool:
        if not self._forced:
            wanted = self.callback.forced_tokens()
            is_allowed = wanted and self.matcher.allows(*wanted)
            self._forced.extend(wanted if is_allowed else self.matcher.forced())
        return bool(self._forced)


def _ends_in_a_cycle(tokens: list[int]) -> bool:
    cycles = (n for n in range(1, _LONGEST_CYCLE + 1) if tokens[-1 - n] == tokens[-1])
    return any(tokens[n - REPEAT_TOKENS :] == tokens[-REPEAT_TOKENS:-n] for n in cycles)


def advance_all(
    sequences: list[Sequence], counts: list[int], logits: Tensor
) -> dict[Sequence, Exception]:
    """Each has its count of the rows. Returns those that failed, which harms no other.

    Rows are first chosen freely. The grammar mostly allows that, and the others are then masked.
    """
    pairs = [
        (s, ahead) for s, count in zip(sequences, counts, strict=True) for ahead in range(count)
    ]
    draws = [s.draw(ahead) if s.sampling.temperature else 0.0 for s, ahead in pairs]
    choices, is_masked = choose(logits, [s.sampling for s, _ in pairs], draws), False
    ends = zip(sequences, counts, accumulate(counts), strict=True)
    waiting, failed = {s: (end - count, end) for s, count, end in ends if count}, {}
    while waiting:
        for sequence, (start, end) in list(waiting.items()):
            del waiting[sequence]
            try:
                if (
                    denied := sequence.advance(choices[start:end], is_masked=is_masked)
                ) is not None:
                    waiting[sequence] = start + denied, end
            except Exception as error:
                failed[sequence] = error
        if rows := [start for start, _ in waiting.values()]:
            masked, is_masked = Matcher.mask([s.matcher for s in waiting], logits[rows]), True
            draws = [sequence.draw(is_second=True) for sequence in waiting]
            for row, token in zip(
                rows, choose(masked, [s.sampling for s in waiting], draws), strict=True
            ):
                choices[row] = token
    return failed
