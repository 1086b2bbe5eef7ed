"""What a model's configuration tells, before its weights are fetched."""

import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from accelerate import init_empty_weights
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
)
from transformers.quantizers.auto import AutoHfQuantizer

from hermes_core.engine.disk_cache import WEIGHTS
from hermes_core.engine.hardware import Placement, bytes_free
from hermes_core.engine.quant.int4 import replaceable_layers
from hermes_core.engine.quant.nf4 import import_bitsandbytes
from hermes_core.engine.runtime.model import Architecture
from hermes_core.engine.weights import hub
from hermes_core.errors import UsageError, first_line, require_extra

_BYTES_PER_WEIGHT = {"nf4": 0.516, "int4": 0.625, "int8": 1.0}  # with its share of the scales
_ELSEWHERE = "run it on a server and use --base_url"


class Checkpoint:
    """A model on disk. If it is a `gguf` file, `folder` has only its config and tokenizer."""

    def __init__(
        self,
        folder: Path,
        trust_remote_code: bool,
        gguf: Path | None = None,
        commit: str | None = None,
    ) -> None:
        self.folder, self.trust_remote_code = folder, trust_remote_code
        self.gguf, self.commit = gguf, commit
        self._config = self.config()
        kind = type(self._config)
        has_images = (
            kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and kind not in MODEL_FOR_CAUSAL_LM_MAPPING
        )
        self.auto_class: Any = AutoModelForImageTextToText if has_images else AutoModelForCausalLM

    @classmethod
    def named(cls, name: str, trust_remote_code: bool, revision: str | None = None) -> Self:
        if revision and Path(name).expanduser().exists():
            raise UsageError(f"--revision is for a model on the hub, and {name} is on this disk")
        file = hub.gguf_file(name, revision)
        folder = _gguf_description(file) if file else hub.model_folder(name, revision)
        return cls(folder, trust_remote_code, file, hub.commit_of(name, file or folder))

    @property
    def version(self) -> object:
        """Tells one version of the model from another, even before its weights are fetched."""
        files = [self.gguf] if self.gguf else self.folder.glob("*.*")
        return self.commit or sorted((file.name, file.stat().st_mtime_ns) for file in files)

    def config(self) -> Any:
        """A fresh copy of the configuration, since a model changes the one that it is given."""
        try:
            return AutoConfig.from_pretrained(self.folder, trust_remote_code=self.trust_remote_code)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot load {self.folder}: {first_line(error)}") from error

    def skeleton(self, dtype: torch.dtype) -> Any:
        """The network with no weights."""
        with init_empty_weights():
            return self.auto_class.from_config(
                self.config(), dtype=dtype, trust_remote_code=self.trust_remote_code
            )

    @cached_property
    def shape(self) -> Any:
        """A shared skeleton, for reading sizes and names. Do not change it."""
        try:
            network = self.skeleton(torch.bfloat16)
        except (ValueError, ImportError) as error:
            kind = self._config.model_type
            raise UsageError(f"a model of the type {kind} cannot run here: {_ELSEWHERE}") from error
        network.tie_weights()
        return network

    @cached_property
    def architecture(self) -> Architecture:
        return Architecture(self.shape)

    @property
    def max_context(self) -> int | None:
        """The most tokens that the model can read, if its configuration says."""
        text = self._config.get_text_config()
        rope = getattr(text, "rope_parameters", None) or {}
        if rope.get("rope_type") == "longrope":  # Past this, it encodes every position anew.
            return int(rope["original_max_position_embeddings"])
        limit = getattr(text, "max_position_embeddings", None)
        if limit and rope.get("rope_type") == "yarn":
            return int(limit * (rope.get("factor") or 1))
        return limit

    @property
    def values_per_token(self) -> int:
        """The numbers that the cache holds for one token. Layers may differ in their shape."""
        total, layers = 0, self._config.get_text_config().per_layer_config
        for kind, layer in zip(self.architecture.kinds, layers, strict=False):
            if kind not in ("conv", "linear_attention") and hasattr(layer, "num_attention_heads"):
                heads = layer.num_attention_heads
                channels = getattr(layer, "head_dim", None) or layer.hidden_size // heads
                total += 2 * channels * (getattr(layer, "num_key_value_heads", None) or heads)
        return max(total, 1)

    def bytes_needed(self, placement: Placement, context: int = 0) -> float:
        """An estimate: the weights, and the keys and values of so many tokens."""
        whole, size = self.shape.num_parameters(), placement.dtype.itemsize
        saving = self._quantisable * (size - _BYTES_PER_WEIGHT.get(placement.quant, size))
        return float((whole + self.values_per_token * context) * size - saving)

    @cached_property
    def _quantisable(self) -> int:
        return sum(layer.weight.numel() for layer in replaceable_layers(self.shape).values())

    def adapt(self, placement: Placement) -> Placement:
        """Weights that are quantised already run as they are."""
        if method := self._saved_as():
            return replace(placement, quant="none", saved_as=method)
        left_whole = 1 - self._quantisable / self.shape.num_parameters()
        return placement if placement.quant == "none" else replace(placement, left_whole=left_whole)

    def refuse_if_unfit(self, placement: Placement) -> None:
        """Stop for whatever is known to fail, before any weights are fetched or read."""
        name, device = placement.model_name, placement.device
        if placement.saved_as:
            self._refuse_unusable_method(placement)
        else:
            fix = f"{placement.smaller}, or {_ELSEWHERE}"
            refuse_without_memory(self.bytes_needed(placement), device, f"{placement} needs", fix)
        if self.folder == Path(name).expanduser() and (file := hub.missing_weights(self.folder)):
            raise UsageError(f"{name} is short of weights: it has no {file}")

    def _saved_as(self) -> str | None:
        """The method with which the weights were quantised, if they were."""
        saved = getattr(self._config, "quantization_config", None) or {}
        if "quant_method" in saved:
            return str(saved["quant_method"])
        if saved.keys() & {"load_in_4bit", "load_in_8bit"}:
            return "bitsandbytes"
        if getattr(self._config, "quantization", None):
            return "MLX"
        return "an unknown method" if saved else None

    def _refuse_unusable_method(self, placement: Placement) -> None:
        cause = (
            f"{placement.model_name} is quantised with {placement.saved_as}, which cannot run here"
        )
        fix = f"name the unquantised model, or {_ELSEWHERE}"
        if placement.saved_as == "MLX":
            raise UsageError(f"{cause}: {fix}")
        try:
            if placement.saved_as == "bitsandbytes":
                import_bitsandbytes()
            saved = self._config.quantization_config
            quantiser = AutoHfQuantizer.from_config(saved, pre_quantized=True)
            quantiser.validate_environment(device_map={"": placement.device})
        except Exception as error:  # Each method complains in its own way.
            raise UsageError(f"{cause} ({first_line(error)}): {fix}") from error


def _gguf_description(file: Path) -> Path:
    """A folder with a GGUF file's configuration, tokenizer and template, which are slow to read."""
    require_extra("gguf", "gguf")
    folder = WEIGHTS.path_for(str(file.resolve()), file.stat().st_mtime_ns).with_suffix("")
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=folder.parent, suffix=".partial") as scratch:
            parts: list[Any] = [AutoConfig, AutoTokenizer]
            try:
                for part in parts:
                    loaded = part.from_pretrained(scratch, gguf_file=str(file.absolute()))
                    loaded.save_pretrained(Path(scratch, "folder"))
            except Exception as error:  # A damaged file can fail anywhere in the reader.
                cause = first_line(error).rstrip(".")
                raise UsageError(
                    f"cannot load {file.name} ({cause}): "
                    "run it on llama-server or Ollama, and use --base_url"
                ) from error
            Path(scratch, "folder").replace(folder)
    return folder


def refuse_without_memory(needed: float, device: torch.device, what: str, fix: str) -> None:
    if needed > (free := bytes_free(device)):
        raise UsageError(
            f"{what} {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free: free memory, use {fix}"
        )
