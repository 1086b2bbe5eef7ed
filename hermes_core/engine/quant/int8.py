"""A linear layer that multiplies 8-bit weights with 8-bit inputs, on a CPU.

A few channels of an input are far larger than the rest, and would take all of the 8 bits. So inputs
and weights are turned by the same rotation, which spreads those channels and keeps the product.
"""

from functools import cache, reduce

import torch
from torch import Tensor, nn

from hermes_core.engine.quant import kernels

BLOCK = 64  # channels that are rotated together
_ZERO = 128  # The kernel takes unsigned inputs.
_ROWS_AT_ONCE = 256
_FEW_BLOCKS = 512  # A bfloat16 product takes longer to start than these take in float32.


@cache
def _hadamard(dtype: torch.dtype) -> Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]])
    return reduce(torch.kron, [pair] * (BLOCK.bit_length() - 1)).to(dtype)


def _rotated(rows: Tensor, largest: int = 127) -> tuple[Tensor, Tensor]:
    """The rows in float32, and for each the step that fits it within `largest`."""
    blocks = rows.reshape(-1, BLOCK)
    blocks = blocks.float() if len(blocks) <= _FEW_BLOCKS else blocks
    turned = (blocks @ _hadamard(blocks.dtype)).view(-1, rows.shape[-1])
    peaks = turned.abs().amax(-1, keepdim=True).float().clamp_min_(1e-20)
    return turned.float(), peaks.div_(largest)


class InputRounder:
    """Shared by a network's layers, several of which read the same input in turn."""

    def __init__(self) -> None:
        self._last: tuple[Tensor, Tensor, Tensor] | None = None

    def __call__(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if self._last is None or self._last[0] is not inputs:
            rows, steps = _rotated(inputs)
            codes = rows.div_(steps).add_(_ZERO + 0.5).to(torch.uint8)
            self._last = inputs, codes, steps.to(inputs.dtype)
        return self._last[1:]


class Int8Linear(nn.Module):
    scales: Tensor  # [out]
    offsets: Tensor  # [out], which undo the inputs' zero

    def __init__(self, linear: nn.Linear, codes: Tensor, rounder: InputRounder) -> None:
        """A layer of the same shape, whose small tensors are still to be assigned."""
        super().__init__()
        self.bias, self._round = linear.bias, rounder
        self.weight = torch.empty(0, dtype=linear.weight.dtype)  # Some models ask it for its type.
        self._operand = kernels.int8_operand(codes, linear.out_features, linear.in_features)
        for name in ("scales", "offsets"):
            self.register_buffer(name, torch.empty(linear.out_features, device="meta"))

    @staticmethod
    def can_replace(module: nn.Module) -> bool:
        return type(module) is nn.Linear and module.in_features % BLOCK == 0

    def forward(self, inputs: Tensor) -> Tensor:
        rows, steps = self._round(inputs)
        outputs = kernels.multiply_int8(
            rows, self._operand, self.scales, self.offsets, inputs.dtype
        )
        outputs = outputs.mul_(steps).view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias


def quantise_weight(weight: Tensor) -> dict[str, Tensor]:
    """The tensors of an `Int8Linear`."""
    codes = torch.empty(weight.shape, dtype=torch.int8)
    scales, offsets = torch.empty(len(weight)), torch.empty(len(weight))
    for start in range(0, len(weight), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        rows, steps = _rotated(weight[some].float(), kernels.largest_int8_weight())
        codes[some] = rows.div_(steps).round_()
        scales[some] = steps[:, 0] / BLOCK  # Two rotations make a product this much larger.
        offsets[some] = -_ZERO * rows.sum(-1) * scales[some]
    return {"codes": kernels.pack_int8(codes), "scales": scales, "offsets": offsets}
