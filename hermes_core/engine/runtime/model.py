"""One forward pass, through transformers' own model code, for any number of sequences."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, Cache, PreTrainedModel

from hermes_core.engine.runtime.attention import Batch, Chunk, LoneLayer, attend
from hermes_core.engine.runtime.kv_cache import KeysAndValues

# Each row attends over every key of its group, so large groups waste a CPU's time.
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
    def forward(self, chunks: Sequence[Chunk], check: Callable[[], None]) -> list[Tensor]:
        """The logits that each chunk asked for. `check` may raise between layers."""
        if not self.takes_batches:
            return [self._forward_alone(chunk, check) for chunk in chunks]
        order = sorted(range(len(chunks)), key=lambda n: chunks[n].slots)  # by shared prefix
        ordered = [chunks[n] for n in order]
        batch = Batch(self._grouped(ordered), self.cache, self.device, check)
        logits = self._logits(ordered, use_cache=False, batch=batch)
        by_chunk = dict(zip(order, logits.split([chunk.asked for chunk in ordered]), strict=True))
        return [by_chunk[n] for n in range(len(chunks))]

    def _forward_alone(self, chunk: Chunk, check: Callable[[], None]) -> Tensor:
        batch = Batch([[chunk]], self.cache, self.device, check)
        layers = [LoneLayer(batch, chunk) for _ in range(self._config.num_hidden_layers)]
        return self._logits([chunk], use_cache=True, cache=Cache(layers=list(layers)))

    def _logits(self, chunks: Sequence[Chunk], **options: Any) -> Tensor:
        tokens = [token for chunk in chunks for token in chunk.tokens]
        positions = [position for chunk in chunks for position in chunk.positions]
        ends = zip(chunks, accumulate(len(chunk.tokens) for chunk in chunks), strict=True)
        asked = [row for chunk, end in ends for row in range(end - chunk.asked, end)]
        kept = torch.tensor(asked or [0], device=self.device)
        ids, position_ids = torch.tensor([[tokens], [positions]], device=self.device)
        output = self.network(ids, position_ids=position_ids, logits_to_keep=kept, **options)
        logits: Tensor = output.logits[0]
        return logits[len(logits) - len(asked) :]

    def _grouped(self, chunks: Sequence[Chunk]) -> list[list[Chunk]]:
        groups: list[list[Chunk]] = []
        room = 0
        for chunk in chunks:
            if len(chunk.tokens) > room:
                groups.append([])
                room = _GROUP_ROWS[self.device.type]
            groups[-1].append(chunk)
            room -= len(chunk.tokens)
        return groups
