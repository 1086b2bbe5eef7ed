"""Choosing a token from logits, on the device that holds them."""

from random import Random

import torch

from hermes_core.protocol import Sampling

_LIKELIEST = 256  # These mostly hold the nucleus, which spares a sort of the whole vocabulary.


def choose(logits: torch.Tensor, sampling: Sampling, random: Random) -> int:
    if sampling.temperature == 0:
        return int(logits.argmax())
    chances = ((logits.double() - logits.max()) / sampling.temperature).softmax(-1)
    if sampling.top_p == 1:
        return int(_draw(chances, random))
    ranked, tokens = chances.topk(min(_LIKELIEST, len(chances)))
    if ranked.sum() < sampling.top_p:
        ranked, tokens = chances.sort(descending=True)
    ranked[1:].masked_fill_(ranked.cumsum(0)[:-1] >= sampling.top_p, 0)
    return int(tokens[_draw(ranked, random)])


def _draw(chances: torch.Tensor, random: Random) -> torch.Tensor:
    """One number is drawn for each token, so a seed gives the same text in any batch."""
    totals = chances.cumsum(0)
    return torch.searchsorted(totals, totals[-1] * (1 - random.random()))
