"""Rounding a model's weights to 4 bits while disturbing its output as little as we can."""

from functools import partial
from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel

from hermes_core.engine.quant.int4 import GROUP, Int4Linear
from hermes_core.engine.quant.kernels import pack_int4

REVISION = 2  # Part of the cache's key: raise it when what was stored can no longer be used.
_REFINEMENTS = 3
_ROWS_AT_ONCE = 128

# Read once by the model, to find which inputs of each layer carry large values.
CALIBRATION_TEXT = """\
The ferry left the harbour at 06:45, twenty minutes late, because fog had settled over the strait.
Most of the 312 passengers slept; a few argued about whether the bridge would ever be built.
Question: why does bread go stale faster in a refrigerator? Answer: starch recrystallises most
quickly just above freezing, so the crumb firms up although it has lost very little water.
def median(values):
    ordered = sorted(values)
    return ordered[len(ordered) // 2] if ordered else None
{"name": "reserve_locker", "arguments": {"station": "Basel SBB", "hours": 6, "large": false}}
{"locker": "C-118", "fee": 9.5, "currency": "CHF", "expires": "2031-04-17T18:00:00Z"}
Your locker is C-118. It costs 9.50 CHF and must be emptied by six in the evening.
I'm sorry, but I can't see that information. Could you tell me which edition you mean?
1. Heat the oil. 2. Add the onions and stir. If x = 14 and y = 3x - 8, then y is 34.
Le musée est fermé le lundi. In 1783 the treaty was signed, and trade grew by 4.2% a year.
"""


def replaceable_layers(network: PreTrainedModel) -> dict[str, Any]:
    """The linear layers to quantise. The output head is left, since it decides every token."""
    head = network.get_output_embeddings()
    return {
        name: module
        for name, module in network.named_modules()
        if Int4Linear.can_replace(module) and module is not head
    }


@torch.no_grad()
def quantise(network: PreTrainedModel, calibration_tokens: list[int]) -> None:
    """Replace the network's linear layers with int4 ones."""
    sizes = _input_sizes(network, calibration_tokens)
    for name in list(replaceable_layers(network)):
        linear: Any = network.get_submodule(name)
        size = sizes.get(name, torch.ones(linear.in_features))
        network.set_submodule(name, quantise_layer(linear, size))


def quantise_layer(linear: nn.Linear, input_size: torch.Tensor) -> Int4Linear:
    # Columns that meet large inputs are stretched before rounding, and so rounded more finely.
    size = (input_size / input_size.median().clamp_min(1e-9)).clamp(0.05, 400)
    input_scale = size.rsqrt().bfloat16()
    importance = (size * input_scale.float()).square().view(-1, GROUP)
    parts = [
        _fit((rows.float() / input_scale.float()).view(len(rows), -1, GROUP), importance)
        for rows in linear.weight.detach().split(_ROWS_AT_ONCE)
    ]
    codes, scales_and_zeros = (torch.cat(pieces) for pieces in zip(*parts, strict=True))
    layer = Int4Linear(linear)
    layer.codes = pack_int4(codes.flatten(1))
    layer.scales_and_zeros = scales_and_zeros.transpose(0, 1).contiguous()
    layer.input_scale = input_scale
    return layer


def _fit(groups: torch.Tensor, importance: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Start from each group's range, then alternate rounding with weighted least squares."""
    share = importance / importance.sum(-1, keepdim=True)

    def mean(values: torch.Tensor) -> torch.Tensor:
        return (values * share).sum(-1, keepdim=True)

    def steps(scale: torch.Tensor, zero: torch.Tensor) -> torch.Tensor:
        return (groups - zero).div_(scale).round_().clamp_(-8, 7)

    low = groups.amin(-1, keepdim=True)
    scale = ((groups.amax(-1, keepdim=True) - low) / 15).clamp_min(1e-12)
    zero, centre = low + 8 * scale, mean(groups)
    for _ in range(_REFINEMENTS):
        rounded = steps(scale, zero)
        rounded_centre = mean(rounded)
        rounded -= rounded_centre
        fitted = mean(rounded * groups) / mean(rounded * rounded).clamp_min(1e-9)
        scale = torch.where(fitted > 1e-12, fitted, scale)
        zero = centre - scale * rounded_centre
    scale, zero = scale.bfloat16(), zero.bfloat16()
    codes = (steps(scale.float(), zero.float()) + 8).to(torch.uint8)
    return codes, torch.cat([scale, zero], dim=-1)


def _input_sizes(network: PreTrainedModel, tokens: list[int]) -> dict[str, torch.Tensor]:
    sizes: dict[str, torch.Tensor] = {}

    def note(name: str, _: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        sizes[name] = inputs[0].flatten(0, -2).float().square().mean(0).sqrt()

    layers = replaceable_layers(network).items()
    hooks = [layer.register_forward_pre_hook(partial(note, name)) for name, layer in layers]
    network(torch.tensor([tokens]), use_cache=False, logits_to_keep=1)
    for hook in hooks:
        hook.remove()
    return sizes
