"""Keeping passwords and keys out of what `tune` and `chat` save."""

import os
import re
from typing import Any

from hermes_core.checks.value_kinds import field_name, leaves

MASK = "[secret]"
_NAMES_A_SECRET = re.compile(
    r"password|passwd|secret|token(?!s|i)|(api|private|access)[-_]?key|credential|cookie", re.I
)
_SHORTEST_FIELD, _SHORTEST_VARIABLE = 4, 8


def masked(data: Any) -> Any:
    """The data without any value that a field of it, or the environment, names as a secret."""
    named = [(field_name(path), str(value), _SHORTEST_FIELD) for path, value in leaves(data)]
    named += [(name, value, _SHORTEST_VARIABLE) for name, value in os.environ.items()]
    found = {
        text for name, text, least in named if _NAMES_A_SECRET.search(name) and len(text) >= least
    }
    return _without(data, sorted(found, key=len, reverse=True))


def _without(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, secrets) for item in value]
    if not isinstance(value, str):
        return MASK if str(value) in secrets else value
    for secret in secrets:
        value = value.replace(secret, MASK)
    return re.sub(r"(://[^/\s:@]+:)[^/\s@]+@", rf"\1{MASK}@", value)
