"""How alike two texts are in meaning, by a small sentence encoder on the CPU."""

import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import torch
import transformers

from hermes_core.engine.weights.hub import fetch_weights, model_folder
from hermes_core.engine.weights.precisions import load_whole

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_TOKENS = 256  # It was trained on no more.
_lock = threading.Lock()  # A tokenizer serves one thread at a time.


def likeness(query: str, texts: Sequence[str]) -> list[float]:
    with _lock:
        return [float(_meaning(query) @ _meaning(text)) for text in texts]


@lru_cache(maxsize=100_000)
@torch.inference_mode()
def _meaning(text: str) -> torch.Tensor:
    tokenizer, network = _encoder()
    tokens = tokenizer(text, truncation=True, max_length=_TOKENS, return_tensors="pt")
    return torch.nn.functional.normalize(network(**tokens).last_hidden_state[0].mean(0), dim=0)


@cache
def _encoder() -> tuple[Any, Any]:
    folder = model_folder(ENCODER)
    fetch_weights(ENCODER, folder, lambda _: None)
    network = load_whole(transformers.AutoModel, folder)
    return transformers.AutoTokenizer.from_pretrained(folder), network
