"""What the runner says to get a plan, each of its steps, and the answer after it."""

from collections.abc import Sequence

from hermes_core.checks.provenance import UNSOURCED
from hermes_core.files.wording import say, with_query
from hermes_core.messages import Message, ToolResult, last_query, results_of_turn, rounds_of_turn


def request_for_a_plan(history: Sequence[Message]) -> str:
    if not (rounds := rounds_of_turn(history)):
        return say("plan_first")
    has_failed = all(result.status != "ok" or result.note for result in rounds[-1])
    return _about_the_query("plan_after_failure" if has_failed else "plan_again", history)


def request_for_a_step(name: str, history: Sequence[Message]) -> str:
    return say("step_after_results" if results_of_turn(history) else "step", name=name)


def request_to_finish(history: Sequence[Message]) -> str:
    results = results_of_turn(history)
    if results and (name := _missing_value(results[-1])):
        return say("ask_for_it", name=name)
    return _about_the_query("finish" if results else "finish_unaided", history)


def _missing_value(result: ToolResult) -> str | None:
    """The parameter that the model had to guess, in a call that then came to nothing."""
    guessed = [path for path, source in result.call.sources.items() if source in UNSOURCED]
    return guessed[0] if guessed and (result.status != "ok" or result.note) else None


def _about_the_query(key: str, history: Sequence[Message]) -> str:
    return with_query(say(key, query="{query}"), last_query(history))
