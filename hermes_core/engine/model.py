"""A loaded model that remembers what it has read, and computes only what is new."""

from collections.abc import Iterable, Sequence

import torch
from transformers import Cache, PreTrainedModel

from hermes_core.cancel import Cancel
from hermes_core.engine.kv_cache import InPlaceLayer
from hermes_core.errors import RunError

PREFILL_CHUNK_TOKENS = 512


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class CachedModel:
    def __init__(self, network: PreTrainedModel) -> None:
        self.network = network
        self.tokens: list[int] = []  # what the cache holds in every layer
        self.predictions = 0
        self.cancel = Cancel()
        self._layers = [InPlaceLayer() for _ in range(network.config.num_hidden_layers)]
        self._cache = Cache(layers=list(self._layers))
        for module in network.modules():  # A long pass on a CPU can be stopped between layers.
            if type(module).__name__ in (network._no_split_modules or ()):
                module.register_forward_pre_hook(lambda *_: self.cancel.check())

    @torch.inference_mode()
    def predict(self, tokens: list[int], count: int) -> torch.Tensor:
        """The float32 logits, on the CPU, that follow each of the last `count` tokens."""
        self.predictions += 1
        self._keep(min(shared_length(self.tokens, tokens), len(tokens) - count))
        while len(tokens) - len(self.tokens) > PREFILL_CHUNK_TOKENS + count:
            self._read(tokens[len(self.tokens) :][:PREFILL_CHUNK_TOKENS], 1)
        return self._read(tokens[len(self.tokens) :], count)

    def export(self, length: int) -> list[torch.Tensor]:
        return [layer.first(length).contiguous().cpu() for layer in self._layers]

    @torch.inference_mode()
    def restore(self, tokens: list[int], states: Iterable[torch.Tensor]) -> None:
        self._keep(0)
        for layer, state in zip(self._layers, states, strict=True):
            layer.update(*state.to(self.network.device))
        self.tokens = list(tokens)

    def _keep(self, length: int) -> None:
        del self.tokens[length:]
        for layer in self._layers:  # This also undoes a pass that was broken off halfway.
            layer.length = length

    def _read(self, tokens: list[int], count: int) -> torch.Tensor:
        ids = torch.tensor([tokens], device=self.network.device)
        try:
            output = self.network(ids, cache=self._cache, use_cache=True, logits_to_keep=count)
        except torch.OutOfMemoryError as error:
            raise RunError(
                f"out of memory at {len(self.tokens)} tokens: "
                "use --load_in_4bit, a lower --max_context or a smaller model"
            ) from error
        self.tokens += tokens
        logits: torch.Tensor = output.logits[0, -count:].float().cpu()
        return logits
