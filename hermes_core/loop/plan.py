"""The binding plan: the model names the tools that it will call, and each step is held to one."""

from collections import deque
from contextlib import suppress

from hermes_core.assist.planning import request_for_a_plan, request_for_a_step, request_to_finish
from hermes_core.loop.turn import Turn
from hermes_core.messages import JsonObject, ToolResult, rounds_of_turn
from hermes_core.parser.literals import read_literal
from hermes_core.protocol import Constraint, Reply

MAX_STEPS = 6


class Plan:
    """A dialogue in which a reply that may call is first planned.

    A backend with no grammar may ignore all this. Its call or answer is then taken at its word.
    """

    def __init__(self, turn: Turn) -> None:
        self._turn, self.allows, self.tell = turn, turn.allows, turn.tell
        self._steps: deque[str] = deque()

    def ask(self, constraint: Constraint) -> Reply:
        turn = self._turn
        if constraint.mode != "may_call":  # The coach knows the next step, or this is a retry.
            self._steps.clear()
            return turn.ask(constraint)
        rounds = rounds_of_turn(turn.history)
        if rounds and not any(map(_has_found_something, rounds[-1])):
            self._steps.clear()
        if not self._steps and (reply := self._make_plan()):
            return reply
        if not self._steps:
            turn.tell("plan", request_to_finish(turn.history))
            return turn.ask(Constraint("no_call"))
        name = self._steps.popleft()
        turn.tell("plan", request_for_a_step(name, turn.history))
        return turn.ask(Constraint("must_call", only_tools=(name,)))  # Parallel calls are allowed.

    def _make_plan(self) -> Reply | None:
        """Returns the reply if it is no plan."""
        turn = self._turn
        done = {result.call.name for result in turn.results if _has_found_something(result)}
        # Offered them again, a small model plans the same calls until the turn is a loop.
        names = [name for tool in turn.tools if (name := tool["function"]["name"]) not in done]
        if not names:
            return None
        turn.tell("plan", request_for_a_plan(turn.history))
        schema: JsonObject = {"type": "array", "items": {"enum": names}, "maxItems": MAX_STEPS}
        reply = turn.ask(Constraint("no_call", schema), is_plan=lambda r: _steps_in(r) is not None)
        if (steps := _steps_in(reply)) is None:
            return reply
        self._steps += (name for name in dict.fromkeys(steps) if name in names)
        return None


def _steps_in(reply: Reply) -> list[str] | None:
    text = reply.message.content.strip("`\n ").removeprefix("json")
    with suppress(ValueError):
        steps, end = read_literal(text)
        is_a_list_of_names = isinstance(steps, list) and all(type(each) is str for each in steps)
        if is_a_list_of_names and end == len(text) and not reply.message.calls:
            return list(steps)
    return None


def _has_found_something(result: ToolResult) -> bool:
    return result.status == "ok" and not result.note
