"""What a client asks, in our terms, and the parts of a request that both routes share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hermes_core.errors import UsageError
from hermes_core.messages import Assistant, JsonObject, Message, ToolCall, ToolResult, User
from hermes_core.parser.completion import read_arguments
from hermes_core.parser.literals import json_or_text
from hermes_core.protocol import Constraint, Mode
from hermes_core.tools.loading import read_tool_schemas
from hermes_core.tools.schemas import read_schema_data

# Parameters that we cannot honour, each with the values at which it changes nothing.
_UNSUPPORTED: dict[str, Sequence[object]] = {
    **dict.fromkeys(("n", "best_of", "repetition_penalty", "repeat_penalty"), (1,)),
    **dict.fromkeys(("presence_penalty", "frequency_penalty", "min_p", "min_tokens"), (0,)),
    **dict.fromkeys(("logprobs", "top_logprobs", "background", "echo"), (0,)),
    **dict.fromkeys(("previous_response_id", "conversation", "prompt", "audio"), ()),
    **dict.fromkeys(("web_search_options", "grammar", "guided_json", "structured_outputs"), ()),
    "functions": ([],),
    "function_call": ("none",),
    "logit_bias": ({},),
    "modalities": (["text"],),
    "top_k": (0, -1),
    "truncation": ("disabled",),
}
_MODES: dict[str, Mode] = {"auto": "may_call", "required": "must_call", "none": "no_call"}

Content = str | list[JsonObject] | None


class BadRequestError(UsageError):
    def __init__(self, parameter: str, cause: str, code: str | None = None) -> None:
        super().__init__(f"{parameter}: {cause}")
        self.parameter, self.code = parameter, code


@dataclass
class Conversation:
    parameter: str
    instructions: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    _unanswered: list[ToolCall] = field(default_factory=list)

    def say(self, role: str, content: Content) -> None:
        if role in ("system", "developer"):
            self.instructions.append(self._text(content))
        elif role in ("user", "assistant"):
            self.messages.append((User if role == "user" else Assistant)(self._text(content)))
        else:
            raise BadRequestError(self.parameter, f"the role {role!r} is not supported")

    def call(self, call_id: str, name: str, arguments: Any) -> None:
        try:
            call = ToolCall(name, read_arguments(arguments), call_id)
        except ValueError as error:
            raise BadRequestError(self.parameter, f"cannot read call {call_id}: {error}") from error
        is_same_reply = self.messages and isinstance(self.messages[-1], Assistant)
        reply = self.messages.pop() if is_same_reply else Assistant()
        assert isinstance(reply, Assistant)
        self.messages.append(replace(reply, calls=(*reply.calls, call)))
        self._unanswered.append(call)

    def answer(self, call_id: str | None, content: Content) -> None:
        call = next((call for call in self._unanswered if call.id == call_id), None)
        if call is None:
            raise BadRequestError(self.parameter, f"no earlier call awaits the result {call_id!r}")
        self._unanswered = [other for other in self._unanswered if other is not call]
        # The model pairs results with calls by position, and clients send them in any order.
        place = len(self.messages)
        while isinstance(self.messages[place - 1], ToolResult):
            place -= 1
        order = [made.id for made in getattr(self.messages[place - 1], "calls", ())]
        later = order[order.index(call.id) + 1 :] if call.id in order else []
        earlier = [m for m in self.messages[place:] if isinstance(m, ToolResult)]
        place += sum(result.call.id not in later for result in earlier)
        self.messages.insert(place, ToolResult(call, json_or_text(self._text(content))))

    def _text(self, content: Content) -> str:
        if not isinstance(content, list):
            return content or ""
        texts = [part.get("text", part.get("refusal")) for part in content]
        for part, text in zip(content, texts, strict=True):
            if not isinstance(text, str):
                kind = part.get("type")
                raise BadRequestError(self.parameter, f"only text is supported, not {kind!r}")
        return "\n".join(map(str, texts))


@dataclass(frozen=True)
class Question:
    """`sampling` holds only what the client chose; the rest comes from the server's flags."""

    conversation: Conversation
    tools: list[JsonObject]
    constraint: Constraint
    sampling: JsonObject
    stop: Sequence[str] = ()


class Body(BaseModel):
    model_config = ConfigDict(extra="allow")

    model: str | None = None
    stream: bool | None = None
    tools: list[JsonObject] | None = None
    tool_choice: Literal["auto", "required", "none"] | JsonObject | None = None
    parallel_tool_calls: bool | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = Field(None, ge=-(2**63), lt=2**64)

    def question_for(
        self,
        conversation: Conversation,
        max_new_tokens: int | None,
        json_schema: JsonObject | None,
        stop: Sequence[str] = (),
    ) -> Question:
        for name, value in (self.model_extra or {}).items():
            if name in _UNSUPPORTED and value is not None and value not in _UNSUPPORTED[name]:
                raise BadRequestError(name, "this server cannot honour it", "unsupported_parameter")
        if not conversation.messages:
            raise BadRequestError(conversation.parameter, "there is no user message")
        tools = self._tools()
        mode, only_tool = self._choice([tool["function"]["name"] for tool in tools])
        parallel_calls = self.parallel_tool_calls is not False and only_tool is None
        sampling = self.model_dump(include={"temperature", "top_p", "seed"}, exclude_none=True)
        sampling |= {"max_new_tokens": max_new_tokens} if max_new_tokens else {}
        constraint = Constraint(mode, json_schema, only_tool, parallel_calls)
        return Question(conversation, tools, constraint, sampling, stop)

    def _tools(self) -> list[JsonObject]:
        for tool in self.tools or []:
            if (kind := tool.get("type", "function")) != "function":
                raise BadRequestError("tools", f"only function tools are supported, not {kind!r}")
        try:
            return read_tool_schemas(self.tools or [])
        except UsageError as error:
            raise BadRequestError("tools", str(error)) from error

    def _choice(self, names: list[str]) -> tuple[Mode, str | None]:
        choice = self.tool_choice or "auto"
        if isinstance(choice, str):
            if choice == "required" and not names:
                raise BadRequestError("tool_choice", "a call is required, but there are no tools")
            return _MODES[choice], None
        function = choice.get("function", choice)
        if not isinstance(function, dict) or function.get("name") not in names:
            raise BadRequestError("tool_choice", "it must name one of the function tools")
        return "must_call", function["name"]


def read_format(given: JsonObject | None, parameter: str) -> JsonObject | None:
    """The schema that a response format asks for, or None for free text."""
    match given:
        case None | {"type": "text"}:
            return None
        case {"type": "json_object"}:
            return {"type": "object"}
        case {"json_schema": {"schema": dict(schema)}} | {"schema": dict(schema)}:
            try:
                return read_schema_data(schema, "its schema")
            except UsageError as error:
                raise BadRequestError(parameter, str(error)) from error
    raise BadRequestError(parameter, "it must be text, json_object, or json_schema with a schema")
