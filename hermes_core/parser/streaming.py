"""Showing a reply while it is written, without ever showing what the parser would hide."""

import re
from collections.abc import Mapping

from hermes_core.events import TextDelta
from hermes_core.parser.completion import (
    OPENERS,
    REASONING_CLOSERS,
    THINK_CLOSE,
    THINK_OPEN,
    ReadBlock,
    read_reply,
)
from hermes_core.protocol import Reply

_CLOSED_BUT_NEVER_OPENED = re.compile(rf"(?:(?!{THINK_OPEN}).)*?^{THINK_CLOSE}$", re.S | re.M)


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
