"""What the model should do next, after a round of results.

A small model knows which tool it wants, but guesses the id that the tool needs, and gives up when
that fails. So it is led to the look-ups that it can make with what it has, and back to its goal.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from hermes_core.assist.blame import suspects
from hermes_core.assist.levels import runner_message
from hermes_core.assist.links import CODE, ToolLinks, stems
from hermes_core.assist.progress import Progress
from hermes_core.checks.ambiguity import unexplained_choice
from hermes_core.checks.evidence import tokens
from hermes_core.checks.provenance import UNSOURCED
from hermes_core.checks.value_kinds import kind_of
from hermes_core.files.wording import say, with_query
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    ToolResult,
    is_query,
    results_of_turn,
    rounds_of_turn,
    to_json,
)
from hermes_core.prompting.chat_format import ChatFormat
from hermes_core.protocol import Constraint

_MESSAGES_REREAD = 32  # So that the time stays linear in a conversation's length.
_MOST_NAMED_TOOLS, _MOST_FAILURES = 8, 2


@dataclass(frozen=True)
class Advice:
    text: str = ""
    constraint: Constraint = field(default_factory=Constraint)


class Coach:
    """`may_write` names the tools that are not marked read-only."""

    def __init__(
        self,
        tools: Sequence[JsonObject],
        may_write: Collection[str],
        chat: ChatFormat,
        result_fields: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self._links, self._may_write, self._chat = ToolLinks(tools, result_fields), may_write, chat

    def progress(self, history: Sequence[Message]) -> Progress:
        return Progress(history, self._links, self._may_write)

    def after_round(self, history: Sequence[Message]) -> Advice:
        """The text is ready for the prompt: a profile's tags stay, and every value is escaped."""
        (*earlier, latest), progress = rounds_of_turn(history), self.progress(history)
        escape, dialect = self._chat.escape.text, self._chat.dialect
        failed = [result for result in latest if result.status in ("error", "invalid")]
        advice = next(filter(None, (_after_failure(each, progress) for each in failed)), None)
        is_empty = any(result.note for result in latest)
        if (
            advice := advice
            or _towards_the_goal(progress)
            or (None if failed else _towards_the_answer(progress))
            or (with_a_given_id(progress) if is_empty else None)
        ):
            return Advice(escape(advice.text), advice.constraint)
        is_first = not earlier and len(latest) == 1
        line = (is_first and dialect.after_first_result) or dialect.after_results
        return Advice(with_query(dialect.after_error if failed else line, escape(progress.query)))


def with_a_given_id(progress: Progress) -> Advice | None:
    if not (links := progress.unused_ids()):
        return None
    tools = progress.likeliest([link.tool for link in links], "")[:_MOST_NAMED_TOOLS]
    ids = " and ".join(dict.fromkeys(str(link.value) for link in links if link.tool in tools))
    text = say("use_my_id", tools=" or ".join(tools), value=ids, query=progress.query[:300])
    return _hold_to(tools, text)


def _after_failure(result: ToolResult, progress: Progress) -> Advice | None:
    """For a value that needs no look-up: the user must give it, or it is already at hand."""
    tool, blamed = result.call.name, suspects(result)
    if result.status == "invalid" and progress.is_unasked_write(tool):
        tools = progress.searches("", is_for_a_goal=True)[:_MOST_NAMED_TOOLS]
        text = say("search_for_it", tools=" or ".join(tools), query=progress.query[:300])
        return with_a_given_id(progress) or (_hold_to(tools, text) if tools else None)
    if result.status == "invalid" and say("another_fits") in result.content:
        return _hold_to([tool], say("take_the_one_that_fits", tool=tool))
    for path, value in blamed:
        if kind_of(path, value) != "identifier":
            if result.status == "invalid":
                return _ask_for(path)
            is_first = sum(each.call.name == tool for each in progress.results) == 1
            return Advice(say("use_the_error", name=path)) if is_first else None
        if whole := _whole_code(value, progress.query):
            return _hold_to([tool], say("copy_it_whole", name=path, value=to_json(whole)))
    return None


def _towards_the_goal(progress: Progress) -> Advice | None:
    if not (goal := progress.goal()):
        return None
    tool, (name, value) = goal.call.name, suspects(goal)[0]
    failures = [each for each in progress.results if each.status != "ok" or each.note]
    choices = progress.values_for(tool, name)
    tried = [each.call for each in failures if each.call.name == tool and each.status != "invalid"]
    sent = [str(call.arguments.get(name)) for call in tried]
    if len(failures) > _MOST_FAILURES or any(str(choice) in sent for choice in choices):
        return None  # The right id was tried, and there is no such record.
    if kind_of(name, value) != "identifier":
        has_found = progress.results[-1] not in failures
        return Advice(say("call_again_if_it_fits", tool=tool, name=name)) if has_found else None
    if unknown := progress.unknown_ids(tool):
        if tools := progress.look_ups_for(goal.call, unknown[0])[:_MOST_NAMED_TOOLS]:
            return _hold_to(tools, say("look_it_up", name=unknown[0], tools=" or ".join(tools)))
        if not progress.is_about_the_tools():
            return Advice(
                say("answer_it_yourself", query=progress.query[:300]), Constraint("no_call")
            )
        is_a_guess = goal.call.sources.get(name) in UNSOURCED and len(progress.results) == 1
        return _ask_for(name) if is_a_guess else None
    if progress.writes(tool):
        if choices and all(unexplained_choice(each, progress.history) for each in choices):
            return Advice(say("ask_which"), Constraint("no_call"))
        return _hold_to([tool], say("call_again", tool=tool, name=name))
    if sum(each not in failures for each in progress.results[progress.results.index(goal) :]) > 2:
        return None  # It has found another way.
    last = progress.results[-1]
    if last not in failures and stems(tool) <= stems(
        last.call.name
    ):  # It may have the record already.
        return Advice(say("call_again_if_needed", tool=tool, query=progress.query[:300]))
    # It chose the tool before it knew anything, and another that takes the id may suit it better.
    others = [link.tool for link in progress.follow_ups() if link.parameter == name]
    tools = [tool] if stems(tool) & stems(progress.query) else [tool, *others]
    tools = list(dict.fromkeys(tools))[:_MOST_NAMED_TOOLS]
    return _hold_to(
        tools, say("fill_the_gap", tools=" or ".join(tools), query=progress.query[:300])
    )


def _towards_the_answer(progress: Progress) -> Advice | None:
    has_written = any(
        progress.writes(result.call.name) for result in progress.results if result.status == "ok"
    )
    if has_written or not (tools := progress.tools_with_the_answer()[:_MOST_NAMED_TOOLS]):
        return None
    return _hold_to(
        tools, say("fill_the_gap", tools=" or ".join(tools), query=progress.query[:300])
    )


def _hold_to(tools: Sequence[str], text: str) -> Advice:
    return Advice(
        text, Constraint("must_call", only_tools=tuple(tools), parallel_calls=len(tools) == 1)
    )


def _ask_for(name: str) -> Advice:
    return Advice(say("ask_for_it", name=name), Constraint("no_call"))


def _whole_code(value: object, query: str) -> str | None:
    """As van_12, for which the model sent 12 or vehicle_12."""
    sent, codes = tokens(value), [code for code in CODE.findall(query) if code != str(value)]
    return next(
        (code for code in codes if sent and tokens(code)[-1] == sent[-1] and sent[-1].isdigit()),
        None,
    )


def with_advice(history: Sequence[Message], coach: Coach) -> list[Message]:
    """Another program's conversation, with the advice that our own loop would have given in it."""
    advised: list[Message] = []
    turn: list[Message] = []
    for message, following in pairwise([*history, Assistant()]):
        advised.append(message)
        turn = (
            [message] if is_query(message) else [*turn[:1], *turn[1:][-_MESSAGES_REREAD:], message]
        )
        ends_a_round = isinstance(message, ToolResult) and isinstance(following, Assistant)
        if ends_a_round and (advice := coach.after_round(turn).text):
            advised.append(runner_message("advice", advice))
    return advised


def request_for_an_answer(history: Sequence[Message]) -> str:
    if any(result.status == "ok" for result in results_of_turn(history)):
        return say("answer_now")
    return say("report_failure" if results_of_turn(history) else "answer_at_once")
