"""--adapter, on LoRAs that the peft library wrote."""

import peft
import pytest
import torch
from engines import engine, generate
from transformers import AutoModelForCausalLM

from hermes_core.errors import UsageError

pytestmark = pytest.mark.usefixtures("float32")


def lora(model, folder, seed=0, **options):
    torch.manual_seed(seed)
    options.setdefault("init_lora_weights", False)
    config = peft.LoraConfig(r=4, target_modules="all-linear", **options)
    tuned = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(model).float(), config)
    tuned.save_pretrained(folder)
    return tuned


def logits(network):
    return network(torch.arange(12)[None]).logits


@pytest.mark.parametrize("options", [{}, {"use_rslora": True, "alpha_pattern": {"v_proj": 30}}])
def test_it_computes_what_peft_does(tiny, tmp_path, options):
    from hermes_core.engine.weights.adapter import Adapter

    tuned = lora(tiny, tmp_path, **options)
    network = AutoModelForCausalLM.from_pretrained(tiny).float()
    assert not torch.allclose(logits(network), logits(tuned), atol=1e-2)
    Adapter(tmp_path, network).put_on(network)
    assert torch.allclose(logits(network), logits(tuned), atol=1e-3)


@pytest.mark.parametrize("quant", ["nf4", "int4"])
def test_it_runs_on_4_bits_and_shares_no_cached_prefix(tiny, tmp_path, quant):
    def text(**settings):
        return generate(engine(tiny, quant=quant, **settings))[0]

    plain = text()
    for seed in (0, 1):
        lora(tiny, folder := tmp_path / "lora", seed)
        assert plain != text(adapter=folder) == text(adapter=folder, prefix_cache=False)


def test_one_that_is_not_plain_or_does_not_fit_is_refused(tiny, tmp_path):
    from safetensors.torch import save_file

    for options in (
        {"use_dora": True},
        {"init_lora_weights": "pissa"},
        {"init_lora_weights": "olora"},
    ):
        lora(tiny, tmp_path, **options)
        with pytest.raises(UsageError, match="no plain LoRA"):
            engine(tiny, adapter=tmp_path)
    lora(tiny, tmp_path)
    name = "base_model.model.model.layers.0.self_attn.q_proj.lora_{}.weight"
    factors = {name.format(factor): torch.zeros(3, 3) for factor in "AB"}
    save_file(factors, tmp_path / "adapter_model.safetensors")
    with pytest.raises(UsageError, match="does not fit"):
        engine(tiny, adapter=tmp_path)
