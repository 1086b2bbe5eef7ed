"""Keeping text from users, models and tools from becoming a control token or a tag."""

import re
from collections.abc import Iterable
from typing import Any

from hermes_core.messages import to_json
from hermes_core.parser.completion import TAGS

# A remote model's tokenizer is unknown, so the usual shapes are always covered.
_USUAL_CONTROL_TOKENS = (
    r"<[|\uff5c][^\s<>]{1,60}[|\uff5c]>",
    r"<\|\w+>|<\w+\|>",
    r"</?(?:s|tools|schema|start_of_turn|end_of_turn)>",
    r"\[/?(?:INST|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\]",
)
_ENTITY = re.compile(r"&((?:amp;)*)(lt|#\d{2,5});")


class Escaper:
    """Respells the first character of anything that the model would read as structure."""

    def __init__(self, control_tokens: Iterable[str] = ()) -> None:
        tokens = sorted({*TAGS, *control_tokens})
        shapes = "|".join([*_USUAL_CONTROL_TOKENS, *map(re.escape, tokens)])
        starts = re.escape("".join({"<", "[", *(token[0] for token in tokens)}))
        # A pattern that begins with its possible characters skips all other text at once.
        self._first_character = re.compile(f"[{starts}](?<=(?={shapes}).)", re.S)

    def text(self, text: str) -> str:
        return self._first_character.sub(
            lambda match: "&lt;" if match[0] == "<" else f"&#{ord(match[0])};", text
        )

    def bare(self, text: str) -> str:
        """Text that `from_bare` gives back exactly, for a syntax that has no escapes of its own."""
        return self.text(
            _ENTITY.sub(lambda m: f"&amp;{m[0][1:]}" if self._hides(m) else m[0], text)
        )

    def from_bare(self, text: str) -> str:
        def plainer(entity: re.Match[str]) -> str:
            hidden = self._hides(entity)
            return entity[0] if not hidden else f"&{entity[0][5:]}" if entity[1] else hidden

        return _ENTITY.sub(plainer, text)

    def _hides(self, entity: re.Match[str]) -> str:
        """The character that the entity stands for, if that is the start of a tag."""
        character = "<" if entity[2] == "lt" else chr(int(entity[2][1:]))
        following = entity.string[entity.end() : entity.end() + 80]
        return character if self._first_character.match(character + following) else ""

    def json(self, value: Any) -> str:
        """JSON that still decodes to exactly the same value."""
        return self._first_character.sub(lambda match: f"\\u{ord(match[0]):04x}", to_json(value))

    def data(self, value: Any) -> Any:
        """Data for a template to write out, with each of its keys and texts escaped."""
        if isinstance(value, dict):
            return {self.text(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.data, value))
        return self.text(value) if isinstance(value, str) else value
