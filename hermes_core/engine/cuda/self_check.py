"""Whether the fast pass may run: on this card, it must first agree with the model's own code."""

from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from random import Random

import torch

from hermes_core.engine.cuda.paged_pass import PagedPass
from hermes_core.engine.hardware import Placement
from hermes_core.engine.runtime.chunks import Chunk
from hermes_core.engine.runtime.kv_cache import KeysAndValues
from hermes_core.engine.runtime.model import Architecture, Model
from hermes_core.engine.runtime.slots import Path, Slots
from hermes_core.files.disk_cache import VERDICTS

REVISION = 1  # Part of a verdict's key: raise it when the kernels or the pass change.
_AGREES = "agrees"
_PREFIX_TOKENS, _OWN_TOKENS, _STEPS = 70, (1, 3, 19), 3
# The fast pass may stray from the model's own code this much more than plain attention does.
_TIMES_PLAIN, _LEAST_TOLERANCE = 3, 0.02


class FastPath:
    """`obstacle` says why it will not be used, as far as is known before the weights are loaded."""

    def __init__(self, placement: Placement, architecture: Architecture, identity: str) -> None:
        self.obstacle = _obstacle(placement, architecture)
        if not self.obstacle:
            card = torch.cuda.get_device_name(placement.device) if torch.cuda.is_available() else ""
            packages = metadata.packages_distributions()["triton"]
            key = identity, card, list(map(metadata.version, packages)), REVISION
            self._file = VERDICTS.path_for(*key).with_suffix(".txt")
            self._verdict = self._file.read_text("utf-8") if self._file.exists() else None
            self.obstacle = None if self._verdict in (None, _AGREES) else self._verdict

    def __str__(self) -> str:
        return (
            f"plain attention, as {self.obstacle}"
            if self.obstacle
            else "paged attention and CUDA graphs"
        )

    def install(self, model: Model) -> str | None:
        """Returns a warning, if the check fails now."""
        if self.obstacle:
            return None
        if not self._verdict:
            self.obstacle = fault_of_paged_pass(model)
            with suppress(OSError):
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._file.write_text(self.obstacle or _AGREES, "utf-8")
        model.fast_pass = None if self.obstacle else PagedPass(model)
        return f"using {self}" if self.obstacle else None


def _obstacle(placement: Placement, architecture: Architecture) -> str | None:
    if architecture.has_state:
        return "the model keeps a state of its own"
    if not find_spec("triton"):
        return "Triton is not installed"
    is_old = placement.device.type == "cuda" and torch.cuda.get_device_capability(
        placement.device
    ) < (8, 0)
    return "the card is older than the RTX 30 series" if is_old else None


@torch.inference_mode()
def fault_of_paged_pass(model: Model) -> str | None:
    """Three sequences on one prefix read a ragged pass, and then steps that are replayed."""
    random, vocabulary = (
        Random(0),
        range(min(model.network.config.get_text_config().vocab_size, 5000)),
    )
    prefix = random.choices(vocabulary, k=_PREFIX_TOKENS)
    texts = [prefix + random.choices(vocabulary, k=own + _STEPS) for own in _OWN_TOKENS]
    with model.own_attention():
        ids = (torch.tensor([text], device=model.device) for text in texts)
        own = [model.network(each, logits_to_keep=_STEPS + 1).logits[0].float() for each in ids]
    expected, errors = torch.stack(own, dim=1), []
    for fast_pass in (None, PagedPass(model)):
        model.fast_pass = fast_pass
        found = _in_passes(model, texts)
        errors.append(float(((found - expected).norm(dim=-1) / expected.norm(dim=-1)).max()))
    model.fast_pass, model.cache = None, KeysAndValues()
    if model.warnings:
        return model.warnings.pop().partition(", as ")[2]
    is_close = errors[1] <= max(_TIMES_PLAIN * errors[0], _LEAST_TOLERANCE)
    return None if is_close else f"the paged pass differs from the model's own by {errors[1]:.0%}"


def _in_passes(model: Model, texts: list[list[int]]) -> torch.Tensor:
    slots, paths, logits = Slots(1000), [Path() for _ in texts], []
    model.cache = KeysAndValues()
    model.cache.reserve(slots.capacity, slots.capacity)
    prefix = texts[0][:_PREFIX_TOKENS]
    model.forward([Chunk(prefix, paths[0], len(slots.extend(paths[0], prefix)), asked=0)])
    for left in reversed(range(_STEPS + 1)):
        chunks = []
        for path, text in zip(paths, texts, strict=True):
            slots.follow(path, text, _PREFIX_TOKENS)
            tokens = text[len(path) : len(text) - left]
            chunks.append(Chunk(tokens, path, len(slots.extend(path, tokens)), asked=1))
        logits.append(model.forward(chunks).float().clone())
    return torch.stack(logits)
