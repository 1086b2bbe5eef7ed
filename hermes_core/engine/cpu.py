"""What this CPU multiplies fastest, and the layers that make use of it."""

from typing import Any

import torch
from torch import nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask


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
        AttentionInterface.register("sdpa_in_pairs", _attend)
        AttentionMaskInterface.register("sdpa_in_pairs", sdpa_mask)
        network.set_attn_implementation("sdpa_in_pairs")


def _attend(
    module: nn.Module, query: torch.Tensor, *rest: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    """PyTorch's bfloat16 attention takes twice as long for one query as for two, so send two."""
    if query.shape[2] > 1:
        return sdpa_attention_forward(module, query, *rest, **options)
    pair = query.expand(-1, -1, 2, -1)
    options["is_causal"] = False
    output, _ = sdpa_attention_forward(module, pair, *rest, **options)
    return output[:, :1], None
