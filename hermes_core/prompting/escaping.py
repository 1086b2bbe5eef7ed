"""Keeping text from users, models and tools from becoming a control token or a tag."""

import re
from collections.abc import Iterable
from typing import Any

from hermes_core.messages import to_json
from hermes_core.parser.completion import TAGS

# A remote model's tokenizer is unknown, so the usual shapes are always covered.
_USUAL_CONTROL_TOKENS = (
    r"<[|\uff5c][^\s<>]{1,60}[|\uff5c]>",
    r"</?(?:s|tools|schema|start_of_turn|end_of_turn)>",
    r"\[/?(?:INST|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\]",
)


class Escaper:
    """Respells the first character of anything that the model would read as structure."""

    def __init__(self, control_tokens: Iterable[str] = ()) -> None:
        shapes = [*_USUAL_CONTROL_TOKENS, *map(re.escape, sorted({*TAGS, *control_tokens}))]
        self._first_character = re.compile(f"(?=(?:{'|'.join(shapes)})).", re.S)

    def text(self, text: str) -> str:
        return self._first_character.sub(
            lambda match: "&lt;" if match[0] == "<" else f"&#{ord(match[0])};", text
        )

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
