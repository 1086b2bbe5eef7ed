"""A linear layer with 4-bit weights for CPUs, on PyTorch's own kernel."""

import torch
from torch import nn

from hermes_core.engine.quant.kernels import multiply_int4

GROUP = 32  # Weights that share a scale and a zero.
ROW_MULTIPLE = 64
# The kernel's time grows with every token, so from here on unpacking the weights is quicker.
KERNEL_MAX_TOKENS = 80
_TILE_ROWS = 512  # Unpacked together; small enough to stay in the CPU's cache.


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
