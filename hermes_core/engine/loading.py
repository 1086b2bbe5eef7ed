"""Loading weights in the planned precision."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import init_empty_weights
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM, BitsAndBytesConfig, PreTrainedModel

from hermes_core.engine import quantise
from hermes_core.engine.cpu import tune_for_bfloat16
from hermes_core.engine.hardware import Plan
from hermes_core.engine.hub import fetch_weights, fingerprint
from hermes_core.engine.int4 import Int4Linear
from hermes_core.errors import RunError, UsageError
from hermes_core.events import Listener, Notice
from hermes_core.files.disk_cache import WEIGHTS


@dataclass(frozen=True)
class Loader:
    plan: Plan
    folder: Path
    trust_remote_code: bool
    encode: Callable[[str], list[int]]
    emit: Listener

    @property
    def identity(self) -> list[object]:
        """All that decides the model's numbers, for keying what is cached on disk."""
        return [
            fingerprint(self.folder),
            [self.plan.device, self.plan.quant, str(self.plan.dtype), quantise.REVISION],
            [torch.__version__, transformers.__version__, torch.backends.cpu.get_cpu_capability()],
        ]

    def load(self) -> PreTrainedModel:
        plan = self.plan
        fetch_weights(plan.model_name, self.folder, lambda text: self.emit(Notice(text)))
        transformers.logging.disable_progress_bar()
        try:
            network = self._int4() if plan.quant == "int4" else self._pretrained()
        except (torch.OutOfMemoryError, MemoryError) as error:
            fix = "--load_in_4bit" if plan.quant == "none" else "a smaller --model_path"
            raise RunError(f"out of memory loading {plan}: use {fix}, or free memory") from error
        except (OSError, ValueError, SafetensorError) as error:
            raise UsageError(
                f"cannot load {plan.model_name}: {str(error).splitlines()[0]}"
            ) from error
        if plan.device == "cpu" and plan.dtype == torch.bfloat16:
            tune_for_bfloat16(network)
        network.eval().requires_grad_(False)
        return network

    def _pretrained(self) -> PreTrainedModel:
        options: dict[str, Any] = {}
        if self.plan.quant == "nf4":
            options["quantization_config"] = BitsAndBytesConfig(
                load_in_4bit=True,
                bnb_4bit_quant_type="nf4",
                bnb_4bit_compute_dtype=self.plan.dtype,
                bnb_4bit_use_double_quant=True,
            )
        network: PreTrainedModel = AutoModelForCausalLM.from_pretrained(
            self.folder,
            dtype=self.plan.dtype,
            device_map={"": self.plan.device},  # "auto" would spill onto the CPU without a word.
            trust_remote_code=self.trust_remote_code,
            **options,
        )
        return network

    def _int4(self) -> PreTrainedModel:
        path = WEIGHTS.path_for(self.identity)
        try:
            return self._map_int4(path)
        except (OSError, SafetensorError, RuntimeError):  # missing or damaged
            self.emit(Notice("Quantising to int4. This is done once."))
        network = self._pretrained()
        quantise.quantise(network, self.encode(quantise.CALIBRATION_TEXT))
        tensors = dict(network.named_parameters()) | dict(network.named_buffers())
        try:
            WEIGHTS.write(path, lambda target: save_file(tensors, target))
        except (OSError, SafetensorError) as error:
            self.emit(Notice(f"cannot keep the int4 weights: {error}", is_warning=True))
            return network
        return self._map_int4(path)

    def _map_int4(self, path: Path) -> PreTrainedModel:
        tensors = load_file(path)
        trust = self.trust_remote_code
        config = AutoConfig.from_pretrained(self.folder, trust_remote_code=trust)
        with init_empty_weights():
            network: PreTrainedModel = AutoModelForCausalLM.from_config(
                config, dtype=self.plan.dtype, trust_remote_code=trust
            )
        for name, linear in quantise.replaceable_layers(network).items():
            network.set_submodule(name, Int4Linear(linear))
        network.load_state_dict(tensors, strict=False, assign=True)
        network.tie_weights()  # A tied output head is stored once, as the embeddings.
        if any(tensor.is_meta for tensor in network.state_dict().values()):
            raise RuntimeError(f"{path} lacks some weights")
        WEIGHTS.mark_used(path)
        return network
