"""Choosing a device and a precision, and the checkpoints that people bring."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers
from conftest import ROOT
from engines import SAYING, engine, generate
from huggingface_hub.utils import are_progress_bars_disabled, enable_progress_bars
from safetensors.torch import load_file, save_file

from hermes_core.backends import local, open_backend
from hermes_core.engine import hardware
from hermes_core.engine.disk_cache import WEIGHTS
from hermes_core.engine.quant import int8, kernels, nf4
from hermes_core.engine.weights import loading
from hermes_core.errors import RunError, UsageError
from hermes_core.settings import ModelSettings
from hermes_fc.cli import main

needs_int8 = pytest.mark.skipif(not kernels.has_int8(), reason="needs a CPU with AVX2")


@pytest.fixture
def copy(tiny, tmp_path):
    return Path(shutil.copytree(tiny, tmp_path / "copy"))


def configure(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(
    ("size_gb", "capability", "settings", "described", "card"),
    [
        ([24], 8, {}, "Hermes-3-Llama-3.1-8B on cuda, nf4 with bfloat16 compute", 0),
        ([8.3], 7, {}, "8B on cuda, nf4 with float16 compute", 0),
        ([5.8], 8, {}, "SmolLM3-3B on cuda, nf4 with bfloat16 compute", 0),
        ([2, 11], 8, {}, "8B on cuda, nf4 with bfloat16 compute", 1),
        ([24], 8, {"load_in_4bit": False}, "8B on cuda, bfloat16", 0),
        ([12], 8, {"load_in_4bit": False}, "3B on cuda, bfloat16", 0),
    ],
)
def test_the_plan_for_a_gpu(monkeypatch, size_gb, capability, settings, described, card):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(size_gb))
    monkeypatch.setattr(
        torch.cuda, "mem_get_info", lambda d: (1e9 + d.index, size_gb[d.index] * 1e9)
    )
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (capability, 0))
    placement = hardware.choose_placement(ModelSettings(**settings))
    assert str(placement).endswith(described)
    assert (placement.device.index, placement.extra_token_cost) == (card, 0.03)


def test_a_cpu_gets_the_best_kernel_that_it_has(monkeypatch, float32):
    def quant(**settings):
        return hardware.choose_placement(ModelSettings(**settings)).quant

    monkeypatch.setattr(kernels, "has_int8", lambda: True)
    assert (quant(), quant(load_in_4bit=True), quant(load_in_4bit=False)) == (
        "int8",
        "int4",
        "none",
    )
    monkeypatch.setattr(kernels, "has_int8", lambda: False)
    assert quant() == "int4"
    monkeypatch.setattr(kernels, "_exist", lambda *_: False)
    assert quant() == "none"
    with pytest.raises(UsageError, match="no int4 kernel: use --quant none"):
        quant(quant="int4")


def test_a_card_that_torch_cannot_use_is_found_before_the_download(tiny, monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    backend = engine(tiny)
    monkeypatch.setattr(loading, "fetch_weights", pytest.fail)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.raises(RunError, match=r"no kernel image.*install a build"):
        backend.load()


@needs_int8
def test_int8_keeps_the_product_though_one_channel_is_huge():
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(256, 100).requires_grad_(False), torch.randn(9, 256)
    inputs[:, 7], linear.weight[:, 7] = 100, 0
    tensors = int8.quantise_weight(linear.weight)
    layer = int8.Int8Linear(linear, tensors["codes"], int8.InputRounder())
    layer.load_state_dict(tensors, strict=False, assign=True)
    assert (layer(inputs) - linear(inputs)).norm() < 0.12 * linear(inputs).norm()
    assert torch.equal(layer(inputs)[:1], layer(inputs[:1])), "a row is rounded by itself"


@pytest.mark.parametrize("quant", ["nf4", "int4", pytest.param("int8", marks=needs_int8)])
def test_weights_are_quantised_once(tiny, quant):
    notices = []
    first, second = (generate(engine(tiny, quant, notices.append))[0] for _ in range(2))
    assert first == second
    assert [notice.text for notice in notices] == [f"Quantising to {quant}. This is done once."]


@pytest.mark.parametrize("quant", ["nf4", "int4", pytest.param("int8", marks=needs_int8)])
def test_a_model_runs_though_its_weights_cannot_be_kept(tiny, home, write, quant):
    write("home/cache/weights", "a file in place of the folder")
    notices = []
    assert generate(engine(tiny, quant, notices.append))[0]
    assert "cannot keep" in notices[-1].text


def test_a_bitsandbytes_checkpoint_runs_as_it_was_saved(tiny, copy, float32):
    method = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny, quantization_config=method)
    network.save_pretrained(copy)
    backend = engine(copy, None)
    assert "bitsandbytes with float32" in backend.description
    assert generate(backend)[0] == generate(engine(tiny, "nf4"))[0]


@pytest.mark.parametrize("method", ["awq", "gptq", "compressed-tensors", "MLX"])
def test_a_method_that_cannot_run_is_refused_before_the_download(copy, method, monkeypatch):
    saved = {"bits": 4} if method == "MLX" else {"quant_method": method, "bits": 4}
    configure(copy, quantization_config=saved, quantization=saved if method == "MLX" else None)
    monkeypatch.setattr(loading, "fetch_weights", pytest.fail)
    with pytest.raises(UsageError, match=rf"quantised with {method}.*the unquantised model"):
        engine(copy, None).load()


@pytest.mark.parametrize("quant", ["none", "int4", pytest.param("int8", marks=needs_int8)])
def test_a_multimodal_gemma_runs_on_text(copy, quant):
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2}
    vision = shape | {"num_attention_heads": 4, "image_size": 28, "patch_size": 14}
    config = transformers.Gemma3Config(
        text_config=shape | {"vocab_size": 320}, vision_config=vision, mm_tokens_per_image=4
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(copy)
    assert generate(engine(copy, quant))[1].completion_tokens > 0


def test_a_folder_with_only_a_sentencepiece_vocabulary(copy):
    (copy / "tokenizer.json").unlink()
    (copy / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([SAYING] * 9),
        model_prefix=copy / "tokenizer",
        model_type="bpe",
        vocab_size=300,
        byte_fallback=True,
        minloglevel=2,
    )
    assert generate(engine(copy))[1].completion_tokens > 0


def test_weights_in_the_old_format(tiny, copy):
    torch.save(load_file(copy / "model.safetensors"), copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    assert generate(engine(copy))[0] == generate(engine(tiny))[0]


def renamed(folder):
    """As after a LoRA merge that kept PEFT's prefix."""
    tensors = load_file(file := folder / "model.safetensors")
    save_file({f"base_model.model.{name}": t.clone() for name, t in tensors.items()}, file)


def short_of_one(folder):
    tensors = load_file(file := folder / "model.safetensors")
    save_file({name: t.clone() for name, t in tensors.items() if "1.mlp.up" not in name}, file)


def without(pattern):
    return lambda folder: [file.unlink() for file in folder.glob(pattern)]


def replaced(name, text):
    return lambda folder: (folder / name).write_text(text)


def sharded(index):
    def damage(folder):
        (folder / "model.safetensors").rename(folder / "1.st")
        (folder / "model.safetensors.index.json").write_text(index)

    return damage


BROKEN_FILES = [
    (without("tokenizer*"), "no tokenizer files"),
    (without("*.safetensors"), "has no model.safetensors"),
    (sharded("{"), "index.json is damaged"),
    (sharded('{"weight_map": {"a": "2.st"}}'), "has no 2.st"),
    (replaced("config.json", "{"), "cannot load"),
    (replaced("tokenizer.json", "{"), "cannot load the tokenizer"),
    (replaced("model.safetensors", "version https://git-lfs.github.com/spec/v1"), "git lfs pull"),
]
BROKEN_WEIGHTS = [
    (renamed, "lacks 21 of its weights.*others, such as base_model"),
    (short_of_one, "lacks 1 of its weights, such as model.layers.1.mlp.up_proj"),
    (lambda folder: configure(folder, intermediate_size=192), "256.*config.json says.*192"),
    (replaced("model.safetensors", "half a file"), "cannot load"),
]


@pytest.mark.parametrize("quant", ["none", "nf4", "int4"])
@pytest.mark.parametrize(("damage", "cause"), BROKEN_WEIGHTS)
def test_broken_weights_are_refused_in_one_line_and_not_cached(copy, capfd, quant, damage, cause):
    damage(copy)
    with pytest.raises(UsageError, match=cause) as refusal:
        engine(copy, quant).load()
    assert "\n" not in str(refusal.value)
    assert (WEIGHTS.entries(), "LOAD REPORT" in capfd.readouterr().err) == ({}, False)


@pytest.mark.parametrize(("damage", "cause"), BROKEN_FILES)
def test_a_run_and_the_doctor_name_what_a_folder_lacks(copy, capsys, damage, cause):
    damage(copy)
    with pytest.raises(UsageError, match=cause):
        engine(copy).load()
    assert main(["doctor", "--model_path", str(copy)]) == 1
    assert cause in capsys.readouterr().out


def test_loading_leaves_the_progress_bars_of_downloads_on(tiny):
    transformers.logging.enable_progress_bar()
    enable_progress_bars()
    engine(tiny).load()
    assert not are_progress_bars_disabled()


@pytest.mark.slow
def test_a_bitsandbytes_checkpoint_asks_the_hub_for_no_kernel(copy):
    configure(copy, quantization_config={"quant_method": "bitsandbytes", "load_in_4bit": True})
    program = """if True:
        import sys, kernels
        kernels.get_kernel = lambda *_, **__: sys.exit("it asked the hub")
        from hermes_core.engine.engine import Engine, ModelSettings
        engine = Engine(ModelSettings(model_path=sys.argv[1]), None)
        engine.checkpoint.refuse_if_unfit(engine.placement)
        assert "bitsandbytes" in sys.modules
    """
    subprocess.run([sys.executable, "-c", program, copy], cwd=ROOT, check=True)


def test_a_bitsandbytes_that_cannot_compute_is_found_before_the_download(tiny, monkeypatch):
    def no_binary(*_, **__):
        raise RuntimeError("CUDA VERSION MISMATCH\n" + "advice\n" * 50)

    nf4.import_bitsandbytes()
    monkeypatch.setattr("bitsandbytes.functional.quantize_4bit", no_binary)
    monkeypatch.setattr(loading, "fetch_weights", pytest.fail)
    with pytest.raises(RunError, match=r"\(CUDA VERSION MISMATCH\): run pip install --upgrade"):
        engine(tiny, "nf4").load()


def test_running_out_of_memory_while_quantising_is_one_line(tiny, monkeypatch, capfd):
    def full(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 112.00 MiB")

    nf4.import_bitsandbytes()
    monkeypatch.setattr(nf4, "try_nf4", lambda *_: None)
    monkeypatch.setattr("bitsandbytes.functional.quantize_4bit", full)
    with pytest.raises(RunError, match=r"out of memory loading .*: use a smaller --model_path"):
        engine(tiny, "nf4").load()
    assert "Traceback" not in capfd.readouterr().err


def test_a_cpu_build_of_torch_beside_a_card_stops_before_any_download(monkeypatch, float32):
    monkeypatch.setattr(shutil, "which", lambda program: program)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.raises(UsageError, match="pip install --force-reinstall torch --index-url"):
        engine(None, None)
    assert hardware.choose_placement(ModelSettings(model_path="mine")).device.type == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert hardware.choose_placement(ModelSettings()).model_name == hardware.SMALL_MODEL


@pytest.mark.parametrize("can_keep_alive", [True, False])
def test_keep_alive_is_suggested_only_where_it_works(tiny, monkeypatch, can_keep_alive):
    monkeypatch.setattr(local, "CAN_KEEP_ALIVE", can_keep_alive)
    monkeypatch.setattr("hermes_core.backends.local._SLOW_START_SECONDS", 0)
    notices = []
    open_backend(ModelSettings(model_path=tiny, quant="int4"), None, notices.append).load()
    assert ("--keep_alive" in notices[-1].text) is can_keep_alive
