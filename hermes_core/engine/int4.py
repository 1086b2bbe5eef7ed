"""A linear layer with 4-bit weights for CPUs, on PyTorch's own kernel."""

import torch
from torch import nn

GROUP = 32  # Weights that share a scale and a zero.
ROW_MULTIPLE = 64
# The kernel's time grows with every token, so from here on unpacking the weights is quicker.
KERNEL_MAX_TOKENS = 48
_TILE_ROWS = 1024  # Unpacked together; small enough to stay in the CPU's cache.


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
            # The kernel is fast only on bfloat16, whether or not the CPU has it.
            outputs: torch.Tensor = torch.ops.aten._weight_int4pack_mm_for_cpu(
                rows.bfloat16(), self.codes, GROUP, self.scales_and_zeros
            ).to(inputs.dtype)
        else:
            tiles = range(0, self.out_features, _TILE_ROWS)
            outputs = torch.cat([rows @ self._unpack(start, rows.dtype) for start in tiles], dim=1)
        outputs = outputs.view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias

    def _unpack(self, start: int, dtype: torch.dtype) -> torch.Tensor:
        """One tile of the weights, as [in, rows]."""
        packed = self.codes[start : start + _TILE_ROWS]
        width = packed.shape[1] * 2
        capability = torch.backends.cpu.get_cpu_capability()
        block_rows = 64 if capability == "AVX512" else 32
        blocks = packed.view(-1, width, block_rows // 2)
        nibbles = torch.empty(2, *blocks.shape, dtype=torch.uint8)
        torch.bitwise_and(blocks, 15, out=nibbles[0])
        torch.bitwise_right_shift(blocks, 4, out=nibbles[1])
        # With AVX a byte holds rows half a block apart; elsewhere it holds neighbours.
        order = (2, 1, 0, 3) if capability in ("AVX512", "AVX2") else (2, 1, 3, 0)
        codes = nibbles.view(torch.int8).sub_(8).permute(order).contiguous()
        weights = codes.view(-1, GROUP, len(packed)).to(dtype)
        scales, zeros = (
            part.to(dtype).contiguous()
            for part in self.scales_and_zeros[:, None, start : start + _TILE_ROWS].unbind(-1)
        )
        return torch.addcmul(zeros, weights, scales, out=weights).view(width, -1)
