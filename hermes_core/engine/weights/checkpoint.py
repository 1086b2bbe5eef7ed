"""What a model's configuration tells, before its weights are fetched."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig, AutoModelForCausalLM
from transformers.quantizers.auto import AutoHfQuantizer

from hermes_core.engine.hardware import Placement
from hermes_core.errors import UsageError

_ATTENTION = {"full_attention", "sliding_attention", "chunked_attention"}


class Checkpoint:
    def __init__(self, folder: Path, trust_remote_code: bool) -> None:
        self.folder, self.trust_remote_code = folder, trust_remote_code
        self._config = self.config()
        self._quantisation = getattr(self._config, "quantization_config", None)

    def config(self) -> Any:
        """A new one each time, since a model changes the one that it is given."""
        try:
            return AutoConfig.from_pretrained(self.folder, trust_remote_code=self.trust_remote_code)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot load {self.folder}: {str(error).splitlines()[0]}") from error

    def skeleton(self, dtype: torch.dtype) -> Any:
        """The network with no weights."""
        with init_empty_weights():
            return AutoModelForCausalLM.from_config(
                self.config(), dtype=dtype, trust_remote_code=self.trust_remote_code
            )

    @property
    def values_per_token(self) -> int:
        """The numbers that the cache holds for one token."""
        text = self._config.get_text_config()
        heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
        channels = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
        return int(2 * text.num_hidden_layers * heads * channels)

    def adapt(self, placement: Placement) -> Placement:
        """Weights that are quantised already run as they are."""
        if not self._quantisation:
            return placement
        method = self._quantisation.get("quant_method", "bitsandbytes")
        return replace(placement, quant="none", saved_as=method)

    def refuse_if_unfit(self, placement: Placement) -> None:
        name, elsewhere = placement.model_name, "run it on a server and use --base_url"
        kinds = set(getattr(self._config.get_text_config(), "layer_types", None) or ())
        network_class = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(self._config), None)
        if kinds - _ATTENTION or getattr(network_class, "_is_stateful", False):
            raise UsageError(f"{name} has recurrent layers, which cannot be rewound: {elsewhere}")
        if self._quantisation:
            try:
                quantiser = AutoHfQuantizer.from_config(self._quantisation, pre_quantized=True)
                quantiser.validate_environment(device_map={"": placement.device})
            except Exception as error:  # Each method complains in its own way.
                raise UsageError(
                    f"{name} is quantised with {placement.saved_as}, which cannot run here "
                    f"({str(error).strip().splitlines()[0]}): "
                    f"name the unquantised model, or {elsewhere}"
                ) from error
