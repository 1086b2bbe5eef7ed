"""Gathering tools from files, lists and MCP servers into one set, with a name each."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.files.reading import import_file
from hermes_core.limits import MAX_TOOLS
from hermes_core.messages import JsonObject
from hermes_core.tools.definition import Tool
from hermes_core.tools.mcp.config import McpSource, is_mcp_file
from hermes_core.tools.mcp.servers import McpServers
from hermes_core.tools.schemas import read_tool_schema
from hermes_core.tools.sources import as_tool, as_tools, is_marked, is_tool_object, is_toolkit


class ToolSet:
    """The tools of some sources: Python files, MCP files or their data, and what `as_tools` takes.

    A server that does not start is a warning, as long as there are other tools.
    """

    def __init__(
        self, sources: Iterable[Any], mcp: Iterable[McpSource], warn: Callable[[str], None]
    ) -> None:
        self._own: list[Tool] = []
        mcp = list(mcp)
        for source in sources:
            if not isinstance(source, Path | str):
                self._own += as_tools(source)
            elif is_mcp_file(path := Path(source)):
                mcp.append(path)
            else:
                self._own += tools_in_module(import_file(path), path)
        self._servers = [McpServers(each, warn) for each in mcp]
        self.faults = [fault for servers in self._servers for fault in servers.faults]
        if self.faults and not self.tools:
            raise UsageError("; ".join(self.faults))
        for fault in self.faults:
            warn(fault)

    @property
    def tools(self) -> list[Tool]:
        return [*self._own, *(tool for servers in self._servers for tool in servers.tools)]

    def refresh(self) -> bool:
        """Returns whether a server's tools have changed."""
        changed = [servers.refresh() for servers in self._servers]
        return any(changed)

    def close(self) -> None:
        for servers in self._servers:
            servers.close()


def marked_tools(module: ModuleType) -> list[Tool]:
    """A module's tools, in the order in which they appear."""
    values = list(vars(module).values())
    values += [
        x for value in values if type(value) in (list, tuple) for x in value if is_tool_object(x)
    ]
    replaced = {id(old) for value in values if isinstance(value, Tool) for old in value.replaces}
    marked = {id(v): v for v in values if is_marked(v) and id(v) not in replaced}.values()
    tools = [as_tool(value) for value in marked if not is_toolkit(value)]
    picked = {t.name for t in tools} | {old.name for t in tools for old in t.replaces}
    for kit in map(as_tools, filter(is_toolkit, marked)):
        # A file that picks among a toolkit's tools does not want the rest.
        if picked.isdisjoint(tool.name for tool in kit):
            tools += kit
    return tools


def tools_in_module(module: ModuleType, path: Path) -> list[Tool]:
    if tools := marked_tools(module):
        return [replace(tool, source=str(path)) for tool in tools]
    raise UsageError(f"{path} has no tools: mark each with @tool (from hermes_core import tool)")


def as_list(given: Any) -> list[Any]:
    is_one = isinstance(given, str | dict) or is_marked(given) or not isinstance(given, Iterable)
    return [] if given is None else [given] if is_one else list(given)


def with_unique_names(tools: Sequence[Tool]) -> list[Tool]:
    """In a clash, a server's tool gets the server's name before its own."""
    uses = Counter(tool.name for tool in tools)
    return [replace(tool, name=full_name(tool)) if uses[tool.name] > 1 else tool for tool in tools]


def select_tools(
    tools: Sequence[Tool], only_tools: str | None = None, read_only: Sequence[str] = ()
) -> list[Tool]:
    """The tools that can run and match `only_tools`, marked if they match `read_only`."""
    check_patterns("only_tools", patterns := as_patterns(only_tools), tools)
    check_patterns("read_only", read_only, tools)
    chosen = [
        as_tool(renamed, read_only=True) if matches(tool, read_only) else renamed
        for tool, renamed in zip(tools, with_unique_names(tools), strict=True)
        if matches(tool, patterns or ["*"])
    ]
    _check_names([(tool.name, tool.source) for tool in chosen])
    return [tool for tool in chosen if not tool.missing_requirements()]


def as_patterns(given: Iterable[str] | None) -> list[str]:
    return " ".join(as_list(given)).replace(",", " ").split()


def check_patterns(flag: str, patterns: Sequence[str], tools: Sequence[Tool]) -> None:
    if unmatched := [p for p in patterns if not any(matches(tool, [p]) for tool in tools)]:
        names = ", ".join(tool.name for tool in with_unique_names(tools))
        raise UsageError(f"--{flag} {unmatched[0]} matches none of {names}")


def matches(tool: Tool, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, p) for p in patterns for name in (tool.name, full_name(tool)))


def read_tool_schemas(given: list[JsonObject]) -> list[JsonObject]:
    """Tools that come as data, with nothing to call."""
    _check_count(len(given))  # before the slow reading of each
    schemas = list(map(read_tool_schema, given))
    _check_names([(each["function"]["name"], f"tool {n}") for n, each in enumerate(schemas, 1)])
    return schemas


def full_name(tool: Tool) -> str:
    return re.sub(r"[^\w-]", "_", tool.server) + f"_{tool.name}" if tool.server else tool.name


def _check_count(count: int) -> None:
    if count > MAX_TOOLS:
        raise UsageError(f"{count} tools is over the limit of {MAX_TOOLS}")


def _check_names(names_and_sources: list[tuple[str, str]]) -> None:
    _check_count(len(names_and_sources))
    seen: dict[str, str] = {}
    for name, source in names_and_sources:
        if name in seen:
            raise UsageError(
                f"two tools are named {name}, from {seen[name]} and from {source}; rename one"
            )
        seen[name] = source
