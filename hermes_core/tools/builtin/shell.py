"""Running a shell command. It is not sandboxed, so its tool needs approval."""

import os
import subprocess

import psutil

from hermes_core.errors import ToolError
from hermes_core.messages import JsonObject
from hermes_core.tools.execution import end_process_trees

MAX_OUTPUT_CHARS = 1_000_000
COMMAND_HELP = (
    "Command for cmd.exe. Arithmetic goes after set /a."
    if os.name == "nt"
    else "Shell command. Arithmetic goes in $(( ))."
)


def run_shell(command: str) -> JsonObject:
    with subprocess.Popen(
        command,
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,  # Its own group, which can be ended whole.
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read(MAX_OUTPUT_CHARS)
        if len(output) == MAX_OUTPUT_CHARS:
            end_process_trees({psutil.Process(process.pid)})
            raise ToolError(f"Stopped after {MAX_OUTPUT_CHARS} characters of output: {output}")
    output = output.rstrip("\n")
    if process.returncode:
        raise ToolError(f"The command ended with exit code {process.returncode}: {output}")
    return {"output": output}
