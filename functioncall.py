"""Answer a query with tools: ask the model, run its calls, and go round until it answers."""

import argparse
import json
import time
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from hermes_core.assist.nudge import allows
from hermes_core.assist.repeats import is_stuck
from hermes_core.cancel import Cancel
from hermes_core.errors import UsageError
from hermes_core.events import Event, Listener, Notice, ignore
from hermes_core.fewshot.examples import Example
from hermes_core.files.config import config_tools, with_config
from hermes_core.files.reading import parse_json
from hermes_core.files.wording import say
from hermes_core.guard.consent import Approve, Consent, confirmed_call, question_for_the_user
from hermes_core.guard.writes import WriteGuard
from hermes_core.loop.opening import opening_failures, opening_turn, read_opening_calls
from hermes_core.loop.review import ending, review
from hermes_core.loop.step import ask_with_retries
from hermes_core.loop.threads import TurnThreads
from hermes_core.loop.tool_search import MoreTools, base_request
from hermes_core.loop.turn import Ending, Turn, check_query, closing_messages
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    ToolCall,
    ToolResult,
    User,
    is_query,
)
from hermes_core.protocol import Backend, Constraint, Request
from hermes_core.record.database import Database
from hermes_core.record.sessions import Recorder, last_turn, read_session, tool_files
from hermes_core.results import Result, Status
from hermes_core.settings import Settings
from hermes_core.terminal.console import Console, print_answer
from hermes_core.terminal.flags import (
    add_allow_flag,
    add_flag,
    add_settings,
    add_tool_flags,
    given_settings,
)
from hermes_core.terminal.process import exit_process, given_query, run_command, stdout_kept_clean
from hermes_core.tools.definition import Tool
from hermes_core.tools.dispatch import AfterCall, BeforeCall, Dispatcher
from hermes_core.tools.loading import (
    ToolSet,
    as_list,
    as_patterns,
    check_patterns,
    select_tools,
    with_unique_names,
)
from hermes_core.tools.mcp.config import McpSource
from hermes_core.wire.transcripts import read_history
from prompter import Examples, Prompt, open_model, settings_and_sections

__all__ = ["Agent"]

DEFAULT_QUERY = "What is the current stock price of Tesla (TSLA)?"
# By path, because the folder that the user is in may have a functions.py of its own.
DEFAULT_TOOLS = Path(__file__).with_name("functions.py")
History = Sequence[JsonObject]  # OpenAI messages


class Agent:
    """A model and its tools. The weights are loaded by the first `run`, and then kept.

    Args:
        tools: Callables, LangChain tools and files of tools. By default, the shipped ones.
        mcp: An `mcpServers` file, or its data. The servers run until `close`, or until we exit.
        allow: Names or patterns of tools that may run unasked.
        approve: Asked about any other write, and about a call that the guard doubts. Only True
            approves. Without it, functions run unasked, unless they are marked as dangerous.
        before_call: Sees each valid call, and may return a reason to veto it.
        after_call: Sees each handler's result, and may return one to use instead.
        on_event: Hears of progress as it happens.
        backend: Another Agent's `backend`, to share its loaded model.
        examples: Few-shot examples, each a dict in any form that `fewshot_file` takes.
        prompt: A YAML file of sections, or the sections themselves.
        config: A file of settings and examples, as `hermes-fc tune` writes. Others win over it.
        settings: Any flag of the command line, such as `model_path` or `max_depth`.
    """

    def __init__(
        self,
        *,
        tools: Iterable[Any] | Path | str = DEFAULT_TOOLS,
        mcp: McpSource | None = None,
        allow: Collection[str] = (),
        approve: Approve | None = None,
        before_call: BeforeCall | None = None,
        after_call: AfterCall | None = None,
        on_event: Listener = ignore,
        backend: Backend | None = None,
        examples: Examples | None = None,
        prompt: Prompt | None = None,
        config: Path | str | None = None,
        **settings: Any,
    ) -> None:
        self._settings, sections = settings_and_sections({"config": config, **settings}, prompt)
        if tools is DEFAULT_TOOLS:
            tools = [] if mcp else config_tools(config) or DEFAULT_TOOLS
        sources, servers = as_list(tools), as_list(mcp)
        files = [Path(each) for each in (*sources, *servers) if isinstance(each, Path | str)]
        self._tool_files = [] if files == [DEFAULT_TOOLS] else files
        self._tool_set = ToolSet(sources, servers, lambda text: on_event(Notice(text, True)))
        by_name = self._selected(self._tool_set.tools)
        allowed = as_patterns(allow)
        if not self._tool_set.faults:  # A server that did not start may have the tool.
            check_patterns("allow", allowed, with_unique_names(self._tool_set.tools))
        self._opening_calls = read_opening_calls(self._settings.open_with, by_name)
        self._dispatcher = Dispatcher(
            by_name,
            self._settings.max_result_chars,
            Consent(allowed, approve),
            on_event,
            before_call,
            after_call,
        )
        self._on_event, self._threads = on_event, TurnThreads()
        fields = {name: tool.result_fields for name, tool in by_name.items()}
        shown: JsonObject = {"examples": examples, "sections": sections, "result_fields": fields}
        shown["server_instructions"] = [tool.server_instructions for tool in by_name.values()]
        self.backend, self._prompter = open_model(self._settings, on_event, backend, **shown)

    def run(self, query: str, *, resume: str | None = None, history: History = ()) -> Result:
        """Answer the query in a new session, which may start with `history`, or in an old one."""
        return self._run(query, resume, history, ignore)

    async def arun(self, query: str, *, resume: str | None = None, history: History = ()) -> Result:
        """`run`, awaited. Cancelling it stops the model and the tools."""
        return await self._threads.awaited(partial(self._run, query, resume, history, ignore))

    def astream(
        self, query: str, *, resume: str | None = None, history: History = ()
    ) -> AsyncIterator[Event]:
        """`arun` as its events. The last is `TurnEnded`, which holds the result."""
        return self._threads.streamed(partial(self._run, query, resume, history))

    def prompt(self, query: str, *, resume: str | None = None) -> str:
        """The exact text that the model is given for this query. No weights are loaded."""
        earlier = self.messages(resume) if resume else self._opening(self._on_event)
        assist = self._settings.assist
        base = self._base(query, earlier)
        history = [*earlier, *closing_messages(earlier, assist), User(query)]
        more = MoreTools(self._schemas, base, self._prompter.format)
        if allows(assist, "more_tools") and (new := more.for_later_query(history)):
            history.append(User(more.announcement(new), by_runner=True, kind="more_tools"))
        return self.backend.render(base.followed_by(history))

    @property
    def tools(self) -> list[Tool]:
        return list(self._dispatcher.tools.values())

    def messages(self, session_id: str) -> list[Message]:
        with Database.for_reading(self._settings.db) as database:
            return read_session(database, session_id)

    def run_if_read_only(self, call: ToolCall) -> ToolResult | None:
        return self._dispatcher.run_if_read_only(call)

    def add_example(self, example: Example) -> None:
        """Show it from the next query on, beside those that are shown already."""
        self._prompter = self._prompter.with_example(example)

    def with_tools(self, tools: Sequence[Tool]) -> Self:
        """The same agent over other instances of its tools, such as a task's own."""
        twin = copy(self)
        twin._dispatcher = replace(self._dispatcher, tools=self._selected(tools))
        return twin

    def close(self) -> None:
        """End the MCP servers."""
        self._tool_set.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _schemas(self) -> list[JsonObject]:
        return [tool.schema for tool in self.tools]

    def _selected(self, tools: Sequence[Tool]) -> dict[str, Tool]:
        chosen = select_tools(tools, self._settings.only_tools, self._settings.read_only)
        return {tool.name: tool for tool in chosen}

    def _run(self, query: str, resume: str | None, history: History, also: Listener) -> Result:
        def emit(event: Event) -> None:
            self._on_event(event)
            also(event)

        check_query(query)
        if resume and history:
            raise UsageError("give either resume or history")
        if self._tool_set.refresh():
            self._dispatcher = replace(self._dispatcher, tools=self._selected(self._tool_set.tools))
        settings, given = self._settings, read_history(list(history))
        started = time.monotonic()
        opening = [] if resume else self._opening(emit)
        given, seconds_spent = [*opening, *given], time.monotonic() - started
        with closing(Database(settings.db)) as database:
            base = self._base(query, read_session(database, resume) if resume else given)
            more, files = MoreTools(self._schemas, base, self._prompter.format), self._tool_files
            if resume:
                before = parse_json(last_turn(database, resume)["tools"], f"session {resume}")
                known = [tool["function"]["name"] for tool in before]
            else:
                known = [call.name for m in given if isinstance(m, Assistant) for call in m.calls]
            base = replace(base, later_tools=more.still_shown(known))
            record = Recorder(database, self.backend, base, settings, resume, files, given)
            may_write = [tool.name for tool in self.tools if not tool.options.read_only]
            turn = Turn(self.backend, base, settings, record, emit, may_write, takes_calls=True)
            with turn:
                for failure in opening_failures(opening):
                    turn.warn("opening_failed", failure)
                turn.begin(query, seconds_spent)
                turn.end(*self._loop(turn, more))
        return turn.result

    def _opening(self, emit: Listener) -> list[Message]:
        cancel = Cancel(self._settings.timeout)
        return opening_turn(self._opening_calls, self._dispatcher, emit, cancel)

    def _base(self, query: str, earlier: list[Message]) -> Request:
        first = next((m.content for m in earlier if is_query(m)), query)
        request_for = partial(self._prompter.request, run=self.run_if_read_only)
        return base_request(request_for, first, self._schemas, self.backend, self._settings)

    def _loop(self, turn: Turn, more_tools: MoreTools) -> Ending:
        guard = WriteGuard(self._settings.guard, turn.history, turn.warn)
        dispatcher = replace(self._dispatcher, emit=turn.emit, guard=guard)
        more_tools.begin(turn)
        if confirmed := confirmed_call(turn.history):
            turn.add(confirmed)
            dispatcher.run(confirmed.calls, turn.session_id, turn.cancel, deliver=turn.add)

        status: Status = "max_depth"
        for depth in range(self._settings.max_depth):
            constraint = Constraint()
            if depth and not more_tools.after_results(turn):
                nudge = turn.coach.after_round(turn.history)
                if turn.allows(nudge.kind):
                    turn.tell(nudge.kind, nudge.text)
                    constraint = nudge.constraint
            reply, objection = ask_with_retries(turn, constraint, partial(review, turn), retries=1)
            if not reply.message.calls:
                return ending(turn, "done", reply, objection)
            dispatcher.run(reply.message.calls, turn.session_id, turn.cancel, deliver=turn.add)
            if question := question_for_the_user(turn.history):
                turn.add(question)
                return "needs_input", question.content
            if is_stuck(turn.history):
                status = "loop"
                break

        turn.end_calls()
        reply = turn.ask(no_call := Constraint("no_call"))
        return ending(turn, status, reply, review(turn, reply, no_call))


def add_agent_flags(parser: argparse.ArgumentParser) -> None:
    add_tool_flags(parser)
    add_allow_flag(parser)
    add_flag(parser, "resume", metavar="ID", help="go on with a session, and with its settings")
    add_settings(parser, leave_out=["extract"])


def agent_from_flags(flags: argparse.Namespace, console: Console) -> Agent:
    settings = with_config(given_settings(flags))
    tools = flags.tools or config_tools(vars(flags).get("config"))
    if flags.resume:
        with closing(Database(Settings.of(settings).db)) as database:
            before = last_turn(database, flags.resume)
        of_one_run = {"db": None, "timeout": None}
        stored = parse_json(before["settings"], f"the settings of session {flags.resume}")
        settings = Settings.overridden(stored | of_one_run, settings)
        if not (settings.get("model_path") or settings.get("base_url")):
            settings["model_path"] = before["model"]  # The default may since have changed.
        tools = tools or tool_files(before)
    return Agent(
        tools=tools or DEFAULT_TOOLS,
        allow=flags.allow,
        approve=console.approve,
        on_event=console,
        **settings,
    )


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_flag(parser, "query", help=f"what to ask (default: standard input, or {DEFAULT_QUERY})")
    add_flag(parser, "json", action="store_true", help="print the result object, not the answer")
    add_flag(parser, "show_prompt", action="store_true", help="print the prompt and stop")
    add_agent_flags(parser)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_flags(parser)
    return run_command(_answer, parser.parse_args(argv))


def _answer(flags: argparse.Namespace) -> int:
    query = given_query(flags.query, say("go_on") if flags.resume else DEFAULT_QUERY)
    check_query(query)
    with stdout_kept_clean(), agent_from_flags(flags, Console()) as agent:
        result = (agent.prompt if flags.show_prompt else agent.run)(query, resume=flags.resume)
    if isinstance(result, str):
        print_answer(result, end="")
        return 0
    if flags.json:
        print(json.dumps(result.to_dict()))
    elif result.answer:
        print_answer(result.answer)
    return result.exit_code


if __name__ == "__main__":
    exit_process(main())
