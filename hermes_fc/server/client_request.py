"""What a client asks, in our terms, and the parts of a request that both routes share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hermes_core.backends.remote.api import THINKING_SWITCHES
from hermes_core.errors import UsageError
from hermes_core.messages import JsonObject, Message, ToolCall, ToolResult
from hermes_core.parser.literals import json_or_text
from hermes_core.protocol import Constraint, Mode
from hermes_core.tools.failures import given_result
from hermes_core.tools.loading import read_tool_schemas
from hermes_core.tools.schemas import read_schema_data
from hermes_core.wire.openai import TOOL_CHOICES, HistoryBuilder

# The protocol has no mark for a call that failed. This is how clients and their tools word one.
_FAILURE = re.compile(
    r"\A(\w*error:|an error occurred|error (executing|calling))|fix the errors and try again\.\Z",
    re.I,
)
_NO_EFFECT: Sequence[object] = (0, "", [], {})
# Parameters that we cannot honour, each with the values at which it changes nothing.
_UNSUPPORTED: dict[str, Sequence[object]] = {
    **dict.fromkeys(("n", "best_of", "repetition_penalty", "repeat_penalty"), (1,)),
    **dict.fromkeys(("length_penalty", "typical_p", "add_generation_prompt"), (1,)),
    **dict.fromkeys(
        (
            *("presence_penalty", "frequency_penalty", "min_p", "min_tokens", "logit_bias"),
            *("mirostat", "dry_multiplier", "xtc_probability", "dynatemp_range", "use_beam_search"),
            *("ignore_eos", "stop_token_ids", "include_stop_str_in_output", "bad_words"),
            *("logprobs", "top_logprobs", "prompt_logprobs", "n_probs", "background", "echo"),
            *("previous_response_id", "conversation", "prompt", "audio", "functions", "documents"),
            *("grammar", "guided_grammar", "guided_json", "guided_choice", "guided_regex"),
            *("regex", "ebnf", "structured_outputs", "structural_tag", "allowed_token_ids"),
            *("continue_final_message", "chat_template", "truncate_prompt_tokens", "lora"),
            # These have a meaning on the other route only.
            *("max_tokens", "max_completion_tokens", "response_format", "messages"),
            *("max_output_tokens", "text", "instructions", "input"),
        ),
        _NO_EFFECT,
    ),
    **dict.fromkeys(("top_k", "top_n_sigma"), (0, -1)),
    "n_predict": (-1,),
    "web_search_options": (),
    "function_call": ("none",),
    "modalities": (["text"],),
    "truncation": ("disabled",),
}


class BadRequestError(UsageError):
    def __init__(self, parameter: str, cause: str, code: str | None = None) -> None:
        super().__init__(f"{parameter}: {cause}")
        self.parameter, self.code = parameter, code


@contextmanager
def reading_history(parameter: str) -> Iterator[HistoryBuilder]:
    """An empty history to fill. A fault in it is reported against this parameter of the request."""

    def read_result(call: ToolCall, text: str) -> ToolResult:
        result = given_result(call, json_or_text(text))
        return replace(result, status="error") if _FAILURE.search(text) else result

    try:
        yield (history := HistoryBuilder(read_result))
    except ValueError as error:
        raise BadRequestError(parameter, str(error)) from error
    if not history.messages():
        raise BadRequestError(parameter, "there is no user message")


@dataclass(frozen=True)
class ClientRequest:
    """`sampling` holds only what the client chose; the rest comes from the server's flags."""

    instructions: list[str]
    messages: list[Message]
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
    stop: str | list[str] | None = None
    json_schema: JsonObject | None = None
    reasoning_effort: str | None = None
    reasoning: JsonObject | None = None
    chat_template_kwargs: JsonObject | None = None
    thinking_token_budget: int | None = Field(None, ge=0)

    def as_request(
        self, history: HistoryBuilder, max_new_tokens: int | None, json_schema: JsonObject | None
    ) -> ClientRequest:
        for name, value in (self.model_extra or {}).items():
            if name in _UNSUPPORTED and value is not None and value not in _UNSUPPORTED[name]:
                raise BadRequestError(name, "this server cannot honour it", "unsupported_parameter")
        if json_schema in (None, {"type": "object"}) and self.json_schema is not None:
            json_schema = read_format({"schema": self.json_schema}, "json_schema")
        tools = self._tools()
        choice: str | JsonObject = self.tool_choice or "auto"
        if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
            tools, choice = _allowed(tools, choice.get("allowed_tools", choice))
        mode, only_tool = _choice(choice, [tool["function"]["name"] for tool in tools])
        parallel_calls = self.parallel_tool_calls is not False and only_tool is None
        chosen = self.model_dump(include={"temperature", "top_p", "seed"})
        chosen |= {"max_new_tokens": max_new_tokens, "think": self._thinks()}
        chosen["think_tokens"] = self.thinking_token_budget
        sampling = {name: value for name, value in chosen.items() if value is not None}
        stop = [self.stop] if isinstance(self.stop, str) else self.stop or []
        constraint = Constraint(
            mode, json_schema, (only_tool,) if only_tool else (), parallel_calls
        )
        return ClientRequest(
            history.instructions, history.messages(), tools, constraint, sampling, stop
        )

    def _thinks(self) -> bool | None:
        switches = dict(self.chat_template_kwargs or {})
        given = [switches.pop(name) for name in THINKING_SWITCHES if name in switches]
        if switches:
            cause = "this server honours only enable_thinking and thinking"
            raise BadRequestError("chat_template_kwargs", cause, "unsupported_parameter")
        effort = self.reasoning_effort or (self.reasoning or {}).get("effort")
        if given and given[0] is not None:
            return bool(given[0])
        return effort not in ("none", "minimal") if effort else None

    def _tools(self) -> list[JsonObject]:
        for tool in self.tools or []:
            if (kind := tool.get("type", "function")) != "function":
                raise BadRequestError("tools", f"only function tools are supported, not {kind!r}")
        try:
            return read_tool_schemas(self.tools or [])
        except UsageError as error:
            raise BadRequestError("tools", str(error)) from error


def _choice(choice: str | JsonObject, names: list[str]) -> tuple[Mode, str | None]:
    if isinstance(choice, str):
        if choice == "required" and not names:
            raise BadRequestError("tool_choice", "a call is required, but there are no tools")
        return next(mode for mode, name in TOOL_CHOICES.items() if name == choice), None
    if (name := _name_in(choice)) not in names:
        raise BadRequestError("tool_choice", "it must name one of the function tools")
    return "must_call", name


def _allowed(tools: list[JsonObject], given: Any) -> tuple[list[JsonObject], str]:
    by_name = {tool["function"]["name"]: tool for tool in tools}
    match given:
        case {"mode": "auto" | "required" as mode, "tools": list(named)}:
            if (names := set(map(_name_in, named))) <= by_name.keys():
                return [tool for name, tool in by_name.items() if name in names], mode
    raise BadRequestError("tool_choice", "allowed_tools needs a mode, and some of the tools")


def _name_in(choice: Any) -> str | None:
    match choice:
        case {"function": {"name": str(name)}} | {"name": str(name)}:
            return name
    return None


def read_format(given: JsonObject | None, parameter: str) -> JsonObject | None:
    """The schema that a response format asks for, or None for free text."""
    match given:
        case None | {"type": "text"}:
            return None
        case {"json_schema": {"schema": dict(schema)}} | {"schema": dict(schema)}:
            try:
                return read_schema_data(schema, "its schema")
            except UsageError as error:
                raise BadRequestError(parameter, str(error)) from error
        case {"type": "json_object"} if not (given.get("schema") or given.get("json_schema")):
            return {"type": "object"}
    raise BadRequestError(parameter, "it must be text, json_object, or json_schema with a schema")
