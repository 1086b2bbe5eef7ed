"""What the runner tells a model between rounds. Until a call fails or is empty, it is silent.

A small model guesses the id, table or path that a tool needs, and gives up when that fails. So it
is led to look around with the read-only tools, and then back to its goal.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile

from hermes_core.assist.nudge import Nudge
from hermes_core.assist.repeats import latest_failures, stale_rounds
from hermes_core.files.wording import say, with_query
from hermes_core.matching.evidence import Evidence
from hermes_core.matching.text import codes_in
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    MessageKind,
    ToolResult,
    User,
    field_name,
    is_query,
    last_query,
    leaves,
    results_of_turn,
    rounds_of_turn,
    to_json,
)
from hermes_core.prompting.chat_format import ChatFormat
from hermes_core.protocol import Constraint
from hermes_core.tools.ranking import ranked

_MOST_NAMED_TOOLS, _MOST_FAILURES, _MOST_STEPS_BACK = 3, 3, 3
_MESSAGES_REREAD = 32  # So that the time stays linear in a conversation's length.


class Coach:
    """Gives a nudge for a history. It keeps no state, and knows only the tools that were shown.

    `may_write` names the tools that are not marked read-only. It never forces one of those.
    """

    def __init__(
        self, tools: Sequence[JsonObject], may_write: Collection[str], chat: ChatFormat
    ) -> None:
        self._schemas = {t["function"]["name"]: t["function"]["parameters"] for t in tools}
        self._required = {name: s.get("required", []) for name, s in self._schemas.items()}
        self._tools_requiring = Counter(name for names in self._required.values() for name in names)
        self._reads = [name for name in self._schemas if name not in may_write]
        self._chat = chat

    def after_round(self, history: Sequence[Message]) -> Nudge:
        rounds, query = rounds_of_turn(history), last_query(history)
        results = results_of_turn(history)
        failed = next((result for result in rounds[-1] if result.failed_or_empty), None)
        advice = self._after_repeat(rounds)
        if not advice and any(result.status == "denied" for result in rounds[-1]):
            return Nudge("advice", "")  # Repeating the query would talk over the user's no.
        if not advice and sum(result.failed_or_empty for result in results) <= _MOST_FAILURES:
            if failed:
                advice = self._miscopied(rounds[-1], query)
                advice = advice or self._look_around(failed, results, query)
            else:
                advice = self._back_to_goal(results, query)
        return advice if advice and advice.text else self._profile_line(rounds, query)

    def second_look(self, history: Sequence[Message], *, is_first: bool) -> Nudge | None:
        """The nudge to send if the model admits that its answer is incomplete."""
        results, query = results_of_turn(history), last_query(history)
        if not results and is_first:  # The query may need no tool, so nothing is forced yet.
            line = self._chat.dialect.after_refusal or say("declined", query="{query}")
            return Nudge("declined", with_query(line, query))
        if not (worked := _tools_that_worked(results)) <= {*self._reads}:
            return None
        if results and results[-1].failed_or_empty:
            may_know = self._is_failed_guess(results[-1]) and _fields_of(results)
            again = [results[-1].call.name] if may_know else []
            return self._force_follow_up(self._untried_look_ups(results, query) or again, query)
        others = [tool for tool in self._reads if tool not in worked]
        return self._force_follow_up(self._follow_ups(results) or others, query)

    def id_as_answer(self, history: Sequence[Message], answer: str) -> Nudge | None:
        """Detect an answer that is only an intermediate id, as "It belongs to CU-115" is."""
        results, query = results_of_turn(history), last_query(history)
        found = leaves([result.content for result in results if not result.failed_or_empty])
        said, asked = Evidence([answer]), Evidence([query])
        new = [(p, value) for p, value in found if said.gives(value) and not asked.gives(value)]
        fields = {field_name(path) for path, _ in new}
        tools = [tool for tool in self._follow_ups(results) if fields == {*self._required[tool]}]
        are_codes = all(re.search(r"\d", str(value)) for _, value in new)  # A name is an answer.
        return self._force_follow_up(tools, query) if are_codes else None

    def force_read(self, tool: str | None) -> Nudge | None:
        if tool is None or tool not in self._reads or not (text := say("narrated_read")):
            return None
        return Nudge("narrated_read", text, _must_call([tool]))

    def _force_follow_up(self, tools: list[str], query: str) -> Nudge | None:
        line = say("stopped_short", tools=self._likeliest_names(tools, query), query="{query}")
        text = with_query(line, query)
        return Nudge("stopped_short", text, _must_call(tools)) if tools else None

    def _likeliest_names(self, tools: list[str], wanted: str) -> str:
        """Name the few likeliest tools, best first: a small model takes the first one named."""
        by_name = {"description": "", "parameters": {}}  # Prose would match on "the" and "is".
        offered = [{"function": by_name | {"name": name}} for name in tools]
        names = [tool["function"]["name"] for tool in ranked(offered, wanted)][:_MOST_NAMED_TOOLS]
        # Tools with no required argument come first, as they need no further guess.
        return " or ".join(sorted(names, key=lambda name: bool(self._required[name])))

    def _after_repeat(self, rounds: list[list[ToolResult]]) -> Nudge | None:
        for result, count in latest_failures(rounds):
            if count > 1:
                schema = to_json(self._schemas.get(result.call.name, {}))
                text = say("repeated_failure", name=result.call.name, schema=schema)
                return Nudge("repeated", text)
        return Nudge("repeated", say("repeated_round")) if stale_rounds(rounds) else None

    def _miscopied(self, latest: list[ToolResult], query: str) -> Nudge | None:
        """Point out a code that the model altered, as by sending 12 for the query's van_12."""
        meant: dict[str, ToolResult] = {}
        for failed in (result for result in latest if result.failed_or_empty):
            for path, value in leaves(failed.call.arguments):
                digits = re.sub(r"\D", "", str(value))
                codes = [code for code in codes_in(query) if re.sub(r"\D", "", code) == digits]
                is_miscopied = digits and len(codes) == 1 and codes[0] not in str(value)
                if path in failed.call.untraced and is_miscopied:
                    meant[to_json(codes[0])] = failed
        if not meant:
            return None
        failed = next(iter(meant.values()))
        text = say("miscopied", name=_suspect(failed), value=" and ".join(meant))
        if self._is_failed_guess(failed):
            return Nudge("miscopied", text, Constraint("must_call", only_tools=(failed.call.name,)))
        return Nudge("miscopied", text)

    def _look_around(
        self, failed: ToolResult, results: list[ToolResult], query: str
    ) -> Nudge | None:
        if not (name := _suspect(failed)) or (failed.status == "invalid" and not failed.rule):
            return None  # The arguments broke the schema, and the error says how.
        is_partly_known = len(failed.call.untraced) < len(failed.call.sources)
        is_shared_id = self._tools_requiring[name] > 1
        if failed.rule == "untraced" and is_partly_known and not is_shared_id:
            return Nudge("ask_for_it", say("ask_for_it", name=name))
        if not (tools := self._untried_look_ups(results, query)):
            is_lost = len(results) > 1 and all(result.failed_or_empty for result in results)
            if is_lost and _has_guess(failed):
                return Nudge("ask_for_it", say("ask_for_it", name=_suspect(results[0]) or name))
            return None
        text = say("look_around", name=name, tools=self._likeliest_names(tools, f"{name} {query}"))
        if "force_look_around" in self._chat.help and _has_guess(failed):
            return Nudge("look_around", text, _must_call(tools))
        # After a write or an empty result, a good model may rightly ask the user instead.
        if self._is_failed_guess(failed):  # It may also try the same read with other words.
            return Nudge(
                "look_around", text, _must_call([*dict.fromkeys([*tools, failed.call.name])])
            )
        return None

    def _is_failed_guess(self, result: ToolResult) -> bool:
        return result.status == "error" and result.call.name in self._reads and _has_guess(result)

    def _untried_look_ups(self, results: list[ToolResult], query: str) -> list[str]:
        """The untried read-only tools that can be called with what is at hand.

        A parameter that several tools share is taken for an id, which a result or the user gives.
        """
        failed = [*takewhile(lambda r: r.failed_or_empty, reversed(results))] or results[-1:]
        lacking = {_suspect(result) for result in results if result.failed_or_empty}
        if not codes_in(query):
            lacking |= {name for name, count in self._tools_requiring.items() if count > 1}
            # After an empty search or a second guess, offer only tools that need no argument.
            is_lost = failed[0].status == "ok" or sum(map(_has_guess, failed)) > 1
            if is_lost and len(failed) == len(results):
                lacking |= self._tools_requiring.keys()
        lacking -= _fields_of(results)
        tried = {r.call.name for r in results if r in failed or not r.failed_or_empty}
        untried = [tool for tool in self._reads if tool not in tried]
        tools = [tool for tool in untried if lacking.isdisjoint(self._required[tool])]
        if not tools and [result.status for result in failed] == ["error"]:
            tools = untried  # They may all take a path, and a shorter one may do.
        return sorted(tools, key=lambda tool: len(self._required[tool]))

    def _back_to_goal(self, results: list[ToolResult], query: str) -> Nudge | None:
        """Lead the model back to the first call that failed or was empty, until it works."""
        worked = _tools_that_worked(results)
        goal = next((r for r in results if r.failed_or_empty and r.call.name not in worked), None)
        if not goal or not (name := _suspect(goal)) or not worked <= {*self._reads}:
            return None
        if sum(not r.failed_or_empty for r in results[results.index(goal) :]) > _MOST_STEPS_BACK:
            return None
        kind: MessageKind
        wanted = [name, *map(field_name, goal.call.untraced)]
        missing = [each for each in wanted if each not in _fields_of(results)]
        if missing and (tools := self._follow_ups(results)):
            name, kind = missing[0], "look_further"
            values = {"tools": self._likeliest_names(tools, f"{name} {query}")}
        elif "call_again" in self._chat.help and not missing and self._is_failed_guess(goal):
            text = say("call_again", tool=goal.call.name, name=name)
            return Nudge("call_again", text, _must_call([goal.call.name]))
        elif goal.call.name in self._reads:
            kind, values = "back_to_goal", {"tool": goal.call.name}
        else:  # A write is not named: the model may have chosen it by mistake.
            kind, values = "go_on_with_it", {}
        return Nudge(kind, with_query(say(kind, name=name, query="{query}", **values), query))

    def _follow_ups(self, results: list[ToolResult]) -> list[str]:
        """The read-only tools that have not worked yet, and whose parameters a result has given."""
        worked, fields = _tools_that_worked(results), _fields_of(results)
        tools = [t for t in self._reads if t not in worked and self._required[t]]
        return [tool for tool in tools if fields >= {*self._required[tool]}]

    def _profile_line(self, rounds: list[list[ToolResult]], query: str) -> Nudge:
        """The profile's sentence for after results. Its tags are kept; the query is escaped."""
        dialect, line = self._chat.dialect, self._chat.dialect.after_results
        if any(result.failed_or_empty and result.status != "ok" for result in rounds[-1]):
            line = dialect.after_error
        elif len(rounds) == len(rounds[0]) == 1:
            line = dialect.after_first_result or line
        return Nudge("advice", with_query(line, self._chat.escape.text(query)))


def request_for_an_answer(history: Sequence[Message]) -> str:
    if any(result.status == "ok" for result in results_of_turn(history)):
        return say("answer_now")
    return say("report_failure" if results_of_turn(history) else "answer_at_once")


def with_advice(history: Sequence[Message], coach: Coach) -> list[Message]:
    """Another program's conversation, with the advice that our own loop would have given in it."""
    advised: list[Message] = []
    turn: list[Message] = []
    for message, following in pairwise([*history, Assistant()]):
        advised.append(message)
        kept = [] if is_query(message) else [*turn[:1], *turn[1:][-_MESSAGES_REREAD:]]
        turn = [*kept, message]
        ends_a_round = isinstance(message, ToolResult) and isinstance(following, Assistant)
        if ends_a_round and (advice := coach.after_round(turn)).text:
            advised.append(User(advice.text, by_runner=True, kind=advice.kind))
    return advised


def _suspect(result: ToolResult) -> str:
    """The parameter to speak of: one whose value has no source, or else the first."""
    paths = [*result.call.untraced, *(path for path, _ in leaves(result.call.arguments))]
    return field_name(paths[0]) if paths and not result.call.fault else ""


def _tools_that_worked(results: list[ToolResult]) -> set[str]:
    return {result.call.name for result in results if not result.failed_or_empty}


def _fields_of(results: list[ToolResult]) -> set[str]:
    found = [result.content for result in results if not result.failed_or_empty]
    return {field_name(path) for path, _ in leaves(found)}


def _has_guess(result: ToolResult) -> bool:
    """Whether the model made up a value of the call, or wrote one itself, as it does SQL."""
    return bool(result.call.untraced) or "prose" in result.call.sources.values()


def _must_call(tools: Sequence[str]) -> Constraint:
    return Constraint("must_call", only_tools=tuple(tools), parallel_calls=False)
