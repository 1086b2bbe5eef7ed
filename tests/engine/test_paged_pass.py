"""The fast pass for CUDA. Without a card, its kernels run in Triton's interpreter."""

import os
import re
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from inspect import getsource
from types import SimpleNamespace

import pytest
import torch
from engines import on_each_device, random_model
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hermes_core.engine import comparison
from hermes_core.engine.comparison import run_ours, run_stock
from hermes_core.engine.cuda import fast_path, paged_pass, self_check, tiles
from hermes_core.engine.engine import pass_bytes
from hermes_core.engine.hardware import Placement
from hermes_core.engine.quant.nf4 import import_bitsandbytes
from hermes_core.engine.runtime.chunks import Chunk, Rows
from hermes_core.engine.runtime.model import Model
from hermes_core.engine.runtime.scheduler import Scheduler
from hermes_core.engine.runtime.slots import SlotPath, Slots
from hermes_core.engine.weights.random_model import SHAPES, random_network
from hermes_core.errors import RunError
from hermes_fc.cli import main

pytestmark = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
SMALL = {"num_hidden_layers": 1, "num_key_value_heads": 1}
NARROW = SMALL | {"hidden_size": 16, "num_attention_heads": 1}  # The interpreter is slow.


installed_packages = cache(fast_path.metadata.packages_distributions)


@pytest.fixture(autouse=True)
def interpreter(request, monkeypatch):
    if not request.node.get_closest_marker("cuda"):
        if not os.environ.get("TRITON_INTERPRET"):
            pytest.skip("the card runs the kernels")
        monkeypatch.setattr("hermes_core.engine.cuda.kernels._BUSY_ROWS", 16)  # It is slow.
        monkeypatch.setattr(fast_path.metadata, "packages_distributions", installed_packages)


def passes(model):
    """Two groups on their own prefixes, a lone prompt, a row that is stored already, and steps."""
    slots, one, other = Slots(999), list(range(1, 64)) + [7] * 9, [9] * 20
    texts = [[*one, 1, 2], [*one, *range(3, 22)], [*other, 5], [*other, 6, 7], [3, 4], [*one, 1, 2]]
    paths, logits = [SlotPath() for _ in texts], []
    model.cache.reserve(999, 999)
    for added in (texts, [[8]] * 6):
        chunks = []
        for path, tokens in zip(paths, added, strict=True):
            slots.follow(path, tokens, 0 if path else len(tokens) - 1)
            tokens = tokens[len(path) :] if added is texts else tokens
            chunks.append(Chunk(tokens, path, len(slots.extend(path, tokens)), asked=1))
        logits.append(model.forward(chunks).float().clone())
    return torch.cat(logits)


@on_each_device
@pytest.mark.parametrize(
    ("changes", "dtype"),
    [
        ({}, torch.float32),
        pytest.param(
            {"sliding_window": 11, "num_key_value_heads": 2, "head_dim": 24},
            torch.float32,
            marks=pytest.mark.slow,
        ),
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
@pytest.mark.slow
def test_a_table_that_must_grow_and_reuse_its_lines_changes_no_token(device, monkeypatch):
    monkeypatch.setattr(tiles, "_FIRST_LINES", 2)
    monkeypatch.setattr(tiles, "_FIRST_LENGTH", 5)
    model = random_model("llama", device, **SMALL)
    for prompts in ([[1, 2, 3], [1, 2, 4], [5]], [[6, 7]] * 2, [[8], [9], [10]]):
        model.fast_pass = model.fast_pass or paged_pass.PagedPass(model)
        expected = run_stock(model, prompts, 4).replies
        assert run_ours(Scheduler(model, 99, None, 0), prompts, 4).replies == expected
    assert model.fast_pass


def mutate_kernel(monkeypatch, write, old, new):
    from hermes_core.engine.cuda import kernels

    source = getsource(kernels)
    assert old in source
    spec = spec_from_file_location("mutant", write("mutant.py", source.replace(old, new)))
    spec.loader.exec_module(mutant := module_from_spec(spec))
    monkeypatch.setattr(kernels, "paged_attention", mutant.paged_attention)


@on_each_device
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("range(start, end, KEYS)", "range(start, tl.minimum(end, start + KEYS), KEYS)"),
        ("tl.exp(peak - new_peak)", "tl.exp(peak - peak)"),
        ("    return output", "    return output * torch.nan"),
        pytest.param(
            "    return output", "    return output * (rows <= 256)", marks=pytest.mark.slow
        ),
    ],
    ids=["reads one block", "never rescales", "gives NaN", "fails only on long passes"],
)
def test_the_check_fails_a_wrong_kernel(device, monkeypatch, write, old, new):
    mutate_kernel(monkeypatch, write, old, new)
    layers = 2 if "256" in new else 1  # A prefix's own outputs matter only to a later layer.
    model = random_model("llama", device, **NARROW | {"num_hidden_layers": layers})
    assert not self_check.excess_error(model) < 0.1


def next_run(model):
    """The fast path as a new process finds it, and its warning."""
    placement, model.fast_pass = Placement("random", model.device, "none", torch.float32), None
    path = fast_path.FastPath(placement, model.architecture, "its weights")
    return path, path.install(model)


def raises(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.slow
@on_each_device
def test_a_check_that_passes_is_made_once(device, monkeypatch):
    model = random_model("llama", device, **NARROW)
    assert next_run(model)[1] is None
    monkeypatch.setattr(fast_path, "excess_error", pytest.fail)
    path, warning = next_run(model)
    assert model.fast_pass and not warning and "CUDA graphs" in str(path)


def test_a_wrong_result_is_remembered_until_an_upgrade(monkeypatch):
    model = random_model("llama", **NARROW)
    monkeypatch.setattr(fast_path, "excess_error", lambda _: 0.64)
    assert "plain attention, as the paged pass differs from PyTorch's by 64%" in next_run(model)[1]
    monkeypatch.setattr(fast_path, "excess_error", lambda _: 0.0)
    assert "by 64%" in str(next_run(model)[0]) and not model.fast_pass
    monkeypatch.setattr(fast_path, "_software_and_card", lambda _: ["a newer Triton"])
    assert next_run(model)[1] is None and model.fast_pass


@pytest.mark.parametrize("where", ["kernels.paged_attention", "paged_pass.Graphs.capture"])
def test_a_missing_compiler_is_named_and_the_next_run_tries_again(monkeypatch, where):
    model = random_model("llama", **NARROW)
    monkeypatch.setattr(self_check, "_PREFIX_TOKENS", 5)
    monkeypatch.setattr(f"hermes_core.engine.cuda.{where}", raises(RuntimeError("No compiler")))
    monkeypatch.setattr(fast_path.shutil, "which", lambda _: None)
    monkeypatch.setattr(fast_path.sysconfig, "get_path", lambda _: "nowhere")
    monkeypatch.delenv("CC", raising=False)
    warning = next_run(model)[1]
    assert re.search("No compiler.*install gcc.*install python3-dev", warning)
    expected = run_stock(model, [[1, 2]], 5).replies
    assert run_ours(Scheduler(model, 99, None, 0), [[1, 2]], 5).replies == expected
    monkeypatch.setattr(fast_path, "excess_error", lambda _: 0.0)
    assert next_run(model)[1] is None and model.fast_pass


@pytest.mark.parametrize("is_in_the_check", [True, False])
def test_after_an_error_that_the_card_does_not_survive_the_next_run_is_plain(
    monkeypatch, is_in_the_check
):
    model, crash = random_model("llama", **NARROW), raises(RuntimeError("illegal memory access"))
    monkeypatch.setattr(fast_path, "excess_error", crash if is_in_the_check else lambda _: 0.0)
    monkeypatch.setattr(paged_pass.PagedPass, "_run", crash)
    monkeypatch.setattr(fast_path, "device_fault", lambda _: "illegal memory access")
    with pytest.raises(RunError, match=r"illegal memory access.*run again"):
        next_run(model)
        run_ours(Scheduler(model, 99, None, 0), [[1, 2]], 2)
    assert "illegal memory access" in str(next_run(model)[0]) and not model.fast_pass


def test_a_process_that_dies_in_the_check_leaves_a_verdict_and_ctrl_c_leaves_none(monkeypatch):
    model, seen = random_model("llama", **NARROW), []

    def interrupted(_):
        seen.append(str(next_run(model)[0]))
        raise KeyboardInterrupt

    monkeypatch.setattr(fast_path, "excess_error", interrupted)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            next_run(model)
    assert ["an earlier run ended while it checked" in each for each in seen] == [True, True]


def test_bench_says_so_when_it_has_fallen_back(monkeypatch, capsys):
    model = random_model("llama", **NARROW | {"vocab_size": 256})
    monkeypatch.setattr(fast_path, "excess_error", lambda _: 0.0)
    monkeypatch.setattr(paged_pass.PagedPass, "_run", raises(RuntimeError("No capture")))
    placement = Placement("random", model.device, "none", torch.float32)
    subject = comparison.Subject(Scheduler(model, 9999, None, 0), placement, next_run(model)[0])
    monkeypatch.setattr(comparison, "open_for_bench", lambda *_: subject)
    assert main(["bench", "--batch", "2", "--tokens", "2"]) == 1
    report = capsys.readouterr().out
    assert "No capture" in report and "CUDA graphs" not in report and "agrees" not in report


@pytest.fixture
def captures(monkeypatch):
    """The kernel does nothing, and a graph fails if the cache has moved since its capture."""
    watched = SimpleNamespace(count=0, model=random_model("llama", num_key_value_heads=1))

    def addresses():
        return [store.data_ptr() for layer in watched.model.cache.layers for store in layer]

    def capture(_, forward):
        watched.count += 1
        captured = addresses()
        return lambda: forward() if addresses() == captured else pytest.fail("a stale graph")

    monkeypatch.setattr(paged_pass.Graphs, "capture", capture)
    monkeypatch.setattr("hermes_core.engine.cuda.kernels.paged_attention", lambda query, *_: query)
    watched.model.fast_pass = paged_pass.PagedPass(watched.model)
    return watched


def test_a_reply_past_the_capacity_is_not_captured_anew_for_each_token(captures):
    run = run_ours(Scheduler(captures.model, 20, None, 0), [[1, 2, 3]], 150)
    assert (len(run.replies[0]), captures.count) == (150, 3)


def test_no_graph_is_replayed_after_the_cache_grew_half_way(captures):
    model, slots, path = captures.model, Slots(20), SlotPath()
    for token in (1, 2):
        model.cache.reserve(10, 20)
        model.forward([Chunk([token], path, len(slots.extend(path, [token])), 1)])
        model.cache.reserve(30, 40)
        model.cache.stores(0)  # Memory runs out before the second layer.
    assert captures.count == 2


def test_a_capture_is_on_the_models_card_and_restores_the_stream_if_it_fails(monkeypatch):
    current, card = {"device": 0, "stream": "ours"}, torch.device("cuda", 1)

    @contextmanager
    def setting(kind, value):
        before, current[kind] = current[kind], value
        try:
            yield
        finally:
            current[kind] = before

    @contextmanager
    def graph(_, pool, stream, capture_error_mode):
        current["stream"] = stream  # As torch's, it is not restored when ending the capture fails.
        yield
        raise RuntimeError(f"capture on card {current['device']}, {stream}")

    fakes = {"device": partial(setting, "device"), "stream": partial(setting, "stream")}
    fakes |= {"graph": graph, "CUDAGraph": object, "graph_pool_handle": object}
    fakes["current_stream"] = lambda _: current["stream"]
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    monkeypatch.setattr(paged_pass, "_capture_stream", lambda device: f"stream of {device}")
    model = random_model("llama", **NARROW)
    fast_pass, model.device = paged_pass.PagedPass(model), card
    monkeypatch.setattr(fast_pass, "_run", lambda _: paged_pass.Graphs(card).capture(list))
    with pytest.raises(paged_pass.FastPassError, match="on card cuda:1, stream of cuda:1"):
        fast_pass(None)
    assert current == {"device": 0, "stream": "ours"}


class OnlyTheDevice(TorchDispatchMode):
    """Notes each operation that a graph cannot hold: one that touches the host's memory."""

    def __init__(self):
        super().__init__()
        self.operations, self.faults = set(), []

    def note(self, name, *values):
        self.operations.add(name)
        devices = {value.device.type for value in tree_leaves(values) if torch.is_tensor(value)}
        if devices - {"meta"}:
            self.faults.append(name)

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        # The meta device itself refuses to give a value to the host.
        result = function(*arguments, **options or {})
        self.note(str(function), arguments, options, result)
        return result


@pytest.fixture
def eight_b(monkeypatch):
    """Two layers of an 8B in NF4, on a device with no memory, and a watch on what is captured."""
    import_bitsandbytes()
    from bitsandbytes.functional import quantize_4bit

    from hermes_core.engine.cuda import kernels

    monkeypatch.setattr("bitsandbytes.functional.name2qmap", {})  # It keeps what it first made.
    width, inner, _, *rest = SHAPES["8b"]
    monkeypatch.setitem(SHAPES, "8b", (width, inner, 2, *rest))
    placement, watch = Placement("8b", torch.device("meta"), "nf4", torch.bfloat16), OnlyTheDevice()
    network = random_network("8b", placement)
    for layer in filter(lambda each: hasattr(each, "quant_state"), network.modules()):
        weight = layer.weight  # bitsandbytes puts off quantising on this device.
        weight.data, weight.quant_state = quantize_4bit(
            weight.data, compress_statistics=True, quant_type="nf4"
        )

    class Launch:
        def __getitem__(self, grid):
            return lambda *arguments, **_: watch.note("triton", arguments)

    def capture(_, forward):
        with watch:
            forward()
        return forward

    for name in ("_store", "_attend_tile", "_merge"):
        monkeypatch.setattr(kernels, name, Launch())
    monkeypatch.setattr(paged_pass.Graphs, "capture", capture)
    model = Model(network)
    model.fast_pass = paged_pass.PagedPass(model)
    model.cache.reserve(8192, 8192)
    return model, placement, watch


def read(model, rows):
    path, tokens = SlotPath(), [5] * rows
    return model.fast_pass(Rows.of([Chunk(tokens, path, len(Slots(rows).extend(path, tokens)), 1)]))


def test_a_captured_pass_of_an_8b_stays_on_the_device(eight_b):
    model, _, watch = eight_b
    assert {read(model, rows).shape for rows in (1, 5, 256, 300)} == {(1, 128_256)}
    assert {"triton", "bitsandbytes.gemm_4bit.default"} <= watch.operations
    assert watch.faults == []


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x * torch.ones(()),
        lambda x: x + torch.ones(4096).to(x),
        lambda x: x * x.max().item(),
    ],
    ids=["mixes devices", "copies from the host", "waits for a value"],
)
def test_the_watch_sees_a_pass_that_leaves_the_device(eight_b, fault):
    model, _, watch = eight_b
    model.network.model.norm.register_forward_hook(lambda _, __, output: fault(output))
    try:
        read(model, 1)
    except paged_pass.FastPassError as error:
        watch.faults.append(error)
    assert watch.faults


def test_room_is_left_for_the_logits_and_an_unpacked_layer(eight_b):
    model, placement, _ = eight_b
    logits, layer = 256 * 128_256 * 2, 4096 * 14_336 * 2
    assert pass_bytes(model, placement) == 0.3e9 + 2 * logits + layer
