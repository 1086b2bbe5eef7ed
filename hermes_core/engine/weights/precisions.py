"""Each precision's way from a checkpoint to a file of quantised tensors, and back to a network."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from transformers import BitsAndBytesConfig, PreTrainedModel

from hermes_core.engine.hardware import Placement
from hermes_core.engine.quant import int8, kernels, quantise
from hermes_core.engine.quant.int4 import Int4Linear
from hermes_core.engine.weights import gguf
from hermes_core.engine.weights.checkpoint import Checkpoint, refuse_without_memory

Tensors = dict[str, torch.Tensor]
_UNPACKING_BYTES = 3.5  # for each weight of a GGUF file: itself, in bfloat16, and quantised again


def import_bitsandbytes() -> None:
    """On some CPUs, its import would ask the hub for a kernel through the package `kernels`."""
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    hub_client, sys.modules["kernels"] = sys.modules.get("kernels"), ModuleType("kernels")
    try:
        import_module("bitsandbytes")
    finally:
        del sys.modules["kernels"]
        sys.modules |= {"kernels": hub_client} if hub_client else {}


@dataclass(frozen=True)
class Weights:
    """Unquantised, and so read from the checkpoint every time."""

    placement: Placement
    checkpoint: Checkpoint
    encode: Callable[[str], list[int]]

    def pretrained(self, **options: Any) -> PreTrainedModel:
        checkpoint, source = self.checkpoint, self.checkpoint.folder
        # A device map of "auto" would spill onto the CPU without a word.
        options = {
            "dtype": self.placement.dtype,
            "device_map": {"": self.placement.device},
        } | options
        if checkpoint.gguf:
            needed = _UNPACKING_BYTES * checkpoint.shape.num_parameters()
            refuse_without_memory(
                needed, torch.device("cpu"), f"unpacking {checkpoint.gguf.name} needs"
            )
            tensors = gguf.unpacked(checkpoint.gguf, source, checkpoint.config())
            return self._from_tensors(tensors, checkpoint.config(), **options)
        network: PreTrainedModel = checkpoint.auto_class.from_pretrained(
            source, trust_remote_code=checkpoint.trust_remote_code, **options
        )
        return network

    def _from_tensors(self, tensors: Tensors, config: Any, **options: Any) -> PreTrainedModel:
        kind: Any = type(self.checkpoint.shape)
        own = config if isinstance(config, kind.config_class) else config.get_text_config()
        own.update(
            {"quantization_config": method} if (method := options.pop("saved_as", None)) else {}
        )
        network: PreTrainedModel = kind.from_pretrained(
            None, config=own, state_dict=tensors, **options
        )
        return network


class Int4Weights(Weights):
    def quantised(self) -> Tensors:
        network = self.pretrained()
        quantise.quantise(network, self.encode(quantise.CALIBRATION_TEXT))
        return _tensors_of(network)

    def network(self, source: Path | Tensors) -> PreTrainedModel:
        network = self.checkpoint.skeleton(self.placement.dtype)
        network.tie_weights()
        for name, linear in quantise.replaceable_layers(network).items():
            network.set_submodule(name, Int4Linear(linear))
        return _filled(network, _read(source))


class Int8Weights(Weights):
    def quantised(self) -> Tensors:
        network, tensors = self.pretrained(dtype="auto"), {}
        for name, linear in _int8_layers(network).items():
            for part, tensor in int8.quantise_weight(linear.weight.detach()).items():
                tensors[f"{name}.{part}"] = tensor
            linear.weight = None
        rest = {
            name: weight.to(self.placement.dtype) for name, weight in network.named_parameters()
        }
        return _tensors_of(network) | rest | tensors

    def network(self, source: Path | Tensors) -> PreTrainedModel:
        network, rounder = self.checkpoint.skeleton(self.placement.dtype), int8.InputRounder()
        for name, linear in _int8_layers(network).items():
            if isinstance(source, Path):  # Mapped anew, so that what was copied leaves memory.
                with safe_open(source, "pt") as file:
                    codes = file.get_tensor(f"{name}.codes")
            else:
                codes = source[f"{name}.codes"]
            network.set_submodule(name, int8.Int8Linear(linear, codes, rounder))
        kernels.forget_int8_shapes()
        return _filled(network, _read(source))


class Nf4Weights(Weights):
    def quantised(self) -> Tensors:
        network = self.pretrained(quantization_config=self._method())
        tied = network.all_tied_weights_keys
        return {name: t.cpu() for name, t in network.state_dict().items() if name not in tied}

    def network(self, source: Path | Tensors) -> PreTrainedModel:
        return self._from_tensors(
            _read(source),
            self.checkpoint.config(),
            saved_as=self._method().to_dict(),
            dtype=self.placement.dtype,
            device_map={"": self.placement.device},
        )

    def _method(self) -> BitsAndBytesConfig:
        return BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=self.placement.dtype,
            bnb_4bit_use_double_quant=True,
        )


def _int8_layers(network: PreTrainedModel) -> dict[str, Any]:
    return {name: m for name, m in network.named_modules() if int8.Int8Linear.can_replace(m)}


def _tensors_of(network: PreTrainedModel) -> Tensors:
    """A tied output head is stored once, as the embeddings."""
    return {**dict(network.named_parameters()), **dict(network.named_buffers())}


def _read(source: Path | Tensors) -> Tensors:
    return load_file(source) if isinstance(source, Path) else source


def _filled(network: PreTrainedModel, tensors: Tensors) -> PreTrainedModel:
    network.load_state_dict(tensors, strict=False, assign=True)
    if type(network.get_output_embeddings()) is torch.nn.Linear:
        network.tie_weights()
    if any(tensor.is_meta for tensor in network.state_dict().values()):
        raise RuntimeError("some weights are missing")
    return network
