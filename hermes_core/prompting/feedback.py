"""What the runner itself says to the model."""

from collections.abc import Sequence

from hermes_core.messages import ToolResult

CALL_FOR_REAL = "No tool ran: you only wrote about a call. Make the call now, as a real tool call."
TOO_LONG = "it is too long and was cut off, so keep lists and text short"
GO_ON = "Please go on."
NO_ANSWER = "(This turn ended without an answer.)"
OUTCOME_UNKNOWN = "The run stopped before a result was recorded; the call may have taken effect."


def answer_now(results: Sequence[ToolResult]) -> str:
    if results and all(result.status != "ok" for result in results):
        return "That failed. In one sentence, tell me what you could not get, and quote the error."
    if results:
        return (
            "Answer now in plain words from the results above, without calling a tool. "
            "Do not guess."
        )
    return "Answer now in plain words, or say that you can't."


def unreadable_calls(faults: Sequence[str]) -> str:
    return (
        f"A tool call was not run, because {'; '.join(dict.fromkeys(faults))}. "
        'Write each call as {"name": "...", "arguments": {...}}.'
    )


def invalid_json(faults: str) -> str:
    return f"That JSON is not valid: {faults}. Reply with the corrected JSON only."
