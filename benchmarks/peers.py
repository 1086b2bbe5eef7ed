"""The other systems, as backends, so that they get the same prompt, tools and loop."""

import json
from collections.abc import Generator
from urllib import request as http

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from hermes_core.backends.local import LocalBackend
from hermes_core.engine.hub import model_folder
from hermes_core.events import ignore
from hermes_core.protocol import Piece, Request
from hermes_core.results import Usage
from hermes_core.settings import ModelSettings


class Stock(LocalBackend):
    """`model.generate`, which reads the whole prompt again on every hop."""

    def __init__(self) -> None:
        super().__init__(ModelSettings(quant="none"), None, ignore)
        folder = model_folder(self.model_name)
        self._network: PreTrainedModel = AutoModelForCausalLM.from_pretrained(
            folder, dtype=self.plan.dtype, device_map=self.plan.device
        )

    def load(self) -> None:
        pass

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        prompt = self.tokens.encode(self.render(request))
        ids = torch.tensor([prompt], device=self.plan.device)
        reply = self._network.generate(  # type: ignore[operator]
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=request.sampling.max_new_tokens,
            do_sample=False,
        )[0, len(prompt) :].tolist()
        yield Usage(len(prompt), 0, len(reply), len(reply) - 1)
        yield self.tokens.vocabulary.decode_str([t for t in reply if t not in self.tokens.stop_ids])


class LlamaServer(LocalBackend):
    """Only the tokenizer is ours, for rendering the prompt."""

    def __init__(self, url: str) -> None:
        super().__init__(ModelSettings(), None, ignore)
        self._url = url

    def load(self) -> None:
        pass

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        limit, schema = request.sampling.max_new_tokens, request.constraint.json_schema
        body = {"prompt": self.render(request), "n_predict": limit, "temperature": 0}
        body |= {"json_schema": schema} if schema else {}
        with http.urlopen(f"{self._url}/completion", json.dumps(body).encode()) as response:
            reply = json.load(response)
        timings = reply["timings"]
        cached, written = timings["cache_n"], timings["predicted_n"]
        passes = written - 1 - timings.get("draft_n_accepted", 0)
        yield Usage(cached + timings["prompt_n"], cached, written, passes)
        yield reply["content"]
