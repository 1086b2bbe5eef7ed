"""The one way to a handler: validate, guard, pre-hook, consent, handler, post-hook."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from hermes_core.cancel import Cancel
from hermes_core.errors import TurnTimeoutError
from hermes_core.events import CallStarted, Listener
from hermes_core.files.wording import say
from hermes_core.limits import MAX_CALLS_PER_ROUND
from hermes_core.messages import CallStatus, Rule, ToolCall, ToolResult, is_empty
from hermes_core.tools.definition import Tool
from hermes_core.tools.execution import RunningCall, resolve, running_calls
from hermes_core.tools.values import as_json_data, shorten

_NAMED_TOOLS = 20  # the most that are listed when the model calls an unknown tool
# These two return a result to refuse a call. CheckCall otherwise returns the call, with any doubt.
CheckCall = Callable[[Tool, ToolCall], ToolCall | ToolResult]
AskConsent = Callable[[Tool, ToolCall, Cancel], ToolResult | None]
BeforeCall = Callable[[ToolCall], str | Awaitable[str | None] | None]
AfterCall = Callable[[ToolResult], ToolResult | Awaitable[ToolResult | None] | None]


@dataclass(frozen=True)
class Dispatcher:
    """Runs calls and gives each a result."""

    tools: dict[str, Tool]
    max_result_chars: int
    consent: AskConsent
    emit: Listener
    before_call: BeforeCall | None = None
    after_call: AfterCall | None = None
    guard: CheckCall = lambda tool, call: call

    def run(
        self,
        calls: Sequence[ToolCall],
        session_id: str,
        cancel: Cancel,
        deliver: Callable[[ToolResult], None],
    ) -> None:
        """Run one round. Each call's result is delivered once, in call order, come what may.

        Reads overlap. A write runs alone, and only if every call before it has worked.
        """
        waiting = deque(calls)
        begun: deque[RunningCall | ToolResult] = deque()
        statuses: set[CallStatus] = set()

        def collect(outcome: Callable[[RunningCall], ToolResult]) -> None:
            while begun:
                job = begun[0]
                result = job if isinstance(job, ToolResult) else self._after(outcome(job))
                begun.popleft()
                statuses.add("ok" if result.rule == "already_run" else result.status)
                deliver(self._for_model(result))

        none_run_here = all(tool.has_own_process or tool.server for tool in self.tools.values())
        with running_calls(may_start_processes=not none_run_here) as started:
            try:
                for number, call in enumerate(calls, start=1):
                    tool = self.tools.get(call.name)
                    runs_alone = bool(tool and tool.runs_alone)
                    if runs_alone:
                        collect(lambda job: job.wait(cancel))
                    job: RunningCall | ToolResult
                    if tool and not tool.options.read_only and statuses - {"ok"}:
                        job = ToolResult(
                            call, say("after_failure"), "invalid", rule="after_failure"
                        )
                    else:
                        job = self._admit(call, number, session_id, cancel)
                    begun.append(job)
                    waiting.popleft()
                    if isinstance(job, RunningCall):
                        started.append(job)
                        job.start(cancel, is_alone=runs_alone or len(calls) == 1)
                    if runs_alone or not waiting:
                        collect(lambda job: job.wait(cancel))
            except (KeyboardInterrupt, TurnTimeoutError) as stop:
                status: CallStatus = "timeout" if type(stop) is TurnTimeoutError else "interrupted"
                collect(lambda job: job.give_up(status))
                for call in waiting:
                    deliver(ToolResult(call, say("ended_before_call"), status))
                raise

    def run_one(self, call: ToolCall) -> ToolResult:
        """Run a call that belongs to no session."""
        results: list[ToolResult] = []
        self.run([call], "", Cancel(), results.append)
        return results[0]

    def run_if_read_only(self, call: ToolCall) -> ToolResult | None:
        tool = self.tools.get(call.name)
        return self.run_one(call) if tool and tool.options.read_only else None

    def _admit(
        self, call: ToolCall, number: int, session_id: str, cancel: Cancel
    ) -> RunningCall | ToolResult:
        if number > MAX_CALLS_PER_ROUND:
            return ToolResult(call, say("too_many_calls", limit=MAX_CALLS_PER_ROUND), "invalid")
        if call.fault:
            return ToolResult(call, say("unreadable_call", fault=call.fault), "invalid")
        if (tool := self.tools.get(call.name)) is None:
            names = list(self.tools)
            if len(names) > _NAMED_TOOLS:
                names = get_close_matches(call.name, names, _NAMED_TOOLS, 0)
            listed = ", ".join(names) or "none"
            return ToolResult(call, say("unknown_tool", name=call.name, tools=listed), "invalid")
        try:
            keywords = tool.bind(call.arguments, session_id)
        except Exception as error:  # Pydantic lets a validator's other exceptions through.
            fault = str(error) if isinstance(error, ValueError) else repr(error)
            return ToolResult(call, say("invalid_arguments", fault=fault), "invalid")
        if isinstance(checked := self.guard(tool, call), ToolResult):
            return checked
        try:
            if self.before_call and (veto := resolve(self.before_call(call), cancel.check)):
                return ToolResult(call, say("not_run", reason=veto), "denied")
            if refusal := self.consent(tool, checked, cancel):
                return replace(refusal, call=call)
        except Exception as error:
            cancel.check()
            return ToolResult(call, say("hook_failed_before", error=repr(error)), "denied")
        cancel.check()
        self.emit(CallStarted(call))
        return RunningCall(tool, call, keywords)

    def _after(self, result: ToolResult) -> ToolResult:
        try:
            changed: ToolResult | None = self.after_call and resolve(self.after_call(result))
            if not changed:
                return result
            return replace(changed, call=result.call, content=as_json_data(changed.content))
        except Exception as error:
            content = say("hook_failed_after", error=repr(error))
            rule: Rule = "hook_failed" if result.status == "ok" else result.rule
            return replace(result, status="error", content=content, rule=rule)

    def _for_model(self, result: ToolResult) -> ToolResult:
        # An error may quote a file name that is not valid Unicode.
        content = result.content if result.status == "ok" else as_json_data(result.content)
        note = say("empty_result") if result.status == "ok" and is_empty(content) else result.note
        content, tool = shorten(content, self.max_result_chars), self.tools.get(result.call.name)
        may_write = not tool.options.read_only if tool else None
        return replace(result, content=content, note=note, may_write=may_write)
