"""Guessing the next tokens from the context, since calls and answers mostly copy from it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from operator import eq

from hermes_core.engine.runtime.matcher import Matcher

MAX_DRAFT_TOKENS = 16
# The chance that text goes on as it did before, by the length of the match that led here.
_CHANCE_BY_MATCH = (0.0, 0.35, 0.6, 0.75, 0.8, 0.8, 0.85, 0.9)
_RECENT_PLACES, _PRIOR_TOKENS = 48, 8.0


class Drafter:
    """Drafts by n-gram look-up. The first draft is `opening`, the likely start of the reply."""

    def __init__(self, stop_tokens: Collection[int], opening: Sequence[int]) -> None:
        self._opening = opening
        self._stop_tokens = stop_tokens
        self._places = defaultdict[int, list[int]](list)
        self._indexed = 0
        self._last: list[int] = []  # the latest draft
        self._expected = self._accepted = _PRIOR_TOKENS

    def propose(self, tokens: list[int], matcher: Matcher, most: int, cost: float) -> list[int]:
        """Tokens that the grammar allows, for as long as each is likely to pay for itself.

        `cost` is what one more token adds to a pass, as a share of a lone token's. Drafts get
        shorter while fewer of their tokens are accepted than were expected to be.
        """
        is_first, written = not self._indexed, tokens[self._indexed + 1 :] if self._last else []
        self._accepted += len(list(takewhile(bool, map(eq, self._last, written))))
        for place, token in enumerate(tokens[self._indexed : -1], self._indexed):
            self._places[token].append(place)
        self._indexed = len(tokens) - 1
        if is_first:
            return list(self._opening[:most])
        # The draft grows on the sequence's own list, since a copy would cost the whole context.
        text, start, chance = tokens, len(tokens), min(self._accepted / self._expected, 1.0)
        end = start + min(most, MAX_DRAFT_TOKENS)
        while len(text) < end and not matcher.is_finished:
            following = matcher.forced() if len(text) > start else []
            if not following:
                allowed = (guess for guess in self._guesses(text) if matcher.allows(guess[0]))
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
        matches = []
        for place in self._places.get(text[-1], [])[-_RECENT_PLACES:]:
            length, longest = 1, min(place + 1, len(_CHANCE_BY_MATCH) - 1)
            while length < longest and text[place - length] == text[-1 - length]:
                length += 1
            matches.append((length, place))
        for length, place in sorted(matches, reverse=True):
            yield text[place + 1], _CHANCE_BY_MATCH[length]
