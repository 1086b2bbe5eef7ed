"""Ranking tools and texts by the words that they share with a query."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log

from hermes_core.matching.text import SPACED
from hermes_core.messages import JsonObject, to_json

_STEM_CHARS = 5


def ranked(tools: Sequence[JsonObject], text: str) -> list[JsonObject]:
    """The likeliest first. A word in a name or description counts twice, in a parameter once."""
    functions, asked = [tool["function"] for tool in tools], _stems(text)
    heads = [_stems(f"{function['name']} {function['description']}") for function in functions]
    wholes = [f"{head} {_parameters(f)}" for head, f in zip(heads, functions, strict=True)]
    in_head, in_whole = shared_words(asked, heads), shared_words(asked, wholes)
    return [tools[n] for n in sorted(range(len(tools)), key=lambda n: -in_head[n] - in_whole[n])]


def shares_a_word(tools: Sequence[JsonObject], text: str) -> bool:
    """Whether any word of the text tells some of the tools from the rest."""
    described = [f"{t['function']['name']} {t['function']['description']}" for t in tools]
    uses = Counter(word for each in described for word in set(_stems(each).split()))
    return any(
        0 < uses[word] <= max(len(tools) // 2, 1)
        for word in _stems(text).split()
        if len(word) > 3 or not word.isascii()
    )


def shared_words(query: str, texts: Sequence[str]) -> list[float]:
    """Score each text by its words that are in the query. Rarer words count for more."""
    sets, asked = [set(words(text)) for text in texts], set(words(query))
    frequency = Counter(word for each in sets for word in each)
    return [sum(log(1 + len(sets) / frequency[w]) for w in sorted(s & asked)) for s in sets]


def words(text: str) -> list[str]:
    """In a script that has no spaces, such as Chinese, each character counts as a word."""
    return re.findall(rf"{SPACED}+|\w", text.casefold())


def stem(word: str) -> str:
    """The start of a word, so that "roofs" matches "roof", and "shipping" matches "shipped"."""
    return word.removesuffix("s")[:_STEM_CHARS]


def _parameters(function: JsonObject) -> str:
    told = [
        [name, part.get("description", ""), part.get("enum", "")] if type(part) is dict else name
        for name, part in function["parameters"].get("properties", {}).items()
    ]
    return _stems(to_json(told))


def _stems(text: str) -> str:
    """The text's stems. snake_case and camelCase are first split into words."""
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text)
    return " ".join(map(stem, words(apart)))
