"""Opening the real engine, and reading its replies."""

from dataclasses import replace

from hermes_core.backends.local import LocalBackend
from hermes_core.engine.engine import Engine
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
