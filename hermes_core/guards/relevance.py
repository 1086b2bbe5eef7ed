"""Which tools a query's words point to: a second opinion for a model that loses track of many."""

import re
from collections import Counter
from collections.abc import Sequence

from hermes_core.messages import JsonObject, ToolCall

_FILLER = re.compile(
    "a|about|an|and|are|as|at|by|do|for|from|get|how|i|in|is|it|its|me|my|of|on|or|s|that|the|this"
    "|to|use|what|which|with"
)
_MOST_TOOLS_PER_WORD = 2  # A word that more tools use does not tell them apart.


def overlooked_tools(
    query: str, tools: Sequence[JsonObject], calls: Sequence[ToolCall]
) -> list[JsonObject]:
    """The tools that share the most telling words with the query, if those called share none."""
    functions = [tool["function"] for tool in tools]
    words = {f["name"]: stems(f"{f['name']} {f.get('description', '')}") for f in functions}
    uses = Counter(word for each in words.values() for word in each)
    telling = {word for word in stems(query) if uses[word] <= _MOST_TOOLS_PER_WORD}
    shared = {name: len(each & telling) for name, each in words.items()}
    if any(shared.get(call.name) for call in calls):
        return []
    most = max([1, *shared.values()])
    return [tool for tool in tools if shared[tool["function"]["name"]] == most]


def stems(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", text.casefold())
    return {word.removesuffix("s") for word in words if not _FILLER.fullmatch(word)}
