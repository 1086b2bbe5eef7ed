"""Warnings about a turn. They change nothing, so they may rest on a reading of prose."""

import re
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from itertools import combinations, pairwise

from hermes_core.guard.sources import Sources
from hermes_core.matching.evidence import Evidence
from hermes_core.matching.numbers import Number, numbers_in
from hermes_core.matching.text import codes_in
from hermes_core.matching.units import unit_of
from hermes_core.messages import (
    JsonObject,
    Message,
    ToolCall,
    ToolResult,
    is_query,
    leaves,
    results_of_turn,
    to_json,
)
from hermes_core.results import TurnWarning
from hermes_core.tools.values import shorten

_CLAIM = re.compile(
    r"\b(?:I(?:'ve| have)|successfully|(?:has|have) now been) (?:now |just |successfully )*"
    r"(?:cancel|book|reserv|order|creat|delet|remov|updat|chang|add|sav|clos|refund|mov|record"
    r"|schedul|restart|renam|transferr)l?ed\b",
    re.I,
)
_NARRATION = re.compile(
    r"\bI(?:'ve| have)?(?: just)? (?:ran|run|executed|called|queried|fetched)\b"
)
_ENDINGS = {"denied": "was denied", "invalid": "was not run", "error": "failed"}
_ENDINGS |= dict.fromkeys(["timeout", "interrupted"], "was broken off, and may have taken effect")
_SHOWN_CALL_CHARS = 200
_FEW_NUMBERS, _MOST_OPERANDS = 8, 30  # Among many numbers, some pair gives almost any figure.


def answer_warnings(
    answer: str, history: Sequence[Message], sources: Sources, *, has_writes: bool
) -> Iterator[TurnWarning]:
    results = results_of_turn(history)
    if results and all(result.status != "ok" for result in results):
        yield TurnWarning(
            "no_successful_call", "every call failed, so the answer rests on no result"
        )
    earlier = [m for m in history if isinstance(m, ToolResult) and m.status == "ok"]
    if not (earlier or results) and (claim := _NARRATION.search(answer)):
        yield TurnWarning("narrated_call", f'the answer says "{claim[0]}", but no tool ran')
    if (
        has_writes
        and not any(result.may_write for result in earlier)
        and (claim := _CLAIM.search(answer))
    ):
        yield TurnWarning("unsupported_claim", f'the answer says "{claim[0]}", but nothing changed')
    sent = Evidence([result.call.arguments for result in results if result.failed_or_empty])
    # An earlier turn's answer has had its own warning.
    answered = [m.content for m, then in pairwise(history) if is_query(then)]
    known = (sources.user, sources.results, sources.instructions, sent, Evidence(answered))
    codes = [code for code in codes_in(answer) if re.search(r"@|\d{3}", code)]
    # With no call, the answer may be general knowledge, which has codes of its own.
    codes = [code for code in codes if results or sources.examples.not_reusable.holds(code)]
    codes = [code for code in codes if not any(each.holds(code) for each in known)]
    if codes:
        yield TurnWarning("unsupported_value", _unsupported_message(codes))
    if results and (figures := _unsupported_figures(answer, known)):
        yield TurnWarning("unsupported_number", _unsupported_message(figures))


def undone_writes(results: Sequence[ToolResult]) -> Iterator[TurnWarning]:
    """Warn of each write that was denied or failed, and that no later call made good."""
    undone: list[ToolResult] = []
    for result in results:
        if result.status == "ok" or result.rule == "unconfirmed":  # The user is shown the latter.
            same = [each for each in undone if each.call == result.call]
            alike = [each for each in undone if each.call.name == result.call.name]
            made_good = same or list(filter(_may_be_corrected, alike))
            undone = [each for each in undone if each not in made_good]
        elif result.may_write and result.rule not in ("already_run", "hook_failed"):
            undone.append(result)
    for result in undone:
        call = shorten(f"{result.call.name} {to_json(result.call.arguments)}", _SHOWN_CALL_CHARS)
        yield TurnWarning("write_not_done", f"{call} {_ENDINGS[result.status]}")


def _may_be_corrected(result: ToolResult) -> bool:
    """Whether other arguments can make it good. After a plain no, they are another write."""
    return bool(result.note) if result.status == "denied" else result.rule != "after_failure"


def unit_warnings(call: ToolCall, function: JsonObject, sources: Sources) -> Iterator[TurnWarning]:
    """Warn of a number that the user gave in another unit, as "8 GB" sent as memory_mb=8."""
    for path, value in leaves(call.arguments):
        units = sources.units(path, function)
        if units and sources.user.gives(value) and not sources.user.gives(value, units):
            message = f"{call.name} got {path} {value}, but you may have meant another unit"
            yield TurnWarning("doubtful_unit", message)


def _unsupported_message(texts: list[str]) -> str:
    return f"in no result and not in the query: {'; '.join(dict.fromkeys(texts))}"


def _unsupported_figures(answer: str, known: Sequence[Evidence]) -> list[str]:
    """The answer's figures that are neither known, rounded, nor computed from known ones."""
    stated = {abs(size) for each in known for size, _ in each.measures}
    digits = {Decimal(run) for each in known for run in re.findall(r"\d+", each.text)}
    figures = [figure for figure in numbers_in(answer) if figure.readings]
    cited = [each for each in stated if any(_is_among(figure, [each]) for figure in figures[:99])]
    operands = sorted(stated if len(stated) <= _FEW_NUMBERS else cited)
    unsupported = []
    for figure in figures:
        size = figure.readings[0]
        is_a_count = size in range(61) and figure.unit not in ("%", "$")  # as of items or days
        if is_a_count or size in digits or _is_among(figure, stated):
            continue
        pairs = list(combinations(operands[-_MOST_OPERANDS:], 2))
        derived = [x / y for a, b in pairs for x in (a, b, abs(a - b)) for y in (a, b) if y]
        if figure.unit != "%":
            derived += [each for a, b in pairs for each in (a + b, abs(a - b), a * b, (a + b) / 2)]
            derived += [sum(three, Decimal()) for three in combinations(cited[:_FEW_NUMBERS], 3)]
            derived += [sum(group, Decimal()) for group in (cited, stated)]
            derived += [each for a in cited for each in (a - 1, a * 2, a * 3, a * 4)]
        if _is_among(figure, derived) or any(abs(size - each) in stated for each in cited):
            operands.append(abs(size))  # A later figure may be computed from this one.
        else:
            unsupported.append(figure.text)
    return unsupported


def _is_among(figure: Number, values: Collection[Decimal]) -> bool:
    """Whether the figure is one of the values, rounded or rescaled, as 24% is 0.24."""
    unit = unit_of(figure.unit)
    divisors = [Decimal(1)]
    if unit and unit.dimension in ("money", "share"):
        divisors.append(Decimal(100) if unit.dimension == "money" else Decimal("0.01"))
    if unit and unit.dimension == "data":
        divisors += [Decimal(base**power) for base in (1000, 1024) for power in range(1, 5)]
    for size in map(abs, figure.readings):
        last_place = min(int(size.normalize().as_tuple().exponent), max(size.adjusted() - 1, 0))
        slack = Decimal("0.5001").scaleb(last_place)
        if any(abs(value / divisor - size) <= slack for value in values for divisor in divisors):
            return True
    return False
