"""How far a turn has come: which ids it has, which look-ups are open, and what it set out to do."""

import re
from collections.abc import Collection, Sequence

from hermes_core.assist.blame import suspects
from hermes_core.assist.links import CODE, Link, ToolLinks, stems
from hermes_core.checks.evidence import Evidence, tokens
from hermes_core.checks.value_kinds import kind_of, leaves, name_words, reads_by_name
from hermes_core.messages import Message, ToolCall, ToolResult, last_query, results_of_turn, to_json

_FULL_NAME = re.compile(r"\b[A-Z][a-z]+ [A-Z][a-z]+")
_ASKS_TO_KNOW = re.compile(
    r"(?:what|which|who|when|where|how (?:much|many)|I need the|(?:tell|give|show) me)"
    r"\b[^.?!]*[.?!]?$",
    re.I,
)
_OWN_RECORD = re.compile(r"\bmy\b", re.I)
_PROPER_NAME = re.compile(rf"{_FULL_NAME.pattern}|(?<=[a-z,] )[A-Z][a-z]+")


class Progress:
    """`may_write` names the tools that are not marked read-only."""

    def __init__(
        self, history: Sequence[Message], links: ToolLinks, may_write: Collection[str]
    ) -> None:
        self.history, self._links, self._may_write = history, links, may_write
        self.query, self.results = last_query(history), results_of_turn(history)
        results = [message for message in history if isinstance(message, ToolResult)]
        self._given = list(links.from_query(self.query))
        self._known = [*links.from_results(results), *self._given]

    def writes(self, tool: str) -> bool:
        """The model is never led to a write that it did not choose itself."""
        return tool in self._may_write and not reads_by_name(tool)

    def is_unasked_write(self, tool: str) -> bool:
        return (
            self.writes(tool)
            and bool(_ASKS_TO_KNOW.match(self.query))
            and not stems(name_words(tool)[0]) & stems(self.query)
        )

    def tools_with_the_answer(self) -> list[str]:
        """The open look-ups that return a field which the query names, and which no result had."""
        found = [result.content for result in self.results if result.status == "ok"]
        wanted = stems(CODE.sub("", self.query)) - stems(to_json(found))
        return [
            *dict.fromkeys(k.tool for k in self.follow_ups() if wanted & self._links.gives(k.tool))
        ]

    def values_for(self, tool: str, parameter: str) -> list[object]:
        """A mere likelihood is no ground to hold a model to a write."""
        links = [link for link in self._known if (link.tool, link.parameter) == (tool, parameter)]
        return [link.value for link in links if link.is_certain or not self.writes(tool)]

    def unknown_ids(self, tool: str) -> list[str]:
        return [name for name in self._links.identifiers(tool) if not self.values_for(tool, name)]

    def follow_ups(self) -> list[Link]:
        """The look-ups that a result has made possible, and that have not been made."""
        made = {(r.call.name, str(v)) for r in self.results for _, v in leaves(r.call.arguments)}
        links: list[Link] = []
        for (
            result
        ) in self.results:  # Once a tool has run, the earlier values for it are passed over.
            links = [k for k in links if k.tool != result.call.name or result.status != "ok"]
            links += self._links.from_results([result])
        return [k for k in links if (k.tool, str(k.value)) not in made and self._is_ready(k.tool)]

    def is_about_the_tools(self) -> bool:
        """Whether the query has an id, a full name, or a word of some tool's."""
        words = stems(self.query)
        return bool(CODE.search(self.query) or _FULL_NAME.search(self.query)) or any(
            words & self._links.words(t) for t in self._links.names
        )

    def goal(self) -> ToolResult | None:
        """The first call that failed for want of a value, unless it is done or beside the point."""
        done = [result.call for result in self.results if result.status == "ok" and not result.note]
        used = [value for call in done for _, value in leaves(call.arguments)]
        for result in self.results:
            blamed, name = suspects(result), result.call.name
            if (
                blamed
                and not self.is_unasked_write(name)
                and all(call.name != name for call in done)
            ):
                is_a_used_id = blamed[0][1] in used and CODE.fullmatch(str(blamed[0][1]))
                is_wanted = stems(name) & stems(self.query) or name in {
                    k.tool for k in self.follow_ups()
                }
                is_for_another_tool = is_a_used_id and not is_wanted
                return None if is_for_another_tool else result
        return None

    def unused_ids(self, besides: Collection[str] = ()) -> list[Link]:
        """The query's ids that no call has used, each with an untried look-up that takes it."""
        done = [r.call.arguments for r in self.results if r.status == "ok" and not r.note]
        used = {*besides, *(str(value) for _, value in leaves(done))}
        return [k for k in self._given if k.value not in used and k.tool in self._untried()]

    def look_ups_for(self, goal: ToolCall, parameter: str) -> list[str]:
        """The tools that are likeliest to lead to the id, or none if the query gives no lead."""
        ids = [name for name in self._links.identifiers(goal.name) if name != parameter]
        if unused := self.unused_ids(besides=[str(goal.arguments.get(name)) for name in ids]):
            return self.likeliest([link.tool for link in unused], parameter)
        if follow_ups := self.follow_ups():
            return self.likeliest([link.tool for link in follow_ups], parameter)
        if not self._has_a_lead(goal) or any(map(self._rules_out_a_name, self.results)):
            return []
        return self.searches(parameter, is_for_a_goal=True)

    def searches(self, parameter: str, *, is_for_a_goal: bool = False) -> list[str]:
        """The untried tools that need no id, and that the query's words could be given to."""
        links, query = self._links, self.query
        open_ones = [tool for tool in self._untried() if not links.identifiers(tool)]
        chosen = [
            tool for tool in open_ones if any(map(Evidence([query]).holds, links.choices(tool)))
        ]
        free = [tool for tool in open_ones if not links.choices(tool)]
        by_name = [tool for tool in free if "name" in links.words(tool)]
        others = [*chosen, *(tool for tool in free if tool not in by_name)]
        if _PROPER_NAME.search(query):
            named = links.named_for([*chosen, *free], parameter)
            return named or self.likeliest([*chosen, *by_name] or others, "")
        if not is_for_a_goal:
            return chosen
        has_no_name = _OWN_RECORD.search(query) or (others and query[0].isupper())
        return self.likeliest(others if has_no_name else [*by_name, *others], parameter)

    def likeliest(self, tools: Sequence[str], parameter: str) -> list[str]:
        """Those named for what the parameter identifies, or else for what the query speaks of."""
        named = [tool for tool in tools if stems(tool) & stems(self.query)]
        chosen = self._links.named_for(tools, parameter) or self.promising(tools) or named or tools
        return list(dict.fromkeys(chosen))

    def promising(self, tools: Sequence[str], answer: str = "") -> list[str]:
        """Those described with a word of the query that no call, result or answer has had."""
        told = [
            self._links.words(result.call.name) for result in self.results if result.status == "ok"
        ]
        found = to_json([result.content for result in self.results if result.status == "ok"])
        open_words = stems(CODE.sub("", self.query)).difference(stems(found), stems(answer), *told)
        return [tool for tool in tools if open_words & self._links.words(tool)]

    def _untried(self) -> list[str]:
        tried = {result.call.name for result in self.results}
        return [tool for tool in self._links.names if tool not in tried and self._is_ready(tool)]

    def _rules_out_a_name(self, result: ToolResult) -> bool:
        """The user's own name was searched for, by name, and nobody has it."""
        is_by_name = "name" in self._links.words(result.call.name)
        return bool(result.note) and is_by_name and "user" in result.call.sources.values()

    def _is_ready(self, tool: str) -> bool:
        return not (self.writes(tool) or self.unknown_ids(tool))

    def _has_a_lead(self, call: ToolCall) -> bool:
        """Whether a search could use any of the query's words. "Cancel my booking" has none."""
        given = [
            v
            for p, v in leaves(call.arguments)
            if kind_of(p, v) == "identifier" and CODE.fullmatch(str(v))
        ]
        rest = [word for word in tokens(self.query) if stems(word) and word not in tokens(given)]
        return self.is_about_the_tools() and any(
            not any(stem in word for stem in stems(" ".join(self._links.names))) for word in rest
        )
