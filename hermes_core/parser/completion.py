"""Reading a model's raw text as reasoning, visible content and calls, whole or as it is written."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hermes_core.events import TextDelta
from hermes_core.files.wording import say
from hermes_core.messages import Assistant, ToolCall, to_json
from hermes_core.parser.literals import STRING, read_literal
from hermes_core.protocol import Reply

CALL_OPEN, CALL_CLOSE = "<tool_call>", "</tool_call>"
RESPONSE_OPEN, RESPONSE_CLOSE = "<tool_response>", "</tool_response>"
PAD_OPEN, THINK_OPEN, THINK_CLOSE = "<scratch_pad>", "<think>", "</think>"
REASONING_CLOSERS = {PAD_OPEN: "</scratch_pad>", THINK_OPEN: THINK_CLOSE}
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
# Finding where a broken block ends can take a search of all the rest.
_MOST_BROKEN_BLOCKS = 64

ReadBlock = Callable[[str, int], tuple[list[ToolCall], int]]
ReplyKind = Literal["calls", "answer", "malformed", "narrated"]
_CLOSED_BUT_NEVER_OPENED = re.compile(rf"(?:(?!{THINK_OPEN}).)*?^{THINK_CLOSE}$", re.S | re.M)


@dataclass(frozen=True)
class Completion:
    """A parsed reply. `faults` has the reason for each tagged call that could not be read."""

    verdict: ReplyKind
    calls: list[ToolCall]
    content: str
    reasoning: str
    faults: list[str]


def parse_completion(text: str) -> Completion:
    """Read a whole reply. This never raises, whatever the text."""
    reply = read_reply(text)
    said = reply.message
    calls = [call for call in said.calls if not call.fault]
    only_unrun = say("after_invented_result")  # Such a call was readable.
    faults = [call.fault for call in said.calls if call.fault and call.fault != only_unrun]
    verdict: ReplyKind = "malformed" if faults else "calls" if calls else "answer"
    verdict = "narrated" if reply.untagged_call else verdict
    return Completion(verdict, calls, said.content, said.reasoning, faults)


def read_reply(text: str, read_block: ReadBlock | None = None) -> Reply:
    content, reasoning, calls = [], [], list[ToolCall]()
    position, broken_blocks, has_call_tag = 0, 0, False
    while opener := _next_opener(text, position):
        content.append(text[position : opener.start()])
        if opener[0] == RESPONSE_OPEN or broken_blocks == _MOST_BROKEN_BLOCKS:
            why = "after_invented_result" if opener[0] == RESPONSE_OPEN else "too_many_broken"
            unread = text[opener.start() :].split(CALL_OPEN)[1:]
            calls += [ToolCall.unreadable(_bare(each), say(why)) for each in unread]
            position = len(text)
        elif opener[0] == CALL_OPEN:
            block, position = (read_block or read_json_calls)(text, opener.end())
            calls += block
            has_call_tag = True
            if any(call.fault for call in block):
                broken_blocks += 1
        else:
            thought, position, is_closed = _read_reasoning(text, opener)
            reasoning.append(thought.strip())
            if not is_closed:
                broken_blocks += 1
    visible = ("".join(content) + _without_half_a_tag(text[position:])).strip()
    message = Assistant(visible, tuple(calls), "\n".join(filter(None, reasoning)))
    return Reply(message, None if calls else _untagged_call(visible), has_call_tag and not calls)


def _without_half_a_tag(text: str) -> str:
    """Drop a last, unfinished <tool_response>, at which the grammar ended the reply."""
    start = text.rfind("<tool_")
    return text[:start] if start >= 0 and RESPONSE_OPEN.startswith(text[start:]) else text


def _next_opener(text: str, position: int) -> re.Match[str] | None:
    return next((m for m in _QUOTE_OR_OPENER.finditer(text, position) if m["tag"]), None)


def _read_reasoning(text: str, opener: re.Match[str]) -> tuple[str, int, bool]:
    """The thought, where it ends, and whether it was closed."""
    start = position = opener.end()
    closer = REASONING_CLOSERS[opener[0]]
    closer_or_call = re.compile(f"{closer}|{CALL_OPEN}")
    while tag := closer_or_call.search(text, position):
        if tag[0] == closer:
            return text[start : tag.start()], tag.end(), True
        try:  # A closing tag inside a drafted call's strings closes nothing.
            position = read_literal(text, tag.end())[1]
        except ValueError:
            position = tag.end()
    end = len(text)
    if opener[0] == PAD_OPEN:
        found = _QUOTE_OR_OPENER.finditer(text, start)
        end = next((m.start() for m in found if m["tag"] in (CALL_OPEN, RESPONSE_OPEN)), end)
    return text[start:end], end, False


def read_json_calls(text: str, start: int) -> tuple[list[ToolCall], int]:
    try:
        values, end = _read_values(text, start)
    except ValueError as error:
        return unreadable_block(text, start, str(error))
    calls = []
    for value in values:
        try:
            calls.append(_as_call(value))
        except ValueError as error:
            calls.append(ToolCall.unreadable(to_json(value), str(error)))
    return calls, _skip(_SPARE_CLOSERS, text, end)


def unreadable_block(text: str, start: int, fault: str) -> tuple[list[ToolCall], int]:
    end = _end_of_broken_call(text, start)
    return [ToolCall.unreadable(_bare(text[start:end]), fault)], end


def _bare(call_text: str) -> str:
    return call_text.strip().removesuffix(CALL_CLOSE).strip()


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
            raise ValueError(say("stray_text"))
        return values, position


def _end_of_broken_call(text: str, start: int) -> int:
    edge = _TAG_AT_LINE_EDGE.search(text, start)
    limit = edge.end() if edge else len(text)
    return next(m.end() for m in _STRING_OR_END.finditer(text, start, limit) if m.lastgroup)


def _as_call(value: Any) -> ToolCall:
    if isinstance(value, dict) and "name" not in value:
        value = value.get("function", value)
    if not isinstance(value, dict) or not isinstance(value.get("name"), str) or not value["name"]:
        raise ValueError(say("no_name"))
    given = [read_arguments(value[key]) for key in ("arguments", "parameters") if key in value]
    if len(given) == 2 and given[0] != given[1]:
        raise ValueError(say("two_argument_lists"))
    if not given and value.keys() - {"name", "id", "type"}:
        raise ValueError(say("arguments_outside"))
    return ToolCall(value["name"], given[0] if given else {})


def read_arguments(value: Any) -> dict[str, Any]:
    if value is None or value == "":
        return {}
    if isinstance(value, str):
        decoded, end = read_literal(value)
        value = value if value[end:].strip() else decoded
    if not isinstance(value, dict):
        raise ValueError(say("arguments_not_an_object"))
    return value


def _untagged_call(content: str) -> str | None:
    # A whole call quoted with its tag is an example that is being talked about.
    content = _QUOTE_OR_OPENER.sub(lambda m: "" if CALL_OPEN in m[0] else m[0], content)
    for brace in re.finditer(r"""\{\s*+["']""", content):
        try:
            value = read_literal(content, brace.start())[0]
        except ValueError:
            continue
        arguments = value.get("arguments", value.get("parameters", 0))
        is_structured = isinstance(arguments, dict | list | None) or str(arguments)[:1] == "{"
        if isinstance(name := value.get("name"), str) and name and is_structured:
            return name
    return None


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


class StreamParser:
    """Turns chunks into deltas that add up to the parsed content, however the text was cut.

    Opening reasoning and the text before the first other tag are passed on as they come. What a
    later tag means can depend on what follows it, so the rest waits for `finish`.

    `opened` is the tag of the block in which the prompt ends, if any, or None for a server's.
    `own_tags` are the model's spellings of Hermes's tags, and `read_block` reads its calls.
    """

    def __init__(
        self,
        *,
        opened: str | None = "",
        own_tags: Mapping[str, str] | None = None,
        read_block: ReadBlock | None = None,
    ) -> None:
        self._own_tags, self._read_block, self._untranslated = dict(own_tags or {}), read_block, ""
        self._opened = opened
        self._chunks: list[str] = []
        self._pending = ""
        self._closer: str | None = None
        self._held = False
        self._break: str | None = None  # what precedes the first text of a block of reasoning
        self._shown = {True: 0, False: 0}  # characters passed on, by whether they are reasoning
        if opened:
            self.feed(opened)

    @property
    def reasoning_closer(self) -> str | None:
        return self._closer and self._own_tags.get(self._closer, self._closer)

    def feed(self, chunk: str) -> list[TextDelta]:
        self._chunks.append(chunk := self._translated(chunk))
        self._pending += chunk
        deltas: list[TextDelta] = []
        while not self._held:
            tags = (self._closer, *OPENERS) if self._closer else OPENERS
            found = re.search("|".join(tags), self._pending)
            deltas += self._release(found.start() if found else _possible_tag(self._pending, tags))
            if not found:
                break
            self._pending = self._pending.partition(found[0])[2]
            if found[0] == self._closer:
                self._closer = None
            elif found[0] in REASONING_CLOSERS and not (self._closer or self._shown[False]):
                self._break = "\n" if self._shown[True] else ""
                self._closer = REASONING_CLOSERS[found[0]]
            else:
                self._held = True
        return deltas

    def finish(self) -> tuple[list[TextDelta], Reply]:
        text = "".join(self._chunks) + self._untranslated
        if self._opened is None and _CLOSED_BUT_NEVER_OPENED.match(text):
            return [], read_reply(THINK_OPEN + text)
        reply = read_reply(text, self._read_block)
        rest = [
            TextDelta(reply.message.reasoning[self._shown[True] :], is_reasoning=True),
            TextDelta(reply.message.content[self._shown[False] :]),
        ]
        return [delta for delta in rest if delta.text], reply

    def _translated(self, chunk: str) -> str:
        text = self._untranslated + chunk
        for tag, own in self._own_tags.items():
            text = text.replace(own, tag)
        end = _possible_tag(text, tuple(self._own_tags.values()))
        self._untranslated = text[end:]
        return text[:end]

    def _release(self, end: int) -> list[TextDelta]:
        is_reasoning = self._closer is not None
        text = self._pending[:end].rstrip()  # Space at the end may turn out to be stripped.
        self._pending = self._pending[len(text) :]
        if is_reasoning and text and self._break is not None:
            text, self._break = self._break + text.lstrip(), None
        elif not self._shown[is_reasoning]:
            text = text.lstrip()
        self._shown[is_reasoning] += len(text)
        return [TextDelta(text, is_reasoning)] if text else []


def _possible_tag(text: str, tags: tuple[str, ...]) -> int:
    """Where a tag that is still being written may begin."""
    start = text.rfind("<")
    return start if start >= 0 and any(tag.startswith(text[start:]) for tag in tags) else len(text)
