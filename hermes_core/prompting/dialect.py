"""How one family of models spells calls, results and reasoning as chat turns."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from pydantic import BaseModel, ConfigDict

from hermes_core.messages import Assistant, Message, System, ToolResult, User
from hermes_core.parser.completion import CALL_CLOSE, CALL_OPEN, RESPONSE_CLOSE, RESPONSE_OPEN
from hermes_core.prompting.escaping import Escaper


class ChatTurn(TypedDict):
    role: str
    content: str


class Dialect(BaseModel):
    """The part of a profile that shapes the text. The defaults are Hermes's."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    result_role: Literal["tool", "user"] = "tool"
    reasoning_tag: Literal["scratch_pad", "think"] = "scratch_pad"
    calls_in_array: bool = False
    may_decline: bool = False
    may_reason: bool = True
    after_results: str = ""
    after_error: str = ""

    @property
    def call_opening(self) -> str:
        return CALL_OPEN + ("[" if self.calls_in_array else "\n") + '{"name": "'

    def turns(self, messages: Sequence[Message], escape: Escaper) -> list[ChatTurn]:
        """The messages as turns whose roles alternate, with every filled-in value escaped."""
        turns: list[ChatTurn] = []
        for index, message in enumerate(messages):
            role, text = self._render(message, escape)
            follows_result = index > 0 and isinstance(messages[index - 1], ToolResult)
            next_message = messages[index + 1] if index + 1 < len(messages) else None
            if isinstance(message, ToolResult) and isinstance(next_message, Assistant | None):
                text = f"{text}\n{self._advice(messages, index)}".rstrip()
            if turns and (turns[-1]["role"] == role or (follows_result and role == "user")):
                turns[-1]["content"] += ("\n" if follows_result else "\n\n") + text
            else:
                turns.append({"role": role, "content": text})
        return turns

    def _advice(self, messages: Sequence[Message], index: int) -> str:
        """What follows the round of results that ends at `index`."""
        while isinstance(message := messages[index], ToolResult):
            if message.status in ("error", "invalid"):
                return self.after_error
            index -= 1
        return self.after_results

    def _render(self, message: Message, escape: Escaper) -> tuple[str, str]:
        match message:
            case System():
                return "system", message.content
            case User():
                return "user", escape.text(message.content)
            case Assistant():
                return "assistant", self._render_reply(message, escape)
            case ToolResult():
                body = escape.json({"name": message.call.name, "content": message.payload})
                return self.result_role, f"{RESPONSE_OPEN}\n{body}\n{RESPONSE_CLOSE}"

    def _render_reply(self, reply: Assistant, escape: Escaper) -> str:
        tag = self.reasoning_tag
        parts = [f"<{tag}>\n{escape.text(reply.reasoning)}\n</{tag}>"] if reply.reasoning else []
        parts.append(escape.text(reply.content))
        calls = [escape.json({"name": c.name, "arguments": c.arguments}) for c in reply.calls]
        if calls and self.calls_in_array:
            parts.append(f"{CALL_OPEN}[{', '.join(calls)}]{CALL_CLOSE}")
        else:
            parts += [f"{CALL_OPEN}\n{call}\n{CALL_CLOSE}" for call in calls]
        return "\n".join(filter(None, parts))
