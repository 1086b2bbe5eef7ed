"""What is rendered or tokenised once must be what doing it all again would give."""

import random
import re
from datetime import date
from types import SimpleNamespace

import pytest
from conftest import SMALL_MODEL
from scripted import Scripted, call
from test_formats import TEMPLATES, echo
from tokenizers import AddedToken, decoders, models, normalizers, pre_tokenizers, trainers
from tokenizers import Tokenizer as Words
from transformers import LlamaConfig, PreTrainedTokenizerFast

from functioncall import Agent
from hermes_core.engine.tokenizer import Tokenizer
from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.engine.weights.hub import model_folder
from hermes_core.memo import Memo, once_per_object, shared_length
from hermes_core.messages import Assistant, ToolCall, ToolResult, User
from hermes_core.prompting.escaping import Escaper
from hermes_core.protocol import Job
from hermes_core.settings import Settings
from prompter import Prompter

MARKS = ["<|im_start|>", "<|im_end|>", "<tool_call>", "</s>", "[INST]"]
BITS = [*MARKS, "<|im_", "<", "[", "|>", " ", "  ", "\n", "a", "the", "e\u0301", "12", "中", "&"]


def text_of(dice):
    return "".join(dice.choices(BITS, k=dice.randint(0, 12)))


def random_tokenizer(dice, folder):
    """Of any family, with control tokens that take in spaces, or lie inside other tokens."""
    words = Words(models.BPE(byte_fallback=True))
    family = dice.choice(["bytes", "spaced bytes", "first", "always", "prepend"])
    if "bytes" in family:
        words.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=family != "bytes")
        words.decoder, words.normalizer = decoders.ByteLevel(), normalizers.NFC()
    elif family == "prepend":
        words.normalizer = normalizers.Prepend("▁")
    else:
        words.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=family, split=False)
    texts = [text_of(dice) for _ in range(200)]
    words.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=150, show_progress=False))
    for mark in [*MARKS, *dice.sample(["a<|im_end|>", "\n<", "</s><", "<|im_end|>\n"], 1)]:
        flags = {k: dice.random() < 0.2 for k in ("lstrip", "rstrip", "single_word", "normalized")}
        words.add_tokens([AddedToken(mark, special=dice.random() < 0.5, **flags)])
    template = "{{ messages[0].content }}" + "".join(MARKS)
    PreTrainedTokenizerFast(tokenizer_object=words, chat_template=template).save_pretrained(folder)
    return Tokenizer(
        SimpleNamespace(folder=folder, config=LlamaConfig, trust_remote_code=False), None
    )


def assert_same_tokens(tokenizer, dice):
    for text in (text_of(dice) + text_of(dice) for _ in range(300)):
        assert tokenizer.encode(text) == tokenizer._tokenizer.encode(text, add_special_tokens=False)


def assert_same_vocabulary(tokenizer, dice):
    width = len(tokenizer._tokenizer) + 3
    quick, usual = tokenizer._byte_level_words(width), tokenizer._any_words(width)
    assert (quick.tokens, quick.special_token_ids) == (usual.tokens, usual.special_token_ids)
    for text in (text_of(dice).encode() for _ in range(100)):
        assert quick(text) == usual(text)


@pytest.mark.parametrize("seed", range(30))
def test_a_prompt_gets_the_tokens_that_its_whole_text_does(seed, tmp_path):
    dice = random.Random(seed)
    assert_same_tokens(random_tokenizer(dice, tmp_path), dice)


@pytest.mark.parametrize("model", [None, pytest.param(SMALL_MODEL, marks=pytest.mark.model)])
def test_a_byte_level_vocabulary_is_what_llguidance_reads(model, tiny):
    tokenizer = Tokenizer(Checkpoint(model_folder(model or tiny), False), None)
    assert_same_tokens(tokenizer, random.Random(0))
    assert_same_vocabulary(tokenizer, random.Random(0))


@pytest.fixture
def tokenizer(tiny, write):
    checkpoint = Checkpoint(model_folder(tiny), False)
    return lambda kind="user results": Tokenizer(checkpoint, write("t.j2", TEMPLATES[kind]))


def random_tools(dice):
    def tool(name):
        kind = dice.choice([{"type": "string"}, {"enum": [1]}, {"enum": [True]}])
        parameters = {"type": "object", "properties": {"text": kind}}
        function = {"name": name, "description": dice.choice(MARKS), "parameters": parameters}
        return {"type": "function", "function": function}

    return list(map(tool, dice.sample(["echo", "find"], dice.randint(0, 2))))


def random_messages(dice):
    made = ToolCall("echo", {"text": text_of(dice)})
    result = ToolResult(made, dice.choice([text_of(dice), {"n": 1}, {"n": True}, {"n": 1.0}]))
    answer = Assistant(text_of(dice), reasoning=text_of(dice))
    return dice.choice([[Assistant(calls=(made,)), result], [answer, User(text_of(dice))]])


@pytest.mark.parametrize("kind", TEMPLATES)
def test_a_used_prompter_gives_the_job_that_a_new_one_does(kind, tokenizer):
    dice, backend = random.Random(kind), Scripted(template=tokenizer(kind))
    examples = [{"query": word, "answer": word} for word in ("one", "two")]
    style = dice.choice(["turns", "system"])
    settings = Settings(num_fewshot=1, fewshot_select="similar", fewshot_style=style)
    used, history = Prompter(settings, backend, examples=examples), [User("Go.")]
    for _ in range(12):
        query, tools = dice.choice(["one more", "two more"]), random_tools(dice)
        history = history[: dice.randint(1, 12) * 2 - 1] + random_messages(dice)
        one, other = (
            Job.of(prompter.request(query, tools).followed_by(history))
            for prompter in (used, Prompter(settings, backend, examples=examples))
        )
        assert vars(one) | {"reader": None} == vars(other) | {"reader": None}


def test_a_step_renders_no_template_and_tokenises_only_what_is_new(tokenizer, monkeypatch):
    own, seen = tokenizer(), []
    backend = Scripted(call("echo", text="first"), "Done.", "Again.", template=own)
    backend.count_tokens = lambda request: len(own.encode(backend.render(request)))
    agent = Agent(tools=[echo], backend=backend, read_only="*")
    session = agent.run("Say first.").session_id
    monkeypatch.setattr(own, "_render", None)
    monkeypatch.setattr(own, "_encode_whole", lambda text: seen.append(text) or [0])
    assert agent.run("Say second.", resume=session).answer == "Again."
    assert "second" in "".join(seen)
    assert "first" not in "".join(seen)
    assert "Trained words" not in "".join(seen)


def test_the_date_moves_on_at_midnight(monkeypatch):
    agent = Agent(tools=[echo], backend=Scripted())
    for day in (date(2031, 5, 6), date(2031, 5, 7)):
        monkeypatch.setattr("prompter.date", SimpleNamespace(today=lambda day=day: day))
        assert str(day) in agent.prompt("Hi")


def test_the_first_character_of_every_mark_is_escaped():
    dice, escape = random.Random(0), Escaper(["the", "^]"])
    plain = re.compile(f"(?={'|'.join(map(re.escape, [*MARKS, 'the', '^]']))}).")
    for text in ("".join(dice.choices([*MARKS, "the", "^]", "t", " "], k=9)) for _ in range(200)):
        assert escape.json(text) == plain.sub(lambda m: f"\\u{ord(m[0]):04x}", f'"{text}"')


def test_a_memo_keeps_what_is_used_and_forgets_the_rest():
    memo, made = Memo(most_bytes=50), []
    for key in [*(each for n in range(100) for each in ("used", f"key {n}")), "key 0"]:
        assert memo.get(key, lambda key=key: made.append(key) or key.upper()) == key.upper()
    assert (made.count("used"), made.count("key 0")) == (1, 2)


def test_a_new_object_never_gets_the_value_of_one_that_had_its_address():
    content = once_per_object(lambda message: message.content)
    assert [content(User(str(n))) for n in range(50)] == list(map(str, range(50)))


def test_the_shared_start_of_two_lists():
    for same in range(9):
        start = [0] * same
        assert shared_length([*start, 1, 0], [*start, 2, 0, 0]) == same
        assert shared_length(start, [*start, 1]) == same
