"""What the grammar allows, with the tags as tokens and spelled out."""

import json
import random
from typing import Literal

import pytest
import torch
from conftest import SMALL_MODEL
from pydantic import BaseModel
from scripted import call

from hermes_core.engine.runtime.matcher import Matcher
from hermes_core.engine.runtime.sequence import Sequence, advance_all
from hermes_core.engine.tokenizer import Tokenizer
from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.engine.weights.hub import model_folder
from hermes_core.parser.completion import TAGS, parse_completion
from hermes_core.prompting.grammar import GrammarWriter
from hermes_core.prompting.profiles import Dialect
from hermes_core.protocol import Constraint, Sampling
from hermes_core.tools.schemas import call_faults, schema_faults
from hermes_core.tools.sources import as_tool
from prompter import template_file


class Spot(BaseModel):
    row: int
    depth: int = 1


def sow(seed: Literal["pea", "bean"], at: list[Spot], note: str | None = None): ...


def rest(): ...


TOOLS = [as_tool(sow).schema, as_tool(rest).schema]
HERMES = Dialect()
ARRAY = Dialect(calls_in_array=True, may_decline=True)
PEA = call("sow", seed="pea", at=[{"row": 2}])
PAD = "<scratch_pad>\nGoal: sow\n</scratch_pad>\n"


@pytest.fixture(
    scope="module", params=["tag tokens", pytest.param("spelled out", marks=pytest.mark.model)]
)
def tokens(request, tiny):
    name = tiny if request.param == "tag tokens" else SMALL_MODEL
    return Tokenizer(Checkpoint(model_folder(name), False), template_file("chatml"))


def matcher_for(tokens, tools=TOOLS, dialect=HERMES, warn=pytest.fail, **constraint):
    blocks = dict.fromkeys(["<think>", "<scratch_pad>"] if dialect.may_reason else [], "optional")
    grammar = GrammarWriter(dialect, warn).write(tools, Constraint(**constraint), blocks)
    return Matcher(tokens.vocabulary, grammar)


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
        ({}, call("sow", seed="pea", at=[{"row": "2"}]), False),
        ({}, call("sow", at=[{"depth": 3, "row": 2}], note=None, seed="pea"), True),
        ({}, call("sow", seed="pea", at=[{"depth": 3}]), False),
        ({}, call("sow", seed="pea", at=[]).replace("[]", '[], "seed": "pea"'), False),
        ({}, "<think>\n<b> is bold.\n<SCRATCHPAD></think>\n" + PAD + PEA, True),
        ({}, "It ends at <|im_start|>", False),
        ({}, PAD, False),
        ({}, "", False),
        ({}, call("rest", hours=1), False),
        ({}, "<tool_response>\n1\n</tool_response>", False),
        ({}, f"{PEA}<tool_response>", False),
        ({}, "<tool_response_1>1</tool_response_1>", False),
        ({"mode": "no_call"}, "Here: <tool_call_plain>[]", False),
        ({}, f"<scratch_pad>\nGoal: sow\n{PEA}", False),
        ({}, "<scratch_pad>\nGoal: sow", False),
        ({}, PAD + "<scratch_pad", False),
        ({}, PAD + "<", False),
        ({}, PAD + "<5%", True),
        ({"mode": "must_call"}, PAD + PEA, True),
        ({"mode": "must_call"}, "No.", False),
        ({"mode": "no_call"}, PAD + "No.", True),
        ({"mode": "no_call"}, PEA, False),
        ({"mode": "no_call"}, "", False),
        ({"only_tools": ("rest",)}, PEA, False),
        ({"parallel_calls": False}, PEA * 2, False),
        ({"mode": "no_call", "json_schema": Spot.model_json_schema()}, '{"row": 2}', True),
        ({"mode": "no_call", "json_schema": Spot.model_json_schema()}, "{}", False),
        ({"mode": "no_call", "json_schema": {"type": "null"}}, "<think>Hm.</think>\nnull", True),
    ],
)
def test_the_language(tokens, constraint, text, is_allowed):
    matcher = matcher_for(tokens, **constraint)
    assert accepts(matcher, tokens, text) is is_allowed


@pytest.mark.parametrize(("mode", "is_allowed"), [("may_call", True), ("must_call", False)])
def test_a_profile_may_allow_declining(tokens, mode, is_allowed):
    matcher = matcher_for(tokens, dialect=ARRAY, mode=mode)
    assert accepts(matcher, tokens, "<tool_call>[]</tool_call>") is is_allowed


def takes(tokens, parameters, warn=pytest.fail, **arguments):
    tools = [{"function": {"name": "odd", "parameters": parameters}}]
    return accepts(matcher_for(tokens, tools, warn=warn), tokens, call("odd", **arguments))


@pytest.mark.parametrize(
    ("schema", "meant"),
    [
        ({"type": "string", "format": "date"}, "3 March 2026"),
        ({"type": "string", "format": "time"}, "2 pm"),
        ({"type": "string", "format": "date-time"}, "3 March, 2 pm"),
        ({"type": "string", "format": "uri"}, "the home page"),
        ({"type": "string", "pattern": r"^\d{4}$"}, "12 Elm Road"),
        ({"type": "string", "maxLength": 2}, "France"),
        ({"type": "integer", "maximum": 100}, 150),
    ],
)
def test_a_value_is_not_bent_to_fit_but_refused_afterwards(tokens, schema, meant):
    parameters = {"properties": {"at": schema}}
    assert takes(tokens, parameters, at=meant)
    assert schema_faults({"at": meant}, parameters)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "object", "propertyNames": {"maxLength": 3}}, {"a": 1}),
        ({"type": "string", "pattern": "(?<!a)b"}, "b"),
        ({"type": "array", "items": {"type": "string"}, "uniqueItems": True}, ["a", "b"]),
        ({"type": "string", "format": "path"}, "/tmp"),
        ({"type": "integer", "not": {"const": 3}}, 4),
        ({"type": "integer", "minimum": -(2**63), "maximum": 2**63 - 1}, 4),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, 0.5),
        (
            {"type": "object", "patternProperties": {"^x": {}}, "additionalProperties": False},
            {"x": 1},
        ),
        ({"type": "array", "items": {"$ref": "#"}, "maxItems": 1}, [{"n": 1}]),
        ({"type": "object", "additionalProperties": {"$ref": "#/properties/n"}}, {"a": 1}),
    ],
)
def test_a_keyword_that_the_grammar_lacks_costs_nothing_else(tokens, schema, value):
    parameters = {"properties": {"at": schema, "n": {"type": "integer"}}, "required": ["n"]}
    assert takes(tokens, parameters, n=1, at=value)
    assert not takes(tokens, parameters, at=value)
    assert not takes(tokens, parameters, n=1, at=True)


def test_a_part_that_will_not_compile_is_left_to_validation_alone(tokens):
    odd = {
        "type": "object",
        "properties": {"a": {}, "b": {}},
        "minProperties": 1,
        "maxProperties": 0,
    }
    parameters, warnings = {"properties": {"at": odd, "n": {"type": "integer"}}}, []
    assert takes(tokens, parameters, warnings.append, at={"b": 1})
    assert not takes(tokens, parameters, warnings.append, at={"b": 1}, n="one")
    assert "leaves part of the schema of odd to validation" in warnings[0]


@pytest.mark.parametrize(
    ("parameters", "takes_any"),
    [({"properties": {}}, False), ({}, False), ({"additionalProperties": True}, True)],
)
def test_a_tool_with_no_properties_gets_no_arguments(tokens, parameters, takes_any):
    assert takes(tokens, parameters)
    assert takes(tokens, parameters, city="Paris") is takes_any


@pytest.mark.parametrize(("keys", "is_allowed"), [("bca", True), ("abc", True), ("cb", False)])
def test_json_mode_keeps_required_keys_in_order_and_others_anywhere(tokens, keys, is_allowed):
    schema = {"type": "object", "properties": {key: {} for key in "abc"}, "required": ["b", "c"]}
    matcher = matcher_for(tokens, [], json_schema=schema)
    assert accepts(matcher, tokens, json.dumps(dict.fromkeys(keys, 1))) is is_allowed


@pytest.mark.parametrize("dialect", [Dialect(), ARRAY], ids=["hermes", "array"])
@pytest.mark.parametrize("tries", [25, pytest.param(150, marks=pytest.mark.slow)])
def test_whatever_it_allows_parses_and_validates(tokens, dialect, tries):
    rng, stop, calls = random.Random(0), tokens.stop_ids[0], 0
    pieces = [*TAGS, *"{}[]\",:`'\n a1\\<", "sow", "rest", "pea", "null", "<tool", "_call>", "}]"]
    for _ in range(tries):
        mode = rng.choice(["may_call", "must_call"])
        matcher, written = matcher_for(tokens, dialect=dialect, mode=mode), []
        while len(written) < 400 and not matcher.is_finished and stop not in written:
            wanted = matcher.forced() or rng.choice(
                [*map(tokens.encode, rng.sample(pieces, 9)), [stop]]
            )
            if not matcher.allows(wanted[0]):
                if rng.random() < 0.9:
                    continue
                wanted = [
                    int(
                        Matcher.mask(
                            [matcher], torch.zeros(1, tokens.vocabulary.vocab_size)
                        ).argmax()
                    )
                ]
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
            assert parsed.calls or mode == "may_call", text
            calls += len(parsed.calls)
    assert calls > tries // 5


def decode(predict, matcher, tokens):
    reply = Sequence([], matcher, Sampling(), tokens.stop_ids)
    reply.advance([])
    while not reply.is_done:
        logits = predict(reply.tokens)
        assert not advance_all([reply], [1], logits[None])
    return reply.tokens


@pytest.mark.parametrize("last", [Literal["pea", "bean"], bool], ids=["choice", "boolean"])
@pytest.mark.parametrize("count", [1, 2])
def test_the_grammar_does_not_decide_for_the_model_whether_another_call_follows(
    tokens, last, count
):
    def plant(seed: last): ...

    one = json.dumps({"name": "plant", "arguments": {"seed": True if last is bool else "pea"}})
    wanted = tokens.encode(f"<tool_call>[{', '.join([one] * count)}]</tool_call>")

    def predict(so_far):
        assert so_far == wanted[: len(so_far)]
        return torch.nn.functional.one_hot(
            torch.tensor(wanted[len(so_far)]), tokens.vocabulary.vocab_size
        ).float()

    matcher = matcher_for(tokens, [as_tool(plant).schema], ARRAY)
    assert decode(predict, matcher, tokens) == wanted


def test_a_model_that_wants_to_talk_after_its_call_ends_there_and_does_not_call_again(tokens):
    wanted = tokens.encode(f"{PEA}Done")

    def predict(so_far):
        logits = torch.zeros(tokens.vocabulary.vocab_size)
        logits[tokens.encode("<tool_call>")[0]] = 1
        logits[wanted[len(so_far)]] = 2
        return logits

    written = decode(predict, matcher_for(tokens), tokens)
    assert written == [*tokens.encode(PEA), tokens.stop_ids[0]]


@pytest.mark.parametrize("may_reason", [True, False])
def test_a_profile_may_forbid_reasoning(tokens, may_reason):
    matcher = matcher_for(tokens, dialect=Dialect(may_reason=may_reason))
    assert accepts(matcher, tokens, PAD + PEA) is may_reason
