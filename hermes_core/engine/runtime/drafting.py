"""Guessing the next tokens from the context, since calls and answers mostly copy from it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice, takewhile
from operator import eq

from hermes_core.engine.runtime.matcher import Matcher

MAX_DRAFT_TOKENS = 16
# The chance that text goes on as it did before, by the length of the match that led here.
_CHANCE_BY_MATCH = (0.0, 0.35, 0.6, 0.75, 0.8, 0.8, 0.85, 0.9)
_MOST_GUESSES, _PRIOR_TOKENS = 48, 8.0


class Drafter:
    """Drafts by n-gram look-up. The first draft is `opening`, the likely start of the reply."""

    def __init__(self, stop_tokens: Collection[int], opening: Sequence[int]) -> None:
        self._opening = opening
        self._stop_tokens = stop_tokens
        self._context = ""  # a character for each token, since a text is quick to search
        self._last: list[int] = []  # the latest draft
        self._expected = self._accepted = _PRIOR_TOKENS

    def propose(self, tokens: list[int], matcher: Matcher, most: int, cost: float) -> list[int]:
        """Tokens that the grammar allows, for as long as each is likely to pay for itself.

        `cost` is what one more token adds to a pass, as a share of a lone token's. Drafts get
        shorter while fewer of their tokens are accepted than were expected to be.
        """
        is_first, written = not self._context, tokens[len(self._context) :]
        self._accepted += len(list(takewhile(bool, map(eq, self._last, written))))
        self._context += "".join(map(chr, written))
        if is_first:
            return list(self._opening[:most])
        # The draft grows on the sequence's own list, since a copy would cost the whole context.
        text, start, chance = tokens, len(tokens), min(self._accepted / self._expected, 1.0)
        end = start + min(most, MAX_DRAFT_TOKENS)
        while len(text) < end and not matcher.is_finished:
            following = matcher.forced() if len(text) > start else []
            if not following:
                guesses = islice(self._guesses(text), _MOST_GUESSES)
                allowed = (guess for guess in guesses if matcher.allows(guess[0]))
                token, token_chance = next(allowed, (0, 0.0))
                chance *= token_chance
                if chance <= cost or token in self._stop_tokens:
                    break
                following = [token]
            for token in following[: end - len(text)]:
                matcher.consume(token)
                text.append(token)
                self._expected += chance
        matcher.rewind(len(text) - start)
        self._last = text[start:]
        del text[start:]
        return list(self._last)

    def _guesses(self, text: list[int]) -> Iterator[tuple[int, float]]:
        """What followed the same ending before: longest match first, then the most recent."""
        context, ending = self._context, "".join(map(chr, text[1 - len(_CHANCE_BY_MATCH) :]))
        longest = 0
        while longest < len(ending) and context.rfind(ending[-1 - longest :], 0, -1) >= 0:
            longest += 1
        for length in range(longest, 0, -1):
            end = len(context)
            while (place := context.rfind(ending[-length:], 0, end - 1)) >= 0:
                end = place + length
                yield text[end], _CHANCE_BY_MATCH[length]
