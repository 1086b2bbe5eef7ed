"""Damaged input gives a value or a clear refusal. A long run: python tests/test_fuzz.py SECONDS"""

import itertools
import json
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
from pydantic import ValidationError

from hermes_core.errors import UsageError
from hermes_core.fewshot.banks import read_bank
from hermes_core.files.config import with_config
from hermes_core.files.reading import parse_json
from hermes_core.parser import parse_completion
from hermes_core.prompting.json_grammar import JsonRules
from hermes_core.settings import Settings
from hermes_core.structured.rows import row_queries
from hermes_core.tools.mcp.config import read_servers
from hermes_core.tools.ranking import ranked
from hermes_core.tools.schemas import read_tool_schema, schema_faults
from hermes_core.wire.transcripts import read_history
from hermes_fc.evaluation.tasks import load_tasks
from hermes_fc.server.chat import ChatExchange
from hermes_fc.server.responses import ResponsesExchange

PIECES = [
    *"{}[]\",:;'\n\t\\#|(=)-\x00é",
    "null",
    "1e999",
    "\\ud83d",
    "<tool_call>",
    "</think>",
    "${",
]
VALUES = [None, True, 0, -1, 1.5, "", "a", "#", "(", "http://[", [], [None], [[]], {}, {"a": {}}]
DRAFT = "http://json-schema.org/draft-07/schema#"
PROPERTIES = {"a": {"pattern": r"\p{L}", "enum": ["x"]}, "b": {"$ref": "#/$defs/b"}}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["a"], "$schema": DRAFT}
SCHEMA["$defs"] = {"b": {"minimum": 0, "exclusiveMinimum": True, "patternProperties": {"a": {}}}}
TOOL = {"type": "function", "name": "f", "description": "Do.", "parameters": SCHEMA}
CALL = {"id": "1", "function": {"name": "f", "arguments": '{"a": 1}'}}
MESSAGES = [
    {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": '{"b": 2}'},
    {"role": "assistant", "content": "Two."},
]
ALLOWED = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [TOOL]}}
ITEMS = [MESSAGES[0], {"type": "function_call", "call_id": "1", "name": "f", "namespace": "n"}]
SERVER = {"url": "http://a/?key=${A:-abcd}", "headers": {"Key": "Bearer b"}, "args": ["--key", 1]}


def tool(path):
    if isinstance(given := parse_json(path.read_text(), path), dict):
        ranked([schema := read_tool_schema(given)], "Do a")
        schema_faults({"a": "x", "b": {"a": 1}}, parameters := schema["function"]["parameters"])
        JsonRules("rule", json.dumps(parameters), is_call=True)


def body(kind):
    def read(path):
        with suppress(ValidationError):  # The server makes a 400 of it.
            kind(parse_json(path.read_text(), path), "model")

    return read


def tasks(path):
    load_tasks([str(path)], "all", None)


READERS = {
    "reply.txt": (
        lambda path: parse_completion(path.read_text()),
        '<think>a</think>b<tool_call>{"name": "f", "arguments": {"a": [1]}}</tool_call>',
    ),
    "tasks.csv": (tasks, 'query,calls,facts\nHi,"f(a=1, b=[2]); g",x|y; 3\n'),
    "tasks.yml": (
        tasks,
        "- query: Hi\n  calls: f(a=1)\n  facts: [1, [a, b]]\n  then: [{query: A}]",
    ),
    "tasks.jsonl": (tasks, {"query": "Hi", "tools": [TOOL], "calls": [{"name": "f"}]}),
    "rows.csv": (lambda path: row_queries(path, "{a}"), 'a;b\n1;"2\n3"\n'),
    "rows.txt": (lambda path: row_queries(path, "{a}"), {"a": {"b": 1}}),
    "rows.json": (lambda path: row_queries(path, ""), [{"a": 1}, {"b": [2]}]),
    "bank.jsonl": (lambda path: read_bank(path, print), {"messages": MESSAGES}),
    "history.json": (lambda path: read_history(parse_json(path.read_text(), path)), MESSAGES),
    "config.json": (
        lambda path: Settings.of(with_config({"config": path})),
        {"format": 1, "only_tools": ["a"], "prompt": "p", "keep_alive": "1m", "examples": []},
    ),
    "mcp.json": (
        lambda path: [server.offers("a") for server in read_servers(path, print).values()],
        {"mcpServers": {"a": SERVER}},
    ),
    "tool.json": (tool, TOOL),
    "chat.json": (
        body(ChatExchange),
        {"messages": MESSAGES, "tools": [TOOL], "tool_choice": ALLOWED, "reasoning": {"effort": 1}},
    ),
    "responses.json": (
        body(ResponsesExchange),
        {"input": ITEMS, "tools": [{"type": "namespace", "name": "n", "tools": [TOOL]}]},
    ),
}


def with_a_part_replaced(value, rng):
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.15:
        return rng.choice(VALUES)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = with_a_part_replaced(value[key], rng)
    return copy


def damaged(sound, rng):
    if not isinstance(sound, str) and rng.random() < 0.8:
        for _ in range(rng.randint(1, 2)):
            sound = with_a_part_replaced(sound, rng)
        return json.dumps(sound)
    text = sound if isinstance(sound, str) else json.dumps(sound)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.choice([0, 1, 5]) :]
    return text


def refusals(folder, name, seed, tries):
    (read, sound), rng, path, count = READERS[name], random.Random(seed), folder / name, 0
    for _ in range(tries):
        path.write_text(text := damaged(sound, rng))
        try:
            read(path)
        except UsageError:
            count += 1
        except Exception as error:
            raise AssertionError(f"{name}: {text!r}") from error
    return count


@pytest.mark.filterwarnings("ignore:The metaschema")
@pytest.mark.parametrize("name", READERS)
def test_damaged_input_is_read_or_refused(tmp_path, name):
    assert refusals(tmp_path, name, seed=0, tries=150) < 150


if __name__ == "__main__":
    end = time.monotonic() + float(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(1)):
            for name in READERS:
                refusals(Path(scratch), name, seed, tries=100)
    print(f"{seed * len(READERS) * 100:,} inputs were each read or refused.")
