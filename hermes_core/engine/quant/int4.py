"""4-bit weights for CPUs: a layer on PyTorch's own kernel, and the rounding that makes one."""

from functools import partial
from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel

from hermes_core.engine.quant.kernels import multiply_int4, pack_int4

GROUP = 32  # Weights that share a scale and a zero.
ROW_MULTIPLE = 64
# The kernel's time grows with every token, so from here on unpacking the weights is quicker.
KERNEL_MAX_TOKENS = 80
_TILE_ROWS = 512  # Unpacked together; small enough to stay in the CPU's cache.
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


class Int4Linear(nn.Module):
    """weight = ((code - 8) * scale + zero) * input_scale, with codes from 0 to 15."""

    codes: torch.Tensor  # [out, in / 2], in the kernel's own layout
    scales_and_zeros: torch.Tensor  # [in / GROUP, out, 2]
    input_scale: torch.Tensor  # [in]

    def __init__(self, linear: nn.Linear) -> None:
        """A layer of the same shape, whose tensors are still to be assigned."""
        super().__init__()
        self.bias = linear.bias
        self.out_features = linear.out_features
        for name, shape in {
            "codes": (linear.out_features, linear.in_features // 2),
            "scales_and_zeros": (linear.in_features // GROUP, linear.out_features, 2),
            "input_scale": (linear.in_features,),
        }.items():
            self.register_buffer(name, torch.empty(shape, device="meta"))

    @staticmethod
    def can_replace(module: nn.Module) -> bool:
        return (
            type(module) is nn.Linear
            and module.in_features % GROUP == 0
            and module.out_features % ROW_MULTIPLE == 0
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]) * self.input_scale
        if len(rows) <= KERNEL_MAX_TOKENS:
            product = multiply_int4(rows, self.codes, GROUP, self.scales_and_zeros)
            outputs = product.to(inputs.dtype)
        else:
            outputs = rows.new_empty(len(rows), self.out_features)
            for start in range(0, self.out_features, _TILE_ROWS):
                self._multiply_tile(rows, slice(start, start + _TILE_ROWS), outputs)
        outputs = outputs.view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias

    def _multiply_tile(self, rows: torch.Tensor, tile: slice, outputs: torch.Tensor) -> None:
        """Unpack some of the weights into the inputs' type, and fill their share of `outputs`."""
        width = rows.shape[1]
        # The kernel stores [block, in, bytes]. Moving eight bytes at a time is much the faster.
        blocks = self.codes[tile].view(torch.int64).view(-1, width, _block_rows() // 16)
        packed = blocks.transpose(0, 1).reshape(width // GROUP, GROUP, -1).view(torch.uint8)
        scales_and_zeros = _by_nibble(self.scales_and_zeros[:, tile].movedim(-1, 0))
        for codes, (scales, zeros), target in zip(
            (packed & 15, packed >> 4),
            scales_and_zeros.flatten(-2).unsqueeze(-2).to(rows.dtype).contiguous(),
            _by_nibble(outputs[:, tile]),
            strict=True,
        ):
            weights = codes.view(torch.int8).sub_(8).to(rows.dtype)
            torch.addcmul(zeros, weights, scales, out=weights)
            target.copy_((rows @ weights.view(width, -1)).view_as(target))


def _block_rows() -> int:
    return 64 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 32


def _by_nibble(values: torch.Tensor) -> torch.Tensor:
    """View [..., out] as [low or high nibble, ..., block, byte]."""
    if torch.backends.cpu.get_cpu_capability() in ("AVX512", "AVX2"):  # rows half a block apart
        return values.view(*values.shape[:-1], -1, 2, _block_rows() // 2).movedim(-2, 0)
    return values.view(*values.shape[:-1], -1, _block_rows() // 2, 2).movedim(-1, 0)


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
