"""A LoRA in PEFT's files. It runs beside the layers, so they may be in any precision."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import PreTrainedModel

from hermes_core.errors import UsageError
from hermes_core.files.yaml_files import YamlFile

_FACTOR = re.compile(r"base_model\.model\.(.+)\.lora_([AB])\.weight")
_VARIANTS = ("use_dora", "use_qalora", "alora_invocation_tokens", "layer_replication")

_PLAIN_STARTS = ("true", "false", "gaussian", "eva", "orthogonal")


class Adapter:
    def __init__(self, folder: Path, skeleton: nn.Module) -> None:
        """Read the adapter, and refuse it if it does not fit the model's skeleton."""
        self._config = YamlFile(folder / "adapter_config.json", dict[str, Any]).value
        try:
            tensors = load_file(folder / "adapter_model.safetensors")
        except (OSError, SafetensorError) as error:
            raise UsageError(f"cannot read the adapter {folder}: {error}") from error
        files = sorted(folder.resolve().glob("adapter_*"))
        self.identity = [(str(file), file.stat().st_mtime_ns) for file in files]
        others = [name for name in tensors if not _FACTOR.fullmatch(name)]
        others += filter(self._config.get, _VARIANTS)
        start = str(self._config.get("init_lora_weights", True))
        if start.lower() not in _PLAIN_STARTS:
            others.append(f"changed the base weights, by {start}")
        if others or "lora_alpha" not in self._config:
            has = f" (it has {others[0]})" if others else ""
            raise UsageError(f"{folder} is no plain LoRA{has}: merge it, and use --model_path")
        self._factors: dict[str, dict[str, Tensor]] = {}
        for name, tensor in tensors.items():
            ((layer, factor),) = _FACTOR.findall(name)
            self._factors.setdefault(layer, {})[factor] = tensor
        shapes = {name: tuple(weight.shape) for name, weight in skeleton.state_dict().items()}
        for layer, pair in self._factors.items():
            shape = (len(pair["B"]), pair["A"].shape[1]) if len(pair) == 2 else ()
            if shapes.get(f"{layer}.weight") != shape:
                base = self._config.get("base_model_name_or_path") or "another model"
                raise UsageError(f"the adapter {folder} does not fit {layer}; it is for {base}")

    def put_on(self, network: PreTrainedModel) -> None:
        like = network.get_input_embeddings().state_dict()["weight"]
        for layer, pair in self._factors.items():
            down, up = pair["A"], pair["B"] * self._scale(layer, rank=len(pair["A"]))
            hook = partial(_add_low_rank, down.to(like), up.to(like))
            network.get_submodule(layer).register_forward_hook(hook)

    def _scale(self, layer: str, rank: int) -> float:
        patterns = (self._config.get("alpha_pattern") or {}).items()
        own = (alpha for pattern, alpha in patterns if re.fullmatch(rf"(.*\.)?({pattern})", layer))
        alpha = next(own, self._config["lora_alpha"])
        return float(alpha / (rank**0.5 if self._config.get("use_rslora") else rank))


def _add_low_rank(
    down: Tensor, up: Tensor, _: nn.Module, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    return output + inputs[0] @ down.T @ up.T
