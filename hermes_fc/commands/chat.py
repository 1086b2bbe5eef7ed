"""Dialogue to the model turn by turn, with the model kept loaded."""

import argparse
import sys

from functioncall import add_agent_flags, agent_from_flags
from hermes_core.errors import UsageError
from hermes_core.terminal.console import Console, print_answer, printable
from hermes_core.terminal.process import stdout_kept_clean

add_flags = add_agent_flags


def run(flags: argparse.Namespace) -> int:
    with stdout_kept_clean():
        agent, session_id = agent_from_flags(flags, Console()), flags.resume
    agent.backend.load()
    print(
        "Ctrl-C stops a turn. /new starts a new session; /exit or Ctrl-D leaves.", file=sys.stderr
    )
    while (query := _next_line()) != "/exit":
        if query == "/new":
            session_id = None
        elif query:
            try:
                with stdout_kept_clean():
                    result = agent.run(query, resume=session_id)
            except UsageError as error:  # One bad query should not cost the loaded model.
                print(f"error: {printable(str(error))}", file=sys.stderr)
                continue
            session_id = result.session_id
            if result.answer:
                print_answer(result.answer)
    return 0


def _next_line() -> str:
    print("> ", end="", file=sys.stderr, flush=True)
    return (sys.stdin.readline() or "/exit").strip()
