"""Loading weights in the planned precision. They are quantised once, and kept on disk."""

import gc
from collections.abc import Callable
from dataclasses import dataclass

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import save_file
from transformers import PreTrainedModel

from hermes_core.engine.disk_cache import WEIGHTS
from hermes_core.engine.hardware import Placement, device_fault, is_out_of_memory
from hermes_core.engine.quant import int4, kernels, nf4
from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.engine.weights.hub import fetch_weights, fingerprint
from hermes_core.engine.weights.precisions import Int4Weights, Int8Weights, Nf4Weights, Weights
from hermes_core.errors import RunError, UsageError, first_line
from hermes_core.events import Listener, Notice

_QUANTISED: dict[str, type[Int4Weights | Int8Weights | Nf4Weights]] = {
    "int4": Int4Weights,
    "int8": Int8Weights,
    "nf4": Nf4Weights,
}


@dataclass(frozen=True)
class Loader:
    placement: Placement
    checkpoint: Checkpoint
    encode: Callable[[str], list[int]]

    @property
    def identity(self) -> list[object]:
        """All that decides the model's numbers, for keying what is cached on disk."""
        placement = self.placement
        identity: list[object] = [
            fingerprint(self.checkpoint.folder),
            [placement.device.type, placement.quant, str(placement.dtype), int4.REVISION],
            [torch.__version__, transformers.__version__, torch.backends.cpu.get_cpu_capability()],
        ]
        if placement.quant == "int8":
            identity += [kernels.int8_layout(), kernels.largest_int8_weight()]
        return identity

    def load(self, emit: Listener) -> PreTrainedModel:
        placement = self.placement
        try_placement(placement)
        self.checkpoint.refuse_if_unfit(placement)
        if not self.checkpoint.gguf:
            fetch_weights(placement.model_name, self.checkpoint.folder, lambda t: emit(Notice(t)))
        try:
            if placement.quant == "none":
                network = Weights(placement, self.checkpoint, self.encode).pretrained()
            else:
                network = self._quantised(emit)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise RunError(
                f"out of memory loading {placement}: use {placement.smaller}, or free memory"
            ) from error
        except (OSError, ValueError, ImportError, SafetensorError) as error:
            raise UsageError(f"cannot load {placement.model_name}: {first_line(error)}") from error
        _keep_only_the_text_part(network)
        if placement.device.type == "cpu" and placement.dtype == torch.bfloat16:
            kernels.pack_bfloat16_layers(network)
        network.eval().requires_grad_(False)
        return network

    def _quantised(self, emit: Listener) -> PreTrainedModel:
        quant, path = self.placement.quant, WEIGHTS.path_for(self.identity)
        weights = _QUANTISED[quant](self.placement, self.checkpoint, self.encode)
        if WEIGHTS.is_intact(path):
            return weights.network(path)
        emit(Notice(f"Quantising to {quant}. This is done once."))
        tensors = weights.quantised()
        gc.collect()  # A card may have room for only one copy.
        try:
            WEIGHTS.write(path, lambda target: save_file(tensors, target))
        except (OSError, SafetensorError) as error:
            emit(Notice(f"cannot keep the {quant} weights: {error}", is_warning=True))
            return weights.network(tensors)
        tensors.clear()
        return weights.network(path)


def _keep_only_the_text_part(network: PreTrainedModel) -> None:
    parts = dict(network.base_model.named_children())
    if "language_model" in parts:
        for name in parts.keys() - {"language_model"}:
            setattr(network.base_model, name, None)


def try_placement(placement: Placement) -> None:
    """Compute something small on the device and in the precision. Raises RunError if that fails."""
    if fault := device_fault(placement.device):
        raise RunError(
            f"torch {torch.__version__} cannot compute on this GPU ({fault}): "
            "install a build that supports it, or set CUDA_VISIBLE_DEVICES=''"
        )
    if placement.quant == "nf4" or placement.saved_as == "bitsandbytes":
        nf4.try_nf4(placement.device, placement.dtype)
