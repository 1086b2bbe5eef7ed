"""One forward pass, through transformers' own model code, for any number of sequences."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, Cache, PreTrainedModel

from hermes_core.engine.runtime.attention import Batch, LoneLayer, Part, attend
from hermes_core.engine.runtime.kv_cache import KeysAndValues

# A row is multiplied with all that its group reads. That costs a CPU more than a call does.
_GROUP_ROWS = {"cpu": 16, "cuda": 256}


class Model:
    def __init__(self, network: PreTrainedModel) -> None:
        self.network, self.device = network, network.device
        self.cache = KeysAndValues()
        self._config = network.config.get_text_config()
        kinds = set(getattr(self._config, "layer_types", None) or ())
        self.takes_batches = (
            network.is_backend_compatible()
            and self._config._attn_implementation == "sdpa"
            and kinds <= {"full_attention", "sliding_attention"}
        )
        if self.takes_batches:
            AttentionInterface.register("many_sequences", attend)
            network.set_attn_implementation("many_sequences")

    @torch.inference_mode()
    def read(self, parts: Sequence[Part], check: Callable[[], None]) -> list[Tensor]:
        """The logits that each part asked for. `check` may raise to end the pass between layers."""
        if not self.takes_batches:
            return [self._read_alone(part, check) for part in parts]
        order = sorted(range(len(parts)), key=lambda n: parts[n].slots)  # Sharers become adjacent.
        ordered = [parts[n] for n in order]
        batch = Batch(self._grouped(ordered), self.cache, self.device, check)
        logits = self._forward(ordered, use_cache=False, batch=batch)
        by_part = dict(zip(order, logits.split([part.asked for part in ordered]), strict=True))
        return [by_part[n] for n in range(len(parts))]

    def _read_alone(self, part: Part, check: Callable[[], None]) -> Tensor:
        batch = Batch([[part]], self.cache, self.device, check)
        layers = [LoneLayer(batch, part) for _ in range(self._config.num_hidden_layers)]
        return self._forward([part], use_cache=True, cache=Cache(layers=list(layers)))

    def _forward(self, parts: Sequence[Part], **options: Any) -> Tensor:
        tokens = [token for part in parts for token in part.tokens]
        positions = [position for part in parts for position in part.positions]
        ends = zip(parts, accumulate(len(part.tokens) for part in parts), strict=True)
        asked = [row for part, end in ends for row in range(end - part.asked, end)]
        kept = torch.tensor(asked or [0], device=self.device)
        ids, position_ids = torch.tensor([[tokens], [positions]], device=self.device)
        output = self.network(ids, position_ids=position_ids, logits_to_keep=kept, **options)
        logits: Tensor = output.logits[0]
        return logits[len(logits) - len(asked) :]

    def _grouped(self, parts: Sequence[Part]) -> list[list[Part]]:
        groups: list[list[Part]] = []
        room = 0
        for part in parts:
            if len(part.tokens) > room:
                groups.append([])
                room = _GROUP_ROWS[self.device.type]
            groups[-1].append(part)
            room -= len(part.tokens)
        return groups
