"""Checking JSON that was extracted from a text against that text."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from hermes_core.checks.evidence import Evidence, tokens
from hermes_core.checks.value_kinds import field_name, kind_of, name_words
from hermes_core.messages import JsonObject
from hermes_core.tools.schemas import schemas_at

_EXTRACTS = re.compile(
    r"\b(?:extract|parse|pull out|(?:from|in|of|turn|convert) (?:this|these|the following"
    r"|the (?:text|e?-?mail|message|note|document|passage|review|ad|post|row)\b))",
    re.I,
)
_GENERATES = re.compile(
    r"\W*(?:generate|describe|invent|imagine|write|create|suggest|translate)\b", re.I
)
_NO_VALUE = re.compile(
    r"\W*(?:unknown|n/?a|none|null|not (?:\w+ )?\w+(?:ed|able|en)|unspecified)?\W*", re.I
)
# The model works these out, so the text need not state them.
_JUDGEMENTS = {
    *("summary", "sentiment", "category", "label", "topic", "topics", "tags", "language", "tone"),
    *(
        "type",
        "kind",
        "intent",
        "priority",
        "urgency",
        "score",
        "confidence",
        "reason",
        "reasoning",
    ),
}
_LEAST_WORDS_OF_A_TEXT, _STEM_CHARS = 6, 5
Place = tuple[Any, str | int, str]  # a container, a key of it, and the path to there


@dataclass
class Checked:
    """`removed` and `unsourced` hold paths. The latter are the values that the schema demands."""

    value: Any
    removed: list[str] = field(default_factory=list)
    unsourced: list[str] = field(default_factory=list)


def is_extraction(query: str, text: str = "") -> bool:
    """`text` is the part of the query that a row filled in."""
    is_long = len(text.split()) >= _LEAST_WORDS_OF_A_TEXT
    instruction = query.replace(text, "") if text else query
    return not _GENERATES.match(instruction) and (is_long or bool(_EXTRACTS.search(instruction)))


def without_inventions(
    value: Any, text: str, schema: JsonObject, is_valid: Callable[[Any], bool]
) -> Checked:
    """Each value that the text does not state becomes null, or is left out, if that is valid."""
    checked, evidence = Checked(deepcopy(value)), Evidence([text])
    for holder, key, path in reversed(list(_places(checked.value))):
        if not _is_stated(path, holder[key], evidence, schema):
            is_removed = _try_to_remove(holder, key, lambda: is_valid(checked.value))
            (checked.removed if is_removed else checked.unsourced).insert(0, path)
    return checked


def without_padding(value: Any, schema: JsonObject, is_valid: Callable[[Any], bool]) -> Checked:
    """A model that cannot end a list repeats an item until the list's bound ends it."""
    checked = Checked(deepcopy(value))
    for holder, key, path in reversed([([checked.value], 0, ""), *_places(checked.value)]):
        items = holder[key]
        is_full = type(items) is list and any(
            s.get("maxItems") == len(items) for s in schemas_at(path, schema)
        )
        for number in reversed(range(len(items))) if is_full else ():
            is_a_repeat = isinstance(items[number], str | dict) and items[number] in items[:number]
            if is_a_repeat and _try_to_remove(items, number, lambda: is_valid(checked.value)):
                checked.removed.insert(0, f"{path}[{number}]")
    return checked


def _places(value: Any, path: str = "") -> Iterator[Place]:
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        inner = f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}".lstrip(".")
        yield value, key, inner
        yield from _places(value[key], inner)


def _try_to_remove(holder: Any, key: str | int, is_valid: Callable[[], bool]) -> bool:
    before = holder.copy()
    if isinstance(holder, dict):
        holder[key] = None
        if is_valid():
            return True
    del holder[key]
    if is_valid():
        return True
    holder.clear()
    (holder.update if isinstance(holder, dict) else holder.extend)(before)
    return False


def _is_stated(path: str, value: Any, text: Evidence, root: JsonObject) -> bool:
    if type(value) not in (str, int, float) or _JUDGEMENTS & {*name_words(field_name(path))}:
        return True
    schemas = list(schemas_at(path, root))
    if any("enum" in each or "const" in each or each.get("default") == value for each in schemas):
        return True
    if isinstance(value, str) and _NO_VALUE.fullmatch(value):
        return False
    if (kind := kind_of(path, value)) == "quantity":
        return text.gives(kind, value) or text.quantities.works_out(float(value), ())
    if kind not in ("text", "name") or text.holds(value):
        return text.gives(kind, value)
    stems = {word[:_STEM_CHARS] for word in tokens(text.text)}
    is_a_code = value.isupper() and len(value) <= 3  # as EUR stands for a euro sign
    return is_a_code or any(word[:_STEM_CHARS] in stems for word in tokens(value) if len(word) > 2)
