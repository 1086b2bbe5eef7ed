"""Models of known shapes with random weights, for measuring the engine without a download."""

from typing import Any

import torch
from accelerate import init_empty_weights
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedModel

from hermes_core.engine.hardware import Placement
from hermes_core.engine.quant import int4, int8, nf4

# Width, MLP width, layers, heads, key-value heads and vocabulary.
SHAPES = {
    "tiny": (256, 512, 2, 4, 2, 8192),
    "1b": (2048, 8192, 16, 32, 8, 128_256),
    "8b": (4096, 14_336, 32, 32, 8, 128_256),
}
_SPREAD = 0.02


@torch.no_grad()
def random_network(size: str, placement: Placement) -> PreTrainedModel:
    """Each layer is quantised as it is made, so the whole never needs more room than the result."""
    width, inner, layers, heads, kv_heads, vocabulary = SHAPES[size]
    shape: dict[str, Any] = {
        "hidden_size": width,
        "intermediate_size": inner,
        "vocab_size": vocabulary,
    }
    shape |= {
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
    }
    with init_empty_weights():
        network = LlamaForCausalLM(LlamaConfig(max_position_embeddings=8192, **shape))
    network.model.rotary_emb.to(placement.device)
    torch.manual_seed(0)
    quantisable, rounder = int4.replaceable_layers(network), int8.InputRounder()
    for name, module in list(network.named_modules()):
        if isinstance(old := getattr(module, "weight", None), torch.nn.Parameter):
            weight = torch.ones(old.shape, dtype=placement.dtype, device=placement.device)
            weight = weight.normal_(std=_SPREAD) if weight.dim() > 1 else weight
            module.weight = torch.nn.Parameter(weight, requires_grad=False)
        if name in quantisable and placement.quant != "none":
            network.set_submodule(name, _quantised(quantisable.pop(name), placement, rounder))
            module.weight = None
    network.eval()
    return network


def _quantised(linear: torch.nn.Linear, placement: Placement, rounder: int8.InputRounder) -> Any:
    if placement.quant == "int4":
        return int4.quantise_layer(linear, torch.ones(linear.in_features))
    if placement.quant == "int8":
        tensors = int8.quantise_weight(linear.weight)
        layer = int8.Int8Linear(linear, tensors["codes"], rounder)
        layer.load_state_dict(tensors, strict=False, assign=True)
        return layer
    return nf4.nf4_layer(linear, placement.device, placement.dtype)
