"""Each family of models, tiny and random, against its own `generate` in float32."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
import transformers
from engines import ECHO, RULES, SHAPE, engine, generate, in_its_format

from functioncall import Agent
from hermes_core.engine.weights import checkpoint, loading
from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.errors import UsageError
from hermes_core.messages import Assistant, User
from hermes_core.protocol import Constraint, Sampling

TEXT = SHAPE | {"vocab_size": 320, "num_key_value_heads": 2, "bos_token_id": 1, "eos_token_id": 2}
HYBRID = {"layer_types": ["linear_attention", "full_attention"]}
DELTA_NET = {f"linear_{name}": 2 for name in ("num_key_heads", "num_value_heads")}
MAMBA = {"mamba_n_heads": 4, "mamba_d_state": 8, "mamba_chunk_size": 16, "num_local_experts": 0}
GEMMA = {"layer_types": ["sliding_attention", "full_attention"] * 2, "num_hidden_layers": 4}
GEMMA |= {"sliding_window": 9, "num_kv_shared_layers": 2, "vocab_size_per_layer_input": 320}
VISION = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 16}
FAMILIES = {
    "qwen3_5_text": TEXT | HYBRID | DELTA_NET,
    "lfm2": TEXT | {"full_attn_idxs": [1]},
    "granitemoehybrid": TEXT | HYBRID | MAMBA | {"shared_intermediate_size": 64},
    "gemma4_text": TEXT | GEMMA,
    "mistral3": {"text_config": TEXT | {"model_type": "mistral"}, "vision_config": VISION},
    "qwen3_moe": TEXT | {"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 256},
    "mamba": {
        "vocab_size": 320,
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "initializer_range": 0.3,
    },
}
each_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture
def saved(tiny, tmp_path, float32):
    def save(family, **changes):
        folder = shutil.copytree(tiny, tmp_path / family)
        transformers.AutoConfig.for_model(
            family, **FAMILIES.get(family, {}) | changes
        ).save_pretrained(folder)
        torch.manual_seed(0)
        described = Checkpoint(folder, False)
        network = described.auto_class.from_config(described.config()).eval()
        network.save_pretrained(folder)
        return folder, network

    return save


@each_family
def test_alone_in_a_batch_over_two_hops_and_from_disk(saved, family):
    folder, network = saved(family)
    ours, tokenizer = engine(folder), engine(folder).engine.tokenizer
    first = in_its_format(
        ours, replace(ECHO, sampling=Sampling(8), constraint=Constraint(enforced=False))
    )

    def own(request):
        ids = torch.tensor([tokenizer.encode(ours.render(request))])
        plain = {"max_new_tokens": 8, "do_sample": False, "eos_token_id": tokenizer.stop_ids}
        return network.generate(ids, attention_mask=ids >= 0, **plain)[0, ids.shape[1] :].tolist()

    def written(backend, request):
        sequences, submit = [], backend.engine.load(print).submit
        backend.engine.load(print).submit = lambda queued: (
            sequences.append(queued.sequence),
            submit(queued),
        )
        usage = generate(backend, request)[1]
        return sequences[0].tokens[-sequences[0].written :], usage

    tokens, usage = written(ours, first)
    assert (tokens, usage.cached_tokens) == (own(first), 0)
    hop = replace(first, messages=[*first.messages, Assistant("Yes."), User("Again.")])
    tokens, later = written(ours, hop)
    assert tokens == own(hop)
    assert later.cached_tokens >= usage.prompt_tokens

    others = [replace(first, messages=[RULES, User("Go " * n)]) for n in range(1, 5)]
    alone = [generate(engine(folder, prefix_cache=False), each)[0] for each in others]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda each: generate(ours, each), others))
    assert [text for text, _ in together] == alone
    assert all(usage.cached_tokens > 100 for _, usage in together)

    tokens, usage = written(engine(folder), first)
    assert (tokens, usage.cached_tokens > 100) == (own(first), family != "mamba")
    assert ("one sequence at a time" in ours.description) == (family == "mamba")


@each_family
def test_quantised_under_a_grammar(saved, family):
    ours = engine(saved(family)[0], None)
    request = replace(ECHO, constraint=Constraint("no_call", {"enum": ["left", "right"]}))
    assert generate(ours, request)[0].endswith(('"left"', '"right"'))
    assert "of the weights stay in float32" in ours.description or family != "qwen3_moe"


def test_what_cannot_run_or_fit_is_refused_before_the_download(saved, monkeypatch):
    folder, _ = saved("qwen3_moe")
    monkeypatch.setattr(loading, "fetch_weights", pytest.fail)
    monkeypatch.setattr(checkpoint, "bytes_free", lambda device: 2e6)
    with pytest.raises(
        UsageError, match=r"stay in float32\) needs .* is free: free memory, use a smaller"
    ):
        engine(folder, "nf4").load()
    transformers.AutoConfig.for_model("t5").save_pretrained(folder)
    with pytest.raises(UsageError, match=r"type t5 cannot run here.*--base_url"):
        engine(folder)


def test_longrope_is_held_to_its_original_length(saved):
    factors = {"short_factor": [1.0] * 8, "long_factor": [4.0] * 8, "rope_type": "longrope"}
    lengths = {"original_max_position_embeddings": 400, "max_position_embeddings": 9000}
    folder, _ = saved("phi3", rope_parameters=factors, **TEXT | lengths)
    agent = Agent(tools=[], prompt={"Role": "Hi."}, model_path=folder, quant="none")
    with pytest.raises(UsageError, match="the model's limit is 400"):
        agent.run("Go on. " * 70)
