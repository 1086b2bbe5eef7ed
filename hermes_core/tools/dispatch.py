"""The one way to a handler: validate, pre-hook, approval, handler, post-hook."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pydantic import ValidationError

from hermes_core.cancel import Cancel
from hermes_core.errors import TurnTimeoutError, describe_validation
from hermes_core.events import CallStarted, Listener
from hermes_core.files.wording import say
from hermes_core.limits import MAX_CALLS_PER_ROUND
from hermes_core.messages import CallStatus, ToolCall, ToolResult
from hermes_core.tools.definition import Tool
from hermes_core.tools.execution import (
    RunningCall,
    as_json_data,
    child_processes,
    children_of_other_conversations,
    end_process_trees,
    shorten,
)

Approve = Callable[[ToolCall], bool]
BeforeCall = Callable[[ToolCall], str | None]
AfterCall = Callable[[ToolResult], ToolResult | None]


@dataclass(frozen=True)
class Dispatcher:
    tools: dict[str, Tool]
    max_result_chars: int
    approve: Approve
    emit: Listener
    before_call: BeforeCall | None = None
    after_call: AfterCall | None = None

    def run(
        self,
        calls: Sequence[ToolCall],
        session_id: str,
        cancel: Cancel,
        deliver: Callable[[ToolResult], None],
    ) -> None:
        """Run one round. Each call's result is delivered once, in call order, come what may."""
        waiting = deque(calls)
        begun: deque[RunningCall | ToolResult] = deque()
        bystanders = child_processes()
        abandoned = False

        def collect() -> None:
            nonlocal abandoned
            while begun:
                job = begun[0]
                result = job if isinstance(job, ToolResult) else self._after(job.wait(cancel))
                abandoned |= result.status == "timeout"
                begun.popleft()
                deliver(self._for_model(result))

        try:
            for number, call in enumerate(calls, start=1):
                runs_alone = call.name in self.tools and self.tools[call.name].runs_alone
                if runs_alone:
                    collect()
                begun.append(self._begin(call, number, session_id, cancel))
                waiting.popleft()
                if runs_alone:
                    collect()
            collect()
        except (KeyboardInterrupt, TurnTimeoutError) as stop:
            abandoned = True
            status: CallStatus = "timeout" if isinstance(stop, TurnTimeoutError) else "interrupted"
            for job in begun:
                result = job if isinstance(job, ToolResult) else self._after(job.give_up(status))
                deliver(self._for_model(result))
            for call in waiting:
                deliver(ToolResult(call, say("ended_before_call"), status))
            raise
        finally:
            if abandoned or begun:
                end_process_trees(
                    child_processes() - bystanders - children_of_other_conversations()
                )

    def run_one(self, call: ToolCall) -> ToolResult:
        """A call that belongs to no session."""
        results: list[ToolResult] = []
        self.run([call], "", Cancel(), results.append)
        return results[0]

    def _begin(
        self, call: ToolCall, number: int, session_id: str, cancel: Cancel
    ) -> RunningCall | ToolResult:
        if number > MAX_CALLS_PER_ROUND:
            return ToolResult(call, say("too_many_calls", limit=MAX_CALLS_PER_ROUND), "invalid")
        if call.fault:
            return ToolResult(call, say("unreadable_call", fault=call.fault), "invalid")
        if (tool := self.tools.get(call.name)) is None:
            listed = ", ".join(self.tools) or "none"
            return ToolResult(call, say("unknown_tool", name=call.name, tools=listed), "invalid")
        try:
            keywords = tool.bind(call.arguments, session_id)
        except ValidationError as error:
            fault = describe_validation(error)
            return ToolResult(call, say("invalid_arguments", fault=fault), "invalid")
        except Exception as error:  # Pydantic lets a validator's other exceptions through.
            return ToolResult(call, say("invalid_arguments", fault=repr(error)), "invalid")
        try:
            if self.before_call and (veto := self.before_call(call)):
                return ToolResult(call, say("not_run", reason=veto), "denied")
            if tool.options.dangerous and not self.approve(call):
                return ToolResult(call, say("not_approved"), "denied")
        except Exception as error:
            return ToolResult(call, say("hook_failed_before", error=repr(error)), "denied")
        cancel.check()
        self.emit(CallStarted(call))
        return RunningCall(tool, call, keywords)

    def _after(self, result: ToolResult) -> ToolResult:
        try:
            changed = self.after_call and self.after_call(result)
            if not changed:
                return result
            return replace(changed, call=result.call, content=as_json_data(changed.content))
        except Exception as error:
            content = say("hook_failed_after", error=repr(error))
            return replace(result, status="error", content=content)

    def _for_model(self, result: ToolResult) -> ToolResult:
        content = result.content
        if isinstance(content, str):  # An error may quote a file name that is not valid Unicode.
            content = content.encode(errors="backslashreplace").decode()
        return replace(result, content=shorten(content, self.max_result_chars))
