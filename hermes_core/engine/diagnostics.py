"""Whether this machine can run a model, found out without loading its weights."""

from pathlib import Path

import psutil
import torch
from accelerate import init_empty_weights
from transformers import AutoConfig, AutoModelForCausalLM

from hermes_core.engine.hardware import Plan
from hermes_core.engine.quantise import quantise_layer, replaceable_layers
from hermes_core.errors import RunError

_BYTES_PER_4BIT_WEIGHT = 0.625  # with its share of the scales


def bytes_needed(plan: Plan, folder: Path, context: int, trust_remote_code: bool) -> float:
    """An estimate: the weights, and the keys and values of a full context."""
    config = AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
    with init_empty_weights():
        network = AutoModelForCausalLM.from_config(config, trust_remote_code=trust_remote_code)
    network.tie_weights()
    layers = replaceable_layers(network).values() if plan.quant != "none" else []
    small = sum(layer.weight.numel() for layer in layers)
    text = config.get_text_config()
    heads = getattr(text, "num_key_value_heads", text.num_attention_heads)
    channels = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    cache = 2 * text.num_hidden_layers * heads * channels * context
    whole = network.num_parameters() - small + cache
    return float(whole * plan.dtype.itemsize + small * _BYTES_PER_4BIT_WEIGHT)


def bytes_free(plan: Plan) -> int:
    if plan.device == "cuda":
        return torch.cuda.mem_get_info()[0]
    return psutil.virtual_memory().available


@torch.no_grad()
def try_4bit(plan: Plan) -> str:
    """Multiply by one small quantised layer, as the device's 4-bit path would. Returns its name."""
    linear = torch.nn.Linear(128, 128, bias=False)
    inputs = torch.randn(2, 128)
    expected = linear(inputs)
    name = "nf4" if plan.device == "cuda" or plan.quant == "nf4" else "int4"
    layer: torch.nn.Module
    try:
        if name == "nf4":
            from bitsandbytes.nn.modules import LinearNF4

            layer = LinearNF4(128, 128, bias=False, compute_dtype=plan.dtype)
            layer.load_state_dict(linear.state_dict())
        else:
            layer = quantise_layer(linear, torch.ones(128))
        outputs = layer.to(plan.device)(inputs.to(plan.device, plan.dtype)).float().cpu()
        if (outputs - expected).norm() > 0.25 * expected.norm():
            raise ArithmeticError("its products are wrong")
    except Exception as error:  # A native library can fail in any way.
        package = "bitsandbytes" if name == "nf4" else "torch"
        raise RunError(f"{name} fails ({error}): upgrade {package}, or use --quant none") from error
    return name
