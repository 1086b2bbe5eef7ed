"""The `@tool` decorator, and the Tool that a function's signature and docstring describe."""

import inspect
import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, TypeVar, get_type_hints, overload

import docstring_parser
from pydantic import BaseModel, ConfigDict, PydanticUserError, create_model

from hermes_core.errors import UsageError
from hermes_core.messages import JsonObject, to_json
from hermes_core.tools.schemas import without_keywords

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS_ATTRIBUTE = "__tool_options__"
DEFAULT_TIMEOUT_SECONDS = 60.0


@dataclass(frozen=True)
class ToolOptions:
    dangerous: bool = False
    interactive: bool = False
    timeout: float | None = None
    requires: Sequence[str] = ()
    session_parameter: str | None = None


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    dangerous: bool = ...,
    interactive: bool = ...,
    timeout: float | None = ...,
    requires: Sequence[str] = ...,
    session_parameter: str | None = ...,
) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Mark a plain or async function as a tool. The function itself is left as it is.

    Args:
        dangerous: Each call needs approval, and runs alone.
        interactive: The tool talks to the user, so it runs alone with no default time limit.
        timeout: Seconds a call may take; 60 by default.
        requires: Modules, "env:NAME" and "program:NAME". The model is not shown a tool
            that lacks one.
        session_parameter: A parameter, hidden from the model, that receives the session id.
    """

    def mark(function: Function) -> Function:
        setattr(function, OPTIONS_ATTRIBUTE, ToolOptions(**options))
        return function

    return mark(function) if function else mark


class Tool:
    """A function with the schema that the model sees and the validator for its arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name: str = function.__name__
        self.options: ToolOptions = getattr(function, OPTIONS_ATTRIBUTE, ToolOptions())
        try:
            self._arguments = _arguments_model(function, self.options.session_parameter)
            parameters = self._arguments.model_json_schema()
        except (PydanticUserError, NameError) as error:
            cause = str(error).splitlines()[0]
            raise UsageError(f"tool {self.name}: a type hint has no schema: {cause}") from error
        docstring = _parse_docstring(function)
        for documented in docstring.params:
            if (schema := parameters["properties"].get(documented.arg_name)) is not None:
                schema.setdefault("description", " ".join((documented.description or "").split()))
        self.schema: JsonObject = {
            "type": "function",
            "function": {
                "name": self.name,
                "description": " ".join((docstring.description or "").split()),
                "parameters": without_keywords(parameters, "title"),
            },
        }

    @property
    def runs_alone(self) -> bool:
        return self.options.dangerous or self.options.interactive

    @property
    def timeout_seconds(self) -> float | None:
        default = None if self.options.interactive else DEFAULT_TIMEOUT_SECONDS
        return self.options.timeout or default

    def missing_requirements(self) -> list[str]:
        requires = self.options.requires
        needs = [requires] if isinstance(requires, str) else requires
        return [need for need in needs if not _is_met(need)]

    def bind(self, arguments: JsonObject, session_id: str) -> dict[str, Any]:
        """The function's keyword arguments. Raises Pydantic's ValidationError."""
        validated = self._arguments.model_validate_json(to_json(arguments))
        keywords = {field.removeprefix("arg_"): value for field, value in validated}
        if self.options.session_parameter:
            keywords[self.options.session_parameter] = session_id
        return keywords


def _arguments_model(function: Callable[..., Any], hidden: str | None) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    # The prefix frees names that a BaseModel keeps for itself, such as `schema` and `copy`.
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise UsageError(
                f"tool {function.__name__}: arguments are passed by name, "
                f"so '{name}' must be an ordinary parameter"
            )
        if name != hidden:
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"arg_{name}"] = (hints.get(name, Any), default)
    config = ConfigDict(extra="forbid", alias_generator=lambda field: field.removeprefix("arg_"))
    return create_model(function.__name__, __config__=config, **fields)


def _parse_docstring(function: Callable[..., Any]) -> docstring_parser.Docstring:
    # Entries under "Args:" are often left unindented, which docstring_parser reads as prose.
    unindented_section = re.compile(r"^((?:Args|Returns|Raises):\n)((?:\S.*(?:\n|\Z))+)", re.M)
    text = unindented_section.sub(
        lambda section: section[1] + re.sub(r"(?m)^(?!\w+:$)(?=.)", "    ", section[2]),
        inspect.getdoc(function) or "",
    )
    return docstring_parser.parse("\n" + text)


def _is_met(requirement: str) -> bool:
    kind, _, name = requirement.rpartition(":")
    if kind == "env":
        return bool(os.environ.get(name))
    if kind == "program":
        return shutil.which(name) is not None
    return find_spec(name.partition(".")[0]) is not None
