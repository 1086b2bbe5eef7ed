"""What this CPU multiplies fastest, and unquantised layers that make use of it."""

import torch
from torch import nn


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


def pack_linear_layers(network: nn.Module) -> None:
    for name in [name for name, module in network.named_modules() if type(module) is nn.Linear]:
        linear = network.get_submodule(name)
        assert isinstance(linear, nn.Linear)
        network.set_submodule(name, PackedLinear(linear))
