"""Finding out how tools work, by calling those that are read-only and no other."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any

from hermes_core.assist.links import CODE, ToolLinks, stems
from hermes_core.checks.value_kinds import field_name, kind_of, leaves, names_an_identifier
from hermes_core.events import ignore
from hermes_core.messages import JsonObject, ToolCall, ToolResult, to_json
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import Approve, Dispatcher
from hermes_core.tools.schemas import schemas_at
from hermes_core.tools.secrets import MASK
from hermes_fc.tuning.secrets import masked

MAX_CALLS, SECONDS_BETWEEN_CALLS = 200, 0.2
_RESULTS_A_TOOL, _FAILURES_A_TOOL, _FAILURES_A_SOURCE = 5, 16, 2
_COMBINATIONS, _RESULT_CHARS, _LABEL_CHARS = 500, 8000, 60
_PROBES = ("a", "e", "")  # A search for one of these often lists what there is.
_SAMPLES = re.compile(r"""["'`]([^"'`\s][^"'`]{0,40})["'`]|(?:e\.g\.|such as),? ([\w@.-]*\w)""")
_NAMES = re.compile(r"(?<!^)\b[A-Z][\w-]+(?: [A-Z][\w-]+)*|\b\d+\b|[\w.+-]+@[\w.-]*\w")
Invent = Callable[[Tool, Sequence[str]], JsonObject]  # values for some parameters of a tool
Candidate = tuple[str, Any]  # where a value is from, and the value


class Explorer:
    """`queries` are the user's own, and may hold names and ids to start from."""

    def __init__(
        self, tools: Sequence[Tool], approve: Approve, queries: Sequence[str] = ()
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.readers = {tool.name: tool for tool in tools if tool.options.read_only}
        # It has no other tool, so nothing that a model writes can reach one.
        self._dispatcher = Dispatcher(self.readers, _RESULT_CHARS, approve, ignore)
        self.links, self._queries = ToolLinks([tool.schema for tool in tools]), queries
        self._made: dict[str, ToolResult] = {}
        self._failures = defaultdict[str, Counter[tuple[str, ...]]](Counter)
        self._last_call = 0.0

    @property
    def calls_made(self) -> int:
        return len(self._made)

    @property
    def results(self) -> list[ToolResult]:
        """Of the calls that found something."""
        return list(filter(_has_found, self._made.values()))

    def starts(self) -> list[ToolResult]:
        """The results of calls that a person could ask for."""
        return [r for r in self.results if not any(v in _PROBES for v in r.call.arguments.values())]

    def explore(self, invent: Invent) -> None:
        """Each result may open further tools. The model guesses only where nothing else worked."""
        self._try_known_values()
        for name, tool in self.readers.items():
            if not self._starts_of(name) and (wanted := list(self.links.required(name))):
                self.call(name, invent(tool, wanted))
                self._try_known_values()

    def call(self, name: str, arguments: JsonObject) -> ToolResult | None:
        """The result, if the call finds something. No call is made twice."""
        key = to_json([name, arguments])
        is_denied = any(r.call.name == name and r.status == "denied" for r in self._made.values())
        if key not in self._made and len(self._made) < MAX_CALLS and not is_denied:
            time.sleep(max(self._last_call + SECONDS_BETWEEN_CALLS - time.monotonic(), 0))
            result = self._dispatcher.run_one(ToolCall(name, arguments))
            self._made[key] = replace(result, content=masked(result.content))
            self._last_call = time.monotonic()
        return self._made[key] if key in self._made and _has_found(self._made[key]) else None

    def _try_known_values(self) -> None:
        before = None
        while before != len(self._made):
            before = len(self._made)
            for name in self.readers:
                if len(self._starts_of(name)) < _RESULTS_A_TOOL:
                    self._try_once(name)

    def _try_once(self, name: str) -> None:
        failures, required = self._failures[name], list(self.links.required(name))
        choices = product(*(list(self._candidates(name, parameter)) for parameter in required))
        for choice in islice(choices, _COMBINATIONS * (failures.total() < _FAILURES_A_TOOL)):
            sources = tuple(source for source, _ in choice)
            arguments = dict(zip(required, (value for _, value in choice), strict=True))
            if (
                failures[sources] < _FAILURES_A_SOURCE
                and to_json([name, arguments]) not in self._made
            ):
                failures[sources] += not self.call(name, arguments)
                return

    def _starts_of(self, name: str) -> list[ToolResult]:
        return [result for result in self.starts() if result.call.name == name]

    def _candidates(self, name: str, parameter: str) -> Iterator[Candidate]:
        """Values for a parameter, the likeliest first."""
        tool = self.readers[name]
        schemas = list(schemas_at(parameter, tool.parameters))
        if choices := [each for schema in schemas for each in schema.get("enum", ())]:
            yield from ((f"choice {choice}", choice) for choice in choices)
            return
        for link in self.links.from_results(self.results):
            if (link.tool, link.parameter) == (name, parameter) and link.value != MASK:
                yield link.field, link.value
        kinds = {schema.get("type") for schema in schemas if isinstance(schema.get("type"), str)}
        yield from ((f"sample {v}", v) for v in _samples(tool, schemas, self._queries, kinds))
        if "string" in kinds and not names_an_identifier(parameter):
            yield from self._search_words(name, parameter)
        elif kinds & {"integer", "number", "boolean"}:
            yield "guess", True if "boolean" in kinds else 1

    def _search_words(self, name: str, parameter: str) -> Iterator[Candidate]:
        own = [result for result in self.results if result.call.name == name]
        yield from (
            ("own", label) for r in own for row in rows(r.content) if (label := label_of(row))
        )
        for path, value in leaves([result.content for result in self.results]):
            if stems(field_name(path)) == stems(parameter) != {"name"}:
                yield field_name(path), value
        yield from ((f"probe {probe}", probe) for probe in _PROBES * (not own))
        worked = [result.call.arguments.get(parameter) for result in own]
        for result in self.results:
            labels = list(filter(None, map(label_of, rows(result.content))))
            if not own or any(label in worked for label in labels):
                yield from ((result.call.name, label) for label in labels)


def _samples(
    tool: Tool, schemas: list[JsonObject], queries: Sequence[str], kinds: set[Any]
) -> Iterator[Any]:
    """From the schema, the descriptions and the user's queries."""
    yield from (each for schema in schemas for each in schema.get("examples", ()))
    described = " ".join(
        [*(str(each.get("description", "")) for each in schemas), tool.description]
    )
    texts = ["".join(found) for found in _SAMPLES.findall(described)]
    texts += [text for query in queries for text in (*CODE.findall(query), *_NAMES.findall(query))]
    for text in texts:
        if "string" in kinds:
            yield text
        elif text.isdecimal():
            yield int(text)


def _has_found(result: ToolResult) -> bool:
    is_an_error = isinstance(result.content, dict) and result.content.get("error")
    return result.status == "ok" and not (result.note or is_an_error or result.content is None)


def rows(content: Any) -> list[JsonObject]:
    """A result's records, each flat. A lone value is a record with no name for its field."""
    lists = content.values() if isinstance(content, dict) else [content]
    tables = [each for each in lists if isinstance(each, list) and each and type(each[0]) is dict]
    found = tables[0] if tables else [content]
    return [{field_name(path): value for path, value in reversed([*leaves(row)])} for row in found]


def label_of(row: JsonObject) -> str | None:
    """What a person would call the record: its first text that is no code."""
    texts = [(name, value) for name, value in reversed(row.items()) if isinstance(value, str)]
    labels = [value for name, value in texts if kind_of(name, value) in ("name", "text")]
    return next((text for text in labels if len(text) <= _LABEL_CHARS and text != MASK), None)
