"""Opening the real engine, and reading its replies."""

from dataclasses import replace

import pytest
import torch
import transformers

from hermes_core.backends.local import LocalBackend
from hermes_core.engine.cuda.paged_pass import PagedPass
from hermes_core.engine.engine import Engine
from hermes_core.engine.runtime.model import Model
from hermes_core.events import ignore
from hermes_core.messages import System, User
from hermes_core.protocol import Request, Sampling
from hermes_core.results import Usage
from hermes_core.settings import ModelSettings, Settings
from prompter import Prompter, template_file

RULES = System("Repeat what the user says, word for word. " * 3)
SAYING = "The heron stood in the river at 06:45 and waited for a fish."
ECHO = Request(None, [RULES, User(SAYING)], sampling=Sampling(24), static_messages=1)


def engine(name, quant="none", emit=ignore, template="chatml", **settings):
    chosen = ModelSettings(model_path=name, quant=quant, **settings)
    return LocalBackend(Engine(chosen, template_file(template)), emit)


def in_its_format(backend, request):
    if request.format:
        return request
    return replace(request, format=Prompter(Settings(profile="default"), backend).format)


def generate(backend, request=ECHO):
    pieces = list(backend.generate(in_its_format(backend, request)))
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    return text, sum((piece for piece in pieces if isinstance(piece, Usage)), Usage())


SHAPE = {
    "vocab_size": 64,
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "pad_token_id": 0,
    "initializer_range": 0.3,  # so that a token depends on all that came before
}


def random_model(kind="llama", device="cpu", **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SHAPE | changes)
    model = Model(transformers.AutoModelForCausalLM.from_config(config).eval().to(device))
    if device == "cuda" and not model.architecture.has_state:
        model.fast_pass = PagedPass(model)
    return model


_needs_a_card = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
CUDA = pytest.param("cuda", marks=[pytest.mark.cuda, _needs_a_card])
on_each_device = pytest.mark.parametrize("device", ["cpu", CUDA])
