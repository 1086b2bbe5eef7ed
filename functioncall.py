"""Answer a query with tools: ask the model, run its calls, and go round until it answers."""

import argparse
import json
import sys
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.events import Listener, ignore
from hermes_core.files.config import config_file, with_config
from hermes_core.files.wording import say
from hermes_core.loop.guards.answers import check_answer, judge_reply
from hermes_core.loop.guards.loops import LoopGuard
from hermes_core.loop.guards.sources import advice_on_rejected_values
from hermes_core.loop.retry import Objection, ask_until_sound
from hermes_core.loop.turn import Ending, Turn, check_query, closing_messages
from hermes_core.messages import Message, User, is_query
from hermes_core.protocol import Backend, Reply, Request
from hermes_core.record.database import Database
from hermes_core.record.recorder import Recorder, last_turn, read_session
from hermes_core.results import EXIT_CODES, Result, Status
from hermes_core.settings import Settings
from hermes_core.terminal.console import Console, print_answer, run_command
from hermes_core.terminal.flags import add_flag, add_settings, given_settings
from hermes_core.tools.dispatch import AfterCall, Approve, BeforeCall, Dispatcher
from hermes_core.tools.loading import Functions, available_tools, functions_in_file
from prompter import Examples, open_model

__all__ = ["Agent"]

DEFAULT_QUERY = "What is the current stock price of Tesla (TSLA)?"
# By path, because the folder that the user is in may have a functions.py of its own.
DEFAULT_TOOLS = Path(__file__).with_name("functions.py")


class Agent:
    """A model and its tools. The weights are loaded by the first `run`, and then kept.

    Args:
        tools: Functions, or a file of `@tool` functions. By default, the shipped ones.
        allow: Names of dangerous tools that may run unasked.
        approve: Asked about any other dangerous call. Without it, such calls are denied.
        before_call: Sees each valid call, and may return a reason to veto it.
        after_call: Sees each handler's result, and may return one to use instead.
        on_event: Hears of progress as it happens.
        backend: Another Agent's `backend`, to share its loaded model.
        examples: Few-shot examples, each a dict in any form that `fewshot_file` takes.
        config: A file of settings and examples, as `hermes-fc tune` writes. Others win over it.
        settings: Any flag of the command line, such as `model_path` or `max_depth`.
    """

    def __init__(
        self,
        *,
        tools: Functions | Path | str = DEFAULT_TOOLS,
        allow: Collection[str] = (),
        approve: Approve | None = None,
        before_call: BeforeCall | None = None,
        after_call: AfterCall | None = None,
        on_event: Listener = ignore,
        backend: Backend | None = None,
        examples: Examples | None = None,
        config: Path | str | None = None,
        **settings: Any,
    ) -> None:
        self._settings = Settings.of(with_config({"config": config, **settings}))
        if tools is DEFAULT_TOOLS:
            tools = config_file(config, "tools") or DEFAULT_TOOLS
        self._tools_file = None
        if isinstance(tools, Path | str):
            self._tools_file = None if tools == DEFAULT_TOOLS else Path(tools)
            tools = functions_in_file(Path(tools))
        by_name = {tool.name: tool for tool in available_tools(tools)}
        allowed = {allow} if isinstance(allow, str) else set(allow)
        if unknown := sorted(allowed - by_name.keys()):
            raise UsageError(f"--allow {unknown[0]}: no such tool among {', '.join(by_name)}")
        self._schemas = [tool.schema for tool in by_name.values()]
        self._dispatcher = Dispatcher(
            by_name,
            self._settings.max_result_chars,
            lambda call: call.name in allowed or bool(approve and approve(call)),
            on_event,
            before_call,
            after_call,
        )
        self._on_event = on_event
        self.backend, self._prompter = open_model(
            self._settings, on_event, backend, examples=examples, run=self._dispatcher.run_one
        )

    def run(self, query: str, *, resume: str | None = None) -> Result:
        """Answer the query in a new session, or as the next turn of the one named."""
        check_query(query)
        settings = self._settings
        with closing(Database(settings.db)) as database:
            base = self._base(query, read_session(database, resume) if resume else [])
            record = Recorder(database, self.backend, base, settings, resume, self._tools_file)
            return Turn(self.backend, base, settings, record, self._on_event).run(query, self._loop)

    def prompt(self, query: str, *, resume: str | None = None) -> str:
        """The exact text that the model is given for this query. No weights are loaded."""
        earlier = []
        if resume:
            with closing(Database(self._settings.db)) as database:
                earlier = read_session(database, resume)
        base = self._base(query, earlier)
        messages = [*base.messages, *earlier, *closing_messages(earlier), User(query)]
        return self.backend.render(replace(base, messages=messages))

    def _base(self, query: str, earlier: list[Message]) -> Request:
        first_query = next((m.content for m in earlier if is_query(m)), query)
        return self._prompter.request(first_query, self._schemas)

    def _loop(self, turn: Turn) -> Ending:
        loops = LoopGuard(self._schemas)
        judge = partial(judge_reply, turn, self._schemas, self._prompter.format.after_refusal)
        status: Status = "max_depth"
        for _ in range(self._settings.max_depth):
            reply, objection = ask_until_sound(turn, "may_call", judge, retries=1)
            if objection or not reply.message.calls:
                return _ending(turn, "done", reply, objection)
            self._dispatcher.run(
                reply.message.calls,
                turn.session_id,
                turn.cancel,
                deliver=lambda result: turn.add(loops.review(result)),
            )
            if loops.is_stuck_after_round():
                status = "loop"
                break
            if advice := advice_on_rejected_values(turn.results, len(reply.message.calls)):
                turn.tell(advice)
            elif loops.was_round_a_repeat:
                turn.tell(say("repeated_round"))
        turn.tell(_request_for_an_answer(turn))
        return _ending(turn, status, *ask_until_sound(turn, "no_call", judge, retries=0))


def _request_for_an_answer(turn: Turn) -> str:
    if any(result.status == "ok" for result in turn.results):
        return say("answer_now")
    return say("report_failure" if turn.results else "answer_at_once")


def _ending(turn: Turn, status: Status, reply: Reply, objection: Objection | None) -> Ending:
    answer = reply.message.content
    if objection and objection.kind == "narration" and status != "loop":
        return "narrated", None
    if not answer and status != "loop":
        turn.warn("no_answer", "the model gave no answer, even when told to")
        return "error", None
    check_answer(turn, answer)
    return status, answer or None


def add_agent_flags(parser: argparse.ArgumentParser) -> None:
    add_flag(parser, "tools", type=Path, metavar="FILE.py", help="use this file's tools instead")
    add_flag(parser, "allow", action="append", metavar="TOOL", help="run this tool unasked")
    add_flag(parser, "resume", metavar="ID", help="go on with a session, and with its settings")
    add_settings(parser)


def agent_from_flags(flags: argparse.Namespace, console: Console) -> Agent:
    settings = with_config(given_settings(flags))
    tools = flags.tools or config_file(vars(flags).get("config"), "tools")
    if flags.resume:
        with closing(Database(Settings.of(settings).db)) as database:
            before = last_turn(database, flags.resume)
        of_one_run = {"db": None, "timeout": None}
        settings = Settings.overridden(json.loads(before["settings"]) | of_one_run, settings)
        if not (settings.get("model_path") or settings.get("base_url")):
            settings["model_path"] = before["model"]  # The default may since have changed.
        tools = tools or before["tools_file"]
    return Agent(
        tools=tools or DEFAULT_TOOLS,
        allow=flags.allow or (),
        approve=console.approve,
        on_event=console,
        **settings,
    )


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_flag(parser, "query", help=f"what to ask (default: {DEFAULT_QUERY})")
    add_flag(parser, "json", action="store_true", help="print the result object, not the answer")
    add_flag(parser, "show_prompt", action="store_true", help="print the prompt and stop")
    add_agent_flags(parser)
    return run_command(_answer, parser.parse_args(argv))


def _answer(flags: argparse.Namespace) -> int:
    default = say("go_on") if flags.resume else DEFAULT_QUERY
    query = default if flags.query is None else flags.query
    check_query(query)
    agent = agent_from_flags(flags, Console())
    if flags.show_prompt:
        print_answer(agent.prompt(query, resume=flags.resume), end="")
        return 0
    result = agent.run(query, resume=flags.resume)
    if flags.json:
        print(json.dumps(result.to_dict()))
    elif result.answer:
        print_answer(result.answer)
    return EXIT_CODES[result.status]


if __name__ == "__main__":
    sys.exit(main())
