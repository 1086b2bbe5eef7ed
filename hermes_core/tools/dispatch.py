"""The one way to a handler: validate, pre-hook, approval, handler, post-hook."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pydantic import ValidationError

from hermes_core.cancel import Cancel
from hermes_core.errors import TurnTimeoutError, describe_validation
from hermes_core.events import CallStarted, Listener
from hermes_core.limits import MAX_CALLS_PER_ROUND
from hermes_core.messages import CallStatus, ToolCall, ToolResult
from hermes_core.tools.definition import Tool
from hermes_core.tools.execution import (
    RunningCall,
    as_json_data,
    child_processes,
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
                deliver(ToolResult(call, "The turn ended before this call began.", status))
            raise
        finally:
            if abandoned or begun:
                end_process_trees(child_processes() - bystanders)

    def _begin(
        self, call: ToolCall, number: int, session_id: str, cancel: Cancel
    ) -> RunningCall | ToolResult:
        if number > MAX_CALLS_PER_ROUND:
            return ToolResult(call, f"At most {MAX_CALLS_PER_ROUND} calls at a time.", "invalid")
        if (tool := self.tools.get(call.name)) is None:
            listed = ", ".join(self.tools) or "none"
            return ToolResult(call, f"There is no tool {call.name}. Tools: {listed}.", "invalid")
        try:
            keywords = tool.bind(call.arguments, session_id)
        except ValidationError as error:
            return ToolResult(call, f"Invalid arguments: {describe_validation(error)}", "invalid")
        except Exception as error:  # Pydantic lets a validator's other exceptions through.
            return ToolResult(call, f"Invalid arguments: {error!r}", "invalid")
        try:
            if self.before_call and (veto := self.before_call(call)):
                return ToolResult(call, f"Not run: {veto}", "denied")
            if tool.options.dangerous and not self.approve(call):
                return ToolResult(call, "Not run: the user did not approve this call.", "denied")
        except Exception as error:
            return ToolResult(call, f"Not run: a hook failed with {error!r}", "denied")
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
            return replace(result, status="error", content=f"It ran, but a hook failed: {error!r}")

    def _for_model(self, result: ToolResult) -> ToolResult:
        content = result.content
        if isinstance(content, str):  # An error may quote a file name that is not valid Unicode.
            content = content.encode(errors="backslashreplace").decode()
        return replace(result, content=shorten(content, self.max_result_chars))
