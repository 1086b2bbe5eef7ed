"""Noticing that a turn goes round in circles."""

import json
from collections import Counter
from collections.abc import Sequence

from hermes_core.messages import Message, ToolResult, rounds_of_turn

Rounds = Sequence[Sequence[ToolResult]]
_MOST_SAME_FAILURES = 3
_MOST_STALE_ROUNDS = 2  # One stale round may be a fair second try; two are a cycle.


def is_stuck(history: Sequence[Message]) -> bool:
    """Whether the turn keeps getting the same results, or failing in the same way."""
    rounds = rounds_of_turn(history)
    is_failing = any(count >= _MOST_SAME_FAILURES for _, count in latest_failures(rounds))
    return is_failing or stale_rounds(rounds) >= _MOST_STALE_ROUNDS


def latest_failures(rounds: Rounds) -> list[tuple[ToolResult, int]]:
    """Each failure of the last round, with the number of rounds that have had it."""
    counts = Counter(outcome for results in rounds for outcome in {*map(_outcome, results)})
    return [(result, counts[_outcome(result)]) for result in rounds[-1] if result.status != "ok"]


def stale_rounds(rounds: Rounds) -> int:
    """How many of the latest rounds brought nothing new."""
    seen, stale = set[str](), 0
    for outcomes in ({*map(_outcome, results)} for results in rounds):
        stale = stale + 1 if outcomes <= seen else 0
        seen |= outcomes
    return stale


def _outcome(result: ToolResult) -> str:
    # Two calls that break the schema in the same way count as one, whatever their values.
    arguments = None if result.status == "invalid" and not result.rule else result.call.arguments
    return json.dumps([result.call.name, arguments, result.content], sort_keys=True)
