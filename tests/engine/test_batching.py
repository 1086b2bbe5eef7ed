"""The scheduler, on tiny random models in float32, where a batch must change no token."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from engines import ECHO, RULES, engine, generate, in_its_format, on_each_device, random_model

from hermes_core.engine.comparison import run_ours, run_stock
from hermes_core.engine.runtime import attention
from hermes_core.engine.runtime.chunks import Chunk, Rows
from hermes_core.engine.runtime.kv_cache import KeysAndValues
from hermes_core.engine.runtime.matcher import Matcher
from hermes_core.engine.runtime.model import Model
from hermes_core.engine.runtime.scheduler import PASS_ROWS, QueuedSequence, Scheduler
from hermes_core.engine.runtime.sequence import Sequence, choose
from hermes_core.engine.runtime.slots import SlotPath, Slots
from hermes_core.errors import CancelledError, RunError
from hermes_core.events import ignore
from hermes_core.messages import User
from hermes_core.protocol import Constraint, Sampling
from hermes_fc.cli import main


class Listener:
    def __init__(self, prompt, length, on_token=ignore):
        self.heard, self.ending, self.ended, self._on_token = [], None, threading.Event(), on_token
        sequence = Sequence(list(prompt), Matcher(), Sampling(length), (), self, Echo())
        self.ticket = QueuedSequence(sequence, self.report)

    def on_token(self, token):
        self.heard.append(token)
        self._on_token(self)

    def forced_tokens(self):
        return []

    def report(self, news):
        if news is None or isinstance(news, Exception):
            self.ending = self.ending or news
            self.ended.set()


class Echo:
    """Drafts that are sometimes right."""

    def propose(self, tokens, matcher, most, cost):
        return tokens[-2:][:most]


def finish(scheduler, listeners):
    assert all(listener.ended.wait(60) for listener in listeners)
    scheduler.stop()
    slots = scheduler.slots
    assert slots.in_use == 0, "nothing leaks"
    assert sorted([*slots._free, *(node.slot for node in slots._idle)]) == list(range(slots.size))


@on_each_device
@pytest.mark.parametrize("seed", range(12))
def test_arrivals_cancellations_and_a_lack_of_memory_change_no_token(seed, device, monkeypatch):
    dice, is_hybrid = random.Random(seed), seed % 3 == 2
    hybrid = {"kind": "lfm2", "full_attn_idxs": [1]} if is_hybrid else {}
    model = random_model(num_key_value_heads=2, device=device, **hybrid)
    monkeypatch.setitem(PASS_ROWS, device, dice.choice([7, 40, 256]))
    monkeypatch.setattr(attention, "_LEAST_SHARED", dice.choice([4, 64]))
    stems = [dice.choices(range(1, 64), k=30) for _ in range(2)]
    prompts = [
        dice.choice(stems)[: dice.randint(1, 30)] + dice.choices(range(1, 64), k=dice.randint(0, 9))
        for _ in range(10)
    ]
    prompts += prompts[:2]
    alone = [run_stock(model, [prompt], 12).replies[0] for prompt in prompts]
    capacity = dice.choice([60, 120, 10_000])
    scheduler, leaves = Scheduler(model, capacity, None, 0.05), dice.sample(range(12), 3)

    def on_token(listener):  # on the scheduler's thread, so the seed decides the order
        while waiting and (len(listener.heard) == 1 or dice.random() < 0.3):
            scheduler.submit(waiting.pop().ticket)
            if dice.random() < 0.5:
                break
        if listeners.index(listener) in leaves and dice.random() < 0.4:
            listener.ticket.close()

    def sometimes_exhausted(_, inputs):
        if (
            seed % 2
            and device == "cpu"
            and dice.random() < 0.1
            and min(scheduler._rows, inputs[0].shape[1]) > 1
        ):
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    model.network.model.layers[1].register_forward_pre_hook(sometimes_exhausted)
    listeners = [Listener(prompt, 12, on_token) for prompt in prompts]
    for listener in listeners * is_hybrid:
        listener.ticket.sequence.drafter, listener.ticket.shared = None, 5
    waiting = listeners[1:]
    scheduler.submit(listeners[0].ticket)
    finish(scheduler, listeners)
    for number, (listener, expected) in enumerate(zip(listeners, alone, strict=True)):
        assert listener.ending is None
        assert listener.heard == (expected[: len(listener.heard)] if number in leaves else expected)
    assert scheduler.slots.size <= capacity


def test_a_prefix_is_computed_and_stored_once():
    model, rows = random_model(), []
    model.network.register_forward_pre_hook(lambda _, inputs: rows.append(inputs[0].shape[1]))
    scheduler, prefix = Scheduler(model, 10_000, None, 0), [n % 60 + 1 for n in range(600)]
    run_ours(scheduler, [[*prefix, number] for number in range(16)], 10)
    assert sum(rows) == scheduler.slots.size == 600 + 16 * 10
    assert len(rows) < 30, "the sequences share their passes"


def test_a_request_that_breaks_the_model_harms_no_other():
    model = random_model()
    scheduler = Scheduler(model, 1000, None, 0)
    expected = run_stock(model, [[1, 2, 3]], 9).replies[0]
    listeners = [Listener(prompt, 9) for prompt in ([1, 2, 3], [1, 2, 999], [1, 2, 3])]
    for listener in listeners:
        scheduler.submit(listener.ticket)
    finish(scheduler, listeners)
    assert [listener.heard for listener in listeners] == [expected, [], expected]
    assert isinstance(listeners[1].ending, RunError)


@pytest.mark.parametrize(
    ("kind", "changes", "takes_batches"),
    [
        ("mistral", {"sliding_window": 5, "num_key_value_heads": 2}, True),
        (
            "gemma3_text",
            {"sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]},
            True,
        ),
        ("qwen2", {"num_key_value_heads": 1}, True),
        ("qwen3", {"num_key_value_heads": 2}, True),
        ("smollm3", {"no_rope_layer_interval": 2}, True),
        ("phi3", {}, True),
        ("gpt2", {}, True),
        ("falcon", {}, False),
    ],
)
@on_each_device
def test_each_kind_of_attention_agrees_with_generate(
    kind, changes, takes_batches, device, monkeypatch
):
    model = random_model(kind, device, **changes)
    monkeypatch.setattr(attention, "_LEAST_SHARED", 4)
    prompts = [list(range(1, 20)), [*range(1, 12), 40, 41], [9]]
    alone = [run_stock(model, [prompt], 8).replies[0] for prompt in prompts]
    assert run_ours(Scheduler(model, 1000, None, 0), prompts, 8).replies == alone
    assert model.architecture.takes_batches == takes_batches


@pytest.mark.parametrize(("window", "bias"), [(None, 0), (500, 0), (100, 0), (None, 100)])
def test_long_attention_in_bfloat16_agrees_with_float32(window, bias):
    torch.manual_seed(0)
    slots, cache, shared = Slots(2000), KeysAndValues(), list(range(300))
    paths, chunks = [SlotPath(), SlotPath()], []
    for number, (path, own) in enumerate(zip(paths, (400, 20), strict=True)):
        slots.extend(path, shared + [number] * own)
        chunks.append(Chunk([number] * 3, path, new=0, asked=1))
    query, stored = torch.randn(6, 4, 16).bfloat16(), torch.randn(2, 2000, 2, 16).bfloat16()
    stored[0, ..., 0] += bias

    def attended(dtype):
        cache.layers = [list(stored.to(dtype))]
        attend = attention.RaggedAttention(Rows.of(chunks), cache, query.device, lambda: None)
        return attend(query.to(dtype), *stored[:, :6].to(dtype), 0.5, window).float()

    exact = attended(torch.float32)
    assert (attended(torch.bfloat16) - exact).norm() < 0.02 * exact.norm()


@pytest.mark.parametrize("quant", ["none", "nf4"])
def test_threads_keep_their_own_grammar_seed_and_cancellation(tiny, float32, quant):
    backend = engine(tiny, quant)
    base = in_its_format(backend, ECHO)
    requests = [
        replace(
            base,
            messages=[RULES, User("Go" * number)],
            constraint=Constraint("no_call", {"enum": [f"word {number}"]} if number % 2 else None),
            sampling=Sampling(20, temperature=number % 3, top_p=0.9, seed=number),
        )
        for number in range(8)
    ]
    alone = [generate(backend, request)[0] for request in requests]
    with ThreadPoolExecutor(9) as pool:
        leaving = backend.generate(replace(base, sampling=Sampling(5000)))
        next(leaving), next(leaving)
        together = pool.map(lambda request: generate(backend, request)[0], requests)
        leaving.close()
        assert list(together) == alone
    scheduler = backend.engine.load(ignore)
    scheduler.stop()
    assert scheduler.slots.in_use == 0


def test_a_pass_that_is_broken_off_spoils_nothing(tiny, float32):
    backend = engine(tiny, prefix_cache=False)
    scheduler = backend.engine.load(ignore)
    hook = scheduler.model.network.model.layers[1].register_forward_pre_hook(
        lambda *_: scheduler._sequences[0].close(CancelledError())
    )
    with pytest.raises(CancelledError):
        generate(backend)
    scheduler.stop()
    hook.remove()
    text, usage = generate(backend)
    assert (text, usage.cached_tokens) == (generate(engine(tiny))[0], 0)


def test_out_of_memory_is_one_line_with_the_fix(tiny):
    def exhausted(*_):
        raise torch.OutOfMemoryError

    backend = engine(tiny)
    backend.engine.load(ignore).model.network.register_forward_pre_hook(exhausted)
    with pytest.raises(RunError, match=r"out of memory.*--max_context"):
        generate(backend)


@pytest.mark.parametrize(("cycle", "written"), [(1, 200), (7, 200), (40, 200), (41, 300)])
def test_a_reply_that_goes_round_a_short_cycle_is_cut(cycle, written):
    sequence = Sequence([0] * 300, Matcher(), Sampling(300), (), Listener([], 0))
    while not sequence.is_done:
        sequence.advance([len(sequence.tokens) % cycle])
    assert sequence.written == written


@pytest.mark.parametrize(
    ("chances", "top_p", "expected"),
    [
        ([0.1, 0.6, 0, 0.3], 1, [0.1, 0.6, 0, 0.3]),
        ([0.1, 0.6, 0, 0.3], 0.8, [0, 2 / 3, 0, 1 / 3]),
        ([0.1, 0.6, 0, 0.3], 0, [0, 1, 0, 0]),
        ([0.2, *[0.0008] * 1000], 0.8, [0.25]),  # a nucleus of hundreds
    ],
)
def test_tokens_are_drawn_by_their_chances(chances, top_p, expected):
    dice, logits = random.Random(0), torch.tensor(chances).log()
    samplings = [Sampling(temperature=1, top_p=top_p)] * 2000
    drawn = choose(logits.expand(2000, -1), samplings, [dice.random() for _ in samplings])
    shares = [drawn.count(token) / 2000 for token in range(len(expected))]
    assert shares == pytest.approx(expected, abs=0.03)
    assert [share == 0 for share in shares] == [share == 0 for share in expected]


@pytest.mark.parametrize("quant", ["nf4", "int4"])
def test_bench_needs_no_download(float32, capsys, quant):
    assert main(["bench", "--random", "tiny", "--quant", quant, "--batch=2", "--tokens=2"]) == 0
    assert "Reading 2,048 tokens" in capsys.readouterr().out


def test_bench_passes_a_sound_engine_and_fails_a_broken_one(tiny, float32, capsys, monkeypatch):
    command = ["bench", "--model_path", tiny, "--quant", "none", "--batch", "3", "--tokens", "8"]
    assert main(command) == 0
    assert "3 of 3" in capsys.readouterr().out
    read = Model.forward
    monkeypatch.setattr(Model, "forward", lambda *given: -read(*given))
    assert main(command) == 1


def test_eval_fills_a_batch_with_no_flag(tiny, float32, write, monkeypatch):
    widths, read = [], Model.forward
    monkeypatch.setattr(Model, "forward", lambda *a: widths.append(len(a[1])) or read(*a))
    tasks = write("t.yml", "".join(f"- {{query: Q{n}, tools: [], calls: []}}\n" for n in range(4)))
    flags = ["--model_path", tiny, "--quant=none", "--max_new_tokens=60"]
    assert main(["eval", "--data", str(tasks), *flags]) == 0
    assert max(widths) > 1
