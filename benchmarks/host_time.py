"""The time that our own Python takes in one pass of the fast path, with a model that costs nothing.

python benchmarks/host_time.py
"""

import time
from itertools import pairwise
from statistics import median

import torch
from transformers import LlamaConfig, LlamaForCausalLM

from hermes_core.engine.comparison import run_ours
from hermes_core.engine.cuda.paged_pass import PagedPass
from hermes_core.engine.runtime.model import Model
from hermes_core.engine.runtime.scheduler import Scheduler

PREFIX_TOKENS, REPLY_TOKENS, VOCABULARY = 1536, 150, 64


def main():
    torch.set_num_threads(1)
    shape = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    model, passes = Model(LlamaForCausalLM(LlamaConfig(vocab_size=VOCABULARY, **shape))), []
    logits = torch.rand(4096, VOCABULARY)

    def null_model(tokens, positions, asked, attention):
        passes.append(time.thread_time())
        return logits[len(passes) % 999 :][: len(asked)]

    model.logits, model.fast_pass = null_model, PagedPass(model)
    prefix = torch.randint(VOCABULARY, [PREFIX_TOKENS]).tolist()
    for width in (1, 16, 64):
        passes.clear()
        prompts = [[*prefix, number] for number in range(width)]
        run_ours(Scheduler(model, 100_000, None, 0), prompts, REPLY_TOKENS)
        seconds = median(after - before for before, after in pairwise(passes))
        print(f"{width} sequences: {1000 * seconds:.2f} ms a pass")


if __name__ == "__main__":
    main()
