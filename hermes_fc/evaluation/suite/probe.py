"""Harmless tools whose results cannot be guessed, so a right answer proves a real call."""

import re

from hermes_core import ToolError, tool
from hermes_core.messages import JsonObject

_LOCKER_CODES = {3: 7194, 8: 2658, 12: 9031}


@tool(read_only=True)
def terminal(command: str) -> JsonObject:
    """Run a shell command and return its output.

    Args:
        command: Shell command.
    """
    # There is no shell behind this.
    if not re.fullmatch(r"cat\s+['\"]?(\./)?note\.txt['\"]?", command.strip()):
        raise ToolError("Only this command is allowed here: cat note.txt")
    return {"output": "The password is marmalade."}


@tool(read_only=True)
def get_locker_code(locker: int) -> JsonObject:
    """Get the code that opens a locker.

    Args:
        locker: Number of the locker.
    """
    if locker not in _LOCKER_CODES:
        raise ToolError(f"There is no locker {locker}.")
    return {"locker": locker, "code": _LOCKER_CODES[locker]}
