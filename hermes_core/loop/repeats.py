"""Noticing that a turn has stopped getting anywhere."""

import json
from collections import Counter
from collections.abc import Sequence

from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolResult, to_json

MAX_SAME_FAILURES = 3
MAX_STALE_ROUNDS = 2  # One stale round may be a fair second look; two are a cycle.


class LoopGuard:
    def __init__(self, tools: Sequence[JsonObject]) -> None:
        self._parameters = {t["function"]["name"]: t["function"]["parameters"] for t in tools}
        self._rounds_seen_in: Counter[str] = Counter()
        self._failing: dict[str, int] = {}  # how often, for each tool that has just failed again
        self._stale_rounds = 0

    def note_round(self, results: Sequence[ToolResult]) -> None:
        outcomes = {_outcome(result): result for result in results}
        self._rounds_seen_in.update(outcomes.keys())
        counts = [(self._rounds_seen_in[outcome], result) for outcome, result in outcomes.items()]
        self._stale_rounds = 0 if any(n == 1 for n, _ in counts) else self._stale_rounds + 1
        self._failing = {r.call.name: n for n, r in counts if n > 1 and r.status != "ok"}

    @property
    def is_stuck(self) -> bool:
        keeps_failing = any(count >= MAX_SAME_FAILURES for count in self._failing.values())
        return keeps_failing or self._stale_rounds >= MAX_STALE_ROUNDS

    def reminder(self) -> str:
        """What to tell a model whose last round repeated an earlier one, or else nothing."""
        for name in self._failing:
            schema = self._parameters.get(name)
            fit = [say("schema_reminder", schema=to_json(schema))] if schema else []
            return " ".join([say("repeated_failure", name=name), *fit])
        return say("repeated_round") if self._stale_rounds else ""


def _outcome(result: ToolResult) -> str:
    # The same mistake in shape is the same failure, whatever values it carries.
    arguments = None if result.status == "invalid" else result.call.arguments
    return json.dumps([result.call.name, arguments, result.content], sort_keys=True)
