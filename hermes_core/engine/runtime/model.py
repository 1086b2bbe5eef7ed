"""One forward pass, through transformers' own model code, for any number of sequences."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, Cache, DynamicCache, PreTrainedModel
from transformers.cache_utils import get_layer_types_and_kwargs

from hermes_core.engine.runtime.attention import Attention, RaggedAttention, attend
from hermes_core.engine.runtime.chunks import Chunk, Rows
from hermes_core.engine.runtime.kv_cache import KeysAndValues
from hermes_core.engine.runtime.recurrent import RECURRENT, Mixers
from hermes_core.engine.runtime.slots import SlotPath, Slots
from hermes_core.errors import UsageError

_ATTENTION = {"full_attention", "sliding_attention"}
_PROBE_TOKENS = 8


class FastPassError(Exception):
    """The fast pass does not work here. It has changed nothing that a plain pass relies on."""


class Architecture:
    """Whether a model can be batched, and whether it has a state. No weights are needed."""

    def __init__(self, network: PreTrainedModel) -> None:
        config: Any = network.config.get_text_config()
        self.kinds: list[str] = get_layer_types_and_kwargs(config)[0]
        kinds = set(self.kinds) - {"dummy"}
        # Some hybrids do not declare that their attention can be replaced. Loading checks them.
        may_be = kinds & RECURRENT and getattr(network, "_can_set_attn_implementation", bool)()
        self.takes_batches: bool = (
            bool(network.is_backend_compatible() or may_be)
            and config._attn_implementation == "sdpa"
            and bool(kinds & _ATTENTION)
            and kinds <= _ATTENTION | RECURRENT
        )
        self.has_state = bool(kinds & RECURRENT) or not self.takes_batches

    def __str__(self) -> str:
        if not self.takes_batches:
            return "one sequence at a time, on the model's own cache"
        return "batched, with snapshots of its recurrent layers" if self.has_state else "batched"


class Model:
    def __init__(self, network: PreTrainedModel) -> None:
        self.network, self.device = network, network.device
        self.cache, self.architecture = KeysAndValues(), Architecture(network)
        self.fast_pass: Callable[[Rows], Tensor] | None = None
        self._rereads = False  # True if the model can add only one token at a time to its state.
        self.warnings: list[str] = []  # for the scheduler to pass on
        self._mixers = Mixers(
            network, self.architecture.kinds if self.architecture.takes_batches else ()
        )
        if self.architecture.takes_batches:
            AttentionInterface.register("many_sequences", attend)
            network.set_attn_implementation("many_sequences")

    def check_state(self) -> None:
        """Some models' code forgets its state when given several tokens. Find that out now."""
        if self.architecture.has_state and self._fault_in_parts():
            if self.architecture.takes_batches:
                self.network.set_attn_implementation("sdpa")
                self.architecture.takes_batches = False
                self.warnings.append(f"this model fails in a batch, so it runs {self.architecture}")
            self._rereads = True
            if fault := self._fault_in_parts():
                raise UsageError(
                    f"this model cannot run here ({fault}): serve it, and use --base_url"
                )

    @torch.inference_mode()
    def _fault_in_parts(self) -> str | None:
        slots, path = Slots(_PROBE_TOKENS), SlotPath()
        parts = [[11, 12, 13, 14, 15], [16, 17], [18]]
        self.cache.reserve(_PROBE_TOKENS, _PROBE_TOKENS)
        try:
            found = [
                self.forward([Chunk(p, path, len(slots.extend(path, p)), 1)])[0] for p in parts
            ]
            with self.own_attention():
                ids = torch.tensor(
                    [[token for part in parts for token in part]], device=self.device
                )
                expected = self.network(ids).logits[0, -2:].float()
        except Exception as error:  # It is the model's own code, in a use that it may not expect.
            return repr(error)[:200]
        is_exact = all(
            type(m).__module__.startswith(("torch", "transformers")) for m in self.network.modules()
        )
        tolerance = 1e-3 if is_exact and found[0].dtype == torch.float32 else 0.1
        is_close = (torch.stack(found[1:]).float() - expected).norm() <= tolerance * expected.norm()
        return None if is_close else "its state gives other results than reading the text whole"

    def new_state(self) -> Cache:
        return DynamicCache(config=self.network.config)

    @torch.inference_mode()
    def forward(self, chunks: Sequence[Chunk], check: Callable[[], None] = lambda: None) -> Tensor:
        """The logits that the chunks asked for, in order. `check` may raise between layers."""
        if not self.architecture.takes_batches:
            return torch.cat([self._forward_alone(chunk, check) for chunk in chunks])
        for chunk in chunks if self.architecture.has_state else ():
            chunk.path.state = chunk.path.state if chunk.start else self.new_state()
        rows = Rows.of(chunks)
        if self.fast_pass:
            try:
                return self.fast_pass(rows)
            except FastPassError as error:
                self.fast_pass = None
                self.warnings.append(f"using plain attention, as {error}")
        inputs = torch.tensor([rows.tokens, rows.positions], device=self.device)
        asked = torch.tensor(rows.asked or [0], device=self.device)
        self._mixers.chunks = rows.chunks
        try:
            attention = RaggedAttention(rows, self.cache, self.device, check)
            return self.logits(inputs[0], inputs[1], asked, attention)[: len(rows.asked)]
        finally:
            self._mixers.chunks = ()

    def logits(
        self, tokens: Tensor, positions: Tensor, asked: Tensor, attention: Attention
    ) -> Tensor:
        options = {"logits_to_keep": asked, "use_cache": False, "attention": attention}
        logits: Tensor = self.network(tokens[None], position_ids=positions[None], **options).logits[
            0
        ]
        return logits

    @contextmanager
    def own_attention(self) -> Iterator[None]:
        """For running the network as transformers itself would."""
        ours = self.network.config.get_text_config()._attn_implementation
        self.network.set_attn_implementation("sdpa" if self.architecture.takes_batches else ours)
        try:
            yield
        finally:
            self.network.set_attn_implementation(ours)

    def _forward_alone(self, chunk: Chunk, check: Callable[[], None]) -> Tensor:
        check()
        path, tokens = chunk.path, chunk.tokens
        if not chunk.start or (self._rereads and len(tokens) > 1):
            path.state, tokens = None, [node.token for node in path.nodes]
        ids = torch.tensor([tokens], device=self.device)
        output = self.network(ids, cache=path.state, use_cache=True, logits_to_keep=1)
        path.state = output.cache
        logits: Tensor = output.logits[0, -1:]
        return logits[: chunk.asked]
