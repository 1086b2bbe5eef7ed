"""Talk to the model turn by turn, and keep the turns that it should learn from."""

import argparse
import re
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from functioncall import Agent, add_agent_flags, agent_from_flags
from hermes_core.errors import UsageError
from hermes_core.fewshot.examples import Example
from hermes_core.files.config import with_config
from hermes_core.messages import JsonObject, Message, is_query
from hermes_core.terminal.console import Console, print_answer, printable
from hermes_core.terminal.flags import given_settings
from hermes_core.terminal.process import stdout_kept_clean
from hermes_core.wire.openai import as_openai
from hermes_core.wire.transcripts import read_history
from hermes_fc.evaluation.journal import writing
from hermes_fc.tuning import keeping
from hermes_fc.tuning.saving import tasks_beside

add_flags = add_agent_flags
_COMMANDS = ("help", "tools", "keep", "fix", "undo", "new")


class Chat:
    """One conversation. Each slash command is a method, whose docstring is its help."""

    def __init__(self, agent: Agent, session: str | None, bank: Path, console: Console) -> None:
        self._console = console
        self._agent, self._session, self._bank = agent, session, bank
        self._history: list[JsonObject] = []  # for the next session to start with
        self._status = "done"

    def handle(self, line: str) -> None:
        if not (command := re.fullmatch(r"/([a-z]+)(?:\s+(.*))?", line)):
            self._ask(line)
        elif command[1] in _COMMANDS:
            _show(getattr(self, command[1])(command[2] or ""))
        else:
            raise UsageError(f"there is no /{command[1]}; /help lists the commands")

    def help(self, _: str) -> str:
        """List these commands."""
        lines = [f"/{name:6}{getattr(self, name).__doc__}" for name in _COMMANDS]
        return "\n".join([*lines, "/exit  Leave, as does Ctrl-D. Ctrl-C stops a turn."])

    def tools(self, _: str) -> str:
        """List the model's tools."""
        lines = []
        for tool in self._agent.tools:
            mark = " (read-only)" if tool.options.read_only else ""
            lines.append(f"{tool.name}{mark}: {tool.description[:200]}")
        return "\n".join(lines)

    def keep(self, _: str) -> str:
        """Save the last turn as a task and an example."""
        if self._status not in ("done", "needs_input"):
            raise UsageError(f"the last turn ended as {self._status}; /fix it instead")
        turns = self._turns(self._messages())
        return self._save_example(turns, asks=self._status == "needs_input")

    def fix(self, calls: str) -> str:
        """Save it with the right calls, as in /fix find(name="Ana"); count(), or /fix none."""
        messages = self._messages()
        start = _last_query_index(messages)
        right = keeping.corrected(messages[start].content, calls, self._agent.run_if_read_only)
        return self._save_example([*self._turns(messages[:start]), right])

    def undo(self, _: str) -> str:
        """Take the last turn out of the conversation. What its tools did stays done."""
        messages = self._messages()
        earlier = self._turns(messages[: _last_query_index(messages)], tidy=False)
        kept = [message for turn in earlier for message in turn.messages(scratch_pad=False)]
        self._session, self._history, self._status = None, as_openai(kept, ())["messages"], "done"
        return "The model has forgotten the last turn. What its tools did stays done."

    def new(self, _: str) -> str:
        """Start a new conversation."""
        self._session, self._history = None, []
        self._console.always.clear()
        return "This is a new conversation."

    def _ask(self, query: str) -> None:
        with stdout_kept_clean():
            result = self._agent.run(query, resume=self._session, history=self._history)
        self._session, self._history, self._status = result.session_id, [], result.status
        if result.answer:
            print_answer(result.answer)

    def _messages(self) -> list[Message]:
        messages = (
            self._agent.messages(self._session) if self._session else read_history(self._history)
        )
        if not messages:
            raise UsageError("there is no turn yet")
        return messages

    def _turns(self, messages: list[Message], *, tidy: bool = True) -> list[Example]:
        """The turns that came to an answer. With `tidy`, without their failed calls."""
        starts, turns = [n for n, message in enumerate(messages) if is_query(message)], []
        for start, end in pairwise([*starts, len(messages)]):
            with suppress(ValueError):
                turns.append(Example.of(messages[start:end]))
        return list(map(keeping.without_false_starts, turns)) if tidy else turns

    def _save_example(self, turns: list[Example], *, asks: bool = False) -> str:
        with writing():
            example = keeping.keep(turns, self._agent.tools, self._bank, asks=asks)
        self._agent.add_example(example)
        return f"Added an example to {self._bank}, and a task to {tasks_beside(self._bank)}."


def run(flags: argparse.Namespace) -> int:
    with stdout_kept_clean():
        agent = agent_from_flags(flags, console := Console())
    agent.backend.load()
    chat = Chat(agent, flags.resume, _bank(given_settings(flags)), console)
    _show("/help lists the commands. /exit or Ctrl-D leaves.")
    while (line := _next_line()) != "/exit":
        try:
            if line:
                chat.handle(line)
        except UsageError as error:  # One bad line should not cost the loaded model.
            _show(f"error: {error}")
    return 0


def _bank(given: JsonObject) -> Path:
    """The file for kept examples: the config, unless its examples come from another file."""
    config = Path(given.get("config") or "kept.yml")
    source = Path(with_config(given).get("fewshot_file", config))
    return config if source == config else Path("kept.yml")


def _last_query_index(messages: list[Message]) -> int:
    return max(number for number, message in enumerate(messages) if is_query(message))


def _show(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _next_line() -> str:
    print("> ", end="", file=sys.stderr, flush=True)
    return (sys.stdin.readline() or "/exit").strip()
