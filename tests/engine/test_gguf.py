"""GGUF files, written here with random weights."""

import gguf
import numpy as np
import pytest
from tokenizers.pre_tokenizers import ByteLevel

import functioncall
from functioncall import Agent

WIDTH = 64
TOKENS = ["<|im_start|>", "<|im_end|>", *sorted(ByteLevel.alphabet()), "ab"]
TEMPLATE = (
    "Inside.{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
    "<|im_start|>assistant\n"
)
PRODUCTS = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")


def saved(architecture):
    writer, dice = gguf.GGUFWriter(f"{architecture}.gguf", architecture), np.random.default_rng(0)
    writer.add_name("tiny")
    writer.add_block_count(1)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(2)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(TOKENS)
    writer.add_token_types([3, 3] + [1] * (len(TOKENS) - 2))
    writer.add_token_merges(["a b"])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(1)
    writer.add_chat_template(TEMPLATE)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    rows = {"token_embd": len(TOKENS)} | {f"blk.0.{name}": WIDTH for name in PRODUCTS}
    for name, count in rows.items():
        kind, values = gguf.GGMLQuantizationType.Q4_0, dice.normal(size=(count, WIDTH))
        writer.add_tensor(f"{name}.weight", gguf.quantize(values.astype("f"), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return f"{architecture}.gguf"


def test_a_file_runs_with_its_own_template_and_is_quantised_once():
    path, said = saved("llama"), []
    for _ in range(2):
        agent = Agent(tools=[], model_path=path, max_new_tokens=4, on_event=said.append)
        assert agent.prompt("Hi.").startswith("Inside.")
        assert agent.run("Hi.").usage.completion_tokens > 0
    notices = " ".join(getattr(event, "text", "") for event in said)
    assert ("quantised again" in notices, notices.count("This is done once")) == (True, 1)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_what_the_loader_lacks_gets_one_line_that_names_base_url(write, capsys, is_damaged):
    path = str(write("cut.gguf", "GGUF")) if is_damaged else saved("smollm3")
    assert functioncall.main(["--model_path", path, "--query", "Hi."]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "--base_url" in line
