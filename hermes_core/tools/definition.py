"""What a tool is, whether it came from a function, LangChain or an MCP server."""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from hermes_core.messages import JsonObject
from hermes_core.tools.arguments import by_meaning, with_defaults

DEFAULT_TIMEOUT_SECONDS = 60.0


@dataclass(frozen=True)
class ToolOptions:
    """The keywords of `@tool`."""

    name: str | None = None
    description: str | None = None
    schema: JsonObject | None = None
    dangerous: bool = False
    read_only: bool = False
    free_parameters: Sequence[str] = ()
    interactive: bool = False
    timeout: float | None = None
    requires: Sequence[str] = ()
    session_parameter: str | None = None


@dataclass(frozen=True)
class Tool:
    """A handler and its schema. `validate` gives the handler's keywords, or raises ValueError."""

    name: str
    description: str
    parameters: JsonObject
    handler: Callable[..., Any]
    validate: Callable[[JsonObject], dict[str, Any]]
    source: str  # where it was defined, for error messages
    options: ToolOptions = field(default_factory=ToolOptions)
    result_fields: Sequence[str] = ()
    server: str = ""  # the MCP server's name, if it is from one
    server_instructions: str = ""  # what that server says of how to use its tools
    replaces: Sequence[Any] = ()  # the tools that it wraps, which are then not offered
    has_own_process: bool = False  # It is called in another process, which runs one call at a time.

    @property
    def schema(self) -> JsonObject:
        function = {"name": self.name, "description": self.description}
        return {"type": "function", "function": function | {"parameters": self.parameters}}

    @property
    def needs_approval(self) -> bool:
        """Whether it needs a yes even with no `approve`: a dangerous tool, or an MCP write."""
        return self.options.dangerous or (bool(self.server) and not self.options.read_only)

    @property
    def runs_alone(self) -> bool:
        options = self.options
        return (
            self.has_own_process
            or options.dangerous
            or options.interactive
            or not options.read_only
        )

    @property
    def timeout_seconds(self) -> float | None:
        default = None if self.options.interactive else DEFAULT_TIMEOUT_SECONDS
        return self.options.timeout or default

    def missing_requirements(self) -> list[str]:
        requires = self.options.requires
        needs = [requires] if isinstance(requires, str) else requires
        return [need for need in needs if not _is_met(need)]

    def received(self, arguments: JsonObject) -> object:
        """What the handler would get, for comparing calls. Raises ValueError as `validate` does."""
        schema = self.parameters
        return by_meaning(with_defaults(self.validate(arguments), schema, schema), schema, schema)

    def are_same(self, one: JsonObject, other: JsonObject) -> bool:
        """Whether two sets of arguments mean the same. Invalid ones equal only themselves."""
        with suppress(Exception):
            return one == other or self.received(one) == self.received(other)
        return False

    def bind(self, arguments: JsonObject, session_id: str) -> dict[str, Any]:
        hidden = self.options.session_parameter
        return self.validate(arguments) | ({hidden: session_id} if hidden else {})


def _is_met(requirement: str) -> bool:
    kind, _, name = requirement.rpartition(":")
    if kind == "env":
        return bool(os.environ.get(name))
    if kind == "program":
        return shutil.which(name) is not None
    return find_spec(name.partition(".")[0]) is not None
