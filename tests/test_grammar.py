"""What the grammar allows, with the tags as tokens and spelled out."""

import json
import random
from dataclasses import replace
from typing import Literal

import pytest
import torch
from conftest import SMALL_MODEL
from pydantic import BaseModel, Field
from scripted import call
from tiny_llama import save_tiny_llama

from hermes_core.engine.decode import decode
from hermes_core.engine.grammar import GrammarWriter
from hermes_core.engine.hub import model_folder
from hermes_core.engine.matcher import Matcher
from hermes_core.engine.tokens import Tokens
from hermes_core.parser.completion import TAGS, parse_completion
from hermes_core.prompting.dialect import Dialect
from hermes_core.protocol import Constraint, Request, Sampling
from hermes_core.tools.definition import Tool
from hermes_core.tools.schemas import call_faults
from prompter import template_file


class Spot(BaseModel):
    row: int = Field(ge=1, le=9)


def sow(seed: Literal["pea", "bean"], at: list[Spot], note: str | None = None): ...


def rest(): ...


TOOLS = [Tool(sow).schema, Tool(rest).schema]
ARRAY = Dialect(calls_in_array=True, may_decline=True)
PEA = call("sow", seed="pea", at=[{"row": 2}])
PAD = "<scratch_pad>\nGoal: sow\n</scratch_pad>\n"


@pytest.fixture(
    scope="module", params=["tag tokens", pytest.param("spelled out", marks=pytest.mark.model)]
)
def tokens(request, tmp_path_factory):
    is_tiny = request.param == "tag tokens"
    name = save_tiny_llama(tmp_path_factory.mktemp("tiny")) if is_tiny else SMALL_MODEL
    return Tokens(model_folder(name), template_file("chatml"), False)


def matcher_for(tokens, request, warn=pytest.fail):
    return Matcher(tokens.vocabulary, GrammarWriter(tokens.control_tokens, warn).write(request))


def accepts(matcher, tokens, text):
    for token in [*tokens.encode(text), tokens.stop_ids[0]]:
        if not (matcher.is_finished and token in tokens.stop_ids) and not matcher.allows(token):
            return False
        if token not in tokens.stop_ids:
            matcher.consume(token)
    return True


@pytest.mark.parametrize(
    ("constraint", "text", "is_allowed"),
    [
        ({}, "Since 1 < 2, <b>no</b> call.", True),
        ({}, f"{PAD}Sowing.\n{PEA}{call('rest')}", True),
        ({}, call("sow", seed="pea", at=[], note="né 🙂"), True),
        ({}, call("sow", seed="pea", at=[], note="n").replace('"n"', '"né 🙂"'), True),
        ({}, call("sow", seed="pea", at=[], note="\ud83c"), False),
        ({}, call("reap"), False),
        ({}, call("sow", seed="oak", at=[]), False),
        ({}, call("sow", seed="pea"), False),
        ({}, call("sow", seed="pea", at=[{"row": 10}]), False),
        ({}, call("rest", hours=1), False),
        ({}, "<tool_response>\n1\n</tool_response>", False),
        ({}, f"{PEA}<tool_response>", False),
        ({}, "<tool_response_1>1</tool_response_1>", False),
        ({"mode": "no_call"}, "Here: <tool_call_plain>[]", False),
        ({}, f"<scratch_pad>\nGoal: sow\n{PEA}", False),
        ({}, "<scratch_pad>\nGoal: sow", False),
        ({"mode": "must_call"}, PAD + PEA, True),
        ({"mode": "must_call"}, "No.", False),
        ({"mode": "no_call"}, PAD + "No.", True),
        ({"mode": "no_call"}, PEA, False),
        ({"mode": "no_call"}, "", False),
        ({"only_tool": "rest"}, PEA, False),
        ({"parallel_calls": False}, PEA * 2, False),
        ({"mode": "no_call", "json_schema": Spot.model_json_schema()}, '{"row": 2}', True),
        ({"mode": "no_call", "json_schema": Spot.model_json_schema()}, "{}", False),
    ],
)
def test_the_language(tokens, constraint, text, is_allowed):
    matcher = matcher_for(tokens, Request([], TOOLS, Constraint(**constraint)))
    assert accepts(matcher, tokens, text) is is_allowed


@pytest.mark.parametrize(("mode", "is_allowed"), [("may_call", True), ("must_call", False)])
def test_a_profile_may_allow_declining(tokens, mode, is_allowed):
    matcher = matcher_for(tokens, Request([], TOOLS, Constraint(mode), dialect=ARRAY))
    assert accepts(matcher, tokens, "<tool_call>[]</tool_call>") is is_allowed


def test_a_schema_that_will_not_compile_is_left_to_validation(tokens):
    parameters = {"properties": {"at": {"type": "string", "pattern": "(?<!a)b"}}}
    tools, warnings = [{"function": {"name": "odd", "parameters": parameters}}], []
    matcher = matcher_for(tokens, Request([], tools), warnings.append)
    assert accepts(matcher, tokens, call("odd", at="ab"))
    assert "cannot enforce the schema of odd" in warnings[0]


@pytest.mark.parametrize("dialect", [Dialect(), ARRAY], ids=["hermes", "array"])
def test_whatever_it_allows_parses_and_validates(tokens, dialect):
    rng, stop, calls = random.Random(0), tokens.stop_ids[0], 0
    pieces = [*TAGS, *"{}[]\",:`'\n a1\\<", "sow", "rest", "pea", "null", "<tool", "_call>", "}]"]
    for _ in range(150):
        request = Request([], TOOLS, Constraint(rng.choice(["may_call", "must_call"])))
        matcher, written = matcher_for(tokens, replace(request, dialect=dialect)), []
        while len(written) < 400 and not matcher.is_finished and stop not in written:
            wanted = matcher.forced() or rng.choice(
                [*map(tokens.encode, rng.sample(pieces, 9)), [stop]]
            )
            if not matcher.allows(wanted[0]):
                if rng.random() < 0.9:
                    continue
                wanted = [int(matcher.mask(torch.zeros(tokens.vocabulary.vocab_size)).argmax())]
            for token in wanted:
                if matcher.is_finished or not matcher.allows(token):
                    break
                matcher.consume(token)
                written.append(token)
        if matcher.is_finished:
            text = tokens.vocabulary.decode_bytes([t for t in written if t != stop]).decode()
            parsed = parse_completion(text)
            assert not parsed.faults, text
            assert not any(call_faults(each, TOOLS) for each in parsed.calls), text
            assert parsed.calls or request.constraint.mode == "may_call", text
            calls += len(parsed.calls)
    assert calls > 30


@pytest.mark.parametrize("last", [Literal["pea", "bean"], bool], ids=["choice", "boolean"])
@pytest.mark.parametrize("count", [1, 2])
def test_the_grammar_does_not_decide_for_the_model_whether_another_call_follows(
    tokens, last, count
):
    def plant(seed: last): ...

    one = json.dumps({"name": "plant", "arguments": {"seed": True if last is bool else "pea"}})
    wanted = tokens.encode(f"<tool_call>[{', '.join([one] * count)}]</tool_call>")

    def predict(so_far, _):
        assert so_far == wanted[: len(so_far)]
        return torch.nn.functional.one_hot(
            torch.tensor([wanted[len(so_far)]]), tokens.vocabulary.vocab_size
        ).float()

    matcher = matcher_for(tokens, Request([], [Tool(plant).schema], dialect=ARRAY))
    assert list(decode(predict, [], matcher, Sampling(), None)) == wanted


@pytest.mark.parametrize("may_reason", [True, False])
def test_a_profile_may_forbid_reasoning(tokens, may_reason):
    matcher = matcher_for(tokens, Request([], TOOLS, dialect=Dialect(may_reason=may_reason)))
    assert accepts(matcher, tokens, PAD + PEA) is may_reason
