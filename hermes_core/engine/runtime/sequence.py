"""One reply being generated, and the choice of its tokens.

Forced and drafted tokens need no pass of their own.
"""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate
from random import Random

import torch
from torch import Tensor

from hermes_core.engine.runtime.drafting import Drafter
from hermes_core.engine.runtime.matcher import Matcher
from hermes_core.protocol import Sampling

# A model that has gone round one short cycle for this long does not leave it.
REPEAT_TOKENS = 200
_LONGEST_CYCLE = 40
_LIKELIEST = 256  # These mostly hold the nucleus, which spares a sort of the whole vocabulary.
_ROWS_AT_ONCE, _LEAST_TEMPERATURE = 64, 1e-6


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
        """Draft tokens for the next pass, which must give logits before each and after the last."""
        self.confirmed = len(self.tokens)
        if self.drafter and not self.draft:
            room = self.sampling.max_new_tokens - self.written - 1
            self.draft = self.drafter.propose(self.tokens, self.matcher, room, draft_cost)

    def draw(self, ahead: int = 0, *, is_second: bool = False) -> float:
        """The random number for a coming token. It is the same with and without drafts."""
        place = 2 * (self.written + ahead) + (1 if is_second else 0)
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
            if place < min(len(draft), len(choices)) and draft[place] == token:
                place += 1
                self.confirmed += 1
            else:  # The later choices rest on a draft that was wrong.
                place = len(choices)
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
    """Advance each sequence by its `counts` rows of logits. Returns those that failed.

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
                denied = sequence.advance(choices[start:end], is_masked=is_masked)
                if denied is not None:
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


def choose(logits: Tensor, samplings: list[Sampling], draws: list[float]) -> list[int]:
    """A token for each row. Each has its own draw from 0 to 1, so a seed holds in any batch."""
    chosen = logits.argmax(-1)
    sampled = [row for row, sampling in enumerate(samplings) if sampling.temperature]
    for start in range(0, len(sampled), _ROWS_AT_ONCE):
        rows = sampled[start : start + _ROWS_AT_ONCE]
        settings = [[samplings[row].temperature, samplings[row].top_p, draws[row]] for row in rows]
        temperature, top_p, draw = torch.tensor(settings, device=logits.device).T[..., None]
        chances = (logits[rows].float() / temperature.clamp_min(_LEAST_TEMPERATURE)).softmax(-1)
        if any(samplings[row].top_p < 1 for row in rows):
            chances = torch.where(top_p < 1, _nucleus(chances, top_p), chances)
        totals = chances.cumsum(-1)
        chosen[rows] = torch.searchsorted(totals, totals[:, -1:] * (1 - draw).clamp_min(1e-9))[:, 0]
    tokens: list[int] = chosen.tolist()
    return tokens


def _nucleus(chances: Tensor, top_p: Tensor) -> Tensor:
    ranked, tokens = chances.topk(min(_LIKELIEST, chances.shape[-1]))
    if ((ranked.sum(-1, keepdim=True) < top_p) & (top_p < 1)).any():
        ranked, tokens = chances.sort(descending=True)
    ranked[:, 1:].masked_fill_(ranked.cumsum(-1)[:, :-1] >= top_p, 0)
    return torch.zeros_like(chances).scatter_(-1, tokens, ranked)
