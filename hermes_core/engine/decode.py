"""The decode loop. Forced and drafted tokens ride along in a pass instead of taking their own."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import torch

from hermes_core.engine.drafting import Drafter
from hermes_core.engine.matcher import Matcher
from hermes_core.protocol import Sampling

# Given all the tokens so far and n, the logits that follow each of the last n.
Predict = Callable[[list[int], int], torch.Tensor]

# A model that has gone round one short cycle for this long does not leave it.
RUT_TOKENS = 200
_LONGEST_CYCLE = 40


def decode(
    predict: Predict,
    prompt: Sequence[int],
    matcher: Matcher,
    sampling: Sampling,
    drafter: Drafter | None,
    interject: Callable[[], list[int]] = list,
) -> Iterator[int]:
    """Yield each token until the grammar ends, the limit, or a rut.

    The caller watches for a stop token. Each token is chosen just as it would be with no draft. A
    draft that turns out right only means that the logits for the next choice are already at hand.
    What `interject` returns is written as soon as the grammar allows it.
    """
    tokens = list(prompt)
    end = len(tokens) + sampling.max_new_tokens
    generator = torch.Generator()
    generator.seed() if sampling.seed is None else generator.manual_seed(sampling.seed)
    forced: deque[int] = deque()
    draft: deque[int] = deque()
    logits: deque[torch.Tensor] = deque()
    while len(tokens) < end and not matcher.is_finished:
        if not forced:
            wanted = interject()
            forced = deque(wanted if wanted and matcher.allows(*wanted) else matcher.forced())
        if forced:
            token = forced.popleft()
        else:
            if not logits:
                room = end - len(tokens) - 1
                draft = deque(drafter.propose(tokens, matcher, room) if drafter else [])
                logits = deque(predict([*tokens, *draft], len(draft) + 1))
            token = _choose(matcher.mask(logits[0]), sampling, generator)
        if draft and draft.popleft() == token:
            logits.popleft()
        else:
            draft.clear()
            logits.clear()
        matcher.consume(token)
        tokens.append(token)
        yield token
        if len(tokens) - len(prompt) >= RUT_TOKENS and _is_cyclic(tokens[-RUT_TOKENS:]):
            return


def _is_cyclic(tokens: list[int]) -> bool:
    return any(tokens[cycle:] == tokens[:-cycle] for cycle in range(1, _LONGEST_CYCLE + 1))


def _choose(logits: torch.Tensor, sampling: Sampling, generator: torch.Generator) -> int:
    if sampling.temperature == 0:
        return int(logits.argmax())
    chances = ((logits - logits.max()).double() / sampling.temperature).softmax(-1)
    if sampling.top_p < 1:
        ranked, order = chances.sort(descending=True)
        chances[order[1:][ranked.cumsum(-1)[:-1] >= sampling.top_p]] = 0
    return int(torch.multinomial(chances, 1, generator=generator))
