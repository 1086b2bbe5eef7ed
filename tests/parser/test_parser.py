import json
import random
from pathlib import Path

import pytest

from hermes_core.parser import completion
from hermes_core.parser.completion import TAGS, StreamParser, parse_completion, read_reply

DATA = Path(__file__).parents[1] / "data"
CASES = [json.loads(line) for line in (DATA / "parser_cases.jsonl").read_text("utf-8").splitlines()]
TIME = '{"name": "get_time", "arguments": {}}'
FRAGMENTS = [*TAGS, *"{}[]()\"'`,:\\\n <", TIME, '"name"', "```json\n", "word", "1e999", "\\ud83c"]


def canonical(calls):
    return json.dumps(calls, sort_keys=True)


def stream(text, rng):
    parser, deltas, position = StreamParser(), [], 0
    while position < len(text):
        size = rng.choice([1, 1, 2, 3, 7, 20])
        deltas += parser.feed(text[position : position + size])
        position += size
    rest, completion = parser.finish()
    return deltas + rest, completion


def assert_chunking_is_ignored(text, rng):
    deltas, reply = stream(text, rng)
    assert reply == read_reply(text)
    assert "".join(d.text for d in deltas if not d.is_reasoning) == reply.message.content, text
    assert "".join(d.text for d in deltas if d.is_reasoning) == reply.message.reasoning, text


def mutated(rng):
    text = rng.choice(CASES)["completion"] if rng.random() < 0.7 else ""
    for _ in range(rng.randint(1, 8)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(FRAGMENTS) + text[at + rng.choice([0, 0, 1, 5]) :]
    return text


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_is_read_rightly_whole_and_streamed(case):
    parsed = parse_completion(case["completion"])
    calls = [{"name": call.name, "arguments": call.arguments} for call in parsed.calls]
    assert canonical(calls) == canonical(case["calls"])
    assert (parsed.content, parsed.verdict) == (case["content"], case["verdict"])
    for seed in range(5):
        assert_chunking_is_ignored(case["completion"], random.Random(seed))


@pytest.mark.parametrize(
    "body",
    [
        '{"name": "f", "arguments": {"a": NaN}}',
        '{"name": "f", "arguments": {"a": 1e999}}',
        '{"name": "f", "arguments": {"a": "\\ud83c"}}',
        '{"name": "f", "arguments": {"a": 1, "a": true}}',
        '{"name": "f", "arguments": {"a": "x" "y"}}',
        '{"name": "f", "arguments": {"a": (1)}}',
        '{"name": "f", "arguments": {"a": [,]}}',
        '{"name": "f", "arguments": {"a": "C:\\new\\dir"}}',
        '{"name": "f", "arguments": [1]}',
        '{"name": "f", "symbol": "F"}',
        '{"name": "f", "arguments": {"a": 1}',
        '{name: "f"}',
        '{"name": "f", "arguments": {"a": ' + "[" * 100 + "]" * 100 + "}}",
    ],
)
def test_a_guess_is_never_a_call_and_its_neighbour_survives(body):
    parsed = parse_completion(f"<tool_call>\n{body}\n</tool_call>\n<tool_call>{TIME}</tool_call>")
    assert (parsed.verdict, parsed.content) == ("malformed", "")
    assert [call.name for call in parsed.calls] == ["get_time"]


@pytest.mark.parametrize(
    ("text", "names", "content"),
    [
        (f"<tool_call>{TIME}\nOne moment.", ["get_time"], "One moment."),
        (f"<tool_call>{TIME}</tool_call></tool_call>", ["get_time"], ""),
        (f"A stray ` mark.\n<tool_call>\n{TIME}\n</tool_call>", ["get_time"], "A stray ` mark."),
        ('{"tip": "write <tool_call> first"}', [], '{"tip": "write <tool_call> first"}'),
        (f"<think>hm <tool_call>{TIME}</tool_call>", [], ""),
        (
            '<scratch_pad>x<tool_call>{"name": "f", "arguments": {"a": "</scratch_pad>"}}',
            ["f"],
            "",
        ),
        ('<tool_call>{"name": "f", "arguments": {"a": "<tool_call>{\'name\': \'g\'} cut', [], ""),
    ],
)
def test_only_an_unquoted_tag_opens_a_call(text, names, content):
    parsed = parse_completion(text)
    assert ([call.name for call in parsed.calls], parsed.content) == (names, content)


def test_python_tuples_and_escapes_become_plain_json():
    text = r"<tool_call>{'name': 'f', 'arguments': {'at': (1, 2), 're': '\d+\n', 'q': 'it\'s'}}"
    assert parse_completion(text).calls[0].arguments == {"at": [1, 2], "re": "\\d+\n", "q": "it's"}


def test_data_with_a_parameters_count_is_an_answer():
    assert parse_completion('{"name": "Tiny", "parameters": "135M"}').verdict == "answer"


def test_text_is_passed_on_before_the_reply_ends():
    parser = StreamParser()
    deltas = parser.feed("<think>Hm.</think> It is 4 <tool")
    assert [(d.text, d.is_reasoning) for d in deltas] == [("Hm.", True), ("It is 4", False)]


def test_mangled_text_never_raises_and_ignores_chunking():
    rng = random.Random(0)
    for _ in range(3000):
        assert_chunking_is_ignored(mutated(rng), rng)


def test_thinking_and_then_a_pad_are_both_passed_on_as_they_come():
    deltas = StreamParser().feed("<think> Hm. </think>\n<scratch_pad>\nGoal: add")
    assert [(d.text, d.is_reasoning) for d in deltas] == [("Hm.", True), ("\nGoal: add", True)]


@pytest.mark.parametrize(
    "unit", ["<tool_call>{", '<tool_call>{"a": "', "<scratch_pad><tool_call>x"]
)
def test_the_work_on_repeated_broken_calls_is_bounded_and_none_is_lost(unit, monkeypatch):
    searches, search = [], completion._end_of_broken_call
    monkeypatch.setattr(
        completion, "_end_of_broken_call", lambda *given: searches.append(1) or search(*given)
    )
    faults = parse_completion(unit * 5000).faults
    assert len(searches) <= 64
    assert len(faults) > 4900


@pytest.mark.parametrize(
    ("text", "content"), [("Rain. <tool_", "Rain."), ("<tool_res", ""), ("a <tool_x", "a <tool_x")]
)
def test_the_start_of_an_invented_result_is_no_answer(text, content):
    assert parse_completion(text).content == content
