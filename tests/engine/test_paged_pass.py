"""The fast pass for CUDA. Without a card, its kernels run in Triton's interpreter."""

import os

import pytest
import torch
from engines import on_each_device, random_model

from hermes_core.engine.comparison import run_ours, run_stock
from hermes_core.engine.cuda import paged_pass, self_check, tiles
from hermes_core.engine.hardware import Placement
from hermes_core.engine.runtime.chunks import Chunk
from hermes_core.engine.runtime.scheduler import Scheduler
from hermes_core.engine.runtime.slots import Path, Slots

pytestmark = pytest.mark.skipif(not self_check.find_spec("triton"), reason="needs Triton")
SMALL = {"num_hidden_layers": 1, "num_key_value_heads": 1}


@pytest.fixture(autouse=True)
def interpreter(request, monkeypatch):
    if not request.node.get_closest_marker("cuda"):
        if not os.environ.get("TRITON_INTERPRET"):
            pytest.skip("the card runs the kernels")
        monkeypatch.setattr("hermes_core.engine.cuda.kernels._BUSY_ROWS", 16)  # It is slow.


def passes(model):
    """Two groups on their own prefixes, a lone prompt, a row that is stored already, and steps."""
    slots, one, other = Slots(999), list(range(1, 64)) + [7] * 9, [9] * 20
    texts = [[*one, 1, 2], [*one, *range(3, 22)], [*other, 5], [*other, 6, 7], [3, 4], [*one, 1, 2]]
    paths, logits = [Path() for _ in texts], []
    model.cache.reserve(999, 999)
    for added in (texts, [[8]] * 6):
        chunks = []
        for path, tokens in zip(paths, added, strict=True):
            slots.follow(path, tokens, (len(tokens) - 1) * (not path))
            tokens = tokens[len(path) :] if added is texts else tokens
            chunks.append(Chunk(tokens, path, len(slots.extend(path, tokens)), asked=1))
        logits.append(model.forward(chunks).float().clone())
    return torch.cat(logits)


@on_each_device
@pytest.mark.parametrize(
    ("changes", "dtype"),
    [
        ({}, torch.float32),
        ({"sliding_window": 11, "num_key_value_heads": 2, "head_dim": 24}, torch.float32),
        ({"hidden_size": 96, "num_attention_heads": 3, "sliding_window": 70}, torch.float16),
    ],
)
def test_the_kernel_agrees_with_plain_attention(device, changes, dtype):
    model = random_model("mistral", device, **SMALL | {"sliding_window": None} | changes)
    model.network.to(dtype)
    model.fast_pass = None
    plain = passes(model)
    for layer in model.cache.layers:
        [store.data.fill_(torch.nan) for store in layer]
    model.fast_pass = paged_pass.PagedPass(model)
    errors = (passes(model) - plain).norm(dim=-1) / plain.norm(dim=-1)
    assert not model.warnings and errors.max() < (1e-4 if dtype == torch.float32 else 0.03)


@on_each_device
def test_a_table_that_must_grow_and_reuse_its_lines_changes_no_token(device, monkeypatch):
    monkeypatch.setattr(tiles, "_FIRST_LINES", 2)
    monkeypatch.setattr(tiles, "_FIRST_LENGTH", 5)
    model = random_model("llama", device, **SMALL)
    for prompts in ([[1, 2, 3], [1, 2, 4], [5]], [[6, 7]] * 2, [[8], [9], [10]]):
        model.fast_pass = model.fast_pass or paged_pass.PagedPass(model)
        expected = run_stock(model, prompts, 4).replies
        assert run_ours(Scheduler(model, 99, None, 0), prompts, 4).replies == expected
    assert model.fast_pass


def fast_path(model):
    placement = Placement("random", model.device, "none", torch.float32)
    return self_check.FastPath(placement, model.architecture, "its weights")


@on_each_device
def test_a_check_that_passes_is_made_once(device, monkeypatch):
    model = random_model("llama", device, **SMALL)
    assert fast_path(model).install(model) is None
    monkeypatch.setattr(self_check, "fault_of_paged_pass", pytest.fail)
    assert fast_path(model).install(model) is None
    assert model.fast_pass and "CUDA graphs" in str(fast_path(model))


def broken(*_):
    raise RuntimeError("operation not permitted when stream is capturing")


@on_each_device
@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("kernels.paged_attention", lambda query, *_: query, "differs from the model's own"),
        ("kernels.paged_attention", lambda query, *_: query * torch.nan, "differs"),
        ("paged_pass.PagedPass._capture", broken, "stream is capturing"),
    ],
)
def test_a_check_that_fails_falls_back_and_is_remembered(device, monkeypatch, name, fault, cause):
    monkeypatch.setattr(f"hermes_core.engine.cuda.{name}", fault)
    model = random_model("llama", device, **SMALL)
    assert cause in fast_path(model).install(model)
    assert str(fast_path(model)).startswith("plain attention, as") and not model.fast_pass
    expected = run_stock(model, [[1, 2]], 5).replies
    assert run_ours(Scheduler(model, 99, None, 0), [[1, 2]], 5).replies == expected
