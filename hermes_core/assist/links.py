"""Which tools can be called with the values that a conversation has by now."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hermes_core.checks.value_kinds import field_name, leaves, name_words, names_an_identifier
from hermes_core.messages import JsonObject, ToolResult

_STEM_CHARS = 4
_EMPTY_WORDS = {
    *("the", "and", "for", "with", "from", "that", "this", "are", "has", "have", "its", "our"),
    *("what", "which", "who", "when", "where", "how", "does", "there", "any", "all", "now"),
    *("please", "can", "could", "you", "want", "would", "like", "need", "tell", "give", "about"),
    *("get", "find", "list", "search", "fetch", "show", "look", "lookup", "return", "returns"),
    *("one", "their"),
}
CODE = re.compile(r"(?<![\w@.-])[A-Za-z]+[-_]?\d[\w-]*|(?<![\w@.-])[a-z]+_\w*\d\w*")


@dataclass(frozen=True)
class Link:
    """A value in a result, and a parameter that may take it."""

    field: str
    value: Any
    tool: str
    parameter: str
    is_certain: bool = True


class ToolLinks:
    """It goes by names and types alone, so a link is a likelihood, and the model still chooses."""

    def __init__(
        self, tools: Sequence[JsonObject], result_fields: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        self._result_fields = result_fields or {}
        self._functions = {tool["function"]["name"]: tool["function"] for tool in tools}
        self.names = list(self._functions)
        self._every_parameter = {name for tool in self._functions for name in self.required(tool)}

    def required(self, tool: str) -> dict[str, Any]:
        parameters = self._functions.get(tool, {}).get("parameters", {})
        schemas = parameters.get("properties", {})
        return {name: schemas.get(name) for name in parameters.get("required", ())}

    def identifiers(self, tool: str) -> list[str]:
        return list(filter(names_an_identifier, self.required(tool)))

    def choices(self, tool: str) -> list[Any]:
        schemas = [schema for schema in self.required(tool).values() if isinstance(schema, dict)]
        return [choice for schema in schemas for choice in schema.get("enum", ())]

    def from_results(self, results: Sequence[ToolResult]) -> Iterator[Link]:
        for result in (each for each in results if each.status == "ok"):
            for path, value in leaves(result.content):
                for tool in self._functions:
                    for name, schema in self.required(tool).items():
                        if self._fits(result.call.name, path, tool, name) and _has_type(
                            value, schema
                        ):
                            field = field_name(path)
                            is_certain = field == name or len(name_words(field)) == 1
                            yield Link(field, value, tool, name, is_certain)

    def from_query(self, query: str) -> Iterator[Link]:
        """A code such as bk_17 fits booking_id by its prefix, as does the 17 of "booking 17"."""
        words = re.findall(r"[\w-]+", query)
        for before, word in zip(["", *words], words, strict=False):
            prefix = name_words(word)[0] if CODE.fullmatch(word) else ""
            for tool in self._functions if prefix or word.isdigit() else ():
                for name in self.identifiers(tool):
                    nouns = self._nouns(name)
                    if _stem(before) in map(_stem, nouns) or any(
                        _shortens(prefix, n) for n in nouns
                    ):
                        yield Link("", word, tool, name)

    def words(self, tool: str) -> set[str]:
        function = self._functions.get(tool, {})
        return stems(" ".join([tool, function.get("description", ""), *self.required(tool)]))

    def gives(self, tool: str) -> set[str]:
        """The words of the fields that it is known to return, but for ids."""
        fields = self._result_fields.get(tool, ())
        return stems(" ".join(name for name in fields if not names_an_identifier(name)))

    def named_for(self, tools: Sequence[str], parameter: str) -> list[str]:
        nouns = stems(" ".join(self._nouns(parameter))) if parameter else set()
        return [tool for tool in dict.fromkeys(tools) if nouns & stems(tool)]

    def _nouns(self, parameter: str) -> list[str]:
        """What the parameter identifies. For a bare `id`, the tools that take it tell."""
        takers = [tool for tool in self._functions if parameter in self.required(tool)]
        return name_words(parameter)[:-1] or [w for tool in takers for w in name_words(tool)[1:]]

    def _fits(self, producer: str, path: str, tool: str, parameter: str) -> bool:
        field = field_name(path)
        if field == parameter:
            is_of_its_kind = bool(stems(f"{producer} {path}") & stems(tool))
            return field != "name" and (field != "id" or is_of_its_kind)
        if not names_an_identifier(parameter):
            return (
                parameter == "name" and len(name_words(field)) == 1 and _stem(field) in stems(tool)
            )
        if not names_an_identifier(field):
            return False
        if len(name_words(field)) == 1:
            return bool(stems(f"{producer} {path}") & stems(" ".join(self._nouns(parameter))))
        # A field that no tool takes by name, such as assignee_id, may still be some user's id.
        return field not in self._every_parameter and producer != tool


def stems(text: str) -> set[str]:
    """Of the words that say what a text or a name is about."""
    return {_stem(word) for word in name_words(text) if len(word) > 2 and word not in _EMPTY_WORDS}


def _stem(word: str) -> str:
    return word.lower().removesuffix("s")[:_STEM_CHARS]


def _shortens(prefix: str, noun: str) -> bool:
    letters = iter(noun)
    return bool(prefix) and prefix[0] == noun[0] and all(letter in letters for letter in prefix)


def _has_type(value: Any, schema: Any) -> bool:
    wanted = schema.get("type") if isinstance(schema, dict) else None
    return not (wanted in ("integer", "number") and isinstance(value, str))
