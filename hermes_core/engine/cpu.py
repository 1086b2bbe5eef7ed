"""What this CPU multiplies fastest, and the layers that make use of it."""

from typing import Any

import torch
from torch import nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_SHORT_PASS_TOKENS = 160


def has_bfloat16() -> bool:
    # oneDNN's own check says yes to CPUs that only emulate it, at a third of float32's speed.
    return bool(torch.cpu._is_avx512_bf16_supported()) and torch.backends.mkldnn.is_available()


class PackedLinear(nn.Module):
    """bfloat16 weights put into oneDNN's layout once, where nn.Linear does so on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias = linear.bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 16)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        linear = torch.ops.mkldnn._linear_pointwise
        outputs: torch.Tensor = linear(inputs, self._packed, self.bias, "none", [], "")
        return outputs


def tune_for_bfloat16(network: PreTrainedModel) -> None:
    for name in [name for name, module in network.named_modules() if type(module) is nn.Linear]:
        linear = network.get_submodule(name)
        assert isinstance(linear, nn.Linear)
        network.set_submodule(name, PackedLinear(linear))
    if network.config._attn_implementation == "sdpa":
        AttentionInterface.register("keys_first", _attend)
        AttentionMaskInterface.register("keys_first", sdpa_mask)
        network.set_attn_implementation("keys_first")


def _attend(
    module: nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Attention for a short pass over a long cache, in half the time of PyTorch's own.

    oneDNN copies the right-hand side of a product, so the cached keys go on the left.
    """
    batch, heads, length, width = query.shape
    if length > _SHORT_PASS_TOKENS or (mask is None and length > 1):  # No mask means causal.
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    scaled = query * (options.get("scaling") or width**-0.5)
    scores = (key @ scaled.reshape(batch, key.shape[1], -1, width).mT).mT.contiguous()
    if mask is not None:
        scores.view(batch, heads, length, -1).masked_fill_(~mask, -torch.inf)
    return (scores.softmax(-1) @ value).view(batch, heads, length, -1).transpose(1, 2), None
