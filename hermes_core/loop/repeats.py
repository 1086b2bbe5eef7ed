"""Noticing that a turn has stopped getting anywhere."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolResult, to_json

MAX_SAME_FAILURES = 3
MAX_STALE_ROUNDS = 2  # One stale round may be a fair second look; two are a cycle.


class LoopGuard:
    def __init__(self, tools: Sequence[JsonObject]) -> None:
        self._parameters = {t["function"]["name"]: t["function"]["parameters"] for t in tools}
        self._rounds_seen_in: Counter[str] = Counter()
        self._this_round: dict[str, bool] = {}  # whether each outcome was a failure
        self._stale_rounds = 0

    def review(self, result: ToolResult) -> ToolResult:
        """Note a result. A repeated failure comes back with the tool's schema added."""
        # The same mistake in shape is the same failure, whatever values it carries.
        arguments = None if result.status == "invalid" else result.call.arguments
        outcome = json.dumps([result.call.name, arguments, result.content], sort_keys=True)
        self._this_round[outcome] = result.status != "ok"
        if result.status == "ok" or not self._rounds_seen_in[outcome]:
            return result
        error = say("repeated_failure", error=result.content)
        if parameters := self._parameters.get(result.call.name):
            error = say("schema_reminder", error=error, schema=to_json(parameters))
        return replace(result, content=error)

    @property
    def was_round_a_repeat(self) -> bool:
        return self._stale_rounds > 0

    def is_stuck_after_round(self) -> bool:
        outcomes, self._this_round = self._this_round, {}
        self._rounds_seen_in.update(outcomes.keys())
        counts = [(self._rounds_seen_in[outcome], failed) for outcome, failed in outcomes.items()]
        brought_news = any(count == 1 for count, _ in counts)
        self._stale_rounds = 0 if brought_news else self._stale_rounds + 1
        keeps_failing = any(failed and count >= MAX_SAME_FAILURES for count, failed in counts)
        return keeps_failing or self._stale_rounds >= MAX_STALE_ROUNDS
