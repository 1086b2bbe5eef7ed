"""Comparing the fast pass with PyTorch's attention, and with the model's own code."""

from random import Random

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from hermes_core.engine.cuda.paged_pass import GRAPHED_SIZES, NO_WINDOW, PagedPass, made_current
from hermes_core.engine.runtime.chunks import Chunk
from hermes_core.engine.runtime.kv_cache import KeysAndValues
from hermes_core.engine.runtime.model import FastPassError, Model
from hermes_core.engine.runtime.slots import SlotPath, Slots

_KEYS = 1100  # Even split 16 ways, each share takes more than one round of the kernel's loop.
_PREFIX_TOKENS, _OWN_TOKENS, _STEPS = GRAPHED_SIZES[-1] + 4, (1, 3, 19), 3
# The fast pass may stray from the model's own code this much more than plain attention does.
_TIMES_PLAIN, _TOLERANCE = 3, 0.02


@torch.inference_mode()
def excess_error(model: Model) -> float:
    """The fast pass's relative error, or 0 where rounding explains it. Raises if it cannot run."""
    random = Random(0)
    vocabulary = range(min(model.network.config.get_text_config().vocab_size, 5000))
    prefix = random.choices(vocabulary, k=_PREFIX_TOKENS)
    texts = [prefix + random.choices(vocabulary, k=own + _STEPS) for own in _OWN_TOKENS]
    with model.own_attention():
        ids = (torch.tensor([text], device=model.device) for text in texts)
        own = [model.network(each, logits_to_keep=_STEPS + 1).logits[0] for each in ids]
    expected = torch.stack(own, dim=1)
    try:
        plain = _error(_in_passes(model, texts), expected)
        heads = model.network.config.get_text_config().num_attention_heads
        if not (error := _kernel_error(heads, model.cache.layers[0][0])) <= _TOLERANCE:
            return error
        model.fast_pass = PagedPass(model)
        error = _error(_in_passes(model, texts), expected)
        if not model.fast_pass:
            raise FastPassError(model.warnings.pop().partition(", as ")[2])
        return 0.0 if error <= max(_TIMES_PLAIN * plain, _TOLERANCE) else error
    finally:
        model.fast_pass, model.cache = None, KeysAndValues()


def _kernel_error(heads: int, like: Tensor) -> float:
    """One row attends over many keys in shuffled slots. `like` is a layer's cache of keys."""
    from hermes_core.engine.cuda.kernels import paged_attention

    seeded, (_, kv_heads, channels) = torch.Generator().manual_seed(0), like.shape
    # A large query makes a few keys stand out, so the running maximum rises from block to block.
    query = 3 * torch.randn(1, heads, channels, generator=seeded).to(like)
    keys, values = torch.randn(2, _KEYS, kv_heads, channels, generator=seeded).to(like)
    slots = torch.randperm(_KEYS, generator=seeded).to(like.device)
    stores = [torch.zeros_like(x).index_copy_(0, slots[:-1], x[:-1]) for x in (keys, values)]
    table = slots.int()[None]
    position, tile = table.new_tensor([_KEYS - 1]), table.new_tensor([[0, 1, 0, 0, _KEYS, 1]])
    paging, new = (table[0, -1:].clone(), position, table, tile), (keys[-1:], values[-1:])
    with made_current(like.device):
        found = paged_attention(query, new, stores, paging, channels**-0.5, NO_WINDOW)
    query, keys, values = (each.transpose(0, 1).float().cpu() for each in (query, keys, values))
    expected = scaled_dot_product_attention(query, keys, values, enable_gqa=True)
    return _error(found[0].cpu(), expected[:, 0])


def _in_passes(model: Model, texts: list[list[int]]) -> Tensor:
    """A prefix too long for a graph, a ragged pass of the sequences on it, and replayed steps."""
    slots, paths, logits = Slots(sum(map(len, texts))), [SlotPath() for _ in texts], []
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
        logits.append(model.forward(chunks).clone())
    return torch.stack(logits)


def _error(found: Tensor, expected: Tensor) -> float:
    """The worst row's, relative to its size."""
    found, expected = found.float(), expected.float()
    return float(((found - expected).norm(dim=-1) / expected.norm(dim=-1)).max())
