"""Reading a model's raw text as reasoning, visible content and calls."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from hermes_core.messages import ToolCall
from hermes_core.parser.literals import STRING, read_literal

CALL_OPEN, CALL_CLOSE = "<tool_call>", "</tool_call>"
RESPONSE_OPEN, RESPONSE_CLOSE = "<tool_response>", "</tool_response>"
REASONING_CLOSERS = {"<scratch_pad>": "</scratch_pad>", "<think>": "</think>"}
OPENERS = (CALL_OPEN, RESPONSE_OPEN, *REASONING_CLOSERS)
TAGS = (*OPENERS, CALL_CLOSE, RESPONSE_CLOSE, *REASONING_CLOSERS.values())

_OPENER = re.compile("|".join(OPENERS))
_INLINE_CODE = r"(?<!`)(?P<ticks>`{1,3}+)(?!`)[^\n]+?(?<!`)(?P=ticks)(?!`)"
_JSON_STRING = r'(?:[{\[,]|(?<=")\s*+:)\s*+"(?:[^"\\\n]|\\.)*+"(?=\s*+[,:}\]])'
_QUOTE_OR_OPENER = re.compile(rf"{_INLINE_CODE}|{_JSON_STRING}|(?P<tag>{_OPENER.pattern})")
_END_OF_CALL = rf"{CALL_CLOSE}|(?={_OPENER.pattern})|\Z"
_FINISHED_CALL = re.compile(_END_OF_CALL)
_STRING_OR_END = re.compile(rf'{STRING}|".*|(?P<end>{_END_OF_CALL})', re.S)
# Where quotes do not pair up, only a tag at the edge of a line can be trusted to be one.
_TAG_AT_LINE_EDGE = re.compile(
    rf"^{CALL_CLOSE}|{CALL_CLOSE}(?=\s*?$|\s*{CALL_OPEN})|^(?={CALL_OPEN}|{RESPONSE_OPEN})|\Z", re.M
)
_BEFORE_VALUE = re.compile(r"\s*+(?:`{1,3}(?:[A-Za-z_]\w*)?\s*+)?")
_AFTER_VALUE = re.compile(r"(?:[\s}\],;]|```(?:json)?|`(?=\s*<))*+")
_SPARE_CLOSERS = re.compile(rf"(?:\s*+{CALL_CLOSE})*+")

Verdict = Literal["calls", "answer", "malformed", "narrated"]


@dataclass(frozen=True)
class Completion:
    """`faults` says, for each tagged call that could not be read, why not."""

    verdict: Verdict
    calls: list[ToolCall]
    content: str
    reasoning: str
    faults: list[str]


@dataclass
class _CallBlock:
    end: int
    calls: list[ToolCall] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def parse_completion(text: str) -> Completion:
    """Read a whole reply. This never raises, whatever the text."""
    content, reasoning, calls, faults = [], [], [], []
    position = 0
    while opener := _next_opener(text, position):
        content.append(text[position : opener.start()])
        if opener[0] == RESPONSE_OPEN:  # All that follows an invented result rests on it.
            position = len(text)
        elif opener[0] == CALL_OPEN:
            block = _read_call_block(text, opener.end())
            calls += block.calls
            faults += block.faults
            position = block.end
        else:
            thought, position = _read_reasoning(text, opener)
            reasoning.append(thought.strip())
    visible = ("".join(content) + text[position:]).strip()
    verdict: Verdict = "malformed" if faults else "calls" if calls else "answer"
    if verdict == "answer" and _holds_untagged_call(visible):
        verdict = "narrated"
    return Completion(verdict, calls, visible, "\n".join(filter(None, reasoning)), faults)


def _next_opener(text: str, position: int) -> re.Match[str] | None:
    return next((m for m in _QUOTE_OR_OPENER.finditer(text, position) if m["tag"]), None)


def _read_reasoning(text: str, opener: re.Match[str]) -> tuple[str, int]:
    start = position = opener.end()
    closer = REASONING_CLOSERS[opener[0]]
    closer_or_call = re.compile(f"{closer}|{CALL_OPEN}")
    while tag := closer_or_call.search(text, position):
        if tag[0] == closer:
            return text[start : tag.start()], tag.end()
        try:  # A closing tag inside a drafted call's strings closes nothing.
            position = read_literal(text, tag.end())[1]
        except ValueError:
            position = tag.end()
    end = len(text)
    if opener[0] == "<scratch_pad>":
        found = _QUOTE_OR_OPENER.finditer(text, start)
        end = next((m.start() for m in found if m["tag"] in (CALL_OPEN, RESPONSE_OPEN)), end)
    return text[start:end], end


def _read_call_block(text: str, start: int) -> _CallBlock:
    try:
        values, end = _read_values(text, start)
    except ValueError as error:
        return _CallBlock(_end_of_broken_call(text, start), faults=[str(error)])
    block = _CallBlock(_skip(_SPARE_CLOSERS, text, end))
    for value in values:
        try:
            block.calls.append(_as_call(value))
        except ValueError as error:
            block.faults.append(str(error))
    return block


def _read_values(text: str, start: int) -> tuple[list[Any], int]:
    values: list[Any] = []
    position = _skip(_BEFORE_VALUE, text, start)
    while True:
        value, value_end = read_literal(text, position)
        values += value if isinstance(value, list) else [value]
        position = _skip(_AFTER_VALUE, text, value_end)
        if finished := _FINISHED_CALL.match(text, position):
            return values, finished.end()
        if text[position] in "{[":
            continue
        next_tag = _FINISHED_CALL.search(text, position)
        is_prose = text[position].isalpha() and "," not in text[value_end:position]
        if not is_prose or (next_tag and next_tag[0] == CALL_CLOSE):
            raise ValueError("there is stray text after the JSON object")
        return values, position


def _end_of_broken_call(text: str, start: int) -> int:
    edge = _TAG_AT_LINE_EDGE.search(text, start)
    limit = edge.end() if edge else len(text)
    return next(m.end() for m in _STRING_OR_END.finditer(text, start, limit) if m.lastgroup)


def _as_call(value: Any) -> ToolCall:
    if isinstance(value, dict) and "name" not in value:
        value = value.get("function", value)
    if not isinstance(value, dict) or not isinstance(value.get("name"), str) or not value["name"]:
        raise ValueError('it has no "name"')
    given = [read_arguments(value[key]) for key in ("arguments", "parameters") if key in value]
    if len(given) == 2 and given[0] != given[1]:
        raise ValueError('it has both "arguments" and "parameters"')
    if not given and value.keys() - {"name", "id", "type"}:
        raise ValueError('its arguments are not inside "arguments"')
    return ToolCall(value["name"], given[0] if given else {})


def read_arguments(value: Any) -> dict[str, Any]:
    if value is None or value == "":
        return {}
    if isinstance(value, str):
        decoded, end = read_literal(value)
        value = value if value[end:].strip() else decoded
    if not isinstance(value, dict):
        raise ValueError('its "arguments" are not a JSON object')
    return value


def _holds_untagged_call(content: str) -> bool:
    # A whole call quoted with its tag is an example that is being talked about.
    content = _QUOTE_OR_OPENER.sub(lambda m: "" if CALL_OPEN in m[0] else m[0], content)
    for brace in re.finditer(r"""\{\s*+["']""", content):
        try:
            value = read_literal(content, brace.start())[0]
        except ValueError:
            continue
        arguments = value.get("arguments", value.get("parameters", 0))
        is_structured = isinstance(arguments, dict | list | None) or str(arguments)[:1] == "{"
        if isinstance(value.get("name"), str) and is_structured:
            return True
    return False


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
