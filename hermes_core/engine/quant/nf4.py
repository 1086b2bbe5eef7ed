"""4-bit layers from bitsandbytes, which is what a card runs."""

import logging
import sys
from importlib import import_module
from types import ModuleType

import torch
from torch import nn

from hermes_core.errors import RunError, first_line

_MOST_ERROR = 0.25  # NF4 changes a product by about a tenth.


def import_bitsandbytes() -> None:
    """On some CPUs, its import would ask the hub for a kernel through the package `kernels`."""
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    hub_client, sys.modules["kernels"] = sys.modules.get("kernels"), ModuleType("kernels")
    try:
        import_module("bitsandbytes")
    finally:
        del sys.modules["kernels"]
        if hub_client:
            sys.modules["kernels"] = hub_client


def nf4_layer(linear: nn.Linear, device: torch.device, dtype: torch.dtype) -> nn.Module:
    """The layer in NF4, without its bias."""
    import_bitsandbytes()
    from bitsandbytes.nn.modules import LinearNF4, Params4bit

    layer = LinearNF4(linear.in_features, linear.out_features, False, dtype, device="meta")
    layer.weight = Params4bit(linear.weight.data, False, quant_type="nf4", module=layer)
    return layer.to(device)


@torch.no_grad()
def try_nf4(device: torch.device, dtype: torch.dtype) -> None:
    """Multiply by one small layer, so that a broken library is found before a long download."""
    linear, inputs = nn.Linear(128, 128, bias=False), torch.randn(2, 128)
    expected = linear(inputs)
    try:
        found = nf4_layer(linear, device, dtype)(inputs.to(device, dtype)).float().cpu()
        if not (found - expected).norm() <= _MOST_ERROR * expected.norm():
            raise ArithmeticError("its products are wrong")
    except Exception as error:  # A native library can fail in any way.
        raise RunError(
            f"bitsandbytes fails with torch {torch.__version__} ({first_line(error)}): "
            "run pip install --upgrade bitsandbytes, or use --quant none"
        ) from error
