"""Which of a call's values it may have failed by."""

import re

from hermes_core.checks.provenance import UNSOURCED
from hermes_core.checks.value_kinds import kind_of, leaves, name_words
from hermes_core.messages import ToolResult

_NOT_FOUND = re.compile(
    r"\b(?:40[04]|id)\b|not.?found|unknown|no such|invalid|not exist|there is no|keyerror", re.I
)
_KIND = re.compile(r"\b(?:unknown|no such|invalid) ([a-z]+)|\b([a-z]+) not found")


def suspects(result: ToolResult) -> list[tuple[str, str | float]]:
    """Each with its path. Guessed ones come first."""
    values, error = list(leaves(result.call.arguments)), str(result.content).casefold()
    guessed = [(p, v) for p, v in values if result.call.sources.get(p) in UNSOURCED]
    if result.status == "invalid" or result.note:
        return [(p, v) for p, v in guessed if kind_of(p, v) != "text"]
    if result.status != "error":
        return []
    kinds = {word for found in _KIND.findall(error) for word in found}
    named = [(p, v) for p, v in values if _is_quoted(v, error) or kinds & set(name_words(p))]
    # A guessed id is wrong however the tool words its error.
    doubted = values if _NOT_FOUND.search(error) else guessed
    ids = [(p, v) for p, v in doubted if kind_of(p, v) == "identifier"]
    return sorted(named or ids, key=lambda each: each not in guessed)


def _is_quoted(value: object, error: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(str(value).casefold())}(?![\w-])", error))
