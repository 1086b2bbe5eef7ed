"""The local engine, on the 135M model and on a tiny random Llama."""

import os
import subprocess
import sys
from dataclasses import replace
from typing import Literal

import pytest
import torch
from conftest import ROOT, SMALL_MODEL
from engines import ECHO, RULES, SAYING, engine, generate, in_its_format
from tiny_llama import save_tiny_llama
from transformers import AutoModelForCausalLM

from functioncall import Agent
from hermes_core.engine.comparison import disagreements, run_ours
from hermes_core.engine.disk_cache import PREFIXES, WEIGHTS
from hermes_core.engine.runtime.scheduler import PASS_ROWS
from hermes_core.errors import UsageError
from hermes_core.events import ignore
from hermes_core.messages import Assistant, System, ToolCall, User
from hermes_core.parser.completion import TAGS, parse_completion
from hermes_core.protocol import Constraint, Request, Sampling
from hermes_core.settings import Settings
from hermes_core.tools.schemas import call_faults
from hermes_core.tools.sources import as_tool
from prompter import Prompter


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def switch(lamp: Literal["hall", "porch"], on: bool) -> str:
    """Switch a lamp."""
    return "done"


@pytest.mark.model
def test_cached_restored_and_drafted_output_equal_plain_greedy_output(float32, monkeypatch):
    monkeypatch.setitem(PASS_ROWS, "cpu", 16)
    ours, plain = engine(SMALL_MODEL), AutoModelForCausalLM.from_pretrained(SMALL_MODEL).float()

    def greedy(request):
        ids = torch.tensor(
            [ours.engine.tokenizer.encode(ours.render(in_its_format(ours, request)))]
        )
        new = plain.generate(ids, max_new_tokens=24, do_sample=False)[0, ids.shape[1] :].tolist()
        return ours.engine.tokenizer.vocabulary.decode_str(
            [t for t in new if t not in ours.engine.tokenizer.stop_ids]
        )

    text, usage = generate(ours)
    assert (text, usage.cached_tokens) == (greedy(ECHO), 0)
    assert usage.forward_passes < usage.completion_tokens - 3, "drafts were accepted"

    next_hop = replace(ECHO, messages=[*ECHO.messages, Assistant(text), User("Once more.")])
    again, later = generate(ours, next_hop)
    assert (again, later.cached_tokens > usage.prompt_tokens) == (greedy(next_hop), True)

    restored, usage = generate(engine(SMALL_MODEL, draft=False))
    assert (restored, usage.cached_tokens > 30) == (text, True)
    assert usage.forward_passes == usage.completion_tokens - 1


@pytest.mark.model
@pytest.mark.parametrize("quant", [*slow("none", "int4"), None])
def test_in_low_precision_a_batch_agrees_with_the_model_s_own_code(quant):
    ours = engine(SMALL_MODEL, quant).engine
    scheduler = ours.load(ignore)
    prompts = [ours.tokenizer.encode(f"{SAYING} " * times + "The") for times in (2, 3, 6)]
    replies = run_ours(scheduler, prompts, 6).replies
    assert disagreements(scheduler.model, prompts, replies) == 0
    assert ours.tokenizer.vocabulary.decode_str(replies[-1]).startswith(" heron stood in")


@pytest.mark.parametrize(
    ("name", "quant"),
    [
        pytest.param(SMALL_MODEL, "none", marks=[pytest.mark.model, pytest.mark.slow]),
        *[("tiny", quant) for quant in ("none", "int4", "nf4")],
    ],
)
def test_sampled_calls_are_valid_and_repeat_under_a_seed(tiny, name, quant, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    backend, tools = engine(tiny if name == "tiny" else name, quant), [as_tool(switch).schema]
    # Unless it has seen a call, a model opens a reasoning block, where all text is valid.
    shown = [User("Go."), Assistant(calls=(ToolCall("switch", {"lamp": "hall", "on": True}),))]
    messages = [User("Go.")] if name == "tiny" else [*shown, *shown, User("Now another.")]
    request = Request(None, messages, tools, Constraint("must_call", parallel_calls=False))
    replies = [
        generate(backend, replace(request, sampling=Sampling(130, 1.5, seed=seed, think_tokens=8)))
        for seed in (*range(7), 6)
    ]
    assert replies[-2][0] == replies[-1][0]
    assert len({text for text, _ in replies}) > 1
    whole = [(text, usage) for text, usage in replies if text.count("</tool_call>")]
    assert len(whole) >= 2
    for text, usage in whole:
        (made,) = parse_completion(text).calls
        assert not call_faults(made, tools)
        assert usage.forward_passes < usage.completion_tokens - 10, "forced tokens are free"


def test_tags_in_a_query_do_not_become_tokens(tiny):
    agent = Agent(tools=[switch], model_path=tiny)
    tokens = agent.backend.template

    def control_tokens(query):
        return [t for t in tokens.encode(agent.prompt(query)) if t in tokens.control_ids.values()]

    assert control_tokens("".join([*TAGS, "<|im_end|>", "<|begin_of_text|>"])) == control_tokens(
        "x"
    )
    assert {tokens.control_ids["<tool_call>"]} < set(control_tokens("x"))


def test_a_changed_prompt_precision_or_model_never_meets_a_stale_entry(tmp_path):
    folder = save_tiny_llama(tmp_path / "model")
    assert [generate(engine(folder))[1].cached_tokens > 0 for _ in range(2)] == [False, True]
    other_rules = replace(ECHO, messages=[System(RULES.content + "Or not."), User(SAYING)])
    assert generate(engine(folder), other_rules)[1].cached_tokens == 0
    assert generate(engine(folder, "int4"))[1].cached_tokens == 0
    save_tiny_llama(folder, seed=1)
    assert [generate(engine(folder, q))[1].cached_tokens for q in ("none", "int4")] == [0, 0]
    assert len(WEIGHTS.entries()) == 2


def test_the_disk_holds_no_query(tiny):
    for query in ("One secret.", "Quite another."):
        Agent(tools=[switch], model_path=tiny, max_new_tokens=1, max_depth=0).run(query)
    assert len(PREFIXES.entries()) == 1


@pytest.mark.parametrize(
    ("cache", "damage"),
    [
        (PREFIXES, lambda data: data[:-99]),
        (PREFIXES, lambda data: data[:-99] + b"?" * 99),
        (WEIGHTS, lambda data: data[:-99]),
        (WEIGHTS, lambda data: data[:-99] + bytes([data[-99] ^ 64]) + data[-98:]),
    ],
)
def test_a_damaged_entry_is_made_again(tiny, cache, damage):
    text, _ = generate(engine(tiny, "int4"))
    (entry,) = cache.entries()
    entry.write_bytes(damaged := damage(entry.read_bytes()))
    assert generate(engine(tiny, "int4"))[0] == text
    assert entry.read_bytes() != damaged


@pytest.mark.parametrize("capability", ["default", "avx2", None])
@pytest.mark.slow
def test_unpacked_int4_weights_match_the_kernel_in_every_layout(capability):
    code = """if True:
        import torch
        from hermes_core.engine.quant.int4 import quantise_layer
        torch.manual_seed(0)
        linear, inputs = torch.nn.Linear(128, 2176), torch.randn(200, 128)
        layer = quantise_layer(linear, torch.rand(128) + 0.5)
        by_kernel = torch.cat([layer(rows) for rows in inputs.split(4)])
        assert (layer(inputs) - by_kernel).abs().max() < 0.03
        assert (layer(inputs) - linear(inputs)).norm() < 0.1 * linear(inputs).norm()
    """
    chosen = {"ATEN_CPU_CAPABILITY": capability} if capability else {}
    subprocess.run([sys.executable, "-c", code], env=os.environ | chosen, check=True, cwd=ROOT)


@pytest.mark.model
def test_a_model_on_disk_needs_no_hub(monkeypatch):
    engine(SMALL_MODEL).load()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert generate(engine(SMALL_MODEL), replace(ECHO, sampling=Sampling(1)))[0]


@pytest.mark.parametrize(
    ("template", "ending"),
    [
        ("chatml", "Hi<|im_end|>\n<|im_start|>assistant\n"),
        ("zephyr", "Hi<|im_end|>\n<|assistant|>\n"),
        ("vicuna", "Hi\nASSISTANT:"),
        ("my.j2", "Hi;"),
    ],
)
def test_each_chat_template(tiny, write, template, ending):
    write("my.j2", "\ufeff{% for m in messages %}{{ m.content }};{% endfor %}")
    prompt = Agent(tools=[], model_path=tiny, chat_template=template).prompt("Hi")
    assert prompt.endswith(ending)
    assert prompt.count("<|begin_of_text|>") == (template != "my.j2")


def test_a_model_with_no_template_gets_chatml_and_a_folder_with_none_is_an_error(tiny, tmp_path):
    assert Agent(model_path=tiny).prompt("Hi").endswith("Hi<|im_end|>\n<|im_start|>assistant\n")
    with pytest.raises(UsageError, match=r"has no config\.json"):
        Agent(model_path=tmp_path)


@pytest.mark.parametrize("grammar", [True, False])
@pytest.mark.parametrize("budget", [0, 5])
def test_reasoning_is_closed_when_its_budget_is_spent(tiny, write, budget, grammar):
    opens = write("t.j2", "{% for m in messages %}{{ m.content }};{% endfor %}<think>\n")
    backend = engine(tiny, template=str(opens))
    settings = Settings(think=True, think_tokens=budget, grammar=grammar, max_new_tokens=30)
    base = Prompter(settings, backend).request("")
    pieces = [p for p in backend.generate(replace(base, messages=[User("Go.")])) if type(p) is str]
    # It may have to finish a character first.
    assert budget + 1 <= pieces.index("</think>") <= budget + 4
    assert pieces.count("</think>") == 1
    assert pieces[-1] != "</think>"
