"""The real engine and tokenizer, on a model whose pass is a sleep and whose replies are given."""

import time
from collections import Counter
from contextlib import contextmanager
from itertools import accumulate
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hermes_core.backends.local import import_engine

TOKENIZER = "HuggingFaceTB/SmolLM3-3B"
PASS_SECONDS = 0.005


def save_tiny_model(folder, tokenizer):
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    (words := AutoTokenizer.from_pretrained(tokenizer)).save_pretrained(folder)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 1}
    limits = {"vocab_size": len(words), "max_position_embeddings": 2**17}
    LlamaForCausalLM(LlamaConfig(num_hidden_layers=1, **shape, **limits)).save_pretrained(folder)


@contextmanager
def steered_model(reply_to, tokenizer=TOKENIZER):
    """Gives the model's settings, and counts of its passes. `reply_to` is given each prompt."""
    engine = import_engine()
    from hermes_core.engine.runtime import scheduler, sequence

    queued, advance_all, counts = engine._queued, scheduler.advance_all, Counter()

    def with_its_reply(self, job, *rest):
        made = queued(self, job, *rest)
        steer(made.sequence, self.tokenizer, reply_to(job.prompt))
        return made

    def advance(sequences, asked, logits):
        counts.update(passes=1, sequences=len(sequences))
        pairs = zip(sequences, asked, strict=True)
        wanted = [each.wanted(ahead) for each, count in pairs for ahead in range(count)]
        return advance_all(sequences, asked, wanted)

    def sleep(self, chunks, *rest):
        time.sleep(PASS_SECONDS)

    with (
        TemporaryDirectory() as folder,
        patch.object(engine, "_queued", with_its_reply),
        patch.object(scheduler, "advance_all", advance),
        patch.object(scheduler.Model, "forward", sleep),
        patch.object(scheduler.Model, "check_state", lambda self: None),
        patch.object(sequence, "choose", lambda tokens, *_: tokens),
        patch.dict(scheduler.PASS_ROWS, cpu=scheduler.PASS_ROWS["cuda"]),
    ):
        save_tiny_model(folder, tokenizer)
        settings = {"profile": "native", "prefix_cache": False}
        yield {"model_path": folder, "max_context": 12_000, **settings}, counts


def steer(sequence, tokenizer, text):
    """Give the sequence `wanted`: the token of the text that follows so many drafted ones."""
    own, whole, start = tokenizer.fragment(text), text.encode(), len(sequence.tokens)

    def size(tokens):
        return len(tokenizer.vocabulary.decode_bytes(tokens))

    following = dict(zip(accumulate((size([each]) for each in own), initial=0), own, strict=False))

    def wanted(ahead):
        at = size(sequence.tokens[start:] + sequence.draft[:ahead])
        if at >= len(whole):
            return tokenizer.stop_ids[0]
        return following.get(at) or tokenizer.fragment(whole[at:].decode(errors="ignore"))[0]

    sequence.wanted = wanted
