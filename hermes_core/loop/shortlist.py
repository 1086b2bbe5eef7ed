"""Which tools the model is shown, when there are too many to show them all."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from hermes_core.fewshot.selection import shared_words, words
from hermes_core.loop.context import context_size, tokens_needed
from hermes_core.messages import JsonObject, User, to_json
from hermes_core.protocol import Backend, Request
from hermes_core.settings import Settings

USUAL_COUNT = 12
_LEAST_ROOM_TOKENS = 256
_STEM_CHARS = 5


def opening_request(
    request_for: Callable[[str, Sequence[JsonObject]], Request],
    query: str,
    tools: Sequence[JsonObject],
    backend: Backend,
    settings: Settings,
) -> Request:
    """With all the tools if they fit, and otherwise with those that suit the query."""

    context = context_size(backend, settings)

    def room_after(request: Request) -> int:
        asked = replace(request, messages=[*request.messages, User(query)])
        return context - tokens_needed(backend, asked, context)

    least = min(_LEAST_ROOM_TOKENS, settings.max_new_tokens, context // 4)
    whole, is_too_many = request_for(query, tools), len(tools) > (settings.max_tools or len(tools))
    if len(tools) < 2 or (not is_too_many and room_after(whole) >= least):
        return whole
    best = ranked(tools, query)[: settings.max_tools or USUAL_COUNT]
    if (most := room_after(request_for(query, best[:1]))) < least and not is_too_many:
        return whole  # The tools are not what fills the context.
    # A long list is cut until it leaves room for a conversation, not just for one reply.
    wanted = max(least, most // 2)
    while room_after(request := request_for(query, best)) < wanted and len(best) > 1:
        best = best[: len(best) * 3 // 4]
    return replace(request, static_messages=0)  # Few other queries would share this start.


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
    uses = Counter(stem for each in described for stem in set(_stems(each).split()))
    return any(
        0 < uses[stem] <= max(len(tools) // 2, 1)
        for stem in _stems(text).split()
        if len(stem) > 3 or not stem.isascii()
    )


def _parameters(function: JsonObject) -> str:
    told = [
        [name, part.get("description", ""), part.get("enum", "")] if type(part) is dict else name
        for name, part in function["parameters"].get("properties", {}).items()
    ]
    return _stems(to_json(told))


def _stems(text: str) -> str:
    """Names are taken apart, as is text with no spaces, and endings are dropped."""
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])|_|(?<=[\u3040-\u9fff])|(?=[\u3040-\u9fff])", " ", text)
    return " ".join(word[:_STEM_CHARS] for word in words(apart))
