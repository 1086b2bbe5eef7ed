"""Showing a reply while it is written, without ever showing what the parser would hide."""

import re

from hermes_core.events import TextDelta
from hermes_core.parser.completion import OPENERS, REASONING_CLOSERS, Completion, parse_completion


class StreamParser:
    """Turns chunks into deltas that add up to the parsed content, however the text was cut.

    Opening reasoning and the text before the first other tag are passed on as they come. What a
    later tag means can depend on what follows it, so the rest waits for `finish`.
    """

    def __init__(self) -> None:
        self._chunks: list[str] = []
        self._pending = ""
        self._closer: str | None = None
        self._held = False
        self._shown = {True: 0, False: 0}  # characters passed on, by whether they are reasoning

    def feed(self, chunk: str) -> list[TextDelta]:
        self._chunks.append(chunk)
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
            elif found[0] in REASONING_CLOSERS and not (self._closer or any(self._shown.values())):
                self._closer = REASONING_CLOSERS[found[0]]
            else:
                self._held = True
        return deltas

    def finish(self) -> tuple[list[TextDelta], Completion]:
        completion = parse_completion("".join(self._chunks))
        rest = [
            TextDelta(completion.reasoning[self._shown[True] :], is_reasoning=True),
            TextDelta(completion.content[self._shown[False] :]),
        ]
        return [delta for delta in rest if delta.text], completion

    def _release(self, end: int) -> list[TextDelta]:
        is_reasoning = self._closer is not None
        text = self._pending[:end].rstrip()  # Space at the end may turn out to be stripped.
        self._pending = self._pending[len(text) :]
        if not self._shown[is_reasoning]:
            text = text.lstrip()
        self._shown[is_reasoning] += len(text)
        return [TextDelta(text, is_reasoning)] if text else []


def _possible_tag(text: str, tags: tuple[str, ...]) -> int:
    """Where a tag that is still being written may begin."""
    start = text.rfind("<")
    return start if start >= 0 and any(tag.startswith(text[start:]) for tag in tags) else len(text)
