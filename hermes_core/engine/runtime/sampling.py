"""Choosing tokens for many rows of logits at once, on the device that holds them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hermes_core.protocol import Sampling

_LIKELIEST = 256  # These mostly hold the nucleus, which spares a sort of the whole vocabulary.
_ROWS_AT_ONCE, _LEAST_TEMPERATURE = 64, 1e-6


def choose(logits: Tensor, samplings: Sequence[Sampling], draws: Sequence[float]) -> list[int]:
    """`draws` has a number from 0 to 1 for each row, so a seed gives the same text in any batch."""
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
