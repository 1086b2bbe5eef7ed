"""Whether this machine can run a model, found out without loading its weights."""

import torch

from hermes_core.engine.hardware import Placement
from hermes_core.engine.quant.quantise import quantise_layer
from hermes_core.engine.weights.precisions import import_bitsandbytes
from hermes_core.errors import RunError


@torch.no_grad()
def try_4bit(placement: Placement) -> str:
    """Multiply by one small quantised layer, as the device's 4-bit path would. Returns its name."""
    linear = torch.nn.Linear(128, 128, bias=False)
    inputs = torch.randn(2, 128)
    expected = linear(inputs)
    name = "nf4" if placement.device.type == "cuda" or placement.quant == "nf4" else "int4"
    layer: torch.nn.Module
    try:
        if name == "nf4":
            import_bitsandbytes()
            from bitsandbytes.nn.modules import LinearNF4

            layer = LinearNF4(128, 128, bias=False, compute_dtype=placement.dtype)
            layer.load_state_dict(linear.state_dict())
        else:
            layer = quantise_layer(linear, torch.ones(128))
        outputs = (
            layer.to(placement.device)(inputs.to(placement.device, placement.dtype)).float().cpu()
        )
        if (outputs - expected).norm() > 0.25 * expected.norm():
            raise ArithmeticError("its products are wrong")
    except Exception as error:  # A native library can fail in any way.
        package = "bitsandbytes" if name == "nf4" else "torch"
        raise RunError(f"{name} fails ({error}): upgrade {package}, or use --quant none") from error
    return name
