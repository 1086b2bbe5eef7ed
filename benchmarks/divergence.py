"""How far each precision moves a model's next-token choices from the unquantised model's."""

import argparse
import gc

import torch

from hermes_core.engine.engine import Engine
from hermes_core.engine.runtime.chunks import Chunk
from hermes_core.engine.runtime.slots import SlotPath, Slots
from hermes_core.events import ignore
from hermes_core.files.reading import read_text
from hermes_core.files.wording import PROMPTS
from hermes_core.settings import ModelSettings

# Instructions, calls, results and answers. None of it is read when weights are quantised.
TEXTS, TOKENS_OF_EACH = ["examples.yml", "sys_prompt.yml", "json_examples.yml"], 256


def log_chances(model_path: str | None, quant: str) -> torch.Tensor:
    engine = Engine(ModelSettings.of({"model_path": model_path, "quant": quant}), None)
    model, logits = engine.load(ignore).model, []
    model.cache.reserve(TOKENS_OF_EACH, TOKENS_OF_EACH)
    for name in TEXTS:
        tokens = engine.tokenizer.encode(read_text(PROMPTS / name))[:TOKENS_OF_EACH]
        new = Slots(TOKENS_OF_EACH).extend(path := SlotPath(), tokens)
        logits.append(model.forward([Chunk(tokens, path, len(new), asked=len(tokens))]))
    return torch.cat(logits).float().log_softmax(-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quant", nargs="+")
    parser.add_argument("--model_path")
    flags = parser.parse_args()
    exact = log_chances(flags.model_path, "none")
    for quant in flags.quant:
        gc.collect()
        rounded = log_chances(flags.model_path, quant)
        divergence = (exact.exp() * (exact - rounded)).sum(-1).mean()
        same = (exact.argmax(-1) == rounded.argmax(-1)).float().mean()
        print(f"{quant}: KL {divergence:.3f}, the same favourite at {same:.0%} of {len(exact)}")


if __name__ == "__main__":
    main()
