"""What the runner itself says to the model."""

from collections.abc import Sequence

ANSWER_NOW = "Answer now in plain words, without calling a tool. Say so if something is unknown."
CALL_FOR_REAL = "No tool ran: you only wrote about a call. Make the call now, as a real tool call."
GO_ON = "Please go on."
NO_ANSWER = "(This turn ended without an answer.)"
OUTCOME_UNKNOWN = "The run stopped before a result was recorded; the call may have taken effect."


def unreadable_calls(faults: Sequence[str]) -> str:
    return (
        f"A tool call was not run, because {'; '.join(dict.fromkeys(faults))}. "
        'Write each call as {"name": "...", "arguments": {...}}.'
    )


def invalid_json(faults: str) -> str:
    return f"That JSON is not valid: {faults}. Reply with the corrected JSON only."
