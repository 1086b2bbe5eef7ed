"""Our engine beside transformers' `generate`, on the same weights and device."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any

import psutil
import torch
import transformers

from hermes_core.engine.cuda.fast_path import FastPath
from hermes_core.engine.engine import Engine, scheduler_for
from hermes_core.engine.hardware import Placement, choose_placement
from hermes_core.engine.runtime.kv_cache import KeysAndValues
from hermes_core.engine.runtime.matcher import Matcher
from hermes_core.engine.runtime.model import Model
from hermes_core.engine.runtime.prefix_store import PrefixStore
from hermes_core.engine.runtime.scheduler import QueuedSequence, Report, Scheduler
from hermes_core.engine.runtime.sequence import Sequence
from hermes_core.engine.runtime.slots import Slots
from hermes_core.engine.weights.loading import try_placement
from hermes_core.engine.weights.random_model import random_network
from hermes_core.errors import RunError
from hermes_core.events import Listener, Notice
from hermes_core.protocol import Sampling
from hermes_core.settings import ModelSettings

Texts = list[list[int]]
# Rounding may turn a close choice either way, so a token counts as agreeing with this share of the
# favourite's probability. A fault in the engine picks tokens far below it.
_CLOSE_CHOICE = 0.25


@dataclass(frozen=True)
class Run:
    replies: Texts
    tokens_a_second: float
    peak_bytes: int


@dataclass(frozen=True)
class Subject:
    """The engine that is measured."""

    scheduler: Scheduler
    placement: Placement
    fast_path: FastPath | None

    def __str__(self) -> str:
        """The model, the path that it takes by now, and the machine."""
        device, path = self.placement.device, self.fast_path or self.scheduler.model.architecture
        machine = f"{torch.get_num_threads()} threads"
        if device.type == "cuda":
            machine = torch.cuda.get_device_name(device)
        versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
        return f"{self.placement}, {path}\n{machine}, {versions}"


def open_for_bench(settings: ModelSettings, random: str | None, emit: Listener) -> Subject:
    if not random:
        engine = Engine(settings, None)
        return Subject(engine.load(emit), engine.placement, engine.fast_path)
    placement = choose_placement(settings.model_copy(update={"model_path": f"a random {random}"}))
    try_placement(placement)
    model, fast_path = Model(random_network(random, placement)), None
    if placement.device.type == "cuda":
        identity = repr([str(placement), torch.__version__, transformers.__version__])
        fast_path = FastPath(placement, model.architecture, identity)
        if warning := fast_path.install(model):
            emit(Notice(warning, is_warning=True))
    config: Any = model.network.config
    values = 2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim
    return Subject(scheduler_for(model, placement, values, PrefixStore(None)), placement, fast_path)


def run_ours(scheduler: Scheduler, prompts: Texts, length: int) -> Run:
    """Generate with our engine from an empty cache, with no grammar, drafts or stop token."""
    scheduler.slots = Slots(scheduler.slots.capacity)
    return _measured(scheduler.model, partial(_ours, scheduler, prompts, length))


def run_stock(model: Model, prompts: Texts, length: int) -> Run:
    model.cache = KeysAndValues()
    with model.own_attention():
        return _measured(model, partial(_stock, model.network, prompts, length))


@torch.inference_mode()
def disagreements(model: Model, prompts: Texts, replies: Texts) -> int:
    """How many of the tokens transformers' own forward pass would clearly not have chosen."""
    total = 0
    with model.own_attention():
        for prompt, reply in zip(prompts, replies, strict=True):
            text = torch.tensor([prompt + reply], device=model.device)
            output = model.network(text[:, :-1], use_cache=False, logits_to_keep=len(reply))
            logits = output.logits[0, -len(reply) :]
            chances = logits.float().softmax(-1)
            chosen = chances.gather(-1, text[0, -len(reply) :, None])[:, 0]
            total += int((chosen < _CLOSE_CHOICE * chances.amax(-1)).sum())
    return total


def _ours(scheduler: Scheduler, prompts: Texts, length: int) -> Texts:
    updates = SimpleQueue[Report]()
    sequences = [Sequence(list(p), Matcher(), Sampling(length), ()) for p in prompts]
    try:
        for sequence in sequences:
            scheduler.submit(QueuedSequence(sequence, updates.put))
        for _ in sequences:
            for report in iter(updates.get, None):
                if isinstance(report, Exception):
                    raise report
    finally:
        scheduler.stop()
    return [s.tokens[len(prompt) :] for s, prompt in zip(sequences, prompts, strict=True)]


def _stock(network: Any, prompts: Texts, length: int) -> Texts:
    width = max(map(len, prompts))
    ids = torch.tensor([[-1] * (width - len(p)) + p for p in prompts], device=network.device)
    plain = {"do_sample": False, "repetition_penalty": 1.0, "eos_token_id": None, "pad_token_id": 0}
    output = network.generate(
        ids.clamp_min(0),
        attention_mask=(ids >= 0).long(),
        max_new_tokens=length,
        use_cache=True,
        **plain,
    )
    replies: Texts = output[:, width:].tolist()
    return replies


def _measured(model: Model, generate: Callable[[], Texts]) -> Run:
    process, done, sizes = psutil.Process(), threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.05):
            sizes.append(process.memory_info().rss)

    if on_gpu := model.device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(model.device)
    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    try:
        replies = generate()
    except torch.OutOfMemoryError as error:
        raise RunError("model.generate ran out of memory: use a lower --batch") from error
    finally:
        done.set()
    speed = sum(map(len, replies)) / (time.perf_counter() - started)
    peak = max(*sizes, process.memory_info().rss)
    return Run(replies, speed, torch.cuda.max_memory_allocated(model.device) if on_gpu else peak)
